// In the place of backend.cpp, where the build has no CUDA toolkit.

#include "runtime/cuda/backend.hpp"
#include "tegula/core/error.hpp"

namespace tegula::runtime {

int cuda_device_count() { return 0; }

Backend& cuda_backend(int index) {
  detail::fail(Error::Kind::device, Device::cuda(index),
               " is not available: Tegula was built without CUDA; install the CUDA toolkit and build it again");
}

Device current_cuda_device() { return cuda_backend(0).info().device; }

bool is_capturing_on_cuda(Stream /*stream*/) { return false; }

}  // namespace tegula::runtime
