// From the operands to planes of bytes: magnitudes for the guard, and residues for the product.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/ozaki/stages/lines.hpp"

namespace tegula::ozaki {

/// A number as the nearest multiple of 2^`unit`, and the rest.
template <class T>
class Split {
  using Bits = typename Ieee<T>::Bits;

 public:
  TEGULA_ANYWHERE Split(Bits bits, int unit)
      : number_(Scaled<T>::of(bits)),
        dropped_(lesser(greater(unit - number_.exponent, 0), 8 * sizeof(T) - 2)),
        added_(greater(number_.exponent - unit, 0)),
        rounded_(((2 * number_.size >> dropped_) + 1) / 2) {}

  [[nodiscard]] TEGULA_ANYWHERE bool is_exact() const { return rounded_ << dropped_ == number_.size; }

  [[nodiscard]] TEGULA_ANYWHERE Scaled<T> whole() const {
    return {rounded_, number_.exponent + static_cast<int>(dropped_), number_.is_negative};
  }

  [[nodiscard]] TEGULA_ANYWHERE Scaled<T> rest() const {
    const Bits kept = rounded_ << dropped_;
    const bool is_over = kept > number_.size;
    return {is_over ? kept - number_.size : number_.size - kept, number_.exponent, number_.is_negative != is_over};
  }

  /// How many units the multiple is, plus 2^(32·Words − 1).
  template <int Words>
  [[nodiscard]] TEGULA_ANYWHERE std::array<std::uint32_t, Words> biased() const {
    using Wide = std::conditional_t<Words == 1, Bits, std::conditional_t<Words == 2, std::uint64_t, detail::Uint128>>;
    const Wide size = Wide{rounded_} << added_ % (8 * sizeof(Wide));
    const Wide integer = (Wide{1} << (32 * Words - 1)) + (number_.is_negative ? 0 - size : size);
    std::array<std::uint32_t, Words> words{};
    each_index<Words>([&](int i) { words[i] = static_cast<std::uint32_t>(integer >> (32 * i)); });
    return words;
  }

 private:
  Scaled<T> number_;
  unsigned dropped_;
  unsigned added_;
  Bits rounded_;
};

/// The FP8 route's three digits of an int8 x = 16·high + low: high, low and their sum, each as the code of an E4M3.
/// None is over 11 in size, so 128 products sum to under 2¹⁴, which Hopper's accumulator holds exactly.
TEGULA_ANYWHERE std::array<std::uint32_t, 3> fp8_digits(int x) {
  int high = (x + 8) >> 4;
  const int sum = x - 15 * high;
  high += sum > 11 ? 1 : sum < -11 ? -1 : 0;
  const auto code = [](int digit) {
    const std::uint32_t bits = Ieee<float>::bits_of(static_cast<float>(digit) * 0x1p-120F);
    return (bits >> 24U & 128U) | (bits >> 20U & 127U);
  };
  return {code(high), code(x - 16 * high), code(x - 15 * high)};
}

/// Of the digits' three products, in the product of two such numbers, by Karatsuba's rule.
inline constexpr std::array<int, 3> fp8_factors{240, -15, 16};

/// A cell's bytes, which lie together. That puts k in another order, but in the same one for both operands.
struct alignas(8) CellBytes {
  template <class Source>
  static TEGULA_ANYWHERE CellBytes of(const Source& byte) {
    CellBytes bytes{};
    each_index<Patch::each>([&](int i) { bytes.words[i / 4] += byte(i) << (8 * (i % 4)); });
    return bytes;
  }

  std::array<std::uint32_t, 2> words;
};

/// One thread's numbers, and where their bytes go.
template <class K, class Memory>
struct Source {
  TEGULA_ANYWHERE Source(const Work& in, std::int64_t index)
      : down(static_cast<unsigned>(index / Patch::threads) / in.patches_along),
        along(static_cast<unsigned>(index / Patch::threads) - down * in.patches_along),
        spot(in, static_cast<int>(down), index % Patch::threads),
        first(in.first_k + static_cast<int>(along) * Patch::each * in.gap + spot.lane),
        line(load_whole<Memory>(in.sides[spot.side].summaries + spot.line)),
        cell(load_cell<K, Memory>(in.sides[spot.side], spot.line, first, in.gap, in.k)),
        to(reinterpret_cast<CellBytes*>(in.sides[spot.side].planes) +
           ((std::int64_t{spot.line} * in.patches_along + along) * Patch::lanes + spot.lane)) {}

  unsigned down;
  unsigned along;
  Spot spot;
  int first;
  Line line;
  Cell<K> cell;
  CellBytes* to;
};

/// Lower bounds on the sizes of the numbers, from 0 to 127.
template <class K, class Memory>
struct Magnitudes {
  using Arguments = Work;
  using T = typename K::Number;

