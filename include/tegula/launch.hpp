/// Running a kernel of one's own.
#pragma once

#include "tegula/core/device.hpp"  // IWYU pragma: export
#include "tegula/core/launch.hpp"  // IWYU pragma: export

namespace tegula {

/// Queues a launch on a device of the kernel's target, real or simulated. Its pointers must be that device's.
void launch(const Launch& what, Device device, Stream stream = {});

}  // namespace tegula
