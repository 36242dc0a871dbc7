// A sum of the whole range as 64-bit limbs, and its rounding. The CPU shares this. docs/exact.md has the layout, which
// users store.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/exact/arithmetic/columns.hpp"
#include "plan/exact_problem.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/formats/kulisch.hpp"

namespace tegula::exact {

using detail::Ieee;
using detail::Marks;
using detail::Term;
using detail::WideInt;

/// Limb i is worth 2^(`unit` + 32·i). After those digits comes a count for each of the marks.
template <class T>
struct Limbs {
  static constexpr int unit = 2 * Ieee<T>::unit;
  static constexpr int digits = sizeof(T) == 8 ? FullKulisch::full_limbs : 21;
  static constexpr int count = digits + Marks::count;

  /// Rewrites `get(i)` by `set(i, limb)` in the one form whose digits are from −2^31 to 2^31 − 1, and whose counts are
  /// 0 or 1. A small sum of either sign then has zeros above it, and one that is not finite has only zeros.
  template <class Get, class Set>
  static TEGULA_ANYWHERE void carry(const Get& get, const Set& set) {
    const bool is_finite = (marks(get) & Marks::not_finite) == 0;
    std::int64_t carried = 0;
    for (int i = 0; i < digits; ++i) {
      const std::int64_t whole = is_finite ? detail::wrapping_add(carried, get(i)) : 0;
      const std::int64_t digit = i + 1 < digits ? static_cast<std::int32_t>(whole) : whole;
      set(i, digit);
      carried = (whole >> 32) + (digit < 0 ? 1 : 0);
    }
    for (int i = digits; i < count; ++i) set(i, get(i) != 0 ? 1 : 0);
  }

  template <class Get>
  static TEGULA_ANYWHERE unsigned marks(const Get& get) {
    unsigned found = 0;
    for (int i = 0; i < Marks::count; ++i) found |= get(digits + i) != 0 ? 1U << i : 0;
    return found;
  }
};

constexpr int limb_count(DType dtype) { return dtype == DType::float32 ? Limbs<float>::count : Limbs<double>::count; }

/// Rounds a number whose words come one by one, the least first, in two's complement.
class WordRounder {
 public:
  TEGULA_ANYWHERE void take(std::uint32_t word, int place) {
    const bool only_extends = word == last_.sign();
    has_dropped_ = has_dropped_ || last_.words[0] != 0;
    last_ = {{last_.words[1], last_.words[2], word}};
    if (only_extends) return;
    // That is at least 63 bits, so a set lowest bit can stand for all that were dropped.
    top_ = {{last_.words[0] | (has_dropped_ ? 1U : 0U), last_.words[1], word}};
    place_ = place - 2;
  }

  /// The last word must have been only the sign.
  template <class T>
  [[nodiscard]] TEGULA_ANYWHERE typename Ieee<T>::Bits result(int unit, unsigned marks) const {
    return top_.is_zero() ? Marks::result<T>(marks) : top_.nearest<T>(unit + 32 * place_);
  }

 private:
  WideInt<3> last_;
  WideInt<3> top_;
  int place_ = 0;
  bool has_dropped_ = false;
};

/// An integer's words as limbs. They must be asked for in order, and the one past the last is the sign.
template <int Words>
TEGULA_ANYWHERE std::int64_t take_limb(WideInt<Words>& rest, int i) {
  const std::uint32_t word = rest.words[0];
  rest.shift_right(32);
  return i < Words ? std::int64_t{word} : std::int64_t{static_cast<std::int32_t>(word)};
}

/// Some neighbouring words.
struct Span {
  int first;
  int end;
};

/// What one row's sum meets before it is rounded: alpha·sum + beta·out + bias. Each part of a complex result has two
/// such sums and two old values, and a factor of zero leaves its own out.
template <class T, int Parts = 1>
class Ending {
 public:
  using Bits = typename Ieee<T>::Bits;

  /// `Memory::load` reads.
  template <class Memory>
  static TEGULA_ANYWHERE Ending of(const plan::ExactResults& results, std::int64_t out, std::int64_t bias) {
    Ending ending;
    ending.set_alpha(0, static_cast<Bits>(results.alpha));
    if (results.beta != 0)
      ending.set_old(0, static_cast<Bits>(results.beta), Memory::load(static_cast<const Bits*>(results.out) + out));
    if (results.bias != nullptr) ending.set_bias(Memory::load(static_cast<const Bits*>(results.bias) + bias));
    return ending;
  }

  TEGULA_ANYWHERE void set_alpha(int part, Bits alpha) { alpha_[part] = {{alpha}}; }

  TEGULA_ANYWHERE void set_old(int part, Bits beta, Bits old) {
    old_[part] = {{beta, old}};
    marks_ |= old_[part].marks();
  }

  TEGULA_ANYWHERE void set_bias(Bits bias) {
    constexpr Bits one = Ieee<T>::top_field / 2 * Ieee<T>::hidden;
    bias_ = {{one, bias}};
    marks_ |= bias_.marks();
  }

