// The twins of nvidia/asynchronous.hpp.
#pragma once

#include <cstdint>

#include "tegula/core/tensor_map.hpp"
#include "tegula/isa/target.hpp"
#include "tegula/sim/asynchronous.hpp"
#include "tegula/sim/thread.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

using tegula::detail::BoxCorner;
using tegula::detail::TensorMap;

inline void barrier_init(SharedAddress barrier, int arrivals, Site site) { sim::barrier_init(barrier, arrivals, site); }
inline void fence_barrier_init(Site site) { sim::fence_barrier_init(site); }

inline void barrier_arrive(SharedAddress barrier, Site site) {
  sim::barrier_arrive(barrier, sim::place().rank, 0, site);
}

inline void barrier_arrive_at(SharedAddress barrier, unsigned rank, Site site) {
  sim::barrier_arrive(barrier, rank, 0, site);
}

inline void barrier_arrive_expecting(SharedAddress barrier, int bytes, Site site) {
  sim::barrier_arrive(barrier, sim::place().rank, bytes, site);
}

inline void barrier_wait(SharedAddress barrier, unsigned parity, Site site) {
  sim::barrier_wait(barrier, parity, site);
}

inline void fence_async_proxy(Site site) { sim::fence_async_proxy(site); }
inline void allow_unwritten(SharedAddress first, int bytes) { sim::allow_unwritten(first, bytes); }
inline void prefetch_tensor_map(const TensorMap& /*map*/) {}
inline void bulk_prefetch(const TensorMap& /*map*/, BoxCorner /*at*/) {}

inline void bulk_load(SharedAddress to, const TensorMap& map, BoxCorner at, SharedAddress barrier, bool /*once*/,
                      Site site) {
  sim::bulk_load({to, map, at, site}, barrier, 1U << sim::place().rank);
}

inline void bulk_multicast(SharedAddress to, const TensorMap& map, BoxCorner at, SharedAddress barrier,
                           std::uint16_t blocks, Site site) {
  sim::bulk_load({to, map, at, site}, barrier, blocks);
}

inline void bulk_store(const TensorMap& map, BoxCorner at, SharedAddress from, Site site) {
  sim::bulk_store({from, map, at, site});
}

inline void bulk_add(float* to, SharedAddress from, int bytes, Site site) { sim::bulk_add(to, from, bytes, site); }

inline void bulk_commit(Site site) { sim::bulk_commit(site); }

template <int Pending>
void bulk_wait_read(Site site) {
  sim::bulk_wait_read(Pending, site);
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
