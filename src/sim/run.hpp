#pragma once

#include "tegula/core/launch.hpp"
#include "tegula/core/tensor_map.hpp"

namespace tegula::sim {

/// Runs a launch's simulated twin to its end. Throws at the first thing that the kernel does wrong.
void run(const Launch& launch);

detail::TensorMap encode(const detail::TensorMapSpec& spec);

}  // namespace tegula::sim
