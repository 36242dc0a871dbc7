// The planes of results: where an element's byte lies, and what a product's sum leaves in it.
#pragma once

#include <cstdint>

#include "kernels/ozaki/stages/lines.hpp"
#include "tegula/layout/order.hpp"

namespace tegula::ozaki {

inline constexpr int fragment_side = 16;
inline constexpr int fragment_slots = fragment_side * fragment_side;

template <class Fragment>
TEGULA_ANYWHERE Position position_of(std::uint32_t slot, const detail::Divisor& across) {
  const unsigned fragment = slot / fragment_slots;
  const unsigned down = fragment / across;
  return Position{static_cast<int>(down * fragment_side),
                  static_cast<int>((fragment - down * across) * fragment_side)} +
         Fragment::position(slot % fragment_slots / Fragment::elements, slot % Fragment::elements);
}

/// A sum of magnitudes in a byte: a float with three bits of fraction, rounded down but for one part in 2²⁴.
struct Bound {
  static constexpr std::uint32_t least = 126 << 3;

  static TEGULA_ANYWHERE std::uint32_t code(std::int32_t sum) {
    return greater(Ieee<float>::bits_of(static_cast<float>(sum)) >> 20U, least) - least;
  }
  static TEGULA_ANYWHERE float value(std::uint32_t code) {
    return code == 0 ? 0 : Ieee<float>::from_bits((code + least) << 20U);
  }
};

/// Four neighbouring slots' bytes from their sums, `sum(i)`. It reads `word` only to accumulate.
template <class Memory, class Sums>
TEGULA_ANYWHERE std::uint32_t reduced(const Reducing& in, const Reduction& reduce, const Sums& sum,
                                      const std::uint32_t* word) {
  std::uint32_t bytes = 0;
  if (in.bounds) {
    each_index<4>([&](int i) { bytes += Bound::code(sum(i)) << (8 * i); });
    return bytes;
  }
  each_index<4>([&](int i) { bytes += reduce(sum(i)) << (8 * i); });
  if (!in.accumulates && in.factor == 1) return bytes;
  const std::uint32_t old = in.accumulates ? Memory::load(word) : 0;
  std::uint32_t both = 0;
  each_index<4>([&](int i) {
    const auto byte = [i](std::uint32_t four) { return static_cast<int>(four >> (8 * i) & 255U); };
    both += reduce(in.factor * byte(bytes) + byte(old)) << (8 * i);
  });
  return both;
}

}  // namespace tegula::ozaki
