#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <type_traits>

#include "tegula/core/integers.hpp"
#include "tegula/gemm/config.hpp"
#include "tegula/gemm/linear_output.hpp"
#include "tegula/gemm/tile_grid.hpp"
#include "tegula/layout/batch.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

namespace tile_detail {

/// The target's own matrix instruction for T. One that takes block scales fetches them through its `Walk` into its
/// `Buffer`, and has `multiply` for a slice of k.
template <class T>
struct PlainInstruction {
  using Element = SumOf<T>;
  struct Arguments {};
  struct Buffer {};
  struct Walk {
    constexpr void load_async(const Buffer& /*buffer*/) const {}
  };
};

}  // namespace tile_detail

/// The portable product, a·bᵀ, for each entry of a batch, slice of k or group: a block's tiles in shared memory, each
/// warp's in registers, and the target's matrix instruction under those. It takes any strides, and is fast where the
/// operands' lines begin on 16 bytes, or with `shifts_lines` are contiguous. `Output` has `write(sum, place)`, which
/// each warp calls once.
template <class T, PyramidConfig config, class Output, class Instruction = tile_detail::PlainInstruction<T>>
class PyramidGemm {
  static_assert(config.stages >= 2, "PyramidGemm: it needs at least two stages");
  static_assert(config.rows % config.warp_rows == 0 && config.cols % config.warp_cols == 0,
                "PyramidGemm: warp_rows must divide rows, and warp_cols must divide cols");
  static_assert((config.warp_rows | config.warp_cols) % 16 == 0 && config.depth % isa::FragmentOf<T>::cols == 0,
                "PyramidGemm: depth, warp_rows and warp_cols must be multiples of 16, and for int8 depth of 32");
  static_assert((config.a_order == Order::row_major || std::has_single_bit(static_cast<unsigned>(config.warp_rows))) &&
                    (config.b_order == Order::row_major ||
                     std::has_single_bit(static_cast<unsigned>(config.warp_cols))),
                "PyramidGemm: for a column-major operand, the warp's share of it must be a power of two");

  static constexpr int warps_across = config.cols / config.warp_cols;
  static constexpr int multiplying_warps = config.rows / config.warp_rows * warps_across;
  using Block = Warps<multiplying_warps + config.spare_warps>;
  using Sum = RegisterTile<typename Instruction::Element, config.warp_rows, config.warp_cols>;
  using ATile = OperandTile<T, config.rows, config.depth, config.a_order>;
  using BTile = OperandTile<T, config.cols, config.depth, config.b_order>;
  using AWalk = Walk<ATile, Block, config.shifts_lines>;
  using BWalk = Walk<BTile, Block, config.shifts_lines>;

  struct Stage {
    typename AWalk::Buffer a;
    typename BWalk::Buffer b;
    typename Instruction::Buffer scales;
  };

  using Product = tile_detail::TiledProduct<T, config.rows, config.cols, Output>;

  struct ScaledProduct : Product {
    typename Instruction::Arguments scales;
  };

  static constexpr bool is_scaled = !std::same_as<Instruction, tile_detail::PlainInstruction<T>>;

 public:
  using Shared = SharedArray<Stage, config.stages>;
  using Arguments = std::conditional_t<is_scaled, ScaledProduct, Product>;

  static constexpr int threads = Block::threads;
  static constexpr int blocks = config.blocks;
  static constexpr bool starts_early = true;

  static TEGULA_DEVICE void run(const Arguments& in, Shared stages) {
    const tile_detail::GridTile tile = in.tiles.of_this_block(in.batch);
    if (tile.row_end == 0) return;
    // A small tile has the registers to keep this from while the launch before ends.
    const BatchOffsets early = in.batch(tile.entry);
    Pipeline pipeline{stages};
    pipeline.run(in, tile);

    if (!pipeline.multiplies()) return;
    // A sum of -0 becomes +0 with the zeros past the end of k, and must be the same in a tile that has none.
    map(pipeline.sum, pipeline.sum, [](typename Sum::Element x) { return x + 0; });
    const Position warp{pipeline.warp.row * Sum::rows, pipeline.warp.col * Sum::cols};
    const BatchOffsets entry = Sum::elements <= 16 ? early : in.batch(tile.entry);
    in.finish.write(pipeline.sum, OutputPlace{Corner{} + tile.corner + warp, entry, tile.row_end});
  }

 private:
  /// How many steps the fetches run ahead of the products.
  static constexpr int ahead = config.stages - 1;

  /// A stage is multiplied in slices of k, each as deep as the matrix instruction.
  static constexpr int depth = isa::is_cdna && config.depth % tile_detail::quad_depth<T> == 0
                                   ? std::max(tile_detail::quad_depth<T>, 16)
                                   : isa::FragmentOf<T>::cols;
  static constexpr int slices = config.depth / depth;

  /// Narrow elements leave the registers to load a slice while the one before is multiplied. A step's last is left for
  /// the next step, so that the matrix unit has work across the barrier. AMD's register tiles would take reads of half
  /// the width.
  static constexpr bool loads_ahead = !isa::is_cdna && sizeof(T) <= 2 && config.spare_warps == 0 && !is_scaled;

  struct Slice {
    RegisterTile<T, Sum::rows, depth> a;
    RegisterTile<T, Sum::cols, depth> b;
  };

