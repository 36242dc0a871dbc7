// The twins of nvidia/warp_group_mma.hpp.
#pragma once

#include <cstdint>

#include "tegula/formats/element.hpp"
#include "tegula/isa/target.hpp"
#include "tegula/sim/asynchronous.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

inline void wgmma_fence(Site site) { sim::wgmma_fence(site); }
inline void wgmma_commit(Site site) { sim::wgmma_commit(site); }

template <int Pending>
void wgmma_wait(Site site) {
  sim::wgmma_wait(Pending, site);
}

inline float read_sum(const float& sum, Site site) {
  sim::touch_sum(&sum, site);
  return sum;
}

inline void write_sum(float& sum, float value, Site site) {
  sim::touch_sum(&sum, site);
  sum = value;
}

template <class T, int N, bool ATransposed, bool BTransposed>
void wgmma(float* sum, std::uint64_t a, std::uint64_t b, bool accumulate, Site site) {
  sim::wgmma({sum, {a, ATransposed}, {b, BTransposed}, N, dtype_of<T>, accumulate, site});
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
