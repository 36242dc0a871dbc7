// Complex numbers in 64-bit fixed point, and their way from and to doubles. The CPU shares this, bit for bit.
#pragma once

#include <cstdint>

#include "kernels/exact/arithmetic/columns.hpp"

namespace tegula::fft {

using exact::each_index;
using exact::greater;
using exact::lesser;
using Double = detail::Ieee<double>;

/// A point's unit is its line's. Before it is converted, and after, it holds the bits of two doubles.
struct Point {
  std::int64_t re = 0;
  std::int64_t im = 0;

  friend constexpr Point operator+(Point a, Point b) { return {a.re + b.re, a.im + b.im}; }
  friend constexpr Point operator-(Point a, Point b) { return {a.re - b.re, a.im - b.im}; }
  friend constexpr Point operator<<(Point a, int bits) { return {a.re << bits, a.im << bits}; }
  [[nodiscard]] constexpr Point times_minus_i() const { return {im, -re}; }
};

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
  middle = multiply_add(c.high, d.low, multiply_add(c.low, d.high, middle));
  return multiply_add(a.high, b.high, multiply_add(c.high, d.high, middle >> 32));
}

/// A complex factor of at most `one`, ready to multiply by.
struct Twiddle {
  Halves re;
  Halves im;

  /// It gives up at most one unit, so that the imaginary part can be negated word by word.
  static constexpr Twiddle of(Point factor) {
    const bool is_stuck = static_cast<std::int32_t>(factor.im) == INT32_MIN;
    return {Halves::of(factor.re), Halves::of(factor.im + (is_stuck ? 1 : 0))};
  }
};

/// x·w/2⁶⁴: for a root of unity, a quarter of the turned point. x is at most 0.9·2⁶³ in size.
TEGULA_ANYWHERE Point turned(Point x, Twiddle w) {
  const Halves re = Halves::of(x.re);
  const Halves im = Halves::of(x.im);
  return {high_sum(re, w.re, im, -w.im), high_sum(re, w.im, im, w.re)};
}

/// A real factor from −1 to 1: the nearest integer, and the rest in units of 2⁻⁶⁴.
struct Factor {
  int whole = 1;
  Halves rest;

  /// From units of 2⁻⁶², for anything but the numbers just below ±½.
  static constexpr Factor of(std::int64_t value) {
    const std::int64_t whole = (value + one / 2) >> 62;
    return {static_cast<int>(whole), Halves::of((value - whole * one) * 4)};
  }
  [[nodiscard]] constexpr bool is_whole() const { return rest.low == 0 && rest.high == 0; }
};

TEGULA_ANYWHERE std::int64_t times(std::int64_t x, Factor by) {
  using detail::multiply_add;
  const std::int64_t whole = by.whole == 0 ? 0 : by.whole > 0 ? x : -x;
  if (by.is_whole()) return whole;
  const Halves a = Halves::of(x);
  const std::int64_t middle =
      multiply_add(a.high, by.rest.low, multiply_add(a.low, by.rest.high, std::int64_t{1} << 31));
  return multiply_add(a.high, by.rest.high, whole + (middle >> 32));
}

TEGULA_ANYWHERE Point times(Point x, Factor by) { return {times(x.re, by), times(x.im, by)}; }

/// The high word of a double's magnitude. It is about 2²⁰ times the logarithm.
constexpr std::uint32_t head_of(std::int64_t bits) { return static_cast<std::uint32_t>(bits >> 32) & 0x7fffffffU; }
TEGULA_ANYWHERE std::uint32_t head_of(Point bits) { return greater(head_of(bits.re), head_of(bits.im)); }
TEGULA_ANYWHERE int field_of(std::uint32_t head) { return greater(static_cast<int>(head >> 20U), 1); }

/// The power of two that a double's exponent field, or any below it, stays under.
constexpr int ceiling_of(int field) { return field + Double::unit + Double::precision - 1; }

/// A double in units of 2^`unit`, to nearest. It must be under 2⁶² of them.
TEGULA_ANYWHERE std::int64_t to_fixed(std::int64_t bits, int unit) {
  const std::uint32_t head = head_of(bits);
  const std::uint32_t high = lesser(head, (head & 0xfffffU) | 0x100000U);
  const auto top = static_cast<std::int64_t>((std::uint64_t{high} << 32U | static_cast<std::uint32_t>(bits)) << 10U);
  // The complement is short of the negative by one, which makes the rounding symmetric.
  return (((top ^ bits >> 63) >> lesser(unit + 62 - ceiling_of(field_of(head)), 63)) + 1) >> 1;
}

TEGULA_ANYWHERE Point to_fixed(Point bits, int unit, bool conjugates = false) {
  return {to_fixed(bits.re, unit), to_fixed(bits.im ^ (conjugates ? INT64_MIN : 0), unit)};
}

/// Whether every integer in this unit is a normal double, or zero.
constexpr bool is_ordinary(int unit) { return unit >= -1022 && unit <= 960; }

/// The bits of the double nearest to x·2^`unit`, or to its negative. Zero has no sign.
template <bool IsOrdinary>
TEGULA_ANYWHERE std::int64_t to_double(std::int64_t x, int unit, bool negates) {
  const auto size = static_cast<std::uint64_t>(x < 0 ? -x : x);
  const auto high = static_cast<std::uint32_t>(size >> 32U);
  const int zeros =
      detail::leading_zeros(high != 0 ? high : static_cast<std::uint32_t>(size) | 1U) + (high != 0 ? 0 : 32);
  std::uint64_t bits = 0;
  if constexpr (IsOrdinary) {
    const std::uint64_t top = size << (zeros - 1);
    // The hidden bit, and any carry out of the fraction, count into the exponent.
    bits = ((top + 511 + (top >> 10U & 1U)) >> 10U) + (static_cast<std::uint64_t>(unit + 63 - zeros + 1022) << 52U);
  } else {
    bits = Double::nearest(size << zeros, false, unit + 63 - zeros);
  }
  return x == 0 ? 0 : static_cast<std::int64_t>(bits) | ((x ^ (negates ? INT64_MIN : 0)) & INT64_MIN);
}

/// The unit of a line that holds a NaN or an infinity.
inline constexpr int spoilt = 1 << 20;

template <bool IsOrdinary = false>
TEGULA_ANYWHERE Point to_doubles(Point x, int unit, bool conjugates = false) {
  constexpr auto nan = static_cast<std::int64_t>(Double::nan);
  if (!IsOrdinary && unit > spoilt / 2) return {nan, nan};
  return {to_double<IsOrdinary>(x.re, unit, false), to_double<IsOrdinary>(x.im, unit, conjugates)};
}

}  // namespace tegula::fft
