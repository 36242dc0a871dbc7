// Who a thread is, and how threads wait for each other. A warp is a wave of 64 lanes.
#pragma once

#include <bit>
#include <cstdint>

#include "tegula/core/device.hpp"
#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// Named in the kernel's signature, they would be copied to scratch wherever an array among them is indexed.
template <class Arguments>
TEGULA_DEVICE const Arguments& kernel_arguments() {
  return *(const Arguments*)__builtin_amdgcn_kernarg_segment_ptr();  // NOLINT(*-cstyle-cast, *-c-style-cast)
}

/// No instruction: what is read of the argument is read here. The compiler would read it before the loops around this
/// place, and run out of scalar registers.
template <class T>
TEGULA_DEVICE const T& afresh(const T& argument) {
  unsigned none = 0;
  asm volatile("" : "+s"(none));
  return (&argument)[none];
}

TEGULA_DEVICE unsigned thread_index() { return __builtin_amdgcn_workitem_id_x(); }

TEGULA_DEVICE Grid block_index() {
  return {__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_z()};
}

/// The hardware counts a grid in threads.
TEGULA_DEVICE Grid grid_size() {
  return {__builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_grid_size_y(),
          __builtin_amdgcn_grid_size_z()};
}

TEGULA_DEVICE std::uint32_t cycles() { return static_cast<std::uint32_t>(__builtin_amdgcn_s_memtime()); }

TEGULA_DEVICE unsigned uniform(unsigned value, Site /*site*/) {
  return static_cast<unsigned>(__builtin_amdgcn_readfirstlane(static_cast<int>(value)));
}

TEGULA_DEVICE bool elect_lane(Site /*site*/) { return thread_index() % Facts::lanes == 0; }

template <class T>
TEGULA_DEVICE T shuffle_xor(T value, unsigned lanes, Site /*site*/) {
  const auto source = static_cast<int>((thread_index() ^ lanes) % Facts::lanes * 4);
  auto words = std::bit_cast<Run<int, sizeof(T) / 4>>(value);
  TEGULA_UNROLL
  for (int& word : words.values) word = __builtin_amdgcn_ds_bpermute(source, word);
  return std::bit_cast<T>(words);
}

TEGULA_DEVICE bool any_lane(bool holds, Site /*site*/) { return __builtin_amdgcn_ballot_w64(holds) != 0; }

TEGULA_DEVICE void sync_warp(Site /*site*/) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

TEGULA_DEVICE void sync_block(Site /*site*/) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

/// A block has only one barrier, so the threads must be all of it. The twin says so.
TEGULA_DEVICE void sync_named(int /*barrier*/, int threads, Site site) {
  if (threads != __builtin_amdgcn_workgroup_size_x()) __builtin_trap();
  sync_block(site);
}

template <bool Waits>
TEGULA_DEVICE void pace(int /*barrier*/, int /*threads*/, Site /*site*/) {}

/// Waits for the block's waves, and for nothing else. Of their accesses it orders only the counted ones that they have
/// waited for.
TEGULA_DEVICE void meet_waves(Site /*site*/) { __builtin_amdgcn_s_barrier(); }

/// Of the waves on a SIMD, that with the higher priority, 0 to 3, issues first.
template <int Priority>
TEGULA_DEVICE void set_priority() {
  __builtin_amdgcn_s_setprio(Priority);
}

/// The compiler moves no instruction across it.
TEGULA_DEVICE void keep_order() { __builtin_amdgcn_sched_barrier(0); }

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
