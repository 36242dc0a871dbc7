// Long multiplication of significands, with the carries left for later. The CPU shares this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tegula/formats/kulisch.hpp"
#include "tegula/isa/words.hpp"

namespace tegula::exact {

template <class Visitor, int... Index>
TEGULA_ANYWHERE void each_of(const Visitor& visit, std::integer_sequence<int, Index...> /*indices*/) {
  (visit(Index), ...);
}

/// A loop that stayed rolled would put the arrays that it indexes in memory.
template <int Count, class Visitor>
TEGULA_ANYWHERE void each_index(const Visitor& visit) {
  each_of(visit, std::make_integer_sequence<int, Count>{});
}

/// `std::min` and `std::max` choose between addresses, which would put one of them in memory.
template <class T>
TEGULA_ANYWHERE T lesser(T a, std::type_identity_t<T> b) {
  return a < b ? a : b;
}
template <class T>
TEGULA_ANYWHERE T greater(T a, std::type_identity_t<T> b) {
  return a > b ? a : b;
}

/// A number's highest word. The fields of exponents are added and compared where they lie in it.
/// `Memory::opaque` hides a value from the compiler.
template <class T, class Memory>
struct Head {
  using Format = detail::Ieee<T>;
  using Bits = typename Format::Bits;
  static constexpr unsigned field_at = (Format::precision - 1) % 32;
  static constexpr std::uint32_t field_one = 1U << field_at;
  static constexpr std::uint32_t field_mask = Format::top_field << field_at;

  static TEGULA_ANYWHERE std::uint32_t of(Bits number) {
    return static_cast<std::uint32_t>(number >> (8 * sizeof(T) - 32));
  }
  static TEGULA_ANYWHERE std::uint32_t field_of(Bits number) { return Memory::opaque(of(number) & field_mask); }

  /// As if the number were normal, unless it is said not to be.
  static TEGULA_ANYWHERE Bits significand_of(Bits number, bool is_normal = true) {
    const Bits high = detail::keep_and_set(of(number), field_one - 1, is_normal ? field_one : 0);
    if constexpr (sizeof(T) == 4) return high;
    return static_cast<Bits>(std::uint64_t{high} << 32U | static_cast<std::uint32_t>(number));
  }
};

/// The least first. Each has its own sign.
template <std::size_t Count>
using Digits = std::array<std::int32_t, Count>;

/// A number of up to three words, in as many digits of `Radix` bits. It must fit.
template <int Radix, std::size_t Count>
TEGULA_ANYWHERE Digits<Count> digits_of(std::uint32_t low, std::uint32_t middle, std::uint32_t high) {
  Digits<Count> digits{};
  each_index<Count>([&](unsigned i) {
    const std::uint32_t digit =
        i == 0 ? low : detail::funnel_left(i == 1 ? middle : high, i == 1 ? low : middle, (32 - Radix) * i);
    digits[i] = static_cast<std::int32_t>(i + 1 < Count ? digit % (1U << Radix) : digit);
  });
  return digits;
}

template <int Radix, std::size_t Count>
TEGULA_ANYWHERE Digits<Count> digits_of(std::uint64_t value) {
  return digits_of<Radix, Count>(static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32U), 0);
}

/// Of `value` times 2^(`shift` mod 32).
template <int Radix, std::size_t Count>
TEGULA_ANYWHERE Digits<Count> digits_of(std::uint64_t value, unsigned shift) {
  const auto low = static_cast<std::uint32_t>(value);
  const auto high = static_cast<std::uint32_t>(value >> 32U);
  return digits_of<Radix, Count>(detail::funnel_left(low, 0, shift), detail::funnel_left(high, low, shift),
                                 detail::funnel_left(0, high, shift));
}

template <class Memory, std::size_t Count>
TEGULA_ANYWHERE Digits<Count> with_sign_of(std::uint32_t head, Digits<Count> digits) {
  each_index<Count>([&](int i) { digits[i] = Memory::opaque(detail::with_sign_of(head, digits[i])); });
  return digits;
}

/// A sum of products. That of two digits goes into the 64-bit column of its place: one instruction, with no carry.
template <int Radix, std::size_t XCount, std::size_t YCount>
class Columns {
  static constexpr int count = XCount + YCount - 1;
  static constexpr std::uint32_t digit_mask = (1U << Radix) - 1;

 public:
  /// How many products of whole digits it takes. One fewer than the columns hold leaves room for the carries.
  static constexpr int capacity = (1 << (63 - 2 * Radix)) / (XCount < YCount ? XCount : YCount) - 1;

  Columns() = default;
  TEGULA_ANYWHERE explicit Columns(const std::array<std::int64_t, count>& columns) : columns_(columns) {}

