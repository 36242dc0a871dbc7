// AMD's forward pass, with two waves on each SIMD as in gemm/cdna/ping_pong.hpp. One multiplies while the other reads
// its next operand and does half of a softmax, and at each barrier they swap.

#include "kernels/attention/cdna/operands.hpp"
#include "kernels/attention/instances.hpp"
#include "kernels/attention/steps/softmax.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

template <class T, int Size>
struct PingPongForward {
  using Element = T;
  using Arguments = Work;
  using Block = Warps<8>;
  static constexpr Role role = Role::forward;
  /// Two stages of more keys would pass CDNA3's shared memory.
  static constexpr int size = Size, width = size, wave_rows = 32, rows = Block::warps * wave_rows;
  static constexpr int step = isa::is_cdna4 ? 64 : 4096 / size;
  static constexpr int threads = Block::threads;

  using Task = ForwardTile<rows, wave_rows>;
  using KeyTile = OperandTile<T, step, size>;
  using Scores = RegisterTile<float, wave_rows, step>;
  using Sum = WaveTile<float, wave_rows, size>;

  struct Shared {
    SharedArray<KeyTile, 2> k;
    SharedArray<ValueTile<T, step, size>, 2> v;
    SharedArray<Staging<T>, Block::warps> staging;
  };

  static TEGULA_DEVICE void run(const Work& in, Shared shared) {
    const Task task = Task::of(in);
    const plan::Range steps = task.steps(in, step);
    WaveTiles<Sum> tiles;
    Sum& sum = tiles.template get<0>();
    OnlineSoftmax<Scores> softmax;
    if (!steps.is_empty()) attend(sum, softmax, in, shared, task.mine, task.used, steps);
    const Work& late = isa::afresh(in);
    const Task done = Task::of(late);
    auto result = result_of(sum);
    mul(result, result, softmax.finish(late, done.used.is_faulty != 0, done.mine));
    store_rows(late.problem.out, result, shared.staging[Warp::index()], done.mine);
  }

 private:
  static TEGULA_DEVICE void attend(Sum& sum, OnlineSoftmax<Scores>& softmax, const Work& in, Shared shared,
                                   const PackedQueries& mine, plan::UsedKeys used, plan::Range steps) {
    const plan::Mask mask = in.problem.mask(used.count);
    const auto view = [&](const plan::Heads& of) { return view_of<T>(of, mine.entry, mine.key_head, used); };
    DirectDescent<KeyTile, Block> keys(view(in.problem.k), steps.first * step);
    DirectDescent<ValueTile<T, step, size>, Block> values(view(in.problem.v), steps.first * step);
    constexpr int loads = decltype(keys)::loads;
    WaveTiles<WaveTile<T, wave_rows, size>, WaveTile<T, step, size>, WaveTile<T, wave_rows, step>,
              WaveTile<T, size, step>, WaveTile<float, wave_rows, step>>
        tiles;
    auto& q = tiles.template get<0>();
    auto& k = tiles.template get<1>();
    auto& weights = tiles.template get<2>();
    auto& v = tiles.template get<3>();
    auto& scores = tiles.template get<4>();
    PerRow<Scores> decay;
    const auto end_softmax = [&] {
      change_sum(sum, [&](auto& tile) { mul(tile, tile, decay); });
      round_into(weights, result_of(scores));
    };

    // After a load turn, what it read is free, and what the next one reads has landed.
    const auto end_load_turn = [](auto& operand, Site site = {}) {
      wait_for_reads(operand, site);
      wait_for_fetches<2 * loads>(site);
      tegula::meet_waves(site);
    };
    const auto take_step = [&]<bool IsFirst>(int i) {
      issue(values.fetches(shared.v[i & 1]) + reads(k, shared.k[i & 1]));
      if constexpr (!IsFirst) end_softmax();
      end_load_turn(k);
      TEGULA_UNROLL
      for (auto& piece : scores.pieces) piece = {};
      issue_urgently(products(scores, q, k));
      meet_waves();

      issue(keys.fetches(shared.k[i & 1]));
      change_sum(scores, [&](Scores& tile) {
        apply_mask(tile, mask, mine, i * step);
        if constexpr (!IsFirst) issue(reads_across(v, shared.v[(i - 1) & 1]));
        decay = softmax.raise_top(tile, in.scale_log2);
        softmax.take_in(tile, in.scale_log2);
      });
      have_ready(softmax.totals());
      if constexpr (IsFirst) {
        wait_for_fetches<2 * loads>();
        meet_waves();
      } else {
        end_load_turn(v);
        issue_urgently(products(sum, weights, v));
      }
      meet_waves();
    };

    load_rows(q, in.problem.q, mine);
    issue(keys.fetches(shared.k[steps.first & 1]));
    issue(keys.fetches(shared.k[~steps.first & 1]));
    wait_for_fetches<loads>();
    meet_waves();
    // A SIMD has one wave of each half of the block. From here on, the second half is a barrier behind.
    const bool is_behind = WarpGroup::index() == 1;
    if (is_behind) meet_waves();
    take_step.template operator()<true>(steps.first);
    TEGULA_ROLLED
    for (int i = steps.first + 1; i < steps.end; ++i) take_step.template operator()<false>(i);

    if (!is_behind) meet_waves();
    wait_for_fetches();
    meet_waves();
    issue(reads_across(v, shared.v[(steps.end - 1) & 1]));
    end_softmax();
    wait_for_reads(v);
    issue(products(sum, weights, v));
  }
};

#define TEGULA_INSTANCES(X)                                            \
  TEGULA_IN_BOTH_TYPES(X, attention_ping_pong_64, PingPongForward, 64) \
  TEGULA_IN_BOTH_TYPES(X, attention_ping_pong_128, PingPongForward, 128)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
Instances ping_pong_forward<isa::Facts::id>() {
  return {TEGULA_INSTANCES(TEGULA_LIST)};
}
#endif

}  // namespace tegula::attending
