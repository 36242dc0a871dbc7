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

/// The points in one row of a product. As real numbers they make the matrix twice as wide.
inline constexpr int row_points = 32;
inline constexpr int matrix_side = 2 * row_points;
inline constexpr int matrix_bytes = matrix_side * matrix_side;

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

inline constexpr detail::Uint128 all_moduli = [] {
  detail::Uint128 product = 1;
  for (int i = 0; i < moduli; ++i) product *= ozaki::real_moduli.at(i);
  return product;
}();

struct Modulus : ozaki::Modulus {
  std::uint32_t inverse;  ///< of the product of the others

  static constexpr Modulus number(int i) {
    Modulus modulus{ozaki::modulus_of(ozaki::real_moduli.at(i), 2), 1};
    const auto others = static_cast<std::uint32_t>(all_moduli / modulus.value % modulus.value);
    while (modulus.inverse * others % modulus.value != 1) ++modulus.inverse;
    return modulus;
  }

  /// The residue nearest to zero, as an int8 in the lowest byte. The number is under 2²³.
  [[nodiscard]] TEGULA_ANYWHERE std::uint32_t reduced(std::uint32_t number) const {
    return value == 256 ? number : number - detail::nearest_quotient(number, value) * value;
  }
};

/// Moves a word's bytes up, to put a residue under them.
TEGULA_ANYWHERE std::uint32_t pushed(std::uint32_t word, std::uint32_t residue) {
  return detail::pick_bytes<0x2104>(word, residue);
}

template <int I>
inline constexpr Modulus modulus = Modulus::number(I);

/// Calls `visit(index, modulus)` with constants. The last comes first, so that `pushed` leaves the first lowest.
template <class Visitor, int... I>
TEGULA_ANYWHERE void each_modulus(const Visitor& visit, std::integer_sequence<int, I...> /*indices*/) {
  (visit(moduli - 1 - I, Modulus{modulus<moduli - 1 - I>}), ...);
}
template <class Visitor>
TEGULA_ANYWHERE void each_modulus(const Visitor& visit) {
  each_modulus(visit, std::make_integer_sequence<int, moduli>{});
}

/// The residues of two points' parts, the first lowest: as int8s, or for fp8 as unsigned bytes.
template <Digits digits, class Memory>
TEGULA_ANYWHERE std::uint32_t residues_of(Point first, Point second, const Modulus& m) {
  // The folding adds 128. For fp8 as much again is taken off before the reduction, and put back after it.
  const std::uint32_t start = m.plain.start + (digits == Digits::fp8 ? 2 : 1) * (m.value - 128);
  const auto residue = [&](std::int64_t x) {
    const std::uint32_t low = Memory::dot_bytes(static_cast<std::uint32_t>(x), m.plain.weights[0], start);
    return m.reduced(Memory::dot_bytes(static_cast<std::uint32_t>(x >> 32) ^ 0x80000000U, m.plain.weights[1], low));
  };
  const std::uint32_t upper = pushed(residue(second.im), residue(second.re));
  return pushed(pushed(upper, residue(first.im)), residue(first.re)) ^ (digits == Digits::fp8 ? 0x80808080 : 0);
}

/// A root's part, times 2^`lift`·P/2⁶⁴. A product with such entries, as a fraction of P, is a point's part in its 64
/// highest bits. So neither P nor any multiple of it ever has to be taken away.
constexpr std::int64_t matrix_entry(std::int64_t part, int lift) {
  constexpr auto top = static_cast<std::uint64_t>(all_moduli >> 62U);
  const detail::Uint128 product = detail::Uint128{static_cast<std::uint64_t>(part < 0 ? -part : part)} * top;
  const auto size = static_cast<std::int64_t>(((product >> (63 - lift)) + 1) >> 1U);
  return part < 0 ? -size : size;
}

/// An entry's byte in one plane. It has the factor that the Chinese remainder theorem asks for.
constexpr std::uint8_t matrix_byte(std::int64_t entry, const Modulus& m, Digits digits, int plane) {
  const auto p = static_cast<int>(m.value);
  const int factor = static_cast<int>(m.inverse) * (plane % 2 == 0 ? 1 : 16);
  const int residue = (static_cast<int>(entry % p + p) * factor + 128) % p - 128;
  if (digits == Digits::int8) return static_cast<std::uint8_t>(residue);
  const int low = (residue + 136) % 16 - 8;
  const int digit = plane < 2 ? low : (residue - low) / 16;
  return static_cast<std::uint8_t>(digit < 0 ? 128 - digit : digit);
}

/// Of the weights 1/p, in 8 bits each. Their 96 bits leave a result 20 bits of guard.
inline constexpr int slices = 12;

/// Phase A multiplies by these: for each slice, a signed byte for each modulus.
inline constexpr auto weight_slices = [] {
  std::array<std::array<std::uint32_t, moduli / 4>, slices> table{};
  for (int i = 0; i < moduli; ++i) {
    const std::uint32_t p = ozaki::real_moduli.at(i);
    detail::Uint128 weight = ((detail::Uint128{1} << (8 * slices)) + p / 2) / p;
    for (int slice = 0; slice < slices; ++slice, weight = (weight + 128) >> 8U)
      table.at(slice).at(i / 4) |= static_cast<std::uint32_t>(weight & 255U) << (8 * (i % 4));
  }
  return table;
}();

/// Phase B. The accumulator holds a fraction of P, so it wraps just where the theorem does.
class Rebuilding : public Kulisch<5> {
 public:
  /// Each of Phase A's sums is at most 2¹⁸ in size.
  TEGULA_ANYWHERE explicit Rebuilding(const std::array<std::int32_t, slices>& sums) : Kulisch(-96) {
    each_index<slices / 4>([&](int four) {
      const auto pair = [&](int first) { return sums[4 * four + first] + 256 * sums[4 * four + first + 1]; };
      const std::int64_t sum = detail::multiply_add(pair(2), 65536, pair(0));
      // As `add_shifted` would, but it knows that the shift is whole words.
      const int place = 5 - slices / 4 + four;
      detail::WideInt<5> term;
      each_index<5>([&](int i) {
        if (i >= place) term.words[i] = static_cast<std::uint32_t>(sum >> lesser(32 * (i - place), 63));
      });
      detail::add_words(digits_, term);
    });
  }

  /// As `round`, but to an integer.
  [[nodiscard]] TEGULA_ANYWHERE std::int64_t whole() const {
    const std::uint64_t below = std::uint64_t{digits_.words[4]} << 32U | digits_.words[3];
    return static_cast<std::int64_t>(below + (digits_.words[2] >> 31U));
  }
};

}  // namespace tegula::fft
