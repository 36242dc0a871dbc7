#pragma once

#include "runtime/backend.hpp"

namespace tegula::runtime {

/// 0 where there is no driver, or this build has no CUDA.
int cuda_device_count();

/// Throws if there is no such GPU, and says why.
Backend& cuda_backend(int index);

/// The GPU whose primary context is this thread's current one. Throws if there is none.
Device current_cuda_device();

bool is_capturing_on_cuda(Stream stream);

}  // namespace tegula::runtime
