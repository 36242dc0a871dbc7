// The twins of nvidia/math.hpp.
#pragma once

#include <cmath>
#include <cstdint>

#include "tegula/core/integers.hpp"
#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

inline float flushed(float x) { return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x; }

inline float exp2(float x) { return flushed(std::exp2(x)); }
inline float log2(float x) { return std::log2(flushed(x)); }
inline float reciprocal(float x) { return flushed(1 / flushed(x)); }
inline float rsqrt(float x) { return 1 / std::sqrt(flushed(x)); }

/// The instruction ranks +0 above -0.
inline float maximum(float a, float b) { return std::isnan(b) || b > a || (b == a && std::signbit(a)) ? b : a; }

inline std::uint32_t dot_bytes(std::uint32_t a, std::uint32_t b, std::uint32_t sum) {
  return tegula::detail::dot_bytes(a, b, sum);
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
