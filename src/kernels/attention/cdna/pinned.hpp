// AMD's backward pass, by queries and by keys. A wave has a SIMD to itself, and its 512 registers hold the gradients
// and both of the matrices that it keeps. The compiler would copy those in the accumulator file before each use, so
// every tile names its registers.
#pragma once

#include "kernels/attention/cdna/operands.hpp"
#include "kernels/attention/steps/gradient.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

template <class T, Role Keeps, int Size, bool Pins = true>
struct PinnedBackward {
  using Element = T;
  using Arguments = Work;
  using Block = Warps<4>;
  static constexpr Role role = Keeps;
  static constexpr bool keeps_keys = role == Role::by_keys;
  /// CDNA3 needs registers for reading across lines.
  static constexpr int wave_rows = isa::is_cdna4 ? 48 : 32;
  static constexpr int size = Size, width = size, rows = Block::warps * wave_rows, step = 32;
  static constexpr int threads = Block::threads;

  static constexpr Pin accumulators{Pins ? RegisterFile::accumulator : RegisterFile::any, 0};
  /// The compiler has those before to itself.
  static constexpr Pin vectors{Pins ? RegisterFile::vector : RegisterFile::any, 72};

  template <int First>
  using Gradient = WaveTile<float, wave_rows, size, accumulators + First>;
  using KeptFirst = WaveTile<T, wave_rows, size, accumulators + 192>;
  using KeptSecond = WaveTile<T, wave_rows, size, vectors>;
  template <int First>
  using Along = WaveTile<T, step, size, vectors + First>;
  template <int First>
  using Across = WaveTile<T, size, step, vectors + First>;
  template <int First>
  using Product = WaveTile<float, wave_rows, step, vectors + First>;
  template <int First>
  using Rounded = WaveTile<T, wave_rows, step, vectors + First>;
  using Scores = RegisterTile<float, wave_rows, step>;
  using Tile = BackwardTile<keeps_keys, rows, step>;

  using PassingTile = ValueTile<T, step, size>;

  struct Passing {
    PassingTile first;
    PassingTile second;
  };

  struct Shared {
    SharedArray<Passing, 2> passing;
    SharedArray<Staging<T>, Block::warps> staging;
  };

  static TEGULA_DEVICE void run(const Work& in, Shared shared) {
    const Tile tile(in, in.order(block_index().x));
    const int row = Warp::index() * wave_rows;
    WaveTiles<Gradient<0>, Gradient<96>> gradients;
    auto& [gradient, of_values] = gradients;
    if (!tile.heads(in).is_empty()) pass_all(gradient, of_values, in, shared, tile, row);

    const Work& late = isa::afresh(in);
    const auto finish = [&](const plan::Heads& to, const auto& sum, float factor) {
      auto result = result_of(sum);
      tile.finish(late, to, result, factor, shared.staging[Warp::index()], row);
    };
    finish(keeps_keys ? late.problem.grad_k : late.problem.grad_q, gradient, late.problem.scale);
    if constexpr (keeps_keys) finish(late.problem.grad_v, of_values, 1);
  }

 private:
  static TEGULA_DEVICE void pass_all(auto& gradient, auto& of_values, const Work& in, Shared shared, const Tile& tile,
                                     int row) {
    WaveTiles<KeptFirst, KeptSecond> kept;
    const auto keep = [&](auto& operand, plan::Heads from) {
      const int start = keeps_keys ? tile.used.start : 0;
      if (keeps_keys) from.rows = start + tile.used.count;
      load_rows(operand, from,
                [&](int i) { return Query{tile.entry, tile.kept_head(in), start + tile.first + row + i}; });
      operand.hold();
    };
    keep(kept.template get<0>(), keeps_keys ? in.problem.k : in.problem.q);
    keep(kept.template get<1>(), keeps_keys ? in.problem.v : in.problem.grad_out);

    const plan::Range heads = tile.heads(in);
    int stage = 0;
    TEGULA_ROLLED
    for (int head = heads.first; head < heads.end; ++head) {
      const plan::AttentionProblem& problem = isa::afresh(in).problem;
      const auto descent = [&](const plan::Heads& matrix) {
        const plan::UsedKeys used = keeps_keys ? plan::UsedKeys{.count = problem.queries()} : tile.used;
        return DirectDescent<PassingTile, Block>(view_of<T>(matrix, tile.entry, head, used), tile.steps.first * step);
      };
      auto firsts = descent(keeps_keys ? problem.q : problem.k);
      auto seconds = descent(keeps_keys ? problem.grad_out : problem.v);
      const auto fetch = [&] {
        issue(firsts.fetches(shared.passing[stage].first) + seconds.fetches(shared.passing[stage].second));
      };
      fetch();
      TEGULA_ROLLED
      for (int i = tile.steps.first; i < tile.steps.end; ++i) {
        const Passing passing = shared.passing[stage];
        stage ^= 1;
        wait_for_fetches();
        meet_waves();
        const auto lse = tile.template statistic<Scores>(in, Statistics::lse, row, head, i);
        const auto mean = tile.template statistic<Scores>(in, Statistics::mean, row, head, i);
        if (i + 1 < tile.steps.end) fetch();
        take_step(gradient, of_values, kept, passing, [&](Scores& weights, Scores& slopes) {
          tile.apply_mask(weights, in, row, i);
          weigh(weights, in.scale_log2, lse);
          through_softmax(slopes, weights, mean);
        });
      }
    }
  }

  /// A matrix's registers are read into again, across its lines, as soon as its product has been issued.
  static TEGULA_DEVICE void take_step(auto& gradient, auto& of_values, auto& kept, const Passing& passing,
                                      const auto& softmax) {
    WaveTiles<Along<48>, Along<80>, Product<112>, Product<136>> along;
    auto& [first, second, scores, of_weights] = along;
    issue(reads(first, passing.first));
    wait_for_reads(first);
    interleave(products(scores, kept.template get<0>(), first), reads(second, passing.second));
    wait_for_reads(second);

    WaveTiles<Across<48>, Across<80>, Rounded<160>, Rounded<172>> across;
    auto& [first_across, second_across, rounded_weights, rounded_slopes] = across;
    interleave(products(of_weights, kept.template get<1>(), second), reads_across(first_across, passing.first));
    if constexpr (keeps_keys) issue(reads_across(second_across, passing.second));
    Scores weights = in_place(scores);
    Scores slopes = in_place(of_weights);
    softmax(weights, slopes);
    round_into(rounded_slopes, slopes);
    if constexpr (keeps_keys) round_into(rounded_weights, weights);
    wait_for_reads(first_across);
    if constexpr (keeps_keys) second_across.hold();
    // A pinned matrix instruction does not wait for what the lanes have just written.
    isa::idle<2>();
    issue(products(gradient, rounded_slopes, first_across));
    if constexpr (keeps_keys) issue(products(of_values, rounded_weights, second_across));
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
