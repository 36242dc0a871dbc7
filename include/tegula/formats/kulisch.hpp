// Sums with no rounding until the end, in integer arithmetic alone. This header needs nothing else of Tegula's, and
// serves host code, CUDA and HIP.
#pragma once

#include <cstdint>
#include <type_traits>

/// @internal
#if defined(__HIP__)
#define TEGULA_ANYWHERE __attribute__((host, device, always_inline)) inline
#elif defined(__CUDACC__)
#define TEGULA_ANYWHERE __host__ __device__ __forceinline__
#else
#define TEGULA_ANYWHERE inline
#endif

namespace tegula {
namespace detail {

__extension__ using Uint128 = unsigned __int128;

TEGULA_ANYWHERE int leading_zeros(std::uint32_t word) {
#if defined(__CUDA_ARCH__) && !defined(__clang__)
  return __clz(word);
#else
  return __builtin_clz(word);
#endif
}

template <class T>
struct Ieee {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "Kulisch: it takes float and double");
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int precision = sizeof(T) == 4 ? 24 : 53;
  static constexpr int top_field = sizeof(T) == 4 ? 255 : 2047;
  static constexpr int unit = 2 - top_field / 2 - precision;  ///< the exponent of the least subnormal
  static constexpr Bits hidden = Bits{1} << (precision - 1);
  static constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  static constexpr Bits infinity = top_field * hidden;
  static constexpr Bits nan = infinity | hidden / 2;

  static TEGULA_ANYWHERE Bits bits_of(T value) { return __builtin_bit_cast(Bits, value); }
  static TEGULA_ANYWHERE T from_bits(Bits bits) { return __builtin_bit_cast(T, bits); }

  /// The nearest to (`top` + a little if `is_more`)·2^(`exponent` − 63), where the highest bit of `top` is set.
  static TEGULA_ANYWHERE Bits nearest(std::uint64_t top, bool is_more, int exponent) {
    int field = exponent + top_field / 2;
    if (field >= top_field) return infinity;
    if (field < 1) {
      if (field <= -precision) return 0;
      is_more = is_more || top << (63 + field) != 0;
      top >>= 1 - field;
      field = 1;
    }
    const auto kept = static_cast<Bits>(top >> (64 - precision));
    const std::uint64_t rest = top << precision | (is_more ? 1U : 0U) | (kept & 1U);
    // The hidden bit, and any carry out of the fraction, count into the exponent.
    return (field - 1) * hidden + kept + (rest > std::uint64_t{1} << 63U ? 1 : 0);
  }
};

/// An integer in two's complement, the least word first. On a GPU a word that is chosen at run time would send them all
/// to memory, so the shifts choose among constants.
template <int Count>
struct WideInt {
  std::uint32_t words[Count]{};

  /// All ones if it is negative.
  [[nodiscard]] TEGULA_ANYWHERE std::uint32_t sign() const { return 0U - (words[Count - 1] >> 31U); }

  [[nodiscard]] TEGULA_ANYWHERE bool is_zero() const {
    std::uint32_t any = 0;
    for (int i = 0; i < Count; ++i) any |= words[i];
    return any == 0;
  }

  /// With zeros above, or without its top.
  template <int Size>
  [[nodiscard]] TEGULA_ANYWHERE WideInt<Size> resized() const {
    constexpr int both = Size < Count ? Size : Count;
    WideInt<Size> result;
    for (int i = 0; i < both; ++i) result.words[i] = words[i];
    return result;
  }

  TEGULA_ANYWHERE void add(const WideInt& other, bool subtracts = false) {
    const std::uint32_t flip = subtracts ? ~0U : 0;
    std::uint64_t carry = subtracts ? 1 : 0;
    for (int i = 0; i < Count; ++i) {
      carry += std::uint64_t{words[i]} + (other.words[i] ^ flip);
      words[i] = static_cast<std::uint32_t>(carry);
      carry >>= 32U;
    }
  }

  [[nodiscard]] TEGULA_ANYWHERE WideInt negated_if(bool negates) const {
    WideInt result;
    result.add(*this, negates);
    return result;
  }

  /// By under 32 bits.
  TEGULA_ANYWHERE void nudge_left(unsigned bits) {
    for (int i = Count - 1; i >= 0; --i)
      words[i] = static_cast<std::uint32_t>(pair(words[i], i > 0 ? words[i - 1] : 0) << (bits % 32) >> 32U);
  }

