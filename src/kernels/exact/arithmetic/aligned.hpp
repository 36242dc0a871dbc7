// How terms of nearly one size are lined up, and added in columns. The CPU shares this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/exact/arithmetic/columns.hpp"

namespace tegula::exact {

/// A factor's height is its exponent's field plus one, where that lies in a `Head`: so what is not finite wraps round
/// to below all else. A term's is the sum of its factors'. Terms are shifted by how far they are above a floor, whose
/// height is then that of their sum's unit.
template <class Summand, class Memory>
struct Aligned {
  using T = typename Summand::Number;
  using Bits = typename Summand::Bits;
  using Format = detail::Ieee<T>;
  using Head = exact::Head<T, Memory>;

  static constexpr int factors = Summand::factor_count;
  static constexpr int radix = 28;
  /// A term's shift goes into its second factor. A lone number's is 1, and has one digit.
  static constexpr unsigned reach = factors == 2 ? 31 : radix;
  static constexpr std::uint32_t span = reach << Head::field_at;
  static constexpr int x_digits = (Format::precision + radix - 1) / radix;
  static constexpr int y_digits = factors == 2 ? x_digits + 1 : 1;
  using Columns = exact::Columns<radix, x_digits, y_digits>;
  static constexpr std::uint32_t lowest_floor = 2 * factors * Head::field_one;

  /// It is too low by one for each factor that is not normal, whose significand is shorter by at least as much.
  static TEGULA_ANYWHERE std::uint32_t height_of(const Summand& term) {
    std::uint32_t sum = 0;
    for (const Bits factor : term.factors) sum += height_of(factor);
    return sum;
  }

  template <std::size_t Count>
  static TEGULA_ANYWHERE std::uint32_t top_of(const std::array<Summand, Count>& terms) {
    std::uint32_t top = 0;
    for (const Summand& term : terms) top = greater(top, height_of(term));
    return top;
  }

  /// With room for terms `orders` binary orders above the top. No floor is so high that the lowest term's height would
  /// wrap round to within its reach.
  static TEGULA_ANYWHERE std::uint32_t floor_for(std::uint32_t top, unsigned orders) {
    constexpr std::uint32_t highest = factors * Head::field_mask - span;
    const std::uint32_t depth = span - (orders << Head::field_at);
    return lesser(greater(top, lowest_floor + depth) - depth, highest);
  }

  static TEGULA_ANYWHERE int unit_of(std::uint32_t floor) {
    return static_cast<int>(floor >> Head::field_at) + factors * (Format::unit - 2);
  }

  /// Whether terms are all of normal numbers, and within reach of the floor.
  template <std::size_t Count>
  static TEGULA_ANYWHERE bool are_usual(const std::array<Summand, Count>& terms, std::uint32_t floor) {
    std::uint32_t farthest = 0;
    std::uint32_t least = ~0U;
    for (const Summand& term : terms) {
      farthest = greater(farthest, height_of(term) - floor);
      for (const Bits factor : term.factors) least = lesser(least, height_of(factor));
    }
    // A lone number within reach is normal.
    return farthest <= span && (factors == 1 || least > Head::field_one);
  }

  static TEGULA_ANYWHERE bool is_zero(const Summand& term) {
    return (term.factors[0] & ~Format::sign) == 0 || (term.factors[factors - 1] & ~Format::sign) == 0;
  }

  /// In its highest bit.
  static TEGULA_ANYWHERE std::uint32_t sign_of(const Summand& term) {
    std::uint32_t head = 0;
    for (const Bits factor : term.factors) head ^= Head::of(factor);
    return head;
  }

  /// Of a usual term, whose first factor has the significand `x`; or with an `x` of 0, of any.
  static TEGULA_ANYWHERE void add(Columns& columns, const Summand& term, Bits x, std::uint32_t floor) {
    add(columns, x, Head::significand_of(term.factors[factors - 1]), (height_of(term) - floor) >> Head::field_at,
        sign_of(term));
  }

  static TEGULA_ANYWHERE void add(Columns& columns, Bits x, Bits y, unsigned shift, std::uint32_t sign) {
    if constexpr (factors == 2) {
      columns.add(with_sign_of<Memory>(sign, digits_of<radix, x_digits>(x)), digits_of<radix, y_digits>(y, shift));
    } else {
      columns.add(digits_of<radix, x_digits>(x), with_sign_of<Memory>(sign, digits_of<radix, 1>(1, shift)));
    }
  }

 private:
  static TEGULA_ANYWHERE std::uint32_t height_of(Bits factor) {
    return Memory::opaque((Head::of(factor) + Head::field_one) & Head::field_mask);
  }
};

}  // namespace tegula::exact