  /// For the sum of `limb(i)`·2^(`unit` + 32·i), over i from `first` to before `end`.
  template <class Limb>
  [[nodiscard]] TEGULA_ANYWHERE Bits round(const Limb& limb, int first, int end, int unit, unsigned marks) const {
    return round([&](int /*part*/, int i) { return limb(i); }, {first, end}, unit, {marks});
  }

  /// Likewise for the sums of `limb(part, i)`. It works word by word from the least, and keeps only a few, since all
  /// together can span 6400 bits.
  template <class Limb>
  [[nodiscard]] TEGULA_ANYWHERE Bits round(const Limb& limb, Span limbs, int unit,
                                           const std::array<unsigned, Parts>& marks) const {
    unsigned all = marks_;
    int least = INT32_MAX;
    each_index<Parts>([&](int part) {
      if (!counts(part)) return;
      const bool negates = alpha_[part].is_negative();
      all |= marks[part] & (Marks::nan | Marks::any);
      if ((marks[part] & Marks::plus_infinity) != 0) all |= negates ? Marks::minus_infinity : Marks::plus_infinity;
      if ((marks[part] & Marks::minus_infinity) != 0) all |= negates ? Marks::plus_infinity : Marks::minus_infinity;
      least = lesser(least, alpha_[part].exponent());
    });
    if ((all & Marks::not_finite) != 0) return Marks::result<T>(all);

    unit += least;
    Span span = limbs;
    std::array<ScaledSum, Parts> sums{};
    std::array<Addend, Parts> old{};
    each_index<Parts>([&](int part) {
      sums[part] = {alpha_[part], Parts > 1 && counts(part) ? alpha_[part].exponent() - least : 0};
      // A limb's carry takes two more words, alpha two or with its shift three, and the sign one.
      span.end = greater(span.end, limbs.end + sums[part].later + 4 + Parts);
    });
    each_index<Parts>([&](int part) { old[part] = {old_[part], unit, span}; });
    Addend bias(bias_, unit, span);
    std::uint64_t total = 0;
    WordRounder rounder;
    for (int i = span.first; i < span.end; ++i) {
      each_index<Parts>([&](int part) {
        const int own = i - sums[part].later;
        total += sums[part].next(own >= limbs.first && own < limbs.end ? limb(part, own) : 0);
        total += old[part].next(i);
      });
      total += bias.next(i);
      rounder.take(static_cast<std::uint32_t>(total), i);
      total >>= 32U;
    }
    each_index<Parts>([&](int part) {
      const bool is_plus = sums[part].any_digit != 0 || ((marks[part] & Marks::plus) != 0) != sums[part].negates;
      if (counts(part) && (marks[part] & Marks::any) != 0 && is_plus) all |= Marks::plus;
    });
    return rounder.result<T>(unit, all);
  }

 private:
  /// A sum of limbs times alpha times 2^`shift`, as a stream of words.
  struct ScaledSum {
    ScaledSum() = default;
    TEGULA_ANYWHERE ScaledSum(const Term<T, 1>& alpha, int shift)
        : factor(detail::Uint128{alpha.significand()} << shift % 32), later(shift / 32), negates(alpha.is_negative()) {}

    TEGULA_ANYWHERE std::uint32_t next(std::uint64_t limb) {
      carry = static_cast<std::int64_t>(negates ? carry - limb : carry + limb);
      const auto digit = static_cast<std::uint32_t>(carry);
      any_digit |= digit;
      carry >>= 32;
      scaled = (scaled >> 32U) + factor * digit;
      return static_cast<std::uint32_t>(scaled);
    }

    detail::Uint128 factor = 0;
    detail::Uint128 scaled = 0;
    std::int64_t carry = 0;
    int later = 0;  ///< the shift's whole words, by which the caller delays the limbs
    std::uint32_t any_digit = 0;
    bool negates = false;
  };

  /// A product as a stream of words. It widens the span to hold them.
  class Addend {
   public:
    Addend() = default;
    TEGULA_ANYWHERE Addend(const Term<T, 2>& term, int unit, Span& span)
        : rest_(term.magnitude().template resized<size>()), first_((term.exponent() - unit) >> 5) {
      if (rest_.is_zero()) return;
      rest_.nudge_left((term.exponent() - unit) & 31);
      rest_ = rest_.negated_if(term.is_negative());
      span = {lesser(span.first, first_), greater(span.end, first_ + size + 1)};
    }

    TEGULA_ANYWHERE std::uint32_t next(int place) {
      if (place < first_) return 0;
      const std::uint32_t word = rest_.words[0];
      rest_.shift_right(32);
      return word;
    }

   private:
    static constexpr int size = Term<T, 2>::words + 1;
    WideInt<size> rest_;
    int first_ = 0;
  };

  [[nodiscard]] TEGULA_ANYWHERE bool counts(int part) const { return Parts == 1 || alpha_[part].significand() != 0; }

  std::array<Term<T, 1>, Parts> alpha_;
  std::array<Term<T, 2>, Parts> old_;
  Term<T, 2> bias_;
  unsigned marks_ = 0;
};

}  // namespace tegula::exact
