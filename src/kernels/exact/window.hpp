// The few words of a sum that one thread keeps in registers. The CPU shares this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/exact/columns.hpp"
#include "kernels/exact/limbs.hpp"

namespace tegula::exact {

/// The most terms that one window, or all that are merged into one, may take.
inline constexpr int window_terms = 1 << 20;

template <class Summand>
inline constexpr int window_words = (Summand::bits + 31 + 22 + 31) / 32;

/// A short accumulator whose unit follows the largest terms. Those within about 22 binary orders of them, as nearly all
/// of ordinary data are, go by way of `Columns`. It is used in one of two ways:
///
/// - `add` drops the low bits of other terms, and counts that. `round_into` then tells if they could have mattered.
/// - `add_exactly` hands other terms to a `sink(magnitude, is_negative, exponent)`, and `flush` the rest.
template <class Summand, class Memory>
class Window : Kulisch<window_words<Summand>> {
  using T = typename Summand::Number;
  using Bits = typename Summand::Bits;
  using Head = exact::Head<T, Memory>;
  using Base = Kulisch<window_words<Summand>>;
  static constexpr int size = window_words<Summand>;

 public:
  TEGULA_ANYWHERE Window() : Base(exponent_of(factors)) {}

  template <std::size_t Count>
  TEGULA_ANYWHERE void add(const std::array<Summand, Count>& terms) {
    const int top = top_of(terms);
    if ((this->marks_ & Marks::any) == 0) {
      this->unit_ = unit_for(top);
    } else if (top > this->unit_ + reach || room_ < int{Count}) [[unlikely]] {
      settle();
      if (top > this->unit_ + reach) this->raise_unit(unit_for(top));
    }
    add_each(terms, [this](const auto& magnitude, bool is_negative, int exponent) {
      this->add_magnitude(magnitude, is_negative, exponent);
    });
  }

  template <std::size_t Count, class Sink>
  TEGULA_ANYWHERE void add_exactly(const std::array<Summand, Count>& terms, const Sink& sink) {
    // It comes down again too, or one outlier would send all later terms to the sink.
    if (const int top = top_of(terms); top > this->unit_ + reach || top < this->unit_) [[unlikely]] {
      flush(sink);
      this->unit_ = unit_for(top);
    } else if (room_ < int{Count}) [[unlikely]] {
      settle();
    }
    add_each(terms, sink);
  }

  template <class Sink>
  TEGULA_ANYWHERE void flush(const Sink& sink) {
    settle();
    const bool is_negative = this->digits_.sign() != 0;
    if (!this->digits_.is_zero()) sink(this->digits_.negated_if(is_negative), is_negative, this->unit_);
    this->digits_ = {};
  }

  template <class Shuffle>
  TEGULA_ANYWHERE void reduce(unsigned lanes, const Shuffle& shuffle, unsigned stride) {
    settle();
    Base::reduce(lanes, shuffle, stride);
  }

  [[nodiscard]] TEGULA_ANYWHERE unsigned marks() const { return this->marks_; }
  TEGULA_ANYWHERE void mark(unsigned marks) { this->marks_ |= marks; }

  /// False if the dropped bits leave the result in doubt. They are worth less than one unit for each loss, and
  /// rounding is monotonic, so it is enough that both ends of that range give one result.
  TEGULA_ANYWHERE bool round_into(Bits& result, const plan::ExactResults& results, std::int64_t out,
                                  std::int64_t bias) const {
    Window end = *this;
    end.settle();
    for (bool is_upper = false;; is_upper = true) {
      const Bits bits = results.is_plain ? Ieee<T>::bits_of(end.template round<T>())
                                         : end.ended(Ending<T>::template of<Memory>(results, out, bias));
      if (is_upper) return bits == result;
      result = bits;
      if (this->is_exact()) return true;
      end.digits_.add({{this->losses_}});
    }
  }

 private:
  static constexpr int factors = Summand::bits / Ieee<T>::precision;
  static constexpr int radix = 28;
  /// A term's shift goes into its second factor. A lone number's is 1, and has one digit.
  static constexpr int reach = factors == 2 ? 31 : radix;
  static constexpr int x_digits = (Ieee<T>::precision + radix - 1) / radix;
  static constexpr int y_digits = factors == 2 ? x_digits + 1 : 1;
  using Pending = Columns<radix, x_digits, y_digits>;
  static constexpr unsigned field_at = Head::field_at;

