#pragma once

#include "tegula/core/integers.hpp"
#include "tegula/gemm/config.hpp"
#include "tegula/layout/grid_order.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// The portable product, a·bᵀ: a block's tiles in shared memory, each warp's in registers, and the target's matrix
/// instruction under those. It takes any strides, and is fast where the operands' lines begin on 16 bytes.
/// `Output` has `write(sum, corner)`, which each warp calls once.
template <class T, PyramidConfig config, class Output>
struct PyramidGemm {
  static constexpr int warps_across = config.cols / config.warp_cols;
  using Block = Warps<config.rows / config.warp_rows * warps_across>;
  using Sum = RegisterTile<SumOf<T>, config.warp_rows, config.warp_cols>;
  using ATile = SharedTile<T, config.rows, config.depth, config.a_order>;
  using BTile = SharedTile<T, config.cols, config.depth, config.b_order>;

  static_assert(config.stages >= 2, "PyramidGemm: it needs at least two stages");

  struct Stage {
    ATile a;
    BTile b;
  };

  using Shared = SharedArray<Stage, config.stages>;

  struct Arguments {
    GlobalView<const T> a;
    GlobalView<const T> b;
    Output finish;
    /// Windows of 8 keep the blocks that run together nearly square, on chips that hold from 50 to 300 of them.
    tegula::detail::WindowOrder order{static_cast<int>(ceil_div(a.rows, config.rows)),
                                      static_cast<int>(ceil_div(b.rows, config.cols)), 8};

    [[nodiscard]] Grid grid() const { return {static_cast<unsigned>(order.size())}; }
  };

  static constexpr int threads = Block::threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared stages) {
    const Position tile = in.order(block_index().x);
    const Corner corner = Corner{} + Position{tile.row * config.rows, tile.col * config.cols};
    const Position warp{Warp::index() / warps_across, Warp::index() % warps_across};
    const int steps = ceil_div(static_cast<int>(in.a.cols), config.depth);

    // The first turns only fill the stages, and the last ones only use them.
    constexpr int ahead = config.stages - 1;
    Sum sum{};
    TEGULA_ROLLED
    for (int turn = 0; turn < steps + ahead; ++turn) {
      load_wait<ahead - 1>();
      // Past here every thread's part of this turn's stage has landed, and no warp still reads the last turn's.
      sync_block();
      if (turn < steps) {
        const Stage stage = stages[turn % config.stages];
        load_async<Block>(stage.a, in.a, {corner.row, turn * config.depth});
        load_async<Block>(stage.b, in.b, {corner.col, turn * config.depth});
      }
      load_commit();
      if (turn >= ahead) multiply(sum, stages[(turn - ahead) % config.stages], warp);
    }
    in.finish.write(sum, corner + Position{warp.row * Sum::rows, warp.col * Sum::cols});
  }

  static TEGULA_DEVICE void multiply(Sum& sum, const Stage& stage, Position warp) {
    constexpr int depth = Sum::Fragment::cols;
    TEGULA_UNROLL
    for (int k = 0; k < config.depth / depth; ++k) {
      RegisterTile<T, Sum::rows, depth> a;
      RegisterTile<T, Sum::cols, depth> b;
      load(a, stage.a.template row_slice<Sum::rows>(warp.row).template col_slice<depth>(k));
      load(b, stage.b.template row_slice<Sum::cols>(warp.col).template col_slice<depth>(k));
      mma_abt(sum, a, b);
    }
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
