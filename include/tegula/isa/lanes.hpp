// More ways for a warp's lanes to exchange words, for the kernels that need them. Each is here with its twin. All lanes
// must call them together, and they order no memory.
#pragma once

#include <cstdint>

#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// The word of the lane whose number is `lane`, modulo the warp's.
TEGULA_DEVICE std::uint32_t shuffle(std::uint32_t word, unsigned lane, [[maybe_unused]] Site site) {
#if defined(__HIP__)
  return __builtin_amdgcn_ds_bpermute(static_cast<int>(lane * 4), static_cast<int>(word));
#elif TEGULA_ON_GPU
  return __shfl_sync(~0U, word, static_cast<int>(lane));
#else
  return sim::exchange(word, site)[lane % Facts::lanes];
#endif
}

/// The largest of all the lanes' words.
TEGULA_DEVICE std::uint32_t most_in_warp(std::uint32_t word, [[maybe_unused]] Site site) {
#if defined(__HIP__)
  TEGULA_UNROLL
  for (unsigned bit = 1; bit < Facts::lanes; bit *= 2)
    word = __builtin_elementwise_max(word, shuffle_xor(word, bit, site));
  return isa::uniform(word, site);
#elif TEGULA_ON_GPU
  return __reduce_max_sync(~0U, word);
#else
  const std::uint32_t* all = sim::exchange(word, site);
  for (int lane = 0; lane < Facts::lanes; ++lane) word = all[lane] > word ? all[lane] : word;
  return word;
#endif
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
