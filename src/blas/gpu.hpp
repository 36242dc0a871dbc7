// What the drop-in asks of NVIDIA's driver. The tests put the CPU in its place.
#pragma once

#include "tegula/core/device.hpp"

namespace tegula::blas {

/// The one that cuBLAS would work on. Throws if the thread's context is not its primary one, which the library uses.
Device current_gpu();

/// Whether the stream's work goes into a graph, so that nothing may wait for it.
bool is_capturing(Stream stream);

}  // namespace tegula::blas
