// Reading the operands, and measuring their lines. The CPU shares the files of this folder.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/exact/arithmetic/limbs.hpp"
#include "kernels/ozaki/work.hpp"
#include "kernels/patch.hpp"

namespace tegula::ozaki {

using exact::each_index;
using exact::greater;
using exact::Ieee;
using exact::lesser;
using exact::Marks;
using exact::WideInt;
using kernels::Patch;

struct alignas(16) Quarter {
  std::array<std::uint32_t, 4> words;
};

/// A struct of two accesses.
template <class Memory, class T>
TEGULA_ANYWHERE T load_whole(const T* address) {
  const auto* halves = reinterpret_cast<const Quarter*>(address);
  return std::bit_cast<T>(std::array{Memory::load(halves), Memory::load(halves + 1)});
}

template <class Memory, class T>
TEGULA_ANYWHERE void store_whole(T* address, const T& value) {
  const auto halves = std::bit_cast<std::array<Quarter, 2>>(value);
  each_index<2>([&](int i) { Memory::store(reinterpret_cast<Quarter*>(address) + i, halves[i]); });
}

/// ⌊log₂ x⌋ of a normal float.
TEGULA_ANYWHERE int exponent_of(float x) { return static_cast<int>(Ieee<float>::bits_of(x) >> 23U) - 127; }

/// Exponents past a normal float's are taken as the nearest.
TEGULA_ANYWHERE float power_of_two(int exponent) {
  return Ieee<float>::from_bits((lesser(greater(exponent, -126), 127) + 127) << 23);
}

/// ±`size`·2^`exponent`. An infinity or a NaN passes for a large number.
template <class T>
struct Scaled {
  using Bits = typename Ieee<T>::Bits;

  static TEGULA_ANYWHERE Scaled of(Bits bits) {
    const exact::Term<T, 1> term{{bits}};
    return {static_cast<Bits>(term.significand()), term.exponent(), term.is_negative()};
  }

  Bits size;
  int exponent;
  bool is_negative;
};

/// The bits of a real or complex number.
template <class K>
using Element = std::array<typename Ieee<typename K::Number>::Bits, K::parts>;

template <class K, class Memory>
TEGULA_ANYWHERE Element<K> load_number(const void* data, std::int64_t at, bool is_conjugated) {
  using Bits = typename Element<K>::value_type;
  Element<K> parts{};
  each_index<K::parts>([&](int part) { parts[part] = Memory::load(static_cast<const Bits*>(data) + at + part); });
  if constexpr (K::parts == 2) parts[1] ^= is_conjugated ? Ieee<typename K::Number>::sign : 0;
  return parts;
}

/// One thread's share of a patch.
template <class K>
using Cell = std::array<Element<K>, Patch::each>;

/// The numbers of a line at `first` and each `gap` after it. Past its end, and past the lines, are zeros.
template <class K, class Memory>
TEGULA_ANYWHERE Cell<K> load_cell(const Operand& side, int line, int first, int gap, int k) {
  Cell<K> cell{};
  const std::int64_t at = line * side.line_stride + first * side.step;
  const std::int64_t step = gap * side.step;
  const int left = line < side.lines ? k - first : 0;
  each_index<Patch::each>([&](int i) {
    if (i * gap < left) cell[i] = load_number<K, Memory>(side.data, at + i * step, side.is_conjugated);
  });
  return cell;
}

/// Where a thread is among the patches of both operands.
struct Spot {
  TEGULA_ANYWHERE Spot(const Work& in, int down, unsigned thread)
      : side(down < in.a_patches ? 0 : 1),
        line((down - side * in.a_patches) * Patch::lines + Patch::line(thread, in.sides[side].runs_along_k)),
        lane(Patch::lane(thread, in.sides[side].runs_along_k)) {}

  int side;
  int line;
  int lane;
};

/// Bounds on some of a line's numbers, in integers, so that they hold whatever the order. Each number counts as its 16
/// highest bits below the largest exponent, rounded up.
template <class K>
class alignas(16) Survey {
  using T = typename K::Number;
  using Bits = typename Ieee<T>::Bits;
  static constexpr int kept = 16;
  static constexpr int no_bit = INT16_MAX;

