// The twins of nvidia/tensor_memory.hpp.
#pragma once

#include <array>
#include <cstdint>

#include "tegula/isa/target.hpp"
#include "tegula/sim/tensor_memory.hpp"
#include "tegula/sim/thread.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

using tegula::detail::TensorAddress;
using tegula::detail::TensorKind;

inline void tensor_allocate(SharedAddress slot, int columns, Site site) { sim::tensor_allocate(slot, columns, site); }
inline void tensor_free(TensorAddress first, int columns, Site site) { sim::tensor_free(first, columns, site); }

inline void tensor_fence_after_waits(Site site) { sim::tensor_fence_after_waits(site); }
inline void tensor_fence_before_arrivals(Site site) { sim::tensor_fence_before_arrivals(site); }

template <TensorKind kind>
void tensor_mma(TensorAddress sum, std::uint64_t a, std::uint64_t b, std::uint32_t instruction, bool accumulate,
                Site site) {
  sim::tensor_mma({kind, sum, a, b, instruction, {}, {}, accumulate, site});
}

template <TensorKind kind>
void tensor_scaled_mma(TensorAddress sum, std::uint64_t a, std::uint64_t b, std::uint32_t instruction,
                       TensorAddress a_scales, TensorAddress b_scales, bool accumulate, Site site) {
  sim::tensor_mma({kind, sum, a, b, instruction, a_scales, b_scales, accumulate, site});
}

inline void tensor_copy_scales(TensorAddress to, std::uint64_t from, Site site) {
  sim::tensor_copy_scales(to, from, site);
}

inline void tensor_commit(SharedAddress barrier, Site site) {
  sim::tensor_commit(barrier, 1U << sim::place().rank, site);
}

inline void tensor_commit_to(SharedAddress barrier, std::uint16_t blocks, Site site) {
  sim::tensor_commit(barrier, blocks, site);
}

inline void tensor_load(std::array<std::uint32_t, 32>& words, TensorAddress from, Site site) {
  sim::tensor_load(words, from, site);
}

inline void tensor_store(TensorAddress to, const Quad& words, Site site) { sim::tensor_store(to, words, site); }

inline void tensor_load_wait(Site site) { sim::tensor_load_wait(site); }
inline void tensor_store_wait(Site site) { sim::tensor_store_wait(site); }

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
