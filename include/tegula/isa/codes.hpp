// Instructions for making and widening the codes of the block formats. Each is here with its twin, which serves AMD
// too.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include "tegula/formats/element.hpp"
#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// Byte `Low` of one word and byte `High` of another, each as a signed number of 16 bits.
template <unsigned Low, unsigned High>
TEGULA_DEVICE std::uint32_t spread_bytes(std::uint32_t low, std::uint32_t high) {
#if defined(__CUDA_ARCH__)
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "n"(0xc480 + 0x11 * Low + 0x1100 * High));
  return low;
#else
  const auto extended = [](std::uint32_t byte) { return (((byte & 255U) ^ 128U) - 128U) & 0xffffU; };
  return extended(low >> (8 * Low)) | extended(high >> (8 * High)) << 16U;
#endif
}

/// Two products of bfloat16s, to nearest even. It keeps subnormals.
TEGULA_DEVICE std::uint32_t multiply_pairs(std::uint32_t a, std::uint32_t b) {
#if defined(__CUDA_ARCH__)
  asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(0x80008000U));
  return a;
#else
  return narrow_pair<bf16>(std::bit_cast<float>(a << 16U) * std::bit_cast<float>(b << 16U),
                           std::bit_cast<float>(a & 0xffff0000U) * std::bit_cast<float>(b & 0xffff0000U));
#endif
}

inline constexpr bool narrows_to_fp8 = Facts::id == Target::sm90 || tegula::detail::is_blackwell(Facts::id);

/// Rounds two floats to nearest even, and saturates. The other half of the word is zero. Only if `narrows_to_fp8`.
template <class T>
TEGULA_DEVICE std::uint32_t narrow_to_fp8(float low, float high) {
#if defined(__CUDA_ARCH__)
  std::uint16_t pair = 0;
  if constexpr (std::same_as<T, fp8_e4m3>) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  }
  return pair;
#else
  const auto code = [](float x) -> std::uint32_t {
    const auto largest = static_cast<float>(T::from_bits(T::overflow - 1));
    return x != x ? 0x7f : T(x > largest ? largest : x < -largest ? -largest : x).bits();
  };
  return code(low) | code(high) << 8U;
#endif
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
