#pragma once

#include <algorithm>

#include "tegula/gemm/config.hpp"
#include "tegula/gemm/epilogue.hpp"
#include "tegula/gemm/schedule.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace tile_detail {

/// What travels beside the operands of a product that has no block scales.
struct NoScales {
  static constexpr int columns = 0;  ///< of tensor memory, for each stage

  struct Arguments {};
  struct Stage {};

  /// The producer makes one for each tile.
  struct Loader {
    constexpr Loader(const Arguments& /*in*/, const TileWork& /*work*/, const BatchOffsets& /*entry*/) {}
    constexpr void load_async(const Stage& /*stage*/, int /*step*/, Arrival /*arrival*/) const {}
  };
};

/// What Hopper's and Blackwell's products share. One thread walks the schedule and feeds a ring of stages, each of
/// which `StageReaders` give back. Blocks stay for tile after tile, and the blocks of a cluster fetch each operand tile
/// once between them.
template <class A, GemmConfig config, class Epilogue, class B, int StageReaders, class Scales = NoScales>
struct PersistentGemm {
  static constexpr GemmConfig shape = config;
  using Blocks = Cluster<config.cluster_rows, config.cluster_cols>;
  using Sum = GemmSum<A, config>;
  using ATile = SharedTile<A, config.rows, config.depth, config.a_order>;
  using BTile = SharedTile<B, config.cols, config.depth, config.b_order>;
  static constexpr int consumer_warps = config.consumers * WarpGroup::warps;

  struct Stage {
    ATile a;
    BTile b;
    typename Scales::Stage scales;
  };

  using Stages = Ring<Stage, config.stages, StageReaders, Blocks::size>;
  using Walk = typename TileSchedule<config>::Walk;
  using Works = Mailbox<TileWork, consumer_warps>;

  struct Arguments {
    BulkView<ATile, Bulk::loads, config.cluster_cols> a;
    BulkView<BTile, Bulk::loads, config.cluster_rows> b;
    typename Epilogue::Arguments finish;
    TileSchedule<config> schedule;
    Handover<Sum> handover{};  ///< a slot for each consumer warp that shares the last wave
    [[no_unique_address]] typename Scales::Arguments scales{};
  };

  static constexpr int cluster = Blocks::size;
  static constexpr bool starts_early = true;

 protected:
  /// The producer's warp finds its first tile while the barriers are made.
  static TEGULA_DEVICE TileWork begin(const Arguments& in, Walk& walk) {
    prefetch(in.a);
    prefetch(in.b);
    if (in.schedule.batch().group_ends != nullptr) wait_for_earlier_launches();
    return walk.next();
  }

  /// All up to its wait runs beside the end of the launch before.
  static TEGULA_DEVICE void produce(const Arguments& in, Walk walk, TileWork work, Stages ring, Works works) {
    TEGULA_ROLLED
    for (bool has_waited = false;; has_waited = true, work = walk.next()) {
      works.post(work);
      if (work.steps == 0) break;
      const BatchOffsets entry = in.schedule.batch()(work.entry);
      const int first = work.first_step * config.depth;
      const int end = first + work.steps * config.depth;
      const int bytes = in.a.bytes_at(work.row) + in.b.bytes_at(work.col) + shared_bytes<typename Scales::Stage>;
      if (!has_waited) {
        TEGULA_ROLLED
        for (int k = first; k < std::min(end, first + config.lead * config.depth); k += config.depth) {
          prefetch(in.a, {work.row, k, entry.a}, Blocks::same_row());
          prefetch(in.b, {work.col, k, entry.b}, Blocks::same_column());
        }
        wait_for_earlier_launches();
      }
      const typename Scales::Loader scales(in.scales, work, entry);
      TEGULA_ROLLED
      for (int k = first; k < end; k += config.depth) {
        const auto stage = ring.wait_empty(bytes);
        load_async(stage.a, in.a, {work.row, k, entry.a}, stage.filled, Blocks::same_row());
        load_async(stage.b, in.b, {work.col, k, entry.b}, stage.filled, Blocks::same_column());
        scales.load_async(stage.scales, k / config.depth, stage.filled);
      }
    }
    ring.close();
  }

  /// Adds the sums that earlier clusters hand to this warp, whose rows begin at `row_of_warp(warp)`. False if this
  /// one's is handed on instead.
  template <class Row>
  static TEGULA_DEVICE bool gather(const Arguments& in, Sum& sum, const TileWork& work, const Row& row_of_warp) {
    constexpr int stride = Blocks::size * consumer_warps;
    const int warp = Warp::index();
    const int slot = static_cast<int>(block_index().x) * consumer_warps + warp;
    const bool has_rows = row_of_warp(warp) < work.row_end;
    if (work.givers == TileWork::hands_on) {
      if (has_rows) in.handover.give(sum, slot);
      return false;
    }
    if (has_rows) in.handover.take(sum, slot - work.givers * stride, work.givers, stride);
    return true;
  }
};

}  // namespace tile_detail
}  // namespace TEGULA_TARGET
}  // namespace tegula
