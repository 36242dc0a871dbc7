// Hopper's addition of a vector to global memory, for the kernels that need it. It is here with its twin.
#pragma once

#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// Each float is added atomically, and nothing comes back. It orders no memory, and takes subnormals for zeros.
TEGULA_DEVICE void add_to_global(Run<float, 4>* address, const Run<float, 4>& terms, [[maybe_unused]] Site site) {
#if TEGULA_ON_GPU
  const auto& [a, b, c, d] = terms.values;
  asm volatile("red.relaxed.gpu.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(address), "f"(a), "f"(b), "f"(c),
               "f"(d));
#else
  sim::atomic_add(address->values, terms.values, 4, site);
#endif
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
