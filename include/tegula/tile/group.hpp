// The threads that work on a tile together.
#pragma once

#include "tegula/core/device.hpp"
#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// 32 on NVIDIA, 64 on AMD.
inline constexpr int warp_lanes = isa::Facts::lanes;

/// `Count` neighbouring warps. A block is cut into such groups from its first warp on.
template <int Count>
struct Warps {
  static constexpr int warps = Count;
  static constexpr int threads = Count * warp_lanes;

  /// Which of the block's groups this is. All its lanes must ask together.
  static TEGULA_DEVICE int index(Site site = {}) {
    return static_cast<int>(isa::uniform(isa::thread_index() / threads, site));
  }

  /// This thread within the group.
  static TEGULA_DEVICE unsigned thread() { return isa::thread_index() % threads; }

  /// This warp within the group. All its lanes must ask together.
  static TEGULA_DEVICE int warp(Site site = {}) {
    return Count == 1 ? 0 : static_cast<int>(isa::uniform(thread() / warp_lanes, site));
  }

  /// True in one of the group's threads, the same each time. All must ask together.
  static TEGULA_DEVICE bool is_leader(Site site = {}) { return warp(site) == 0 && isa::elect_lane(site); }

  /// Whether it holds in any lane of a warp. All must ask together.
  static TEGULA_DEVICE bool any(bool holds, Site site = {})
    requires(Count == 1)
  {
    return isa::any_lane(holds, site);
  }

  /// Waits for the group, and orders its accesses to memory.
  static TEGULA_DEVICE void sync(Site site = {}) {
    if constexpr (Count == 1) {
      isa::sync_warp(site);
    } else {
      isa::sync_named(barrier_of(own_index(site)), threads, site);
    }
  }

  /// Holds the group until the one before it has called `give_way`. It only paces them, and orders no memory. A group
  /// must not give way again before the next has gone on.
  static TEGULA_DEVICE void wait_for_turn(Site site = {}) {
    isa::pace<true>(last_barrier - own_index(site), 2 * threads, site);
  }
  static TEGULA_DEVICE void give_way(Site site = {}) { give_way_to(own_index(site) + 1, site); }

  /// For turns that go round.
  static TEGULA_DEVICE void give_way_to(int group, Site site = {}) {
    isa::pace<false>(last_barrier - group, 2 * threads, site);
  }

 private:
  /// For a barrier's number. A shift is cheaper than the wait for a shuffle. A quotient comes after one, or it would be
  /// kept in a register.
  static TEGULA_DEVICE int own_index(Site site) {
    const unsigned warp = isa::thread_index() / warp_lanes;
    return static_cast<int>(((Count & (Count - 1)) == 0 ? warp : isa::uniform(warp, site)) / Count);
  }

  /// A block has barriers 1 to 15 beside its own. Pacing takes them from 15 down.
  static constexpr int last_barrier = 15;

  /// Two groups must not be at one barrier at once, and there are too few for every group of every size. So each size
  /// begins where the others reach only in a large block. docs/tiles.md says which mixes that keeps apart.
  static constexpr int barrier_of(int group) {
    switch (Count) {
      case 2: return 1 + (4 + group) % last_barrier;
      case 4: return 1 + group;
      case 8: return 9 + group;
      case 12: return 11 + group;
      case 32: return 13;
      default: return last_barrier - group;
    }
  }
};

using Warp = Warps<1>;
using WarpGroup = Warps<4>;

TEGULA_DEVICE Grid block_index() { return isa::block_index(); }
TEGULA_DEVICE Grid grid_size() { return isa::grid_size(); }

/// The same value, which all the warp's lanes must hold and ask for together. The compiler then knows that they agree,
/// and forgets where the value came from: what is computed from it is not kept in registers from an earlier time.
TEGULA_DEVICE unsigned uniform(unsigned value, Site site = {}) { return isa::uniform(value, site); }

/// Waits for the block, and orders its accesses to memory.
TEGULA_DEVICE void sync_block(Site site = {}) { isa::sync_block(site); }

/// Adds to an integer in global memory, and gives what it held. It orders no other memory.
TEGULA_DEVICE int atomic_add(int* counter, int value, Site site = {}) { return isa::atomic_add(counter, value, site); }

/// Adds 1 to a counter in global memory, once all the threads of `Group` have come. A block that waits for the count
/// then sees what they wrote.
template <class Group>
TEGULA_DEVICE void signal(int* counter, Site site = {}) {
  Group::sync(site);
  if (Group::is_leader(site)) isa::release_add(counter, 1, site);
}

/// The threads of `Group` wait until a counter has had `count` signals. Those must come from blocks that have started.
template <class Group>
TEGULA_DEVICE void wait_for_signals(const int* counter, int count, Site site = {}) {
  if (Group::is_leader(site)) isa::acquire_at_least(counter, count, site);
  Group::sync(site);
}

/// The whole warp group keeps `Count` registers a thread, and leaves the rest to the others.
template <int Count>
TEGULA_DEVICE void shrink_registers() {
  isa::shrink_registers<Count>();
}

/// The whole warp group goes up to `Count` registers a thread, once others have left that many.
template <int Count>
TEGULA_DEVICE void grow_registers() {
  isa::grow_registers<Count>();
}

/// In a kernel that `starts_early`, each access to global memory must be ordered after some thread's call of this. What
/// comes before it runs beside the end of the launch before, and the next launch may do likewise.
TEGULA_DEVICE void wait_for_earlier_launches(Site site = {}) {
  if constexpr (!isa::Facts::is_asynchronous) return;
  isa::wait_for_earlier_launches(site);
  // Only now: the next launch may take for granted that all before this one have ended.
  isa::admit_next_launch();
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
