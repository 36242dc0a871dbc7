// The few words of a sum that one thread keeps in registers. The CPU shares this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/exact/arithmetic/aligned.hpp"
#include "kernels/exact/arithmetic/short_sum.hpp"

namespace tegula::exact {

/// A short sum whose unit follows the largest terms. Those within about 22 binary orders of them, as nearly all of
/// ordinary data are, go by way of `Columns`. It is used in one of two ways:
///
/// - `add` drops the low bits of other terms, and counts that in the `sum`.
/// - `add_exactly` hands other terms to a `sink(magnitude, is_negative, exponent)`, and `flush` the rest.
///
/// Its mark `plus` is for any term but −0, which tells as much of a sum that is zero.
template <class Summand, class Memory>
class Window : ShortSum<Summand, Memory> {
  using Aligned = exact::Aligned<Summand, Memory>;

 public:
  using Sum = ShortSum<Summand, Memory>;
  using Sum::marks;

  template <std::size_t Count>
  TEGULA_ANYWHERE void add(const std::array<Summand, Count>& terms) {
    const auto move = [this](std::uint32_t top) {
      if (this->marks_ == 0) return set_floor(top);
      if (top <= floor_ + Aligned::span) return;
      settle();
      this->raise_unit(Aligned::unit_of(Aligned::floor_for(top, headroom)));
      set_floor(top);
    };
    add_each(terms, move, [this](const auto& magnitude, bool is_negative, int exponent) {
      this->add_magnitude(magnitude, is_negative, exponent);
    });
  }

  template <std::size_t Count, class Sink>
  TEGULA_ANYWHERE void add_exactly(const std::array<Summand, Count>& terms, const Sink& sink) {
    const auto move = [&](std::uint32_t top) {
      // It comes down again too, or one outlier would send all later terms to the sink.
      if (top - floor_ <= Aligned::span && this->marks_ != 0) return;
      flush(sink);
      set_floor(top);
    };
    add_each(terms, move, sink);
  }

  template <class Sink>
  TEGULA_ANYWHERE void flush(const Sink& sink) {
    settle();
    const bool is_negative = this->digits_.sign() != 0;
    if (!this->digits_.is_zero()) sink(this->digits_.negated_if(is_negative), is_negative, this->unit_);
    this->digits_ = {};
  }

  [[nodiscard]] TEGULA_ANYWHERE Sum sum() {
    settle();
    return *this;
  }

 private:
  /// Later terms may be 64 times as large.
  static constexpr unsigned headroom = 6;

  TEGULA_ANYWHERE void set_floor(std::uint32_t top) {
    floor_ = Aligned::floor_for(top, headroom);
    this->unit_ = Aligned::unit_of(floor_);
  }

  TEGULA_ANYWHERE void settle() {
    detail::add_words(this->digits_, columns_.template take<Sum::size>());
    room_ = Aligned::Columns::capacity;
  }

  /// Usual terms pass one branch between them. `move(top)` must leave no term above the floor's reach.
  template <std::size_t Count, class Move, class Other>
  TEGULA_ANYWHERE void add_each(const std::array<Summand, Count>& terms, const Move& move, const Other& other) {
    std::array<typename Summand::Bits, Count> firsts{};
    each_index<Count>([&](int i) { firsts[i] = Aligned::Head::significand_of(terms[i].factors[0]); });
    if (!Aligned::are_usual(terms, floor_) || room_ < int{Count}) [[unlikely]] {
      if (this->marks_ == 0) room_ = Aligned::Columns::capacity;
      if (room_ < int{Count}) settle();
      move(Aligned::top_of(terms));
      if (Aligned::are_usual(terms, floor_)) {
        this->marks_ |= Marks::any | Marks::plus;
      } else {
        each_index<Count>([&](int i) {
          const Summand& term = terms[i];
          this->marks_ |= Marks::any | (term.is_negative() && Aligned::is_zero(term) ? 0 : Marks::plus);
          if (Aligned::are_usual(std::array{term}, floor_)) return;
          firsts[i] = 0;
          if (!term.is_finite()) {
            this->marks_ |= term.marks();
          } else if (!Aligned::is_zero(term)) {
            other(term.magnitude(), term.is_negative(), term.exponent());
          }
        });
        // The next terms must come this way too, to be marked.
        if ((this->marks_ & Marks::plus) == 0) room_ = 0;
      }
    }
    each_index<Count>([&](int i) { Aligned::add(columns_, terms[i], firsts[i], floor_); });
    room_ -= Count;
  }

  typename Aligned::Columns columns_;
  std::uint32_t floor_ = Aligned::lowest_floor;
  int room_ = 0;
};

}  // namespace tegula::exact
