// The moduli, and the constants for arithmetic modulo each.
#pragma once

#include <array>
#include <cstdint>

namespace tegula::ozaki {

inline constexpr int most_moduli = 22;
/// A complex product takes two planes for each modulus.
inline constexpr int most_planes = 2 * most_moduli;

/// Coprime, the largest first.
inline constexpr std::array<std::uint32_t, most_moduli> real_moduli{
    256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193, 191, 181, 179, 173, 167, 163};

/// Likewise, and −1 has a square root s modulo each. So x + iy ↦ x ± s·y keeps products.
inline constexpr std::array<std::uint32_t, most_moduli> complex_moduli{
    241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97, 89, 73, 61, 53, 37, 29};

constexpr const auto& moduli_for(int parts) { return parts == 2 ? complex_moduli : real_moduli; }

/// How many moduli have a product that fits in some 32-bit words.
constexpr int moduli_in(int words, int parts) {
  double room = 1;
  for (int i = 0; i < words; ++i) room *= 0x1p32;
  int count = 0;
  while (count < most_moduli && room > moduli_for(parts).at(count)) room /= moduli_for(parts).at(count++);
  return count;
}

/// The words of an integer product, for numbers of so many bytes. An operand's integer has half as many.
constexpr int sum_words(int bytes, bool is_exact) { return bytes / 2 + (is_exact ? 2 : 0); }

/// The numbers of a product, and what is promised of it.
template <class T, int Parts, bool IsExact = false>
struct Kind {
  using Number = T;
  static constexpr int parts = Parts;
  static constexpr bool is_exact = IsExact;
  static constexpr int words = sum_words(sizeof(T), IsExact);
  static constexpr int operand_words = words / 2;
  static constexpr int moduli = moduli_in(words, Parts);
};

/// Takes the bytes of an operand's integer to a number under 2²⁰ with the same residue, times some factor.
struct Folding {
  std::array<std::uint32_t, 3> weights;  ///< a byte for each of its bytes
  std::uint32_t start;
};

struct Modulus {
  std::uint32_t value;
  std::uint32_t reciprocal;  ///< 2³²/value, rounded up: the quotient of anything under 2²⁴ is then exact
  std::uint32_t root;        ///< of −1
  std::uint32_t lap;         ///< a multiple of it, of at least 2²⁰
  Folding plain;             ///< it adds 128, so that a residue less 128 is an int8
  Folding turned;            ///< times the root
};

/// An operand's integer is folded with its top bit flipped, which makes it unsigned.
constexpr Modulus modulus_of(std::uint32_t value, int operand_words) {
  Modulus modulus{value, (0U - 1) / value + 1, 0, ((1U << 20U) / value + 1) * value, {}, {}};
  while (modulus.root < value && (modulus.root * modulus.root + 1) % value != 0) ++modulus.root;
  const auto folding = [&](std::uint32_t factor, std::uint32_t offset) {
    Folding result{};
    std::uint32_t weight = factor % value;
    for (int byte = 0; byte < 4 * operand_words; ++byte, weight = weight * 256 % value) {
      result.weights.at(byte / 4) |= weight << (8U * (byte % 4));
      result.start = (offset + 128 * (value - weight)) % value;
    }
    return result;
  };
  modulus.plain = folding(1, 128);
  modulus.turned = folding(modulus.root, 0);
  return modulus;
}

/// What the products' epilogue makes of one plane's sums, which are at most 2³⁰ in size.
struct Reduction {
  std::uint32_t modulus = 0;
  std::uint32_t reciprocal = 0;  ///< rounded down, so a quotient may be short by one
  std::uint32_t lap = 0;         ///< a multiple of the modulus that makes a sum positive

  static constexpr Reduction by(std::uint32_t modulus) {
    return {modulus, (0U - 1) / modulus, ((1U << 30U) / modulus + 1) * modulus};
  }

  constexpr std::uint32_t operator()(std::int32_t sum) const {
    const std::uint32_t positive = static_cast<std::uint32_t>(sum) + lap;
    const std::uint32_t rest =
        positive - static_cast<std::uint32_t>(std::uint64_t{positive} * reciprocal >> 32U) * modulus;
    return rest < rest - modulus ? rest : rest - modulus;
  }
};

/// The most of k that one product may take.
inline constexpr int longest_run = 1 << 16;

}  // namespace tegula::ozaki
