// From residues to results, by the Chinese remainder theorem in integers.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/ozaki/stages/guard.hpp"
#include "kernels/ozaki/stages/result.hpp"

namespace tegula::ozaki {

template <class K>
using Integers = std::array<WideInt<K::words>, K::parts>;

/// The integer products at `Count` neighbouring slots. Each is the sum of its residues times their weights, less the
/// nearest multiple of the moduli's product. That multiple is the sum of the weights' fractions, rounded.
template <class K, class Memory, int Count>
TEGULA_ANYWHERE std::array<Integers<K>, Count> rebuilt(const Work& in, int moduli, std::uint32_t slot) {
  using Bytes =
      std::conditional_t<Count == 4, std::uint32_t, std::conditional_t<Count == 2, std::uint16_t, std::uint8_t>>;
  // All are asked for before any is used.
  std::array<std::uint32_t, K::moduli * K::parts> planes{};
  const std::uint8_t* from = in.residues + slot;
  each_index<K::moduli * K::parts>([&](int i) {
    if (i < moduli * K::parts) planes[i] = Memory::load(reinterpret_cast<const Bytes*>(from));
    from += Memory::opaque(in.slots);
  });

  struct Columns {
    std::uint64_t fraction;
    std::array<std::uint64_t, K::words> words;

    TEGULA_ANYWHERE void add(std::uint32_t factor, const Weight& weight) {
      fraction += std::uint64_t{factor} * weight.fraction;
      each_index<K::words>([&](int i) { words[i] += std::uint64_t{factor} * weight.words[i]; });
    }
  };
  std::array<std::array<Columns, K::parts>, Count> sums{};
  each_index<K::moduli>([&](int p) {
    if (p >= moduli) return;
    const Weight weight = load_whole<Memory>(&in.record->weights[p]);
    each_index<Count>([&](int i) {
      const std::uint32_t plus = planes[p * K::parts] >> (8 * i) & 255U;
      if constexpr (K::parts == 1) {
        sums[i][0].add(plus, weight);
      } else {
        // The root's inverse is its negative.
        const std::uint32_t minus = planes[p * K::parts + 1] >> (8 * i) & 255U;
        sums[i][0].add(plus + minus, weight);
        sums[i][1].add((minus + weight.modulus - plus) * weight.root, weight);
      }
    });
  });

  const Weight product = load_whole<Memory>(&in.record->weights[moduli]);
  std::array<Integers<K>, Count> integers;
  each_index<Count * K::parts>([&](int i) {
    Columns& sum = sums[i / K::parts][i % K::parts];
    sum.add(static_cast<std::uint32_t>((sum.fraction + (1U << 31U)) >> 32U), product);
    std::uint64_t carry = 0;
    each_index<K::words>([&](int word) {
      carry = (carry >> 32U) + sum.words[word];
      integers[i / K::parts][i % K::parts].words[word] = static_cast<std::uint32_t>(carry);
    });
  });
  return integers;
}

/// Whether each part that is zero is known to have a term with a plus sign, so that it is +0.
template <int Words, std::size_t Parts>
TEGULA_ANYWHERE bool has_plus_zeros(const std::array<WideInt<Words>, Parts>& parts, const Pair& pair, int k) {
  const std::uint32_t terms = ((1U << lesser(k, Patch::lanes)) - 1) * (Parts == 2 ? 0x10001U : 1U);
  const std::uint32_t swapped = pair.b.signs << 16U | pair.b.signs >> 16U;
  const std::array<std::uint32_t, 2> signs{pair.a.signs ^ pair.b.signs ^ 0xffff0000U, pair.a.signs ^ swapped};
  bool is_known = true;
  each_index<Parts>([&](int i) { is_known = is_known && (!parts[i].is_zero() || (signs[i] & terms) != terms); });
  return is_known;
}

/// Writes each result that it can vouch for, and lists the others for mending.
template <class K, class Memory>
class Rebuild {
 public:
  using Arguments = Work;
  /// Of slots, for each index.
  static constexpr int together = 4 / K::parts;

  TEGULA_ANYWHERE explicit Rebuild(const Work& in) : in_(in), choice_(Memory::load(&in.record->choices[in.round])) {}

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const { return choice_.moduli > 0 ? in_.count : 0; }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const auto first = static_cast<std::uint32_t>(index * together);
    const std::uint32_t bounds =
        choice_.has_bounds != 0 ? Memory::load(reinterpret_cast<const std::uint32_t*>(in_.bounds) + first / 4) : 0;
    auto integers = rebuilt<K, Memory, together>(in_, choice_.moduli, first);
    Memory::rolled(together, [&](int turn) {
      const std::uint32_t slot = first + turn;
      const Position at = position_of<typename Memory::Fragment>(slot, in_.across);
      if (is_inside(in_, at) && !finish(integers[0], at, bounds >> (8 * (slot % 4)) & 255U))
        Memory::store(in_.doubts + Memory::count(&in_.record->tallies.doubts, 1), slot);
      each_index<together - 1>([&](int i) { integers[i] = integers[i + 1]; });
    });
  }

 private:
  [[nodiscard]] TEGULA_ANYWHERE bool finish(const Integers<K>& integers, Position at, std::uint32_t bound) const {
    const Pair pair = Pair::at<Memory>(in_, at);
    Sums<K::words, K::parts> sums{integers, pair.a.unit(choice_.room) + pair.b.unit(choice_.room),
                                  Marks::any | Marks::plus};
    WideInt<K::words> radius;
    if ((pair.faults() & Line::has_nan) != 0) {
      sums.marks = Marks::nan;
    } else if (pair.faults() != 0) {
      return false;
    } else if constexpr (K::is_exact) {
      if (!has_plus_zeros(integers, pair, in_.k)) return false;
      radius = radius_of(pair, at);
    } else if (!pair.is_proven(in_, choice_.room, bound)) {
      return false;
    }
    return Result<K, Memory>(in_.results, at.row, at.col).settle(sums, radius);
  }

  /// Each misfit is off by at most half a unit, and meets at most the other line's largest number.
  [[nodiscard]] TEGULA_ANYWHERE WideInt<K::words> radius_of(const Pair& pair, Position at) const {
    const auto bits_of = [&](const Misfits* misfits, const Line& other) {
      const int count = Memory::load(&misfits->count);
      const int reach = greater(other.top - other.unit(choice_.room), 0);
      return count == 0 ? -1 : exponent_of(static_cast<float>(count)) + K::parts + reach;
    };
    const int bits =
        greater(bits_of(in_.sides[0].misfits + at.row, pair.b), bits_of(in_.sides[1].misfits + at.col, pair.a));
    WideInt<K::words> radius{{bits >= 0 && pair.overlap() > 0 ? 1U : 0U}};
    radius.shift_left(greater(bits, 0));
    return radius;
  }

  const Work& in_;
  Choice choice_;
};

}  // namespace tegula::ozaki
