// Complex numbers in 64-bit fixed point. The CPU shares this, bit for bit.
#pragma once

#include <cstdint>

#include "kernels/exact/arithmetic/columns.hpp"

namespace tegula::fft {

using exact::each_index;
using exact::greater;
using exact::lesser;

/// A point's unit is its line's. Before it is converted, and after, it holds the bits of one of the forms in forms.hpp.
struct Point {
  std::int64_t re = 0;
  std::int64_t im = 0;

  friend constexpr Point operator+(Point a, Point b) { return {a.re + b.re, a.im + b.im}; }
  friend constexpr Point operator-(Point a, Point b) { return {a.re - b.re, a.im - b.im}; }
  friend constexpr Point operator<<(Point a, int bits) { return {a.re << bits, a.im << bits}; }
  [[nodiscard]] constexpr Point times_minus_i() const { return {im, -re}; }
};

constexpr std::uint64_t magnitude(std::int64_t x) { return static_cast<std::uint64_t>(x < 0 ? -x : x); }

/// A root of unity's 1.
inline constexpr std::int64_t one = std::int64_t{1} << 62;

/// high·2³² + low. With both signed, the product of two low words is small and has no bias, so it can be left out.
struct Halves {
  std::int32_t low = 0;
  std::int32_t high = 0;

  static constexpr Halves of(std::int64_t x) {
    const auto low = static_cast<std::int32_t>(x);
    return {low,
            static_cast<std::int32_t>(x >> 32) + static_cast<std::int32_t>(static_cast<std::uint32_t>(low) >> 31U)};
  }
  constexpr Halves operator-() const { return {-low, -high}; }
};

/// (a·b + c·d)/2⁶⁴, within one unit.
TEGULA_ANYWHERE std::int64_t high_sum(Halves a, Halves b, Halves c, Halves d) {
  using detail::multiply_add;
  std::int64_t middle = multiply_add(a.high, b.low, multiply_add(a.low, b.high, std::int64_t{1} << 31));
  middle = multiply_add(d.low, c.high, multiply_add(d.high, c.low, middle));
  return multiply_add(a.high, b.high, multiply_add(d.high, c.high, middle >> 32));
}

/// A complex factor of at most `one`, ready to multiply by.
struct Twiddle {
  Halves re;
  Halves im;

  /// Each part gives up at most one unit. The imaginary one can then be negated word by word. And a product by just
  /// under 1 breaks its many ties towards zero: if they all went up, a large transform would gather that in its first
  /// result.
  static constexpr Twiddle of(Point factor) {
    const bool is_stuck = static_cast<std::int32_t>(factor.im) == INT32_MIN;
    return {Halves::of(factor.re - (factor.re == one ? 1 : 0)), Halves::of(factor.im + (is_stuck ? 1 : 0))};
  }
};

/// x·w/2⁶⁴: for a root of unity, a quarter of the turned point. x is at most 0.9·2⁶³ in size.
TEGULA_ANYWHERE Point turned(Point x, Twiddle w) {
  const Halves re = Halves::of(x.re);
  const Halves im = Halves::of(x.im);
  return {high_sum(re, w.re, im, -w.im), high_sum(re, w.im, im, w.re)};
}

/// In place of `turned` by 1. Its ties have no bias either.
constexpr Point quartered(Point x) { return {(x.re + 2 + (x.re >> 63)) >> 2, (x.im + 2 + (x.im >> 63)) >> 2}; }

/// A real factor from −1 to 1: the nearest integer, and the rest in units of 2⁻⁶⁴.
struct Factor {
  int whole = 1;
  Halves rest;

  /// From units of 2⁻⁶², for anything but the numbers just below ±½. A half is taken to be a little less, as a
  /// twiddle's 1 is.
  static constexpr Factor of(std::int64_t value) {
    const std::int64_t whole = (value + one / 2) >> 62;
    const std::int64_t rest = (value - whole * one) * 4;
    return {static_cast<int>(whole), Halves::of(rest == INT64_MIN ? rest + 1 : rest)};
  }
  [[nodiscard]] constexpr bool is_whole() const { return rest.low == 0 && rest.high == 0; }
};

TEGULA_ANYWHERE std::int64_t times(std::int64_t x, Factor by, std::int64_t plus) {
  using detail::multiply_add;
  const std::int64_t whole = plus + (by.whole == 0 ? 0 : by.whole > 0 ? x : -x);
  if (by.is_whole()) return whole;
  const Halves a = Halves::of(x);
  const std::int64_t middle =
      multiply_add(a.high, by.rest.low, multiply_add(a.low, by.rest.high, std::int64_t{1} << 31));
  return multiply_add(a.high, by.rest.high, whole + (middle >> 32));
}

TEGULA_ANYWHERE Point times(Point x, Factor by, Point plus = {}) {
  return {times(x.re, by, plus.re), times(x.im, by, plus.im)};
}

}  // namespace tegula::fft
