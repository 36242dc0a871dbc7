// Who a thread is, and how threads wait for each other.
#pragma once

#include <cstdint>

#include "tegula/core/device.hpp"
#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

TEGULA_DEVICE unsigned thread_index() { return threadIdx.x; }
TEGULA_DEVICE Grid block_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
TEGULA_DEVICE Grid grid_size() { return {gridDim.x, gridDim.y, gridDim.z}; }

/// The multiprocessor's count of cycles, which wraps. The twin counts only those of shared memory.
TEGULA_DEVICE std::uint32_t cycles() {
  std::uint32_t now = 0;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now) : : "memory");
  return now;
}

/// The same value, which all lanes must hold. It lets the compiler keep what follows in the warp's uniform registers.
TEGULA_DEVICE unsigned uniform(unsigned value, Site /*site*/) { return __shfl_sync(~0U, value, 0); }

/// True in one lane of the warp, the same each time. All lanes must call it.
TEGULA_DEVICE bool elect_lane(Site /*site*/) {
  if constexpr (!Facts::is_asynchronous) return threadIdx.x % Facts::lanes == 0;
  unsigned elected = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

/// The value of the lane whose number differs from this one's in the bits of `lanes`.
template <class T>
TEGULA_DEVICE T shuffle_xor(T value, unsigned lanes, Site /*site*/) {
  return __shfl_xor_sync(~0U, value, lanes);
}

/// Whether it holds in any lane of the warp. All lanes must call it.
TEGULA_DEVICE bool any_lane(bool holds, Site /*site*/) { return __any_sync(~0U, static_cast<int>(holds)) != 0; }

TEGULA_DEVICE void sync_warp(Site /*site*/) { __syncwarp(); }
TEGULA_DEVICE void sync_block(Site /*site*/) { __syncthreads(); }

/// Waits at one of the block's barriers 1 to 15 until `threads` have come.
TEGULA_DEVICE void sync_named(int barrier, int threads, Site /*site*/) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

/// As `sync_named`, for a kernel that is right without it. A thread that does not wait only counts.
template <bool Waits>
TEGULA_DEVICE void pace(int barrier, int threads, Site /*site*/) {
  if constexpr (Waits) {
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads));
  } else {
    asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads));
  }
}

/// Waits for every thread of the cluster. It orders no memory but what `fence_barrier_init` has released.
TEGULA_DEVICE void sync_cluster(Site /*site*/) {
  asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

/// Gives a warp group's registers above `Count` a thread to the block's pool.
template <int Count>
TEGULA_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

/// Takes registers from the block's pool, waiting until it has them.
template <int Count>
TEGULA_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/// Waits until the launches before this one have ended, and their writes can be seen.
TEGULA_DEVICE void wait_for_earlier_launches(Site /*site*/) { asm volatile("griddepcontrol.wait;" ::: "memory"); }

/// Lets the next launch's blocks take multiprocessors as they fall free.
TEGULA_DEVICE void admit_next_launch() { asm volatile("griddepcontrol.launch_dependents;"); }

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
