// The compiled stages of one target.
#pragma once

#include "kernels/for_targets.hpp"
#include "tegula/core/launch.hpp"

namespace tegula::quantized {

struct Stages {
  const Kernel* quantize;
  const Kernel* dequantize;
  const Kernel* recast;
  const Kernel* survey;
  const Kernel* gather;
  const Kernel* relay;
  const Kernel* finish_groups = nullptr;
  const Kernel* quantize_runs = nullptr;
};

}  // namespace tegula::quantized

namespace tegula::kernels {

TEGULA_DECLARE_FOR_TARGETS(quantized::Stages, quantized_stages);
TEGULA_DECLARE_FOR_TARGETS(const Kernel&, runs_kernel);
template <>
const Kernel& runs_kernel<Target::sm90>();

}  // namespace tegula::kernels
