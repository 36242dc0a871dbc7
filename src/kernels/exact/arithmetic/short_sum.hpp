// A sum in a few words, which may have dropped low bits and knows when they could matter. The CPU shares this.
#pragma once

#include <cstdint>

#include "kernels/exact/arithmetic/limbs.hpp"

namespace tegula::exact {

/// The most terms that one short sum, or all that are merged into one, may take.
inline constexpr int short_sum_terms = 1 << 20;

/// For a term shifted by up to 31 bits, so many of them, and a sign.
template <class Summand>
inline constexpr int short_sum_words = (Summand::bits + 31 + 22 + 31) / 32;

template <class Summand, class Memory>
class ShortSum : public Kulisch<short_sum_words<Summand>> {
  using T = typename Summand::Number;
  using Bits = typename Summand::Bits;

 public:
  static constexpr int size = short_sum_words<Summand>;

  ShortSum() = default;
  TEGULA_ANYWHERE ShortSum(const WideInt<size>& digits, int unit, unsigned marks) : Kulisch<size>(unit) {
    this->digits_ = digits;
    this->marks_ = marks;
  }

  [[nodiscard]] TEGULA_ANYWHERE unsigned marks() const { return this->marks_; }
  TEGULA_ANYWHERE void mark(unsigned marks) { this->marks_ |= marks; }

  /// Allows for `count` errors of either sign, each of under 2^`bits` units.
  TEGULA_ANYWHERE void blur(int bits, std::uint32_t count) {
    this->raise_unit(this->unit_ + bits);
    this->digits_.add({{count}}, true);
    this->losses_ += 2 * count;
  }

  /// False if the dropped bits leave the result in doubt. They are worth less than one unit for each loss, and
  /// rounding is monotonic, so it is enough that both ends of that range give one result.
  TEGULA_ANYWHERE bool round_into(Bits& result, const plan::ExactResults& results, std::int64_t out,
                                  std::int64_t bias) const {
    ShortSum end = *this;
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
  [[nodiscard]] TEGULA_ANYWHERE Bits ended(const Ending<T>& ending) const {
    WideInt<size> rest = this->digits_;
    return ending.round([&rest](int i) { return take_limb(rest, i); }, 0, size + 1, this->unit_, this->marks_);
  }
};

}  // namespace tegula::exact