  TEGULA_ANYWHERE void shift_left(unsigned bits) {
    nudge_left(bits % 32);
    const unsigned whole = bits / 32 < Count ? bits / 32 : Count;
    for (int power = 0; 1 << power <= Count; ++power) {
      const int step = 1 << power;
      for (int i = Count - 1; i >= 0; --i)
        words[i] = pick((whole & step) == 0, words[i], i >= step ? words[i - step] : 0);
    }
  }

  /// Rounds down. True if that has changed the value.
  TEGULA_ANYWHERE bool shift_right(unsigned bits) {
    const std::uint32_t fill = sign();
    bits = pick(bits < 32 * Count, bits, 32 * Count - 1);
    std::uint32_t dropped = 0;
    for (int power = 0; 1 << power < Count; ++power) {
      const int step = 1 << power;
      const bool moves = (bits / 32 & step) != 0;
      for (int i = 0; i < Count; ++i) {
        if (i < step) dropped |= pick(moves, words[i], 0);
        words[i] = pick(moves, i + step < Count ? words[i + step] : fill, words[i]);
      }
    }
    dropped |= static_cast<std::uint32_t>(pair(words[0], 0) >> (bits % 32));
    for (int i = 0; i < Count; ++i)
      words[i] = static_cast<std::uint32_t>(pair(i + 1 < Count ? words[i + 1] : fill, words[i]) >> (bits % 32));
    // A shift past all the words leaves −1 of a negative number, whatever its lower bits were.
    return dropped != 0 || (bits == 32 * Count - 1 && fill != 0);
  }

  /// The bits of the T that is nearest to this·2^`unit`. It must not be zero.
  template <class T>
  [[nodiscard]] TEGULA_ANYWHERE typename Ieee<T>::Bits nearest(int unit) const {
    WideInt size = negated_if(sign() != 0);
    int place = Count - 1;
    if constexpr (Count <= 16) {
      for (; size.words[Count - 1] == 0; --place) size.move_up();
    } else {
      while (size.words[place] == 0) --place;
      size.shift_left(32 * (Count - 1 - place));
    }
    // The highest word that is not zero, the two below it, and whether there is more.
    WideInt<3> top;
    std::uint32_t more = 0;
    for (int i = 0; i < Count; ++i) {
      if (i + 3 >= Count) top.words[(i + 3 - Count) % 3] = size.words[i];
      if (i + 3 < Count) more |= size.words[i];
    }
    const int zeros = leading_zeros(top.words[2]);
    top.nudge_left(zeros);
    return (sign() != 0 ? Ieee<T>::sign : 0) |
           Ieee<T>::nearest(pair(top.words[2], top.words[1]), (more | top.words[0]) != 0,
                            unit + 32 * place + 31 - zeros);
  }

 private:
  TEGULA_ANYWHERE void move_up() {
    for (int i = Count - 1; i >= 0; --i) words[i] = i > 0 ? words[i - 1] : 0;
  }

  /// Both are read first, or clang would choose between their addresses.
  static TEGULA_ANYWHERE std::uint32_t pick(bool first, std::uint32_t a, std::uint32_t b) { return first ? a : b; }

  static TEGULA_ANYWHERE std::uint64_t pair(std::uint32_t high, std::uint32_t low) {
    return std::uint64_t{high} << 32U | low;
  }
};

/// What a sum has met that its digits cannot tell. Each is one bit.
struct Marks {
  static constexpr unsigned nan = 1;
  static constexpr unsigned plus_infinity = 2;
  static constexpr unsigned minus_infinity = 4;
  /// A term whose sign is plus. Terms that sum to zero without one are all −0.
  static constexpr unsigned plus = 8;
  static constexpr unsigned any = 16;
  static constexpr int count = 5;
  static constexpr unsigned not_finite = nan | plus_infinity | minus_infinity;

  /// The result, where the sum is not finite or its digits are zero.
  template <class T>
  static TEGULA_ANYWHERE typename Ieee<T>::Bits result(unsigned marks) {
    switch (marks & not_finite) {
      case 0: return (marks & (plus | any)) == any ? Ieee<T>::sign : 0;
      case plus_infinity: return Ieee<T>::infinity;
      case minus_infinity: return Ieee<T>::sign | Ieee<T>::infinity;
      default: return Ieee<T>::nan;
    }
  }
};

/// One number, or the product of two: ±`magnitude`·2^`exponent`.
template <class T, int Factors>
struct Term {
  using Number = T;
  using Bits = typename Ieee<T>::Bits;
  static constexpr int factor_count = Factors;
  static constexpr int bits = Factors * Ieee<T>::precision;
  static constexpr int words = (bits + 31) / 32;
  using Significand = std::conditional_t<(bits > 64), Uint128, std::uint64_t>;

