#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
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
  /// A launch that takes longer than this to simulate is stopped.
  double deadline_seconds = std::numeric_limits<double>::infinity();
};

/// Runs a launch's simulated twin to its end. Throws at the first thing that the kernel does wrong.
void run(const Launch& launch, const Chip& chip, const SimulatorOptions& options, SimulatorReport& report);

detail::TensorMap encode(const detail::TensorMapSpec& spec);

}  // namespace tegula::sim
