/// The conversions of formats/half.hpp, with the same bits, written without branches so that loops over them vectorise.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>

#include "tegula/formats/half.hpp"

namespace tegula::cpu {

/// A compiler makes a branch of `?:` where one side comes from floating-point arithmetic.
[[gnu::always_inline]] inline std::uint32_t select(bool condition, std::uint32_t yes, std::uint32_t no) {
  const std::uint32_t mask = -static_cast<std::uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

/// Drops low bits, rounding to nearest even.
[[gnu::always_inline]] inline std::uint32_t round_off(std::uint32_t bits, unsigned dropped) {
  return (bits + ((1U << (dropped - 1)) - 1) + ((bits >> dropped) & 1U)) >> dropped;
}

inline constexpr std::uint32_t float_infinity = 0x7f800000;
/// The difference between the exponent fields of one number in float32 and in fp16.
inline constexpr std::uint32_t fp16_rebias = (127U - 15U) << 23U;

[[gnu::always_inline]] inline float widen(bf16 value) {
  return std::bit_cast<float>(std::uint32_t{value.bits()} << 16U);
}

[[gnu::always_inline]] inline float widen(fp16 value) {
  const std::uint32_t bits = value.bits();
  const auto magnitude = static_cast<std::int32_t>(bits & 0x7fffU);
  const std::uint32_t normal = ((bits & 0x7fffU) << 13U) + fp16_rebias;
  const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  const std::uint32_t finite = select(magnitude < 0x400, subnormal, normal);
  return std::bit_cast<float>(finite | select(magnitude >= 0x7c00, float_infinity, 0) | ((bits & 0x8000U) << 16U));
}

template <class To>
[[gnu::always_inline]] inline To narrow(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  std::uint32_t rounded = 0;
  if constexpr (std::same_as<To, bf16>) {
    rounded = select(magnitude > float_infinity, 0x7fc0, round_off(magnitude, 16));
  } else {
    // Floats from 0.5 up lie 2^-24 apart, as fp16's subnormals do, so the addition does the rounding.
    const std::uint32_t subnormal =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
    rounded =
        select(magnitude < std::bit_cast<std::uint32_t>(0x1p-14F), subnormal, round_off(magnitude - fp16_rebias, 13));
    rounded = select(magnitude >= std::bit_cast<std::uint32_t>(0x1p16F), 0x7c00, rounded);
    rounded = select(magnitude > float_infinity, 0x7e00, rounded);
  }
  return To::from_bits(static_cast<std::uint16_t>(rounded | ((bits >> 16U) & 0x8000U)));
}

/// Truncates, and sets the last bit if anything was lost. Rounding that to a format at least two bits shorter gives
/// what rounding `value` itself would.
[[gnu::always_inline]] inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto overshot = static_cast<std::uint32_t>(std::abs(double{nearest}) > std::abs(value));
  const auto inexact = static_cast<std::uint32_t>(nearest != value);
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - overshot) | inexact);
}

/// Exact, or rounded once.
template <class To, class From>
[[gnu::always_inline]] inline To element_cast(From value) {
  if constexpr (std::same_as<From, To>) {
    return value;
  } else if constexpr (sizeof(From) == 2) {
    return element_cast<To>(widen(value));
  } else if constexpr (sizeof(To) == 2 && std::same_as<From, float>) {
    return narrow<To>(value);
  } else if constexpr (sizeof(To) == 2) {
    return narrow<To>(round_to_odd(value));
  } else {
    return static_cast<To>(value);
  }
}

/// Converts `count` elements that lie `stride` apart into contiguous ones.
template <class From, class To>
[[gnu::always_inline]] inline void gather(To* __restrict to, const From* __restrict from, std::int64_t stride,
                                          std::int64_t count) {
  if (std::same_as<From, To> && stride == 1) {
    std::memcpy(static_cast<void*>(to), from, count * sizeof(To));
  } else if (stride == 1) {
    for (std::int64_t i = 0; i < count; ++i) to[i] = element_cast<To>(from[i]);
  } else {
    for (std::int64_t i = 0; i < count; ++i) to[i] = element_cast<To>(from[i * stride]);
  }
}

}  // namespace tegula::cpu
