#pragma once

#include <cstdint>

#include "kernels/quantized/conversion/scale_stages.hpp"
#include "kernels/quantized/product/block_output.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Where a line of codes lies among its scales, or -1 for one past the last. With groups it reads global memory.
TEGULA_DEVICE std::int64_t slot_of(const plan::BlockScales& scales, int line) {
  return quantized::Slotting::of<DeviceMachine>(scales, scales.first_line + line, false).slot;
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