  /// By default it is −0, which changes no sum.
  Bits factors[Factors]{Ieee<T>::sign};

  [[nodiscard]] TEGULA_ANYWHERE bool is_negative() const {
    return ((factors[0] ^ (Factors == 2 ? factors[Factors - 1] : 0)) & Ieee<T>::sign) != 0;
  }

  [[nodiscard]] TEGULA_ANYWHERE bool is_finite() const {
    return field(0) != Ieee<T>::top_field && field(Factors - 1) != Ieee<T>::top_field;
  }

  [[nodiscard]] TEGULA_ANYWHERE int exponent() const {
    int sum = 0;
    for (int i = 0; i < Factors; ++i) sum += (field(i) > 1 ? field(i) : 1) - 1 + Ieee<T>::unit;
    return sum;
  }

  [[nodiscard]] TEGULA_ANYWHERE Significand significand() const {
    Significand product = 1;
    for (int i = 0; i < Factors; ++i) product *= factors[i] % Ieee<T>::hidden | (field(i) != 0 ? Ieee<T>::hidden : 0);
    return product;
  }

  [[nodiscard]] TEGULA_ANYWHERE WideInt<words> magnitude() const {
    WideInt<words> result;
    const Significand whole = significand();
    for (int i = 0; i < words; ++i) result.words[i] = static_cast<std::uint32_t>(whole >> (32 * i));
    return result;
  }

  [[nodiscard]] TEGULA_ANYWHERE unsigned marks() const {
    const unsigned of_sign = Marks::any | (is_negative() ? 0 : Marks::plus);
    if (is_finite()) return of_sign;
    bool is_nan = false;
    for (int i = 0; i < Factors; ++i) {
      const Bits size = factors[i] & ~Ieee<T>::sign;
      is_nan = is_nan || size == 0 || size > Ieee<T>::infinity;
    }
    return of_sign | (is_nan ? Marks::nan : is_negative() ? Marks::minus_infinity : Marks::plus_infinity);
  }

 private:
  [[nodiscard]] TEGULA_ANYWHERE int field(int i) const {
    return static_cast<int>(factors[i] / Ieee<T>::hidden) & Ieee<T>::top_field;
  }
};

}  // namespace detail

/// A fixed-point number of `Limbs` 32-bit words, whose lowest bit is worth 2^`unit`. Additions are exact, so their
/// order does not matter. NaN, the infinities and −0 behave as in IEEE 754.
///
/// `FullKulisch` holds any sum of up to 2^64 doubles or products of them. A shorter one stays in a GPU's registers, and
/// its user chooses the unit. Bits below the unit are dropped, which `is_exact` tells. Above its 32·`Limbs` bits it
/// wraps: the final sum must fit, with its sign, but those on the way need not. Only a sum that is merged into a
/// larger unit must fit by then.
template <int Limbs>
class Kulisch {
 public:
  static constexpr int full_limbs = 134;

  /// The unit is 1, or where there are enough limbs, the least product of two doubles.
  Kulisch() = default;
  TEGULA_ANYWHERE explicit Kulisch(int unit) : unit_(unit) {}

  TEGULA_ANYWHERE void add(float x) { add_term<float, 1>({{detail::Ieee<float>::bits_of(x)}}); }
  TEGULA_ANYWHERE void add(double x) { add_term<double, 1>({{detail::Ieee<double>::bits_of(x)}}); }

  template <class T>
  TEGULA_ANYWHERE void add_product(T x, T y) {
    add_term<T, 2>({{detail::Ieee<T>::bits_of(x), detail::Ieee<T>::bits_of(y)}});
  }

  /// Adds `value`·2^`exponent`.
  TEGULA_ANYWHERE void add_shifted(std::int64_t value, int exponent) {
    const std::uint64_t size = value < 0 ? 0 - static_cast<std::uint64_t>(value) : value;
    marks_ |= detail::Marks::any | (value < 0 ? 0 : detail::Marks::plus);
    add_magnitude<2>({{static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(size >> 32U)}}, value < 0,
                     exponent);
  }

  /// Of two units, the result has the larger; but that of a sum with no terms does not count.
  TEGULA_ANYWHERE void merge(Kulisch other) {
    if (other.marks_ == 0) return;
    if (marks_ == 0) unit_ = other.unit_;
    raise_unit(other.unit_);
    other.raise_unit(unit_);
    take(other);
  }

