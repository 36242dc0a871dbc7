// Roots of unity, by integer arithmetic: at compile time, on the CPU and on a GPU.
#pragma once

#include <cstdint>

#include "kernels/fft/arithmetic/fixed.hpp"

namespace tegula::fft {

constexpr std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(detail::Uint128{a} * b >> 64U);
}

/// x²/(m(m+1))·(1 − x²/((m+2)(m+3))·(1 − ...)), in units of 2⁻⁶⁴. From 1 it is 1 − cos x, and from 2, 1 − sin x/x.
template <unsigned M>
constexpr std::uint64_t taylor_tail(std::uint64_t square) {
  if constexpr (M > 19) {
    return 0;
  } else {
    constexpr unsigned divisor = M * (M + 1);
    return (square - high_product(square, taylor_tail<M + 2>(square)) + divisor / 2) / divisor;
  }
}

/// The cosine and the sine of `part`/`whole` of an eighth of a turn.
constexpr Point in_first_octant(std::uint64_t part, std::uint64_t whole) {
  constexpr std::uint64_t quarter_of_pi = 0xc90fdaa22168c235;
  std::uint64_t fraction = 0;
  std::uint64_t rest = part;
  for (int digit = 0; digit < 4; ++digit, rest = (rest << 16U) % whole)
    fraction = fraction << 16U | (rest << 16U) / whole;
  const std::uint64_t x = part == whole ? quarter_of_pi : high_product(fraction, quarter_of_pi) + (part != 0 ? 1 : 0);
  const std::uint64_t square = high_product(x, x);
  const auto rounded = [](std::uint64_t value) { return static_cast<std::int64_t>((value + 2) >> 2U); };
  const std::int64_t cosine = one - rounded(taylor_tail<1>(square));
  const std::int64_t sine = rounded(x - high_product(x, taylor_tail<2>(square)));
  return {cosine, part == whole ? cosine : 3 * part == 2 * whole ? one / 2 : sine};
}

/// exp(−2πi·k/n), each part within 1.5 units, for k < n < 2⁴⁷. Every symmetry holds exactly, and so do 0, ½ and 1.
constexpr Point root(std::uint64_t k, std::uint64_t n) {
  const std::uint64_t octant = 8 * k / n;
  const std::uint64_t rest = 8 * k % n;
  const Point first = in_first_octant(octant % 2 == 0 ? rest : n - rest, n);
  const bool swaps = (octant + 1) / 2 % 2 != 0;
  const std::int64_t cosine = swaps ? first.im : first.re;
  const std::int64_t sine = swaps ? first.re : first.im;
  return {(octant + 2) / 4 % 2 != 0 ? -cosine : cosine, octant < 4 ? -sine : sine};
}

}  // namespace tegula::fft
