#pragma once

#include "tegula/gemm/cdna/quadrants.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// AMD's product a·bᵀ with two waves on each SIMD: one multiplies while the other loads, and at each barrier they swap.
/// The schedule is HipKittens' (Hu et al., arXiv 2511.08083). The operands are as `DirectWalk` needs them, and `Output`
/// is as for the pyramid.
template <class T, WaveConfig config, class Output>
struct PingPongGemm {
  /// @internal
  using Work = tile_detail::Quadrants<T, config, Output, 2, 4>;

  using Arguments = typename Work::Arguments;
  using Shared = typename Work::Shared;
  static constexpr int threads = Work::Block::threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared stages) {
    const tile_detail::GridTile tile = in.tiles.of_this_block(in.batch);
    if (tile.row_end == 0) return;
    Work work(in, tile, stages);
    WaveTiles<Sum, Sum, Sum, Sum, A, B, B> tiles;
    auto& [sum00, sum01, sum10, sum11, a, b0, b1] = tiles;

    TEGULA_UNROLL
    for (int step = 0; step < 2; ++step) {
      issue(work.fetch_b(0, step) + work.fetch_a(0, step) + work.fetch_b(1, step));
      if (step == 0) issue(work.fetch_a(1, step));
    }
    wait_for_fetches<Work::in_flight>();
    meet_waves();
    // A SIMD has one wave of each half of the block. From here on, the second half is a barrier behind.
    const bool is_behind = WarpGroup::index() == 1;
    if (is_behind) meet_waves();
    load_turn(b0, work.b(0, 0), work.fetch_a(1, 1));
    meet_waves();

    TEGULA_ROLLED
    for (int step = 0; step < work.steps(); ++step) {
      load_turn(a, work.a(0, step), work.fetch_b(0, step + 2));
      multiply_turn(sum00, a, b0);
      load_turn(b1, work.b(1, step), work.fetch_a(0, step + 2));
      multiply_turn(sum01, a, b1);
      load_turn(a, work.a(1, step), work.fetch_b(1, step + 2));
      multiply_turn(sum10, a, b0);
      load_turn(b0, work.b(0, step + 1), work.fetch_a(1, step + 2));
      multiply_turn(sum11, a, b1);
    }

    if (!is_behind) meet_waves();
    wait_for_fetches();
    work.write(tiles);
  }

 private:
  using Sum = WaveTile<SumOf<T>, Work::wave_rows, Work::wave_cols>;
  using A = WaveTile<T, Work::wave_rows, Work::depth>;
  using B = WaveTile<T, Work::wave_cols, Work::depth>;

  /// After it, the half that was read is free, and the one that the next turn reads has landed.
  template <class Operand, class Half, class Fetches>
  static TEGULA_DEVICE void load_turn(Operand& operand, const Half& half, const Fetches& fetches) {
    issue(reads(operand, half) + fetches);
    wait_for_reads(operand);
    wait_for_fetches<Work::in_flight>();
    meet_waves();
  }

  static TEGULA_DEVICE void multiply_turn(Sum& sum, const A& a, const B& b) {
    issue_urgently(products(sum, a, b));
    meet_waves();
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
