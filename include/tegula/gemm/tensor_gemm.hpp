#pragma once

#include <algorithm>

#include "tegula/gemm/config.hpp"
#include "tegula/gemm/epilogue.hpp"
#include "tegula/gemm/persistent.hpp"
#include "tegula/tensor_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// Blackwell's product, a·bᵀ, with the arguments and the epilogues of `SpecializedGemm`. One thread feeds the ring,
/// another multiplies what has arrived into tensor memory, and two warp groups finish the sums meanwhile.
template <class A, GemmConfig config, GemmEpilogue<GemmSum<A, config>> Epilogue, class B = A,
          class Scales = tile_detail::NoScales>
class TensorGemm : public tile_detail::PersistentGemm<A, config, Epilogue, B, 1, Scales> {
  using Base = tile_detail::PersistentGemm<A, config, Epilogue, B, 1, Scales>;
  using typename Base::Stages;
  using typename Base::Walk;
  using typename Base::Works;

  static_assert(config.rows == 128 && config.consumers == 2 && config.blocks == 1 && config.cols % 64 == 0,
                "TensorGemm: it takes 128 rows, a multiple of 64 columns, two consumers and one block");

  /// Each stage has its own place for scales, since a copy does not wait for the products before it.
  static constexpr int scale_columns = config.stages * Scales::columns;
  static constexpr int sums = std::min((isa::TensorAddress::columns - scale_columns) / config.cols, 2);

  using Tile = TensorTile<SumOf<A>, config.cols>;
  using Memory = TensorMemory<sums * config.cols + scale_columns>;
  using Sums = SumRing<sums, Base::consumer_warps>;

 public:
  using typename Base::Arguments;
  using typename Base::Sum;

  struct Shared {
    /// @internal
    typename Epilogue::Shared finish;
    Stages ring;
    Works works;
    Sums sums;
    Memory memory;
  };

  static constexpr int threads = (config.consumers + 1) * WarpGroup::threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const int role = Warp::index() - Base::consumer_warps;
    Walk walk(in.schedule);
    const TileWork first = role == producer ? Base::begin(in, walk) : TileWork{};
    shared.works.open();
    shared.sums.open();
    shared.ring.allow_gaps();
    shared.ring.open();
    shared.memory.open();

    if (role >= 0) {
      shrink_registers<config.producer_registers()>();
      if (role == producer && Warp::is_leader()) Base::produce(in, walk, first, shared.ring, shared.works);
      if (role == multiplier && Warp::is_leader()) multiply(in, shared.ring, shared.sums, shared.memory);
    } else {
      grow_registers<config.consumer_registers()>();
      consume(in, shared.works, shared.sums, shared.memory, Epilogue(in.finish, shared.finish, Warp::index()));
      shared.memory.template close<Warps<Base::consumer_warps>>();
    }
  }

 private:
  // The warps that follow the consumers.
  static constexpr int producer = 0;
  static constexpr int multiplier = 1;

  static TEGULA_DEVICE void multiply(const Arguments& in, Stages ring, Sums full, Memory memory) {
    // The producer has waited before the block met, if this reads the ends of groups.
    Walk walk(in.schedule);
    [[maybe_unused]] const auto spare = memory.template at<isa::TensorAddress>(sums * config.cols);
    TEGULA_ROLLED
    for (int steps = walk.next().steps; steps > 0; steps = walk.next().steps) {
      const Tile sum = memory.template at<Tile>(full.wait_empty() * config.cols);
      TEGULA_ROLLED
      for (int step = 0; step < steps; ++step) {
        const auto stage = ring.wait_full();
        const Into into = step == 0 ? Into::replace : Into::add;
        if constexpr (Scales::columns > 0) {
          const typename Scales::Place scales{spare.moved(0, ring.oldest() * Scales::columns)};
          load_async(scales, stage.scales.a, stage.scales.b);
          mma_abt(sum, stage.a, stage.b, scales, into, in.scales.e5m2);
        } else {
          mma_abt(sum, stage.a, stage.b, into);
        }
        commit<Base::cluster>(ring.release_later());
      }
      full.commit();
    }
  }

  static TEGULA_DEVICE void consume(const Arguments& in, Works works, Sums full, Memory memory, Epilogue finish) {
    // The epilogue may read global memory before the first sum is there.
    wait_for_earlier_launches();
    finish.flush();
    TEGULA_ROLLED
    for (TileWork work = works.wait(); work.steps > 0; works.release(), work = works.wait()) {
      const int row = work.row + Tile::first_row(WarpGroup::index());
      const bool has_rows = row < work.row_end;
      // An epilogue finds a warp's rows by its place in the group.
      const OutputPlace place{
          {row - Sum::fragment_corner(0, 0).row, work.col}, in.schedule.batch()(work.entry), work.row_end};
      if (has_rows) finish.expect(place);
      const Tile tile = memory.template at<Tile>(full.wait_full() * config.cols);
      if (!has_rows) {
        full.release();
        continue;
      }
      Sum sum;
      load(sum, tile, WarpGroup::index());
      full.release();
      if (work.givers != 0 && !Base::gather(in, sum, work, [&](int /*warp*/) { return row; })) continue;
      // These warps have no products to hide any of the work behind.
      finish(sum, place, true);
      finish.flush();
    }
    finish.close();
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
