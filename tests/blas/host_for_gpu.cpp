#include <cstdint>

#include "blas/gpu.hpp"

namespace tegula::blas {

Device current_gpu() { return Device::cpu(); }

/// Stream 99 is.
bool is_capturing(Stream stream) { return reinterpret_cast<std::uintptr_t>(stream.handle) == 99; }

}  // namespace tegula::blas
