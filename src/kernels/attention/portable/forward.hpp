// The portable forward pass. Each warp has its own queries, and the block shares a tile of keys and one of values.
// Each of those is fetched while the other is multiplied.
#pragma once

#include "kernels/attention/portable/keys.hpp"
#include "kernels/attention/steps/lazy_softmax.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

struct ForwardShape {
  int size;
  int warps;
  int warp_rows;
  int keys;
  bool can_slice = false;  ///< whether it takes `Work::slices`
};

template <class T, ForwardShape shape>
struct PortableForward {
  using Element = T;
  using Arguments = Work;
  using Block = Warps<shape.warps>;
  static constexpr Role role = Role::forward;
  static constexpr int size = shape.size, width = size, rows = shape.warps * shape.warp_rows, step = shape.keys;
  static constexpr int threads = Block::threads;

  using Task = ForwardTile<rows, shape.warp_rows, shape.can_slice>;
  using Scores = RegisterTile<float, shape.warp_rows, step>;
  using Sum = RegisterTile<float, shape.warp_rows, size>;
  /// A slice has few steps, and waits for memory.
  using Softmax = std::conditional_t<shape.can_slice, OnlineSoftmax<Scores>, LazySoftmax<Scores, T>>;

  struct Shared {
    OperandTile<T, rows, size> q;
    OperandTile<T, step, size> k;
    ValueTile<T, step, size> v;
  };

  static TEGULA_DEVICE void run(const Work& in, Shared shared) {
    const plan::AttentionProblem& problem = in.problem;
    const Task task = Task::of(in);
    const PackedQueries& mine = task.mine;
    const plan::Range steps = task.steps(in, step);

    const auto load = [&]<class Tile>(const Tile& tile, const plan::Heads& of, int i, Site site = {}) {
      const auto view = view_of<T>(of, anew(mine.entry), mine.key_head, task.used);
      Descent<Tile, Block>(view, anew(i) * step).load_async(tile, site);
    };
    if (!steps.is_empty()) {
      load_rows_async<Warp>(shared.q.template row_slice<shape.warp_rows>(Warp::index()), problem.q, mine);
      load(shared.k, problem.k, steps.first);
    }

    Sum sum{};
    Softmax softmax;
    TEGULA_ROLLED
    for (int i = steps.first; i < steps.end; ++i) {
      await_loads();
      load(shared.v, problem.v, i);
      Scores scores;
      RegisterTile<T, shape.warp_rows, step> weights;
      const auto score = [&] {
        const auto q = shared.q.template row_slice<shape.warp_rows>(anew(Warp::index()));
        mma_abt(scores, q, shared.k, Into::replace);
        apply_mask(scores, problem.mask(anew(task.used.count)), mine, i * step);
      };
      if constexpr (shape.can_slice) {
        score();
        mul(sum, sum, softmax.raise_top(scores, in.scale_log2));
        softmax.take_in(scores, in.scale_log2);
        convert(weights, scores);
      } else {
        softmax.take(weights, scores, sum, in.scale_log2, score);
        softmax.count(weights);
      }

      await_loads();
      if (i + 1 < steps.end) load(shared.k, problem.k, i + 1);
      mma_ab(sum, weights, shared.v);
    }

    const Work& late = isa::afresh(in);
    const Task done = Task::of(late);
    if constexpr (shape.can_slice) {
      if (late.slices > 1) return softmax.leave_part(late, sum, done.mine, 1, done.slice);
    }
    mul(sum, sum, softmax.finish(late, done.used.is_faulty != 0, done.mine));
    const auto staging = shared.q.template row_slice<16>(Warp::index() * Scores::bands).template col_slice<64>(0);
    store_rows(late.problem.out, sum, staging, done.mine);
  }

 private:
  /// Where the tiles leave few registers, what follows from a value is worked out at each step, and is not kept.
  static TEGULA_DEVICE int anew(int value) {
    return Sum::elements + Scores::elements < 192 ? value : isa::opaque(value);
  }

  static TEGULA_DEVICE void await_loads(Site site = {}) {
    load_commit(site);
    load_wait(site);
    tegula::sync_block(site);
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