  TEGULA_ANYWHERE void add(const Digits<XCount>& x, const Digits<YCount>& y) {
    each_index<XCount>([&](int i) {
      each_index<YCount>([&](int j) { columns_[i + j] = detail::multiply_add(x[i], y[j], columns_[i + j]); });
    });
  }

  /// Leaves one digit in each column but the last, which makes room again.
  TEGULA_ANYWHERE void carry() {
    each_index<count - 1>([&](int i) {
      columns_[i + 1] += columns_[i] >> Radix;
      columns_[i] = static_cast<std::uint32_t>(columns_[i]) & digit_mask;
    });
  }

  /// After `carry`, the sum.
  template <int Size>
  [[nodiscard]] TEGULA_ANYWHERE detail::WideInt<Size> joined() const {
    const std::int64_t last = columns_[count - 1];
    detail::WideInt<Size> sum;
    each_index<Size>([&](int i) {
      const int column = lesser(32 * i / Radix, count - 1);
      const int skipped = 32 * i - Radix * column;
      sum.words[i] = column + 1 == count ? static_cast<std::uint32_t>(last >> lesser(skipped, 63))
                                         : static_cast<std::uint32_t>(columns_[column]) >> skipped |
                                               static_cast<std::uint32_t>(columns_[column + 1]) << (Radix - skipped);
    });
    return sum;
  }

  /// Gives the sum, and starts again from zero.
  template <int Size>
  TEGULA_ANYWHERE detail::WideInt<Size> take() {
    carry();
    const detail::WideInt<Size> sum = joined<Size>();
    columns_ = {};
    return sum;
  }

  /// After `carry`: whether the last column has over 32 bits of the sum, so that it and one digit decide the rounding.
  [[nodiscard]] TEGULA_ANYWHERE bool is_large() const { return (highest_word() ^ sign()) != 0; }

  /// Whether each large sum times 2^`unit` lies among T's normal numbers.
  template <class T>
  static TEGULA_ANYWHERE bool are_large_normal(int unit) {
    const int field = field_for<T>(unit);
    return field - 30 >= 1 && field < detail::Ieee<T>::top_field;
  }

  /// The bits of the T that is nearest to such a sum. For any other they mean nothing.
  template <class T>
  [[nodiscard]] TEGULA_ANYWHERE typename detail::Ieee<T>::Bits nearest_to_large(int unit) const {
    using Format = detail::Ieee<T>;
    using Bits = typename Format::Bits;
    const auto middle = static_cast<std::uint32_t>(columns_[count - 1]);
    const auto low = static_cast<std::uint32_t>(columns_[count - 2]) << (32 - Radix);
    // The highest bit goes to the 62nd place, which leaves room to round up. The lowest stands for all the rest.
    const int shift = detail::leading_zeros((highest_word() ^ sign()) | 1U) - 1;
    std::uint32_t rest = low << shift;
    each_index<count - 2>([&](int i) { rest |= static_cast<std::uint32_t>(columns_[i]); });
    const std::uint64_t top = std::uint64_t{detail::funnel_left(highest_word(), middle, shift) ^ sign()} << 32U |
                              ((detail::funnel_left(middle, low, shift) | lesser(rest, 1)) ^ sign());

    // That is one less than a negative sum's size, which changes the last bit kept only where nothing is dropped.
    constexpr int dropped = 63 - Format::precision;
    const std::uint64_t up = (std::uint64_t{1} << (dropped - 1)) - 1 + ((top >> dropped & 1U) + (sign() & 1U));
    const auto kept = static_cast<Bits>((top + up) >> dropped);
    // The hidden bit, and any carry out of the fraction, count into the exponent.
    const std::uint32_t head =
        (sign() << 31U) + (field_for<T>(unit) - shift - 1) * (1U << (Format::precision - 1) % 32);
    return kept + (Bits{head} << (8 * sizeof(T) - 32));
  }

 private:
  [[nodiscard]] TEGULA_ANYWHERE std::uint32_t highest_word() const {
    return static_cast<std::uint32_t>(columns_[count - 1] >> 32);
  }
  /// All ones if the sum is negative.
  [[nodiscard]] TEGULA_ANYWHERE std::uint32_t sign() const { return static_cast<std::int32_t>(highest_word()) >> 31; }

  /// The field of the exponent of the last column's bit 62.
  template <class T>
  static TEGULA_ANYWHERE int field_for(int unit) {
    return unit + Radix * (count - 1) + 62 + detail::Ieee<T>::top_field / 2;
  }

  std::array<std::int64_t, count> columns_{};
};

}  // namespace tegula::exact
