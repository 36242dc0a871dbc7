#pragma once

#include <algorithm>

#include "tegula/gemm/config.hpp"
#include "tegula/gemm/epilogue.hpp"
#include "tegula/gemm/persistent.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// Hopper's product, a·bᵀ. One thread feeds a ring of stages, and warp groups multiply what has arrived. B has another
/// type than A only where both are fp8.
template <class A, GemmConfig config, GemmEpilogue<GemmSum<A, config>> Epilogue, class B = A>
class SpecializedGemm
    : public tile_detail::PersistentGemm<A, config, Epilogue, B, config.consumers * WarpGroup::warps> {
  using Base = tile_detail::PersistentGemm<A, config, Epilogue, B, config.consumers * WarpGroup::warps>;
  using typename Base::Stages;
  using typename Base::Walk;
  using typename Base::Works;

  /// A lone consumer has all the registers that it can use, so there the producer needs no warp group to lend it more.
  static constexpr bool lends_registers = config.consumers > 1;

 public:
  using typename Base::Arguments;
  using typename Base::Sum;

  struct Shared {
    /// @internal
    typename Epilogue::Shared finish;
    Stages ring;
    Works works;
  };

  static constexpr int threads =
      config.consumers * WarpGroup::threads + (lends_registers ? WarpGroup::threads : Warp::threads);
  static constexpr int blocks = config.blocks;

  static_assert(config.consumers >= 1 && config.consumers <= 3,
                "SpecializedGemm: the registers can be divided for one to three consumers");

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const bool is_producer = WarpGroup::index() == config.consumers;
    Walk walk(in.schedule);
    TileWork first;
    if (is_producer && WarpGroup::warp() == 0) first = Base::begin(in, walk);
    shared.works.open();
    shared.ring.allow_gaps();
    shared.ring.open();

    if (is_producer) {
      if constexpr (lends_registers) shrink_registers<config.producer_registers()>();
      if (WarpGroup::is_leader()) Base::produce(in, walk, first, shared.ring, shared.works);
    } else {
      if constexpr (lends_registers) grow_registers<config.consumer_registers()>();
      consume(in, shared.ring, shared.works, Epilogue(in.finish, shared.finish, Warp::index()));
    }
  }

 private:
  static TEGULA_DEVICE void consume(const Arguments& in, Stages ring, Works works, Epilogue finish) {
    const int consumer = WarpGroup::index();
    TEGULA_ROLLED
    for (;; works.release()) {
      const TileWork work = works.wait();
      const bool has_rows = work.row + consumer * Sum::rows < work.row_end;
      if (work.steps > 0 && !has_rows) [[unlikely]] {
        let_pass(ring, work.steps);
        continue;
      }
      // A short launch is mostly its two ends, so what the epilogue can do beforehand is done while the operands come.
      const bool is_last = work.is_last != 0;
      const bool ends_quickly =
          work.steps > 0 && finish.prepares(is_last) && finish.prepare(place_of(in, work, consumer)) && is_last;
      Sum sum;
      multiply(sum, ring, work, consumer, finish);
      finish.flush();
      const TileWork done = works.read();
      if (done.steps > 0) finish.expect(place_of(in, done, consumer));
      if constexpr (!detail::is_fp8<A>) mma_wait();
      if (done.steps == 0) break;
      if constexpr (!detail::is_fp8<A>) ring.release();
      const auto row_of_warp = [&](int warp) {
        return done.row + consumer * Sum::rows + warp % WarpGroup::warps * Sum::Fragment::rows;
      };
      if (done.givers != 0 && !Base::gather(in, sum, done, row_of_warp)) continue;
      if (ends_quickly) [[likely]] {
        finish.finish_prepared(sum);
        break;
      }
      finish(sum, place_of(in, done, consumer), done.is_last != 0);
      if (done.is_last != 0) break;
    }
    finish.close();
  }

  /// Starts all the steps of a tile.
  static TEGULA_DEVICE void multiply(Sum& sum, Stages& ring, const TileWork& work, int consumer, Epilogue& finish) {
    const int steps = work.steps;
    const bool all_work = config.consumers > 1 && work.row + config.rows - Sum::rows < work.row_end;
    // Where nothing else would hide the epilogue, each consumer lets the one before it finish as far ahead as the
    // ring allows, and hides that one's.
    const bool takes_turns =
        !detail::is_fp8<A> && all_work && steps > config.stages && (work.is_last != 0 || finish.is_slow());
    const int held_from = takes_turns && consumer > 0 ? steps + 1 - config.stages : -1;
    if constexpr (detail::is_fp8<A>) fill(sum, 0);
    TEGULA_ROLLED
    for (int step = 0; step < steps; ++step) {
      if (step == held_from) WarpGroup::wait_for_turn();
      multiply(sum, ring, consumer, step);
      finish.advance(step, steps);
    }
    if (takes_turns && consumer + 1 < config.consumers) WarpGroup::give_way();
  }

  static TEGULA_DEVICE void multiply(Sum& sum, Stages& ring, int consumer, int step) {
    const auto stage = ring.wait_full();
    const auto a = stage.a.template row_slice<Sum::rows>(consumer);
    if constexpr (detail::is_fp8<A>) {
      // The matrix unit's fp8 sums are short, so each holds 128 of k and is then added to ours. Meanwhile the unit
      // works for the other consumers.
      constexpr int depth = std::min(config.depth, 128);
      TEGULA_UNROLL
      for (int slice = 0; slice < config.depth / depth; ++slice) {
        Sum part;
        mma_abt(part, a.template col_slice<depth>(slice), stage.b.template col_slice<depth>(slice), Into::replace);
        mma_wait();
        if (slice == config.depth / depth - 1) ring.release();
        add(sum, sum, part);
      }
    } else {
      mma_abt(sum, a, stage.b, step == 0 ? Into::replace : Into::add);
      // The product before this one is still reading its stage until here.
      mma_wait<1>();
      if (step > 0) ring.release();
    }
  }

  /// For a consumer whose rows all lie past the edge.
  static TEGULA_DEVICE void let_pass(Stages& ring, int steps) {
    TEGULA_ROLLED
    for (int step = 0; step < steps; ++step) {
      ring.wait_full();
      // The lanes stay together, or one could miss a whole lap of the ring. No memory needs ordering.
      static_cast<void>(uniform(step));
      ring.release();
    }
  }

  static TEGULA_DEVICE OutputPlace place_of(const Arguments& in, const TileWork& work, int consumer) {
    return {{work.row + consumer * Sum::rows, work.col}, in.schedule.batch()(work.entry), work.row_end};
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
