#pragma once

#include <algorithm>

#include "tegula/gemm/config.hpp"
#include "tegula/gemm/epilogue.hpp"
#include "tegula/gemm/schedule.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// Hopper's product, a·bᵀ. One warp group feeds a ring of stages; the others multiply what has arrived. Blocks stay
/// for tile after tile, and the blocks of a cluster fetch each operand tile once between them.
template <class T, GemmConfig config, GemmEpilogue<GemmSum<config>> Epilogue>
struct SpecializedGemm {
  using Blocks = Cluster<config.cluster_rows, config.cluster_cols>;
  using Sum = GemmSum<config>;
  using ATile = SharedTile<T, config.rows, config.depth, config.a_order>;
  using BTile = SharedTile<T, config.cols, config.depth, config.b_order>;

  struct Stage {
    ATile a;
    BTile b;
  };

  using Stages = Ring<Stage, config.stages, config.consumers * WarpGroup::warps, Blocks::size>;

  struct Shared {
    typename Epilogue::Shared finish;
    Stages ring;
  };

  struct Arguments {
    BulkView<ATile, Bulk::loads, config.cluster_cols> a;
    BulkView<BTile, Bulk::loads, config.cluster_rows> b;
    typename Epilogue::Arguments finish;
    TileSchedule<config> schedule;
  };

  static constexpr int threads = (config.consumers + 1) * WarpGroup::threads;
  static constexpr int cluster = Blocks::size;
  static constexpr bool starts_early = true;

  static_assert(config.consumers == 2 || config.consumers == 3,
                "SpecializedGemm: the registers can be divided for two consumers or for three");

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    prefetch(in.a);
    prefetch(in.b);
    shared.ring.open();

    if (WarpGroup::index() == config.consumers) {
      shrink_registers<config.producer_registers()>();
      if (WarpGroup::is_leader()) produce(in, shared.ring);
    } else {
      grow_registers<config.consumer_registers()>();
      consume(in, shared.ring, Epilogue(in.finish, shared.finish, Warp::index()));
    }
  }

  static TEGULA_DEVICE void produce(const Arguments& in, Stages ring) {
    for (const auto work : in.schedule.of_this_block()) {
      const Corner corner = work.corner();
      if (work.is_first()) {
        // All up to the wait runs beside the end of the launch before.
        prefetch(in.a, {corner.row, work.k(0)}, Blocks::same_row());
        prefetch(in.b, {corner.col, work.k(0)}, Blocks::same_column());
        wait_for_earlier_launches();
      }
      TEGULA_ROLLED
      for (int step = 0; step < work.steps(); ++step) {
        const auto stage = ring.wait_empty();
        load_async(stage.a, in.a, {corner.row, work.k(step)}, stage.filled, Blocks::same_row());
        load_async(stage.b, in.b, {corner.col, work.k(step)}, stage.filled, Blocks::same_column());
      }
    }
    ring.close();
  }

  static TEGULA_DEVICE void consume(const Arguments& in, Stages ring, Epilogue finish) {
    const int consumer = WarpGroup::index();
    for (const auto work : in.schedule.of_this_block()) {
      Sum sum;
      Corner corner;
      // Nothing comes after the last tile to hide its stores. So there each consumer lets the one before it finish as
      // far ahead as the ring allows, and hides that one's.
      const int held_from = work.is_last() && consumer > 0 ? std::max(work.steps() + 1 - config.stages, 0) : -1;
      TEGULA_ROLLED
      for (int step = 0; step < work.steps(); ++step) {
        if (step == held_from) WarpGroup::wait_for_turn();
        const auto stage = ring.wait_full();
        mma_abt(sum, stage.a.template row_slice<Sum::rows>(consumer), stage.b, step == 0 ? Into::replace : Into::add);
        // The product before this one is still reading its stage until here.
        mma_wait<1>();
        if (step > 0) ring.release();
        if (step == 0) corner = work.corner() + Position{consumer * Sum::rows, 0};
        finish.advance(step, work.steps());
      }
      if (work.is_last() && consumer + 1 < config.consumers) WarpGroup::give_way();
      mma_wait();
      ring.release();
      finish(sum, corner);
    }
    finish.close();
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