  /// The walks through a tile's rows of A and B, from one of its steps to the end of its share of k.
  struct Walks {
    static TEGULA_DEVICE Walks from(const Arguments& in, const tile_detail::GridTile& tile, int step) {
      const auto [first, steps] = in.steps_of(tile, config.depth);
      const BatchOffsets entry = in.batch(tile.entry);
      const int k = (first + step) * config.depth;
      const int k_end = std::min(static_cast<int>(in.a.cols), (first + steps) * config.depth);
      return {{{in.a.data + entry.a, tile.row_end, k_end, in.a.row_stride, in.a.col_stride}, {tile.corner.row, k}},
              {{in.b.data + entry.b, in.b.rows, k_end, in.b.row_stride, in.b.col_stride}, {tile.corner.col, k}},
              scales_from(in, tile.corner, entry, first + step)};
    }

    static TEGULA_DEVICE typename Instruction::Walk scales_from(const Arguments& in, Position corner,
                                                                const BatchOffsets& entry, int step) {
      if constexpr (is_scaled) {
        return {in.scales, corner, entry, step};
      } else {
        return {};
      }
    }

    TEGULA_DEVICE void fetch(const Stage& stage) {
      a.load_async(stage.a);
      b.load_async(stage.b);
      scales.load_async(stage.scales);
    }

    AWalk a;
    BWalk b;
    [[no_unique_address]] typename Instruction::Walk scales;
  };

  /// One thread's part in the main loop.
  struct Pipeline {
    TEGULA_DEVICE void run(const Arguments& in, tile_detail::GridTile tile) {
      int steps = in.steps_of(tile, config.depth).count;
      Walks walks = Walks::from(in, tile, 0);
      wait_for_earlier_launches();
      TEGULA_ROLLED
      for (int step = 0; step < ahead; ++step) {
        if (step < steps) walks.fetch(stages[step]);
        load_commit();
      }
      const int whole = std::min(std::min(walks.a.whole_tiles(), walks.b.whole_tiles()), steps);
      if (steps > ahead && whole > 0) {
        sprint(walks, whole);
        steps -= whole;
        if (steps == 0) return;
        // A large tile had no registers to keep the walks in.
        tile.entry = uniform(tile.entry);
        walks = Walks::from(in, tile, whole + ahead);
      }
      take_any_steps(walks, steps);
    }

    /// Steps whose fetches need no care. While a slice is multiplied, a part of a later stage is fetched.
    TEGULA_DEVICE void sprint(const Walks& walks, int count) {
      typename AWalk::Sprint a(walks.a);
      typename BWalk::Sprint b(walks.b);
      typename Instruction::Walk scales = walks.scales;
      Slice next{};
      TEGULA_ROLLED
      for (; count > 0; --count) {
        begin_step(walks);
        TEGULA_UNROLL
        for (int k = 0; k < slices; ++k) {
          const Slice slice = next;
          if constexpr (loads_ahead) {
            load(next.a, a_rows().template col_slice<depth>(k));
            load<Operand::b>(next.b, b_rows().template col_slice<depth>(k));
          } else if constexpr (config.spare_warps == 0) {
            multiply(k);
          }
          a.template load_async<slices>(stages[spent].a, k);
          b.template load_async<slices>(stages[spent].b, k);
          if (k == 0) scales.load_async(stages[spent].scales);
          if constexpr (loads_ahead) mma_abt(sum, slice.a, slice.b);
        }
        // A branch in each slice would keep the compiler from overlapping them.
        if (config.spare_warps > 0 && multiplies()) multiply();
        end_step();
      }
      if constexpr (loads_ahead) mma_abt(sum, next.a, next.b);
    }

    /// Steps at a ragged end, or of lines that must be gathered.
    TEGULA_DEVICE void take_any_steps(Walks& walks, int count) {
      TEGULA_ROLLED
      for (; count > 0; --count) {
        begin_step(walks);
        if (count > ahead) walks.fetch(stages[spent]);
        if (multiplies()) multiply();
        end_step();
      }
    }

    TEGULA_DEVICE void multiply(int slice) {
      const auto a = a_rows().template col_slice<depth>(slice);
      const auto b = b_rows().template col_slice<depth>(slice);
      if constexpr (is_scaled) {
        Instruction::multiply(sum, a, b, stages[now].scales, warp, slice);
      } else {
        mma_abt(sum, a, b);
      }
    }

    TEGULA_DEVICE void multiply() {
      if constexpr (is_scaled) {
        TEGULA_UNROLL
        for (int slice = 0; slice < slices; ++slice) multiply(slice);
      } else {
        mma_abt(sum, a_rows(), b_rows());
      }
    }

    [[nodiscard]] TEGULA_DEVICE bool multiplies() const {
      return config.spare_warps == 0 || warp.row < config.rows / Sum::rows;
    }

    TEGULA_DEVICE void begin_step(const Walks& walks) const {
      load_wait<ahead - 1>();
      walks.a.settle(stages[now].a);
      walks.b.settle(stages[now].b);
      // Past here every thread's part of this stage is in place, and no warp still reads the one before.
      sync_block();
    }

    TEGULA_DEVICE void end_step() {
      load_commit();
      spent = now;
      now = now == ahead ? 0 : now + 1;
    }

    [[nodiscard]] TEGULA_DEVICE auto a_rows() const {
      return stages[now].a.tile.template row_slice<Sum::rows>(warp.row);
    }
    [[nodiscard]] TEGULA_DEVICE auto b_rows() const {
      return stages[now].b.tile.template row_slice<Sum::cols>(warp.col);
    }

    Shared stages;
    Position warp{Warp::index() / warps_across, Warp::index() % warps_across};
    int now = 0;
    int spent = ahead;
    Sum sum{};
  };
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
