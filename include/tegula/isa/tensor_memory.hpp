// The instructions of Blackwell's tensor memory, or their twins. Only sm100 can call them.
#pragma once

#include "tegula/isa/isa.hpp"

// IWYU pragma: begin_exports
#if TEGULA_ON_GPU
#include "tegula/isa/nvidia/tensor_memory.hpp"
#else
#include "tegula/isa/simulated/tensor_memory.hpp"
#endif
// IWYU pragma: end_exports
