#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/global_memory.hpp"
#include "kernels/quantized/conversion/pieces.hpp"
#include "tegula/isa/codes.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// A GPU, as pieces.hpp needs it.
struct DeviceMachine : GlobalMemory {
  static constexpr bool narrows_to_fp8 = isa::narrows_to_fp8;

  template <class T>
  static TEGULA_DEVICE std::uint32_t narrow_pair(float low, float high) {
    return isa::narrow_pair<T>(low, high);
  }

  template <class T>
  static TEGULA_DEVICE std::uint32_t narrow_to_fp8(float low, float high) {
    return isa::narrow_to_fp8<T>(low, high);
  }
};

/// The largest magnitude among `Count` values from `First` on, over the lanes whose numbers differ only in the bits of
/// `Lanes`. NaN is the largest.
template <int First, int Count, unsigned... Lanes>
TEGULA_DEVICE float largest_of(const quantized::Values& x, Site site = {}) {
  float largest = std::fabs(x[First]);
  TEGULA_UNROLL
  for (int i = 1; i < Count; ++i) largest = isa::maximum(largest, std::fabs(x[First + i]));
  ((largest = isa::maximum(largest, isa::shuffle_xor(largest, Lanes, site))), ...);
  return largest;
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
