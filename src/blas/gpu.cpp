#include "blas/gpu.hpp"

#include "runtime/cuda/backend.hpp"

namespace tegula::blas {

Device current_gpu() { return runtime::current_cuda_device(); }

bool is_capturing(Stream stream) { return runtime::is_capturing_on_cuda(stream); }

}  // namespace tegula::blas