  /// Gives each of `lanes` lanes the sum of all. Their numbers are `stride` apart; both are powers of two.
  /// `shuffle(word, bits)` must give the word of the lane whose number differs in those bits, as `__shfl_xor_sync`
  /// does.
  template <class Shuffle>
  TEGULA_ANYWHERE void reduce(unsigned lanes, const Shuffle& shuffle, unsigned stride = 1) {
    int largest = marks_ == 0 ? INT32_MIN : unit_;
    for (unsigned bit = stride; bit < lanes * stride; bit *= 2) {
      const auto theirs = static_cast<int>(shuffle(static_cast<std::uint32_t>(largest), bit));
      largest = theirs > largest ? theirs : largest;
    }
    if (marks_ == 0 && largest != INT32_MIN) unit_ = largest;
    raise_unit(largest);
    for (unsigned bit = stride; bit < lanes * stride; bit *= 2) {
      Kulisch other;
      for (int i = 0; i < Limbs; ++i) other.digits_.words[i] = shuffle(digits_.words[i], bit);
      other.losses_ = shuffle(losses_, bit);
      other.marks_ = shuffle(marks_, bit);
      take(other);
    }
  }

  /// Whether no bit has been dropped.
  [[nodiscard]] TEGULA_ANYWHERE bool is_exact() const { return losses_ == 0; }

  /// The sum times 2^`exponent`, rounded to nearest even. Every NaN has the same bits.
  template <class T = double>
  [[nodiscard]] TEGULA_ANYWHERE T round(int exponent = 0) const {
    const bool is_number = (marks_ & detail::Marks::not_finite) == 0 && !digits_.is_zero();
    return detail::Ieee<T>::from_bits(is_number ? digits_.template nearest<T>(unit_ + exponent)
                                                : detail::Marks::result<T>(marks_));
  }

 protected:
  template <int Words>
  TEGULA_ANYWHERE void add_magnitude(const detail::WideInt<Words>& magnitude, bool is_negative, int exponent) {
    const int shift = exponent - unit_;
    if (shift < 0) {
      add_truncated(magnitude, is_negative, -shift);
    } else if constexpr (Limbs <= 16) {
      auto term = magnitude.template resized<Limbs>();
      term.shift_left(shift);
      digits_.add(term, is_negative);
    } else {
      auto term = magnitude.template resized<Words + 1>();
      term.nudge_left(shift % 32);
      std::int64_t carry = 0;
      for (int i = 0, at = shift / 32; at < Limbs && (i <= Words || carry != 0); ++i, ++at) {
        const std::int64_t word = i <= Words ? term.words[i] : 0;
        carry += digits_.words[at] + (is_negative ? -word : word);
        digits_.words[at] = static_cast<std::uint32_t>(carry);
        carry >>= 32;
      }
    }
  }

  template <int Words>
  TEGULA_ANYWHERE void add_truncated(const detail::WideInt<Words>& magnitude, bool is_negative, unsigned shift) {
    auto low = magnitude.template resized<Words + 1>().negated_if(is_negative);
    count_losses(low.shift_right(shift) ? 1 : 0);
    detail::WideInt<Limbs> term;
    for (int i = 0; i < Limbs; ++i) term.words[i] = i <= Words ? low.words[i] : low.sign();
    digits_.add(term);
  }

  TEGULA_ANYWHERE void raise_unit(int unit) {
    if (unit <= unit_) return;
    count_losses(digits_.shift_right(unit - unit_) ? 1 : 0);
    unit_ = unit;
  }

  // NOLINTBEGIN(readability-identifier-naming)
  detail::WideInt<Limbs> digits_;
  int unit_ = Limbs >= full_limbs ? 2 * detail::Ieee<double>::unit : 0;
  /// Each has left the digits short by under one unit.
  std::uint32_t losses_ = 0;
  std::uint32_t marks_ = 0;
  // NOLINTEND(readability-identifier-naming)

 private:
  template <class T, int Factors>
  TEGULA_ANYWHERE void add_term(const detail::Term<T, Factors>& term) {
    marks_ |= term.marks();
    if (term.is_finite()) add_magnitude(term.magnitude(), term.is_negative(), term.exponent());
  }

  TEGULA_ANYWHERE void take(const Kulisch& other) {
    digits_.add(other.digits_);
    count_losses(other.losses_);
    marks_ |= other.marks_;
  }

  TEGULA_ANYWHERE void count_losses(std::uint32_t count) { losses_ = losses_ + count < count ? ~0U : losses_ + count; }
};

using FullKulisch = Kulisch<Kulisch<1>::full_limbs>;

}  // namespace tegula
