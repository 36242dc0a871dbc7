// The two forms that a point has in memory, and its way between them and fixed point. Each form has
//
//   Size size_of(Point)               // what the next three need of a point
//   std::uint32_t rank(Size)          // the largest stands for the line
//   int ceiling(rank)                 // every part is at most 2 to this, or else it is `spoilt`
//   std::uint32_t square(Size, rank)  // in 2⁻²⁰ of the ceiling's. The true one is at most 1.16 times as much.
//   Point fixed(Point, int unit)      // to nearest. The unit is at least 2⁻⁶² of the ceiling.
//   Point stored(Point, int unit)     // the way back. It takes an array of points too.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/fft/arithmetic/fixed.hpp"

namespace tegula::fft {

/// The unit of a line that holds a NaN or an infinity is near this.
inline constexpr int spoilt = 1 << 20;

/// x/2^(`bits` + 1) to nearest. A negative x comes as x − 1, so that ties go away from zero.
TEGULA_ANYWHERE std::int64_t scaled_down(std::int64_t x, int bits) { return ((x >> lesser(bits, 63)) + 1) >> 1; }

/// What users give and get.
class Doubles {
  using Double = detail::Ieee<double>;

 public:
  constexpr explicit Doubles(bool conjugates = false) : flip_(conjugates ? INT64_MIN : 0) {}

  /// The 32 bits after each sign, which are about 2²¹ times a logarithm. They take a bit of the low word, or the
  /// assembler would load the high words apart, into the same banks.
  struct Size {
    std::uint32_t re;
    std::uint32_t im;
  };

  static TEGULA_ANYWHERE Size size_of(Point bits) { return {head_of(bits.re), head_of(bits.im)}; }
  static TEGULA_ANYWHERE std::uint32_t rank(Size size) { return greater(size.re, size.im); }
  static TEGULA_ANYWHERE int ceiling(std::uint32_t rank) {
    return rank >> 21U == Double::top_field ? spoilt : least_ceiling + steps_of(rank);
  }

  /// A head understates the logarithm by at most 0.087, and each square is taken up to a power of two.
  static TEGULA_ANYWHERE std::uint32_t square(Size size, std::uint32_t rank) {
    const std::uint32_t top = greater(rank, hidden) | (hidden - 1);
    const auto of = [&](std::uint32_t head) { return 1U << 20U >> (lesser(top - head, 20U << 20U) >> 20U); };
    return of(size.re) + of(size.im);
  }

  [[nodiscard]] TEGULA_ANYWHERE Point fixed(Point bits, int unit) const {
    return {part_fixed(bits.re, unit), part_fixed(bits.im ^ flip_, unit)};
  }

  /// The bits of the double nearest to x·2^`unit`, with `flip` in its sign. Zero has none.
  static TEGULA_ANYWHERE std::int64_t nearest(std::int64_t x, int unit, std::int64_t flip = 0) {
    const std::uint64_t size = magnitude(x);
    const auto high = static_cast<std::uint32_t>(size >> 32U);
    const int zeros =
        detail::leading_zeros(high != 0 ? high : static_cast<std::uint32_t>(size) | 1U) + (high != 0 ? 0 : 32);
    const std::uint64_t bits = Double::nearest(size << zeros, false, unit + 63 - zeros);
    return x == 0 ? 0 : static_cast<std::int64_t>(bits) | ((x ^ flip) & INT64_MIN);
  }

  [[nodiscard]] TEGULA_ANYWHERE Point stored(Point x, int unit) const {
    constexpr auto nan = static_cast<std::int64_t>(Double::nan);
    if (unit > spoilt / 2) return {nan, nan};
    return {nearest(x.re, unit), nearest(x.im, unit, flip_)};
  }

  /// Nearly always every part is past 2³² and becomes a normal double, which takes far fewer instructions.
  template <std::size_t Count>
  [[nodiscard]] TEGULA_ANYWHERE std::array<Point, Count> stored(std::array<Point, Count> x, int unit) const {
    std::uint32_t least = unit >= -1022 && unit <= 960 ? 1 : 0;
    each_index<Count>(
        [&](int i) { least = lesser(lesser(least, magnitude(x[i].re) >> 32U), magnitude(x[i].im) >> 32U); });
    if (least > 0) {
      each_index<Count>(
          [&](int i) { x[i] = {nearest_normal(x[i].re, unit, 0), nearest_normal(x[i].im, unit, flip_)}; });
    } else {
      each_index<Count>([&](int i) { x[i] = stored(x[i], unit); });
    }
    return x;
  }

 private:
  static constexpr std::uint32_t hidden = 1U << 21U;
  static constexpr int least_ceiling = Double::unit + Double::precision;

  static TEGULA_ANYWHERE std::uint32_t head_of(std::int64_t bits) { return detail::funnel_left(bits >> 32, bits, 1); }
  /// How far an exponent is above the least.
  static TEGULA_ANYWHERE int steps_of(std::uint32_t head) { return greater(static_cast<int>(head >> 21U) - 1, 0); }

