// A small transform as a product of residues, and the way back from them. docs/fft.md derives it.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/fft/arithmetic/fixed.hpp"
#include "kernels/ozaki/moduli.hpp"

namespace tegula::fft {

/// Their product P has 125 bits: 64 for a result, and 61 for an entry of the matrix.
inline constexpr int moduli = 16;

/// The points in one row of a product. Their real and their imaginary parts each meet the same real matrix.
inline constexpr int row_points = 32;
inline constexpr int matrix_bytes = row_points * row_points;

/// A transform of R points takes this many of a row's columns, and gives as many sums. They come in pairs. Pair k has
/// the products with the real and the imaginary parts of result k's roots, which also make result R − k. The first pair
/// is results 0 and R/2 themselves, whose roots are real.
constexpr int width_of(int radix) { return radix + radix % 2; }

/// Which result takes the place of a sum. It is `radix` where there is none.
constexpr int result_of(int radix, int sum) {
  return sum % 2 == 0 ? sum / 2 : sum == 1 && radix % 2 == 0 ? radix / 2 : radix - sum / 2;
}

constexpr std::array<Point, 2> results_of(Point a, Point b, bool is_first_pair) {
  return is_first_pair ? std::array{a, b} : std::array{a - b.times_minus_i(), a + b.times_minus_i()};
}

/// What the matrix units multiply.
enum class Digits : std::uint8_t {
  int8,
  /// Each residue is two digits of four bits. An E4M3 code under 16 is worth itself times 2⁻⁹, so they need no
  /// conversion, and each sum stays within the 14 bits that every chip's fp8 accumulator has.
  fp8,
};

/// The matrices for each modulus. Those of fp8 are, by their lowest bit, for the data's low and high digit, and by the
/// next, the low and the high digit of the entries.
constexpr int planes_of(Digits digits) { return digits == Digits::fp8 ? 4 : 1; }
constexpr int round_bytes(Digits digits) { return moduli * planes_of(digits) * matrix_bytes; }

inline constexpr detail::Uint128 all_moduli = [] {
  detail::Uint128 product = 1;
  for (int i = 0; i < moduli; ++i) product *= ozaki::real_moduli.at(i);
  return product;
}();

template <int I>
struct Modulus {
  static constexpr int index = I;
  static constexpr std::uint32_t value = ozaki::real_moduli.at(I);

  /// Of the product of the others.
  static constexpr std::uint32_t inverse = [] {
    std::uint32_t found = 1;
    while (found * (all_moduli / value % value) % value != 1) ++found;
    return found;
  }();

