#pragma once

#include <bit>
#include <cstdint>

namespace tegula {
namespace detail {

/// A 16-bit IEEE 754 format. Conversions are exact or round once, to nearest even, and keep subnormals.
template <int ExponentBits>
class Half {
 public:
  Half() = default;
  /// Takes a double so that a double is rounded once; a float widens exactly.
  constexpr explicit Half(double value) : bits_(round(std::bit_cast<std::uint64_t>(value))) {}

  static constexpr Half from_bits(std::uint16_t bits) { return std::bit_cast<Half>(bits); }
  [[nodiscard]] constexpr std::uint16_t bits() const { return bits_; }

  constexpr explicit operator float() const {
    if constexpr (ExponentBits == 8) {
      return std::bit_cast<float>(std::uint32_t{bits_} << 16U);
    } else {
      const std::uint32_t magnitude = bits_ & ~sign_bit;
      std::uint32_t widened = (magnitude << (23 - fraction_bits)) + ((127U - bias) << 23U);
      if (magnitude >= infinity) widened |= 0x7f800000U;
      if (magnitude < (1U << fraction_bits)) {
        constexpr auto least_subnormal = std::bit_cast<float>((128U - bias - fraction_bits) << 23U);
        widened = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * least_subnormal);
      }
      return std::bit_cast<float>(widened | ((bits_ & sign_bit) << 16U));
    }
  }
  constexpr explicit operator double() const { return static_cast<float>(*this); }

 private:
  static constexpr int fraction_bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr std::uint32_t sign_bit = 0x8000;
  static constexpr std::uint32_t infinity = ((1U << ExponentBits) - 1) << fraction_bits;

  static constexpr std::uint16_t round(std::uint64_t value) {
    constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52U;
    const auto with_sign = [&](std::uint64_t magnitude) {
      return static_cast<std::uint16_t>(((value >> 48U) & sign_bit) | magnitude);
    };
    const int exponent = static_cast<int>((value >> 52U) & 0x7ffU) - 1023;
    const std::uint64_t fraction = value & (hidden_bit - 1);
    if (exponent == 1024 && fraction != 0) return with_sign(infinity | (1U << (fraction_bits - 1)));
    if (exponent > bias) return with_sign(infinity);
    if (exponent < -bias - fraction_bits) return with_sign(0);

    const int kept_exponent = exponent < 1 - bias ? 1 - bias : exponent;
    const int dropped = 52 - fraction_bits + kept_exponent - exponent;
    const std::uint64_t significand = hidden_bit | fraction;
    const std::uint64_t under_half = (std::uint64_t{1} << (dropped - 1)) - 1;
    const std::uint64_t rounded = (significand + under_half + ((significand >> dropped) & 1U)) >> dropped;
    // The hidden bit adds the exponent's last unit, and a carry out of the fraction adds one more, up to infinity.
    return with_sign((static_cast<std::uint64_t>(kept_exponent + bias - 1) << fraction_bits) + rounded);
  }

  std::uint16_t bits_;
};

}  // namespace detail

using fp16 = detail::Half<5>;
using bf16 = detail::Half<8>;

}  // namespace tegula