  static TEGULA_ANYWHERE std::int64_t nearest_normal(std::int64_t x, int unit, std::int64_t flip) {
    const std::uint64_t size = magnitude(x);
    const auto high = static_cast<std::uint32_t>(size >> 32U);
    const int shift = detail::leading_zeros(high) - 1;
    const std::uint32_t low = detail::funnel_left(size, 0, shift);
    const std::uint64_t top = std::uint64_t{detail::funnel_left(high, size, shift)} << 32U | low;
    const std::uint64_t rounded = (top + 511 + (low >> 10U & 1U)) >> 10U;
    // The hidden bit, and any carry out of the fraction, count into the exponent.
    const std::uint32_t field = static_cast<std::uint32_t>(flip >> 32) +
                                (static_cast<std::uint32_t>(unit + 62 + 1022) << 20U) - shift * (1U << 20U);
    const std::uint64_t head =
        (static_cast<std::uint32_t>(rounded >> 32U) + field) ^ (static_cast<std::uint32_t>(x >> 32) & 1U << 31U);
    return static_cast<std::int64_t>(head << 32U | static_cast<std::uint32_t>(rounded));
  }

  static TEGULA_ANYWHERE std::int64_t part_fixed(std::int64_t bits, int unit) {
    const auto word = static_cast<std::uint32_t>(bits >> 32);
    const int steps = steps_of(2 * word);
    // That leaves the hidden bit, and the sign is shifted out.
    const std::uint64_t high = word - steps * (hidden / 2);
    const auto top = static_cast<std::int64_t>((high << 32U | static_cast<std::uint32_t>(bits)) << 10U);
    return scaled_down(top ^ bits >> 63, unit + 62 - least_ceiling - steps);
  }

  std::int64_t flip_;
};

/// What lies between passes: two integers of 58 bits in ones' complement, and under each, 6 bits of their one exponent.
/// It has more digits and more range than doubles, and takes half of their instructions. All zeros are 0.
class Packed {
 public:
  struct Size {
    std::uint32_t exponent;
    std::int32_t re;
    std::int32_t im;
  };

  static TEGULA_ANYWHERE Size size_of(Point bits) {
    return {exponent_of(bits), static_cast<std::int32_t>(bits.re >> 32), static_cast<std::int32_t>(bits.im >> 32)};
  }
  static constexpr std::uint32_t rank(Size size) { return size.exponent; }
  static constexpr int ceiling(std::uint32_t rank) {
    return rank >= top_exponent - longest_shift ? spoilt : static_cast<int>(rank) - bias + 63;
  }

  /// A part is under its ten highest bits and one, and (t + 1)² ≤ 1.125·(t² + 8).
  static TEGULA_ANYWHERE std::uint32_t square(Size size, std::uint32_t rank) {
    const std::uint32_t shift = lesser(rank + 21 - size.exponent, 31U);
    const auto of = [&](std::int32_t part) { return (part >> shift) * (part >> shift) + 8; };
    return of(size.re) + of(size.im);
  }

  static TEGULA_ANYWHERE Point fixed(Point bits, int unit) {
    const int shift = unit + bias - 1 - static_cast<int>(exponent_of(bits));
    const auto of = [&](std::int64_t part) { return scaled_down(with_low_bits(part, part >> 63), shift); };
    return {of(bits.re), of(bits.im)};
  }

  /// To the nearest that `stored` keeps whole, with ties to even. Its parts are at most 2⁶². A pass does without, since
  /// its results have few bits to lose.
  static TEGULA_ANYWHERE Point rounded(Point x) {
    const auto size = [](std::int64_t part) { return static_cast<std::uint32_t>(magnitude(part) >> 32U); };
    const int dropped = 7 - detail::leading_zeros(size(x.re) | size(x.im) | 1U);
    if (dropped <= 0) return x;
    const auto of = [&](std::int64_t part) {
      return (part + ((1 << (dropped - 1)) - 1) + (part >> dropped & 1)) >> dropped << dropped;
    };
    return {of(x.re), of(x.im)};
  }

  /// Towards zero. A point under 2³² is not moved all the way up: it is too small beside its line to matter.
  static TEGULA_ANYWHERE Point stored(Point x, int unit) {
    const Point signs{x.re >> 63, x.im >> 63};
    x = x + signs;
    const auto changes = [](std::int64_t part) {
      const auto high = static_cast<std::uint32_t>(part >> 32);
      return high ^ (2 * high);
    };
    const int shift = detail::leading_zeros(changes(x.re) | changes(x.im) | 2U);
    const int exponent = lesser(greater(unit + bias, longest_shift), top_exponent) - shift;
    const auto raised = [&](std::int64_t part, std::int64_t sign) {
      const auto low = static_cast<std::uint32_t>(part);
      const std::uint64_t high = detail::funnel_left(part >> 32, low, shift);
      return static_cast<std::int64_t>(high << 32U | detail::funnel_left(low, sign, shift));
    };
    return {with_low_bits(raised(x.re, signs.re), exponent), with_low_bits(raised(x.im, signs.im), exponent >> 6)};
  }

  template <std::size_t Count>
  static TEGULA_ANYWHERE std::array<Point, Count> stored(std::array<Point, Count> x, int unit) {
    each_index<Count>([&](int i) { x[i] = stored(x[i], unit); });
    return x;
  }

 private:
  static constexpr int bias = 2200;
  static constexpr int top_exponent = 4095;
  static constexpr int longest_shift = 30;

  static TEGULA_ANYWHERE std::uint32_t exponent_of(Point bits) {
    return with_low_bits(bits.im << 6, bits.re) & top_exponent;
  }
  static TEGULA_ANYWHERE std::int64_t with_low_bits(std::int64_t part, std::uint32_t low) {
    return (part >> 32 << 32) | detail::select_bits(63, low, part);
  }
};

}  // namespace tegula::fft
