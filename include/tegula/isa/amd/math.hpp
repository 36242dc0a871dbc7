// The transcendental unit. Each is good to about one unit in the last place, and takes subnormals for zeros.
#pragma once

#include <cstdint>

#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

TEGULA_DEVICE float exp2(float x) { return __builtin_amdgcn_exp2f(x); }
TEGULA_DEVICE float log2(float x) { return __builtin_amdgcn_logf(x); }
TEGULA_DEVICE float reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
TEGULA_DEVICE float rsqrt(float x) { return __builtin_amdgcn_rsqf(x); }
TEGULA_DEVICE float maximum(float a, float b) { return __builtin_elementwise_maximum(a, b); }

TEGULA_DEVICE std::uint32_t dot_bytes(std::uint32_t a, std::uint32_t b, std::uint32_t sum) {
  return __builtin_amdgcn_udot4(a, b, sum, false);
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
