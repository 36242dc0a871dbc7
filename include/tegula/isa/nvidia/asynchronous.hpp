// Hopper's barriers in shared memory (mbarrier), and its bulk copy engine (TMA).
#pragma once

#include <cstdint>

#include "tegula/core/tensor_map.hpp"
#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

using tegula::detail::BoxCorner;
using tegula::detail::TensorMap;

/// A phase of the barrier ends when `arrivals` threads have come and all the bytes that they announced have landed.
TEGULA_DEVICE void barrier_init(SharedAddress barrier, int arrivals, Site /*site*/) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

/// Releases this thread's `barrier_init`s to the next `sync_cluster`.
TEGULA_DEVICE void fence_barrier_init(Site /*site*/) {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

TEGULA_DEVICE void barrier_arrive(SharedAddress barrier, Site /*site*/) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/// Arrives at the barrier that has the same address in block `rank` of the cluster.
TEGULA_DEVICE void barrier_arrive_at(SharedAddress barrier, unsigned rank, Site /*site*/) {
  asm volatile(
      "{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
      "  mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(barrier),
      "r"(rank)
      : "memory");
}

/// Arrives, and announces that bulk copies will bring `bytes` in this phase.
TEGULA_DEVICE void barrier_arrive_expecting(SharedAddress barrier, int bytes, Site /*site*/) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/// Waits until the barrier is out of the phase of this parity. A new barrier is in phase 0.
TEGULA_DEVICE void barrier_wait(SharedAddress barrier, unsigned parity, Site /*site*/) {
  asm volatile(
      "{ .reg .pred done;"
      "  again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
      "  @!done bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

/// Orders this thread's ordinary accesses to shared memory before later bulk copies and `wgmma`s.
TEGULA_DEVICE void fence_async_proxy(Site /*site*/) { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// No instruction: it tells the twin that these bytes of shared memory may be read before they are written.
TEGULA_DEVICE void allow_unwritten(SharedAddress /*first*/, int /*bytes*/) {}

TEGULA_DEVICE void prefetch_tensor_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Starts to copy a box. What lies outside the matrix arrives as zeros. What is read `once` leaves L2 first.
TEGULA_DEVICE void bulk_load(SharedAddress to, const TensorMap& map, BoxCorner at, SharedAddress barrier, bool once,
                             Site /*site*/) {
  // `createpolicy` makes the first for `evict_first`, but has no name for the second, which is to have no policy.
  const std::uint64_t policy = once ? 0x12f0'0000'0000'0000 : 0x1000'0000'0000'0000;
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
      "l"(&map), "r"(at.element), "r"(at.line), "r"(at.layer), "r"(barrier), "l"(policy)
      : "memory");
}

/// Starts to bring a box into L2. That is never wrong, whoever else is writing it.
TEGULA_DEVICE void bulk_prefetch(const TensorMap& map, BoxCorner at) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map), "r"(at.element),
               "r"(at.line), "r"(at.layer));
}

/// As `bulk_load`, to the same address and barrier in each block of the cluster whose bit is set in `blocks`.
TEGULA_DEVICE void bulk_multicast(SharedAddress to, const TensorMap& map, BoxCorner at, SharedAddress barrier,
                                  std::uint16_t blocks, Site /*site*/) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
      "l"(&map), "r"(at.element), "r"(at.line), "r"(at.layer), "r"(barrier), "h"(blocks)
      : "memory");
}

/// Starts to copy a box out. What lies outside the matrix is not written, but for the rest of a line's last 16 bytes.
TEGULA_DEVICE void bulk_store(const TensorMap& map, BoxCorner at, SharedAddress from, Site /*site*/) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
               "r"(at.element), "r"(at.line), "r"(at.layer), "r"(from)
               : "memory");
}

/// Starts to add floats to those in global memory, each atomically. Both runs begin and end on 16 bytes. An H100 keeps
/// subnormals, though PTX does not promise it.
TEGULA_DEVICE void bulk_add(float* to, SharedAddress from, int bytes, Site /*site*/) {
  asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;" ::"l"(to), "r"(from),
               "r"(bytes)
               : "memory");
}

/// Closes a group of this thread's `bulk_store`s and `bulk_add`s.
TEGULA_DEVICE void bulk_commit(Site /*site*/) { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Waits until all but the last `Pending` of this thread's groups have read their shared memory.
template <int Pending>
TEGULA_DEVICE void bulk_wait_read(Site /*site*/) {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
