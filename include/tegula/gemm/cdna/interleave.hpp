#pragma once

#include "tegula/gemm/cdna/quadrants.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// AMD's product a·bᵀ with one wave on each SIMD, which puts single loads between its matrix instructions. The schedule
/// is HipKittens' (Hu et al., arXiv 2511.08083). The operands are as `DirectWalk` needs them, and `Output` is as for
/// the pyramid.
template <class T, WaveConfig config, class Output>
struct InterleaveGemm {
  /// @internal
  using Work = tile_detail::Quadrants<T, config, Output, 2, 2>;

  using Arguments = typename Work::Arguments;
  using Shared = typename Work::Shared;
  static constexpr int threads = Work::Block::threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared stages) {
    const tile_detail::GridTile tile = in.tiles.of_this_block(in.batch);
    if (tile.row_end == 0) return;
    Work work(in, tile, stages);
    WaveTiles<Sum<0>, Sum<1>, Sum<2>, Sum<3>, A<0>, A<1>, B<0>, B<1>> tiles;
    auto& [sum00, sum01, sum10, sum11, a0, a1, b0, b1] = tiles;

    TEGULA_UNROLL
    for (int step = 0; step < 2; ++step) {
      issue(work.fetch_a(0, step) + work.fetch_b(0, step) + work.fetch_b(1, step));
      if (step == 0) issue(work.fetch_a(1, step));
    }
    wait_for_fetches<Work::in_flight>();
    meet_waves();
    phase(no_instructions(), a0, work.a(0, 0), work.fetch_a(1, 1));
    phase(no_instructions(), b0, work.b(0, 0), work.fetch_a(0, 2));

    TEGULA_ROLLED
    for (int step = 0; step < work.steps(); ++step) {
      phase(products(sum00, a0, b0), b1, work.b(1, step), work.fetch_b(0, step + 2));
      phase(products(sum01, a0, b1), a1, work.a(1, step), work.fetch_b(1, step + 2));
      phase(products(sum10, a1, b0), a0, work.a(0, step + 1), work.fetch_a(1, step + 2));
      phase(products(sum11, a1, b1), b0, work.b(0, step + 1), work.fetch_a(0, step + 3));
    }

    wait_for_fetches();
    work.write(tiles);
  }

 private:
  /// The sums fill the accumulator registers. The operands take the upper half of the others, in quarters.
  static constexpr Pin sums{config.pins ? RegisterFile::accumulator : RegisterFile::any, 0};
  static constexpr Pin operands{config.pins ? RegisterFile::vector : RegisterFile::any, 128};

  template <int Quadrant>
  using Sum = WaveTile<SumOf<T>, Work::wave_rows, Work::wave_cols, sums + 64 * Quadrant>;
  template <int Half>
  using A = WaveTile<T, Work::wave_rows, Work::depth, operands + 32 * Half>;
  template <int Half>
  using B = WaveTile<T, Work::wave_cols, Work::depth, operands + (64 + 32 * Half)>;

  /// After it, the half that was read is free, and the one that the next phase reads has landed.
  template <class Products, class Operand, class Half, class Fetches>
  static TEGULA_DEVICE void phase(const Products& multiplying, Operand& idle, const Half& half,
                                  const Fetches& fetches) {
    interleave(multiplying, reads(idle, half) + fetches);
    wait_for_reads(idle);
    wait_for_fetches<Work::in_flight>();
    meet_waves();
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
