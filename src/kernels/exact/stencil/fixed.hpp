// A stencil's numbers in fixed point, and the sums of their products.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/exact/terms.hpp"
#include "kernels/global_memory.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Numbers share the unit at which the largest just fits the digits. Those that are too small for it do not fit, and
/// nor do subnormals or what is not finite.
///
/// A weight's first digit is zero if it is within a few binary orders of the largest, so that is kept apart. A double's
/// other two and a point's three are polynomials, whose product takes four multiplications and not six: of their values
/// at 0, 1, −1 and infinity, after Toom and Cook.
template <class T>
class Fixed {
  using Format = exact::Ieee<T>;
  using Bits = typename Format::Bits;
  using Head = exact::Head<T, GlobalMemory>;
  static constexpr int radix = 27;
  static constexpr int count = sizeof(T) == 8 ? 3 : 2;
  using Digits = exact::Digits<count>;
  /// A binary order, in a height.
  static constexpr std::uint32_t order = 2 * Head::field_one;

 public:
  /// For a double, `Sums::columns` gives twice the sum.
  static constexpr int doublings = count - 2;
  using Values = std::array<std::int32_t, 2 * count - 2>;
  using Columns = exact::Columns<radix, count, count>;

  /// The first value of two more ways to write a point that is zero. No number has it.
  static constexpr int minus_zero = 1 << radix;
  static constexpr int unfit = -minus_zero;

  /// Of the products of points with weights. They wrap, but the columns do not.
  class Sums {
   public:
    TEGULA_DEVICE void add(const Values& point, const Values& weight) {
      exact::each_index<Values{}.size()>([&](int i) { sums_[i] += std::int64_t{point[i]} * weight[i]; });
    }

    /// With a weight's first digit. But for the point's own first, that is a polynomial of one degree less.
    TEGULA_DEVICE void add(const Values& point, int digit) {
      lowest_ += std::int64_t{point[0]} * (digit * (1 << doublings));
      if constexpr (count == 2) {
        sums_[0] += std::int64_t{point[1]} * digit;
      } else {
        const auto [zero, plus, minus, infinity] = point;
        sums_[0] += std::int64_t{plus - minus} * digit;
        sums_[1] += std::int64_t{plus - zero} * digit;
        sums_[2] += std::int64_t{zero - minus} * digit;
      }
    }

    [[nodiscard]] TEGULA_DEVICE Columns columns() const {
      const auto column = [](std::uint64_t sum) { return static_cast<std::int64_t>(sum); };
      if constexpr (count == 2) {
        return Columns({lowest_, column(sums_[0]), column(sums_[1])});
      } else {
        const auto [zero, plus, minus, infinity] = sums_;
        return Columns(
            {lowest_, column(zero), column(plus - minus - infinity), column(plus + minus - zero), column(infinity)});
      }
    }

   private:
    std::int64_t lowest_ = 0;
    std::array<std::uint64_t, Values{}.size()> sums_{};
  };

  struct Weight {
    Values values;
    int first_digit;
  };

  /// A number's head without its sign, and with one added to its exponent's field: so what is not finite wraps round to
  /// below all else.
  static TEGULA_DEVICE std::uint32_t height_of(Bits number) {
    return 2 * GlobalMemory::opaque(Head::of(number)) + order;
  }

  static TEGULA_DEVICE Fixed for_points(std::uint32_t top) { return {top / order, radix}; }

  /// The last digit is as wide as the columns allow. For each tap, the fullest takes twice a product with each of a
  /// weight's digits.
  static TEGULA_DEVICE Fixed for_weights(std::uint32_t top, int taps) {
    // In units of the product of two whole digits.
    constexpr auto fits = [](int bits, int terms) {
      return 2 * ((1 << (bits - radix)) + 1) * terms < 1 << (63 - 2 * radix);
    };
    static_assert(fits(radix, exact::Tap::most));
    int bits = 30;
    while (!fits(bits, taps)) --bits;
    // A head of all ones may be rounded up.
    return {(top / 2 + 1) / Head::field_one, bits};
  }

  [[nodiscard]] TEGULA_DEVICE bool fits(std::uint32_t height) const { return height >= floor_ * order; }
  [[nodiscard]] TEGULA_DEVICE int unit() const { return static_cast<int>(floor_) - 2 + Format::unit; }

  /// Of a number that fits.
  [[nodiscard]] TEGULA_DEVICE Values point(Bits number) const {
    return values_of(exact::with_sign_of<GlobalMemory>(
        Head::of(number), exact::digits_of<radix, count>(Head::significand_of(number), shift_of(number))));
  }

  static TEGULA_DEVICE Values other_point(Bits number) {
    const int kind = number == 0 ? 0 : number == Format::sign ? 1 : -1;
    return values_of({kind * minus_zero, -kind});
  }

  /// Its lower digits have either sign, which halves their size.
  [[nodiscard]] TEGULA_DEVICE Weight weight(Bits number) const {
    constexpr int half = 1 << (radix - 1);
    detail::Uint128 rest = detail::Uint128{Head::significand_of(number)} << shift_of(number) % 64;
    Digits digits{};
    exact::each_index<count>([&](int i) {
      digits[i] =
          i + 1 < count ? static_cast<int>((rest + half) % (2 * half)) - half : static_cast<int>(rest % (1U << 30U));
      rest = (rest + half) >> radix;
    });
    const auto [first, next, last] =
        exact::with_sign_of<GlobalMemory>(Head::of(number), std::array{digits[0], digits[1], digits.back()});
    if constexpr (count == 2) return {{last, last}, first};
    if constexpr (count == 3) return {{2 * next, next + last, next - last, 2 * last}, first};
  }

 private:
  TEGULA_DEVICE Fixed(std::uint32_t top_field, int last_bits) {
    const unsigned reach = radix * (count - 1) + last_bits - Format::precision;
    floor_ = exact::greater(top_field, reach + 2) - reach;
  }

  static TEGULA_DEVICE Values values_of(const Digits& digits) {
    if constexpr (count == 2) return digits;
    if constexpr (count == 3)
      return {digits[0], digits[0] + digits[1] + digits[2], digits[0] - digits[1] + digits[2], digits[2]};
  }

  /// But for a multiple of 64.
  [[nodiscard]] TEGULA_DEVICE unsigned shift_of(Bits number) const {
    return (Head::of(number) >> Head::field_at) + GlobalMemory::opaque(1 - floor_);
  }

  std::uint32_t floor_;  ///< the least height that fits, in binary orders
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
