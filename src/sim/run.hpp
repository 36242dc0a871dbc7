#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "tegula/core/launch.hpp"
#include "tegula/core/tensor_map.hpp"
#include "tegula/sim/report.hpp"

namespace tegula::sim {

/// A simulated GPU, as a launch finds it.
struct Chip {
  int processors = 0;
  /// Its global memory: the size of the allocation at each address.
  std::map<std::uintptr_t, std::size_t> allocations;
};

/// Runs a launch's simulated twin to its end. Throws at the first thing that the kernel does wrong.
void run(const Launch& launch, const Chip& chip, const SimulatorOptions& options, SimulatorReport& report);

detail::TensorMap encode(const detail::TensorMapSpec& spec);

}  // namespace tegula::sim
