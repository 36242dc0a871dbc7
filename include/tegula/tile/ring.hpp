#pragma once

#include "tegula/isa/isa.hpp"
#include "tegula/tile/bulk_copy.hpp"
#include "tegula/tile/group.hpp"
#include "tegula/tile/shared_storage.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// Who fills a ring's stages: one thread by `load_async`, or a whole warp, which also writes to them itself.
enum class Producer : bool { thread, warp };

/// `Stages` copies of a struct of shared tiles, which one producing thread fills by `load_async` and `ConsumerWarps`
/// warps use, in turn. With `Blocks` above 1 the blocks of a cluster load into each other's stages, so a stage is empty
/// only once the consumers of all of them have released it.
///
/// Each thread has its own copy of the handle, which remembers how far round that thread is.
template <class Stage, int Stages, int ConsumerWarps, int Blocks = 1, Producer producer = Producer::thread>
class Ring {
  using Storage = SharedArray<Stage, Stages>;
  static constexpr int barrier_bytes = 8;

  static_assert(isa::FactsFor<Stage>::is_asynchronous, "Ring: this target has no barriers in shared memory");
  static_assert(Stages >= 1, "Ring: it needs at least one stage");

 public:
  static constexpr int alignment = Storage::alignment;
  static constexpr int bytes = Storage::bytes + 2 * Stages * barrier_bytes;

  /// A stage to load, with `filled` as the arrival.
  struct EmptyStage : Stage {
    Arrival filled;
  };

  constexpr explicit Ring(isa::SharedAddress address) : stages_(address), barriers_(address + Storage::bytes) {}

  /// In place of `open`, where another ring's is to follow.
  TEGULA_DEVICE void set_up(Site site = {}) const {
    if (isa::thread_index() != 0) return;
    TEGULA_UNROLL
    for (int stage = 0; stage < Stages; ++stage) {
      isa::barrier_init(full(stage), producer == Producer::warp ? 2 : 1, site);
      isa::barrier_init(empty(stage), ConsumerWarps * Blocks, site);
    }
  }

  /// Every thread of the cluster calls this once, before anything else.
  TEGULA_DEVICE void open(Site site = {}) const {
    set_up(site);
    if (isa::thread_index() == 0) isa::fence_barrier_init(site);
    if constexpr (Blocks > 1) {
      isa::sync_cluster(site);
    } else {
      isa::sync_block(site);
    }
  }

  /// Says that the stages may be read where nothing was loaded, for results that are never used. The simulator then
  /// lets that pass, and puts NaN there. Every thread calls it, before `open`.
  TEGULA_DEVICE void allow_gaps() const {
    if (isa::thread_index() == 0) isa::allow_unwritten(barriers_ - Storage::bytes, Storage::bytes);
  }

  /// The producer's next stage, into which it is to load `loaded` bytes.
  TEGULA_DEVICE EmptyStage wait_empty(int loaded = shared_bytes<Stage>, Site site = {}) {
    const int stage = next_empty(site);
    if (producer == Producer::thread || Warp::is_leader(site)) isa::barrier_arrive_expecting(full(stage), loaded, site);
    return {stages_[stage], {full(stage)}};
  }

  /// A producing warp has written its part of the stage. All its lanes call it.
  TEGULA_DEVICE void hand_over(const EmptyStage& stage, Site site = {}) const
    requires(producer == Producer::warp)
  {
    publish<Warp>(site);
    if (Warp::is_leader(site)) isa::barrier_arrive(stage.filled.barrier, site);
  }

  /// Leaves the next stage to another producer. Each must keep to its own stages.
  TEGULA_DEVICE void pass() { advance(); }

  /// The producer calls this last. A block must outlive the other blocks' releases of its stages.
  TEGULA_DEVICE void close(Site site = {}) {
    if constexpr (Blocks > 1) {
      TEGULA_ROLLED
      for (int stage = 0; stage < Stages; ++stage) next_empty(site);
    }
  }

  /// A consumer's next stage.
  TEGULA_DEVICE Stage wait_full(Site site = {}) {
    isa::barrier_wait(full(next_), lap_, site);
    return stages_[advance()];
  }

  /// A consumer warp is done with the oldest stage that it holds. All its lanes must be: `mma_wait` sees to that, and
  /// after ordinary loads `Warp::sync` does.
  TEGULA_DEVICE void release(Site site = {}) {
    if constexpr (Blocks > 1) {
      if (Warp::thread() < Blocks) isa::barrier_arrive_at(empty(oldest_), Warp::thread(), site);
    } else {
      if (Warp::thread() == 0) isa::barrier_arrive(empty(oldest_), site);
    }
    oldest_ = after(oldest_);
  }

  /// @internal
  /// The number of the oldest stage that a consumer holds.
  [[nodiscard]] constexpr int oldest() const { return oldest_; }

  /// In place of `release`, for a consumer that is a matrix unit: it arrives there, in every block, when it is done.
  TEGULA_DEVICE Arrival release_later() {
    const Arrival emptied{empty(oldest_)};
    oldest_ = after(oldest_);
    return emptied;
  }

 private:
  static constexpr int after(int stage) { return stage == Stages - 1 ? 0 : stage + 1; }
  [[nodiscard]] constexpr isa::SharedAddress full(int stage) const { return barriers_ + stage * barrier_bytes; }
  [[nodiscard]] constexpr isa::SharedAddress empty(int stage) const { return full(Stages + stage); }

  TEGULA_DEVICE int advance() {
    const int stage = next_;
    next_ = after(stage);
    if (next_ == 0) lap_ ^= 1U;
    return stage;
  }

  TEGULA_DEVICE int next_empty(Site site) {
    // This waits for the releases of the lap before, which on the first lap is no wait.
    isa::barrier_wait(empty(next_), lap_ ^ 1U, site);
    return advance();
  }

  Storage stages_;
  isa::SharedAddress barriers_;
  int next_ = 0;
  int oldest_ = 0;
  unsigned lap_ = 0;  ///< its parity
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
