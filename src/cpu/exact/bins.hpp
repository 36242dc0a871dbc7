// The CPU's sums of the whole range.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/exact/arithmetic/limbs.hpp"

namespace tegula::cpu {

/// Limbs as an accumulator has them. They take about 2^30 additions before they must be carried.
template <class T>
struct LimbSum {
  using Limbs = exact::Limbs<T>;

  template <int Words>
  void add(const exact::WideInt<Words>& magnitude, bool is_negative, int exponent) {
    const int place = exponent - Limbs::unit;
    auto shifted = magnitude.template resized<Words + 1>();
    shifted.nudge_left(place % 32);
    for (int i = 0; i <= Words; ++i) limbs[place / 32 + i] += std::int64_t{shifted.words[i]} * (is_negative ? -1 : 1);
  }

  void mark(unsigned marks) {
    for (int i = 0; i < exact::Marks::count; ++i) limbs[Limbs::digits + i] |= marks >> i & 1U;
  }

  void merge(const std::int64_t* other) {
    for (int i = 0; i < Limbs::count; ++i) limbs[i] = detail::wrapping_add(limbs[i], other[i]);
    carry();
  }

  void carry() {
    Limbs::carry([this](int i) { return limbs[i]; }, [this](int i, std::int64_t limb) { limbs[i] = limb; });
  }

  [[nodiscard]] typename exact::Ieee<T>::Bits round(const exact::Ending<T>& ending) const {
    const auto limb = [this](int i) { return limbs[i]; };
    const auto [first, end] = span();
    return ending.round(limb, first, end, Limbs::unit, Limbs::marks(limb));
  }

  /// Of the limbs that are not zero.
  [[nodiscard]] exact::Span span() const {
    int first = 0;
    int end = Limbs::digits;
    while (end > 0 && limbs[end - 1] == 0) --end;
    while (first < end && limbs[first] == 0) ++first;
    return {first, end};
  }

  std::array<std::int64_t, Limbs::count> limbs{};
};

/// An integer for each exponent and sign, so that a term is one addition with no shift (Neal, arXiv:1505.05571).
/// Emptying them takes as long as a few thousand terms.
template <class Summand>
class Bins {
  using T = typename Summand::Number;
  using Bin = typename Summand::Significand;
  static constexpr int factors = sizeof(Summand) / sizeof(T);
  static constexpr int least = factors * exact::Ieee<T>::unit;
  static constexpr int exponents = factors * exact::Ieee<T>::top_field;

 public:
  /// `read(i)` gives each term.
  template <class Read>
  void add(LimbSum<T>& sum, int first, int end, const Read& read) {
    Bin* const bins = bins_.data();
    bool are_negative = true;
    for (int i = first; i < end; ++i) {
      const Summand term = read(i);
      if (!term.is_finite()) [[unlikely]]
        sum.mark(term.marks());
      are_negative &= term.is_negative();
      const unsigned index = 2 * (term.exponent() - least) + (term.is_negative() ? 1 : 0);
      if (__builtin_add_overflow(bins[index], term.significand(), bins + index)) [[unlikely]]
        sum.add(exact::WideInt<1>{{1}}, term.is_negative(), term.exponent() + 8 * static_cast<int>(sizeof(Bin)));
    }
    if (first == end) return;
    sum.mark(exact::Marks::any | (are_negative ? 0 : exact::Marks::plus));
    are_empty_ = false;
  }

  void empty_into(LimbSum<T>& sum) {
    if (std::exchange(are_empty_, true)) return;
    for (int index = 0; index < 2 * exponents; ++index) {
      if (bins_[index] == 0) continue;
      exact::WideInt<sizeof(Bin) / 4> magnitude;
      for (std::uint32_t& word : magnitude.words) {
        word = static_cast<std::uint32_t>(bins_[index]);
        bins_[index] >>= 32U;
      }
      sum.add(magnitude, index % 2 != 0, least + index / 2);
    }
  }

 private:
  std::vector<Bin> bins_ = std::vector<Bin>(2 * exponents);
  bool are_empty_ = true;
};

}  // namespace tegula::cpu
