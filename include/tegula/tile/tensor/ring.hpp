#pragma once

#include "tegula/isa/isa.hpp"
#include "tegula/tile/group.hpp"
#include "tegula/tile/tensor/mma.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// Takes `Count` sums in tensor memory, in turn, from the thread that multiplies to `ReaderWarps` warps. It deals in
/// their numbers. Each thread has its own copy of the handle.
template <int Count, int ReaderWarps>
class SumRing {
  static constexpr int barrier_bytes = 8;

 public:
  static constexpr int alignment = barrier_bytes;
  static constexpr int bytes = 2 * Count * barrier_bytes;

  constexpr explicit SumRing(isa::SharedAddress address) : address_(address) {}

  /// Every thread calls this once. `sync_block` or a ring's `open` must follow.
  TEGULA_DEVICE void open(Site site = {}) const {
    if (isa::thread_index() != 0) return;
    TEGULA_UNROLL
    for (unsigned sum = 0; sum < Count; ++sum) {
      isa::barrier_init(full(sum), 1, site);
      isa::barrier_init(empty(sum), ReaderWarps, site);
    }
  }

  /// The next sum to multiply into.
  [[nodiscard]] TEGULA_DEVICE int wait_empty(Site site = {}) const {
    isa::barrier_wait(empty(slot()), lap() ^ 1U, site);
    return static_cast<int>(slot());
  }

  /// It is full once the products that have been started are done.
  TEGULA_DEVICE void commit(Site site = {}) {
    tegula::commit({full(slot())}, site);
    ++count_;
  }

  [[nodiscard]] TEGULA_DEVICE int wait_full(Site site = {}) const {
    isa::barrier_wait(full(slot()), lap(), site);
    return static_cast<int>(slot());
  }

  /// All of a reading warp's lanes call it.
  TEGULA_DEVICE void release(Site site = {}) {
    // The lanes stay together, or one could miss a whole lap.
    if (uniform(0, site) == Warp::thread()) isa::barrier_arrive(empty(slot()), site);
    ++count_;
  }

 private:
  [[nodiscard]] constexpr unsigned slot() const { return count_ % Count; }
  [[nodiscard]] constexpr unsigned lap() const { return count_ / Count % 2; }
  [[nodiscard]] constexpr isa::SharedAddress full(unsigned sum) const { return address_ + sum * barrier_bytes; }
  [[nodiscard]] constexpr isa::SharedAddress empty(unsigned sum) const { return full(Count + sum); }

  isa::SharedAddress address_;
  unsigned count_ = 0;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