  static TEGULA_ANYWHERE std::uint32_t fields_of(const Summand& term) {
    std::uint32_t sum = 0;
    for (const Bits factor : term.factors) sum += Head::field_of(factor);
    return sum;
  }

  /// Of a term of normal numbers, from the sum of their fields.
  static TEGULA_ANYWHERE int exponent_of(int fields) { return fields + factors * (Ieee<T>::unit - 1); }

  /// It is too low by one for each factor that is not normal, whose significand is shorter by at least as much.
  template <std::size_t Count>
  static TEGULA_ANYWHERE int top_of(const std::array<Summand, Count>& terms) {
    std::uint32_t top = factors << field_at;
    for (const Summand& term : terms) top = greater(top, fields_of(term));
    return exponent_of(static_cast<int>(top >> field_at));
  }

  /// With room for terms 64 times as large.
  static TEGULA_ANYWHERE int unit_for(int top) { return greater(top + 6 - reach, exponent_of(factors)); }

  /// What `fields_of` gives for a term whose exponent is the unit.
  [[nodiscard]] TEGULA_ANYWHERE std::uint32_t floor() const {
    return static_cast<std::uint32_t>(this->unit_ - exponent_of(0)) << field_at;
  }

  TEGULA_ANYWHERE void settle() {
    this->digits_.add(columns_.template take<size>());
    room_ = Pending::capacity;
  }

  /// Whether terms are all of normal numbers, and not below the window.
  template <std::size_t Count>
  [[nodiscard]] TEGULA_ANYWHERE bool are_usual(const std::array<Summand, Count>& terms) const {
    std::uint32_t least_sum = ~0U;
    std::uint32_t least = ~0U;
    std::uint32_t most = 0;
    for (const Summand& term : terms) {
      least_sum = lesser(least_sum, fields_of(term));
      for (const Bits factor : term.factors) {
        least = lesser(least, Head::field_of(factor));
        most = greater(most, Head::field_of(factor));
      }
    }
    return least_sum >= floor() && least != 0 && most != Head::field_mask;
  }

  /// No term may be above the window. Usual ones pass one branch between them.
  template <std::size_t Count, class Other>
  TEGULA_ANYWHERE void add_each(const std::array<Summand, Count>& terms, const Other& other) {
    std::array<int, Count> signs{};
    int all_negative = -1;
    each_index<Count>([&](int i) {
      std::uint32_t head = 0;
      for (const Bits factor : terms[i].factors) head ^= Head::of(factor);
      signs[i] = Head::sign_of(head);
      all_negative &= signs[i];
    });
    this->marks_ |= Marks::any | (all_negative < 0 ? 0 : Marks::plus);

    if (!are_usual(terms)) [[unlikely]] {
      each_index<Count>([&](int i) {
        const Summand& term = terms[i];
        if (are_usual(std::array{term})) return;
        signs[i] = 0;
        if (!term.is_finite()) {
          this->marks_ |= term.marks();
        } else if (!is_zero(term)) {
          other(term.magnitude(), term.is_negative(), term.exponent());
        }
      });
    }
    each_index<Count>([&](int i) { add_usual(terms[i], signs[i]); });
    room_ -= Count;
  }

  /// With a sign of 0 the term may be anything.
  TEGULA_ANYWHERE void add_usual(const Summand& term, int sign) {
    const unsigned shift = (fields_of(term) - floor()) >> field_at;
    if constexpr (factors == 2) {
      columns_.add(digits_of<T, Memory, radix, x_digits>(term.factors[0], 0, sign),
                   digits_of<T, Memory, radix, y_digits>(term.factors[1], shift, 1));
    } else {
      columns_.add(digits_of<T, Memory, radix, x_digits>(term.factors[0], 0, 1), {sign << shift % 32});
    }
  }

  static TEGULA_ANYWHERE bool is_zero(const Summand& term) {
    return (term.factors[0] & ~Ieee<T>::sign) == 0 || (term.factors[factors - 1] & ~Ieee<T>::sign) == 0;
  }

  [[nodiscard]] TEGULA_ANYWHERE Bits ended(const Ending<T>& ending) const {
    WideInt<size> rest = this->digits_;
    return ending.round([&rest](int i) { return take_limb(rest, i); }, 0, size + 1, this->unit_, this->marks_);
  }

  Pending columns_;
  int room_ = Pending::capacity;
};

}  // namespace tegula::exact
