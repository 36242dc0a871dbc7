// The compiled stages of one target.
#pragma once

#include "kernels/for_targets.hpp"
#include "tegula/core/launch.hpp"

namespace tegula::quantized {

/// For values that are contiguous. The CPU has none.
struct RunKernels {
  const Kernel* quantize = nullptr;
  const Kernel* quantize_across = nullptr;
  const Kernel* dequantize = nullptr;
};

struct Stages {
  const Kernel* quantize;
  const Kernel* dequantize;
  const Kernel* recast;
  const Kernel* survey;
  const Kernel* gather;
  const Kernel* relay;
  const Kernel* finish_groups = nullptr;
  RunKernels runs{};
};

}  // namespace tegula::quantized

namespace tegula::kernels {

TEGULA_DECLARE_FOR_TARGETS(quantized::Stages, quantized_stages);
TEGULA_DECLARE_FOR_TARGETS(quantized::RunKernels, run_kernels);
template <>
quantized::RunKernels run_kernels<Target::sm90>();

}  // namespace tegula::kernels