 public:
  /// `first` is the place of the cell's first number.
  TEGULA_ANYWHERE void add(const Cell<K>& cell, int first) {
    Bits largest = 0;
    each_number(cell, [&](Bits bits, int /*i*/) { largest = greater(largest, bits & ~Ieee<T>::sign); });
    if (largest >= Ieee<T>::infinity) faults_ |= largest > Ieee<T>::infinity ? Line::has_nan : Line::has_infinity;
    raise(Scaled<T>::of(largest).exponent);
    if (first < Patch::lanes) {
      each_index<K::parts>(
          [&](int part) { signs_ |= (cell[0][part] >= Ieee<T>::sign ? 1U : 0U) << (first + Patch::lanes * part); });
    }
    std::uint32_t sum = 0;
    each_number(cell, [&](Bits bits, int i) {
      const auto [size, exponent, is_negative] = Scaled<T>::of(bits);
      const bool counts = size != 0;
      const auto head = static_cast<std::uint32_t>(size >> (Ieee<T>::precision - kept));
      const std::uint32_t bound = (head >> lesser(exponent_ - exponent, 31)) + (counts ? 1 : 0);
      sum += bound;
      squares_ += std::uint64_t{bound} * bound;
      count_ += counts ? 1 : 0;
      lowest_ = counts ? lesser(lowest_, exponent + trailing_zeros(size)) : lowest_;
      first_ = counts ? lesser(first_, first + i * Patch::lanes) : first_;
      end_ = counts ? greater(end_, first + i * Patch::lanes + 1) : end_;
    });
    sum_ += sum;
  }

  TEGULA_ANYWHERE void merge(Survey other) {
    raise(other.exponent_);
    other.raise(exponent_);
    sum_ += other.sum_;
    squares_ += other.squares_;
    count_ += other.count_;
    lowest_ = lesser(lowest_, other.lowest_);
    first_ = lesser(first_, other.first_);
    end_ = greater(end_, other.end_);
    faults_ |= other.faults_;
    signs_ |= other.signs_;
  }

  /// Stores what it has found of a whole line, and counts that.
  template <class Memory>
  TEGULA_ANYWHERE void report(const Work& in, int side, int index) const {
    const Line line = summary();
    const Operand& operand = in.sides[side];
    store_whole<Memory>(operand.summaries + index, line);
    if (in.policy.is_exact) Memory::store(&operand.misfits[index].count, 0);
    // An infinity is for the guard to count, where there is one.
    if (index >= operand.lines || (faults_ & Line::has_nan) != 0 || (faults_ != 0 && in.policy.is_exact)) return;
    int need = 1;
    while (need <= in.policy.most && line.unit(in.policy.rooms[need]) > line.lowest) ++need;
    Memory::count(&in.record->tallies.needs[side][faults_ != 0 || need > in.policy.most ? most_moduli + 1 : need], 1);
  }

 private:
  template <class Visitor>
  static TEGULA_ANYWHERE void each_number(const Cell<K>& cell, const Visitor& visit) {
    each_index<Patch::each * K::parts>([&](int i) { visit(cell[i / K::parts][i % K::parts], i / K::parts); });
  }

  static TEGULA_ANYWHERE int trailing_zeros(std::uint64_t size) {
    const bool is_high = static_cast<std::uint32_t>(size) == 0;
    const auto word = static_cast<std::uint32_t>(is_high ? size >> 32U : size);
    return exponent_of(static_cast<float>(word & (0U - word))) + (is_high ? 32 : 0);
  }

  TEGULA_ANYWHERE void raise(int exponent) {
    if (exponent <= exponent_) return;
    const int by = lesser(exponent - exponent_, 31);
    sum_ = (sum_ >> by) + 1;
    squares_ = (squares_ >> 2 * by) + 1;
    exponent_ = exponent;
  }

  /// At least 128·log₂ x. Each squaring gives a bit, and the last unit covers the floats' rounding.
  static TEGULA_ANYWHERE int logarithm_above(float x) {
    int whole = 0;
    for (int bit = 0; bit < 8; ++bit) {
      whole = 2 * whole + exponent_of(x);
      x *= power_of_two(-exponent_of(x));
      x *= x;
    }
    return whole + 2;
  }

  /// By halves, since a GPU would convert 64 bits in its FP64 unit.
  static TEGULA_ANYWHERE float roughly(std::uint64_t x) {
    return static_cast<float>(static_cast<std::uint32_t>(x >> 32U)) * 0x1p32F +
           static_cast<float>(static_cast<std::uint32_t>(x));
  }

  [[nodiscard]] TEGULA_ANYWHERE Line summary() const {
    const int unit = exponent_ + Ieee<T>::precision - kept;
    const float sum = roughly(greater(sum_, 1));
    // The mean of what is not zero becomes 16 to 32. Larger numbers saturate, and smaller ones lose little.
    const int grain = exponent_of(sum / static_cast<float>(greater(count_, 1))) - 4;
    return {logarithm_above(roughly(greater(squares_, 1))) + 256 * unit,
            static_cast<std::int16_t>(unit + kept),
            static_cast<std::int16_t>(lowest_),
            first_,
            end_,
            sum * power_of_two(-grain),
            unit + grain,
            faults_,
            signs_};
  }

  std::uint64_t sum_ = 0;
  std::uint64_t squares_ = 0;
  int exponent_ = Ieee<T>::unit;  ///< the largest
  std::uint32_t count_ = 0;       ///< of numbers that are not zero
  int lowest_ = no_bit;
  int first_ = INT32_MAX;
  int end_ = 0;
  unsigned faults_ = 0;
  std::uint32_t signs_ = 0;
  std::uint32_t spare_ = 0;
};

}  // namespace tegula::ozaki