  TEGULA_ANYWHERE explicit Magnitudes(const Work& work) : in(work) {}

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const {
    return Memory::load(&in.record->choices[in.round]).is_settled == 0 ? in.count : 0;
  }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const Source<K, Memory> source(in, index);
    Memory::store(source.to, CellBytes::of([&](int i) {
                    typename Ieee<T>::Bits larger = 0;
                    for (const auto part : source.cell[i]) larger = greater(larger, part & ~Ieee<T>::sign);
                    const Scaled<T> x = Scaled<T>::of(larger);
                    const int dropped = lesser(greater(source.line.grain - x.exponent, 0), 8 * sizeof(T) - 1);
                    return static_cast<std::uint32_t>(lesser(x.size >> dropped, 127));
                  }));
  }

  const Work& in;
};

/// Scales each line to integers, and takes their residues.
template <class K, class Memory>
class Convert {
  using Integer = std::array<std::uint32_t, K::operand_words>;

 public:
  using Arguments = Work;

  TEGULA_ANYWHERE explicit Convert(const Work& in) : in_(in), choice_(Memory::load(&in.record->choices[in.round])) {}

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const { return choice_.moduli > 0 ? in_.count : 0; }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const Source<K, Memory> source(in_, index);
    const int unit = source.line.unit(choice_.room);
    std::array<std::array<Integer, K::parts>, Patch::each> integers{};
    unsigned misfits = 0;
    each_index<Patch::each * K::parts>([&](int i) {
      const Split<typename K::Number> split(source.cell[i / K::parts][i % K::parts], unit);
      integers[i / K::parts][i % K::parts] = split.template biased<K::operand_words>();
      misfits |= split.is_exact() ? 0 : 1U << i / K::parts;
    });
    if (K::is_exact && misfits != 0 && source.line.faults == 0) list(misfits, source);

    const std::int64_t plane = in_.sides[source.spot.side].plane_bytes / std::int64_t{sizeof(CellBytes)};
    CellBytes* to = source.to;
    for (int p = 0; p < choice_.moduli; ++p) {
      const Modulus& modulus = in_.moduli[p];
      std::array<std::array<std::uint32_t, K::parts>, Patch::each> folded{};
      each_index<Patch::each>([&](int i) {
        const std::uint32_t real = fold(integers[i][0], modulus.plain);
        if constexpr (K::parts == 1) {
          folded[i] = {real};
        } else {
          const std::uint32_t turned = fold(integers[i][1], modulus.turned);
          folded[i] = {real + turned, real + modulus.lap - turned};
        }
      });
      each_index<K::parts>([&](int part) {
        put(to, CellBytes::of([&](int i) {
              const std::uint32_t x = folded[i][part];
              return x - static_cast<std::uint32_t>(std::uint64_t{x} * modulus.reciprocal >> 32U) * modulus.value;
            }));
        to += plane;
      });
    }
  }

 private:
  static TEGULA_ANYWHERE std::uint32_t fold(const Integer& integer, const Folding& folding) {
    std::uint32_t sum = folding.start;
    each_index<K::operand_words>([&](int i) { sum = Memory::dot_bytes(integer[i], folding.weights[i], sum); });
    return sum;
  }

  /// Each byte is 128 more than its residue.
  TEGULA_ANYWHERE void put(CellBytes* to, const CellBytes& bytes) const {
    constexpr std::uint32_t signs = 0x80808080;
    if (in_.digit_step == 0) return Memory::store(to, {{bytes.words[0] ^ signs, bytes.words[1] ^ signs}});
    std::array<std::array<std::uint32_t, 3>, Patch::each> digits{};
    each_index<Patch::each>(
        [&](int i) { digits[i] = fp8_digits(static_cast<int>(bytes.words[i / 4] >> (8 * (i % 4)) & 255U) - 128); });
    each_index<3>([&](int digit) {
      Memory::store(to + digit * (in_.digit_step / std::int64_t{sizeof(CellBytes)}),
                    CellBytes::of([&](int i) { return digits[i][digit]; }));
    });
  }

  /// `misfits` has a bit for each number of the cell.
  TEGULA_ANYWHERE void list(unsigned misfits, const Source<K, Memory>& source) const {
    Misfits* const all = in_.sides[source.spot.side].misfits + source.spot.line;
    int count = 0;
    each_index<Patch::each>([&](int i) { count += static_cast<int>(misfits >> i & 1U); });
    int at = Memory::count(&all->count, count);
    for (int place = source.first; misfits != 0 && at < Misfits::most; misfits /= 2, place += Patch::lanes) {
      if (misfits % 2 != 0) Memory::store(&all->places[at++], place);
    }
  }

  const Work& in_;
  Choice choice_;
};

}  // namespace tegula::ozaki
