// The main loops for a of 16 bits and b of codes, which they widen in registers.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/quantized/product/kernels.hpp"

namespace tegula::kernels {

TEGULA_DECLARE_FOR_TARGETS(CodeKernel, widening_kernel, Format format);

struct HopperWideningKernel {
  const Kernel* kernel;
  GemmConfig config;
  int codes_in_byte;
  bool takes_halves;
  std::size_t handover_bytes;  ///< for each block
  Launch (*launch)(const plan::MatmulProblem& problem, Device device, const Spread& spread, std::byte* handover);
};

/// Each height of tile, for both widths of code.
std::vector<HopperWideningKernel> hopper_widening_kernels();

}  // namespace tegula::kernels
