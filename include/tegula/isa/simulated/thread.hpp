// The twins of nvidia/thread.hpp.
#pragma once

#include <cstdint>

#include "tegula/core/device.hpp"
#include "tegula/isa/target.hpp"
#include "tegula/sim/thread.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

inline unsigned thread_index() { return sim::place().thread; }
inline Grid block_index() { return sim::place().block; }
inline Grid grid_size() { return sim::place().grid; }

inline std::uint32_t cycles() { return sim::shared_cycles(); }

inline unsigned uniform(unsigned value, Site site) {
  sim::agree(value, site);
  return value;
}

inline bool elect_lane(Site site) {
  sim::agree(0, site);
  return thread_index() % Facts::lanes == 0;
}

template <class T>
T shuffle_xor(T value, unsigned lanes, Site site) {
  return sim::exchange(value, site)[(thread_index() ^ lanes) % Facts::lanes];
}

inline bool any_lane(bool holds, Site site) {
  const auto all = sim::exchange(holds, site);
  for (int lane = 0; lane < Facts::lanes; ++lane) {
    if (all[lane]) return true;
  }
  return false;
}

inline void sync_warp(Site site) { sim::sync_warp(site); }
inline void sync_block(Site site) { sim::sync_block(site); }
inline void sync_named(int barrier, int threads, Site site) { sim::sync_named(barrier, threads, site); }
inline void sync_cluster(Site site) { sim::sync_cluster(site); }

template <bool Waits>
void pace(int barrier, int threads, Site site) {
  sim::pace(barrier, threads, Waits, site);
}

// A simulated thread's registers are its stack.
template <int Count>
void shrink_registers() {}
template <int Count>
void grow_registers() {}

inline void wait_for_earlier_launches(Site site) { sim::wait_for_earlier_launches(site); }
inline void admit_next_launch() {}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
