/// Running a kernel of one's own.
#pragma once

#include "tegula/core/device.hpp"  // IWYU pragma: export
#include "tegula/core/launch.hpp"  // IWYU pragma: export
#include "tegula/sim/report.hpp"   // IWYU pragma: export

namespace tegula {

/// Queues a launch on a real or simulated device of the kernel's target; every device of NVIDIA's takes sm80's. Its
/// pointers must be that device's.
void launch(const Launch& what, Device device, Stream stream = {});

/// How many blocks of a kernel the device holds at once: the grid of a persistent kernel.
int resident_blocks(const Kernel& kernel, Device device);

/// While it lives, this thread's launches on simulated devices take its options and add to its report.
class Simulation {
 public:
  explicit Simulation(SimulatorOptions with = {});
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  SimulatorOptions options;
  SimulatorReport report;

 private:
  Simulation* outer_;
};

}  // namespace tegula