  /// A sum of bytes' products, which is never negative.
  static TEGULA_ANYWHERE std::uint32_t reduced(std::int32_t sum) { return detail::small_remainder<value>(sum); }
};

template <class Visitor, int... I>
TEGULA_ANYWHERE void each_modulus(const Visitor& visit, std::integer_sequence<int, I...> /*indices*/) {
  (visit(Modulus<I>{}), ...);
}
template <class Visitor>
TEGULA_ANYWHERE void each_modulus(const Visitor& visit) {
  each_modulus(visit, std::make_integer_sequence<int, moduli>{});
}

/// The first is lowest.
template <int Count>
using Bytes = std::array<std::uint32_t, Count / 4>;

/// The sums that find a number's residues start from this, and so are never negative. As it is the same for all moduli,
/// it can be taken off the number.
inline constexpr std::int32_t head_start = 8 << 14;

/// The digits of `x` less the head start, in base 256 and signed.
constexpr Bytes<8> digits_of(std::int64_t x) {
  constexpr std::int64_t signs = 0x0080808080808080;
  const auto digits = static_cast<std::uint64_t>((x + (signs - head_start)) ^ signs);
  return {static_cast<std::uint32_t>(digits), static_cast<std::uint32_t>(digits >> 32U)};
}

/// For each modulus, what those digits are worth.
inline constexpr auto digit_weights = [] {
  std::array<Bytes<8>, moduli> table{};
  for (int i = 0; i < moduli; ++i) {
    const std::uint32_t p = ozaki::real_moduli.at(i);
    for (std::uint32_t digit = 0, weight = 1; digit < 8; ++digit, weight = weight * 256 % p)
      table.at(i).at(digit / 4) |= ((weight < 128 ? weight : weight - p) & 255U) << (8 * (digit % 4));
  }
  return table;
}();

/// A root's part, times 2^`lift`·P/2⁶⁴. A product with such entries, as a fraction of P, is a point's part in its 64
/// highest bits. So neither P nor any multiple of it ever has to be taken away.
constexpr std::int64_t matrix_entry(std::int64_t part, int lift) {
  constexpr auto top = static_cast<std::uint64_t>(all_moduli >> 62U);
  const detail::Uint128 product = detail::Uint128{magnitude(part)} * top;
  const auto size = static_cast<std::int64_t>(((product >> (63 - lift)) + 1) >> 1U);
  return part < 0 ? -size : size;
}

/// An entry's byte in one plane. It has the factor that the Chinese remainder theorem asks for.
template <class M>
constexpr std::uint8_t matrix_byte(std::int64_t entry, M /*modulus*/, Digits digits, int plane) {
  constexpr int p = M::value;
  const int residue = static_cast<int>(entry % p + p) * int{M::inverse} * (plane % 2 == 0 ? 1 : 16) % p;
  return static_cast<std::uint8_t>(digits == Digits::int8 ? residue : plane < 2 ? residue % 16 : residue / 16);
}

/// Of the weights 1/p, in 8 bits each. With their 80 bits a result is within 2⁻⁶ of a unit before it is rounded.
inline constexpr int slices = 10;

/// `number`/p in units of the last slice.
constexpr detail::Uint128 fraction_of(std::uint32_t number, std::uint32_t p) {
  return ((detail::Uint128{number} << (8 * slices)) + p / 2) / p;
}

/// Phase A multiplies by these: for each slice, a byte for each modulus.
inline constexpr auto weight_slices = [] {
  std::array<Bytes<moduli>, slices> table{};
  for (int i = 0; i < moduli; ++i) {
    detail::Uint128 weight = fraction_of(1, ozaki::real_moduli.at(i));
    for (int slice = 0; slice < slices; ++slice, weight >>= 8U)
      table.at(slice).at(i / 4) |= static_cast<std::uint32_t>(weight & 255U) << (8 * (i % 4));
  }
  return table;
}();

/// Phase B. The accumulator holds a fraction of P, so it wraps just where the theorem does.
class Rebuilding : public Kulisch<5> {
 public:
  /// Each of Phase A's sums is under 2²⁰.
  TEGULA_ANYWHERE explicit Rebuilding(const std::array<std::int32_t, slices>& sums) : Kulisch(-96) {
    // The sums overlap. Two at a time, they leave 16 bits and carry the rest.
    std::array<std::int32_t, slices / 2> parts{};
    each_index<slices / 2>([&](int i) { parts[i] = sums[2 * i] + 256 * sums[2 * i + 1]; });
    parts[1] += parts[0] >> 16;
    parts[2] += parts[1] >> 16;
    parts[3] += parts[2] >> 16;
    digits_ = detail::WideInt<5>{start};
    const auto word = [&](int i) { return static_cast<std::uint32_t>(parts[i]); };
    detail::add_words(
        digits_, {{0, 0, word(0) << 16U, detail::pick_bytes<0x5410>(word(1), word(2)), word(3) + (word(4) << 16U)}});
  }

  /// To the nearest integer.
  [[nodiscard]] TEGULA_ANYWHERE std::int64_t whole() const {
    return static_cast<std::int64_t>(std::uint64_t{digits_.words[4]} << 32U | digits_.words[3]);
  }

 private:
  /// Half of a unit, less what the weights' rounding adds to residues of the mean size.
  static constexpr detail::WideInt<5> start = [] {
    detail::Uint128 sum = 1U << 15U;
    for (int i = 0; i < moduli; ++i) {
      const std::uint32_t p = ozaki::real_moduli.at(i);
      sum += fraction_of(p / 2, p) - p / 2 * fraction_of(1, p);
    }
    const auto word = [&](int i) { return static_cast<std::uint32_t>(sum << 16U >> (32 * i)); };
    return detail::WideInt<5>{{0, 0, word(0), word(1), word(2)}};
  }();
};

}  // namespace tegula::fft
