// Hints to the caches, for kernels that pass once through a large array. Each is here with its twin.
#pragma once

#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// As `load_global` of an integer of 4 or 8 bytes that this launch does not write, and which the caches then give up
/// before others.
template <class Word>
TEGULA_DEVICE Word load_once(const Word* address, [[maybe_unused]] Site site) {
#if defined(__HIP__)
  return __builtin_nontemporal_load(address);
#elif TEGULA_ON_GPU
  Word word = 0;
  if constexpr (sizeof(Word) == 4) asm volatile("ld.global.cs.b32 %0, [%1];" : "=r"(word) : "l"(address));
  if constexpr (sizeof(Word) == 8) asm volatile("ld.global.cs.b64 %0, [%1];" : "=l"(word) : "l"(address));
  return word;
#else
  return load_global(address, site);
#endif
}

/// Starts to bring an integer into L2, which is never wrong, whoever else is writing it. AMD has no such instruction.
template <class Word>
TEGULA_DEVICE void prefetch_early([[maybe_unused]] const Word* address) {
#if defined(__CUDA_ARCH__)
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// The same, where a load would be right too. The twin makes one, to check the address.
template <class Word>
TEGULA_DEVICE void prefetch(const Word* address, [[maybe_unused]] Site site) {
  prefetch_early(address);
#if !TEGULA_ON_GPU
  load_global(address, site);
#endif
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
