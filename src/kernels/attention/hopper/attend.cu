// Hopper's forward pass, on FlashAttention-3's schedule (Shah et al., arXiv 2407.08608). One thread fetches tiles, and
// each consumer is a warp group with 64 queries. A consumer's softmax hides behind its own product with the last
// values, and behind the other consumers' products, for they take the matrix unit in turns.

#include "kernels/attention/hopper/bulk_heads.hpp"
#include "kernels/attention/instances.hpp"
#include "kernels/attention/steps/softmax.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

struct HopperShape {
  int size;
  int consumers;
  int keys;
  int query_stages;
};

template <class T, HopperShape shape>
struct HopperForward {
  using Element = T;
  static constexpr Role role = Role::forward;
  static constexpr int size = shape.size, width = size, rows = 64 * shape.consumers, step = shape.keys;
  static constexpr int warps = shape.consumers * WarpGroup::warps;
  static constexpr int threads = (shape.consumers + 1) * WarpGroup::threads;
  static constexpr bool starts_early = true;

  using QueryTile = SharedTile<T, rows, size>;
  using KeyTile = SharedTile<T, step, size>;
  using Scores = RegisterTile<float, 64, step, WarpGroup>;
  using Weights = RegisterTile<T, 64, step, WarpGroup>;
  using Sum = RegisterTile<float, 64, size, WarpGroup>;

  /// A tile of queries. The one after the last has an entry of -1.
  struct alignas(16) Task {
    Query first;
    plan::UsedKeys used;
    plan::Range steps;
  };

  struct Arguments {
    BulkHeads<QueryTile> q;
    BulkHeads<KeyTile> k;
    BulkHeads<KeyTile> v;
    Work work;
  };

  struct Shared {
    SharedArray<Staging<T>, warps> staging;
    Ring<QueryTile, shape.query_stages, warps> queries;
    Ring<KeyTile, 2, warps> keys;
    Ring<KeyTile, 2, warps> values;
    Mailbox<Task, warps> tasks;
  };

  static Arguments arguments(const Work& work, Device device) {
    const plan::AttentionProblem& problem = work.problem;
    return {{problem.q, problem.entries, device},
            {problem.k, problem.entries, device},
            {problem.v, problem.entries, device},
            work};
  }

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    shared.tasks.open();
    shared.queries.set_up();
    shared.keys.set_up();
    shared.values.open();
    if (WarpGroup::index() == shape.consumers) {
      shrink_registers<shape.consumers == 2 ? 40 : 32>();
      if (WarpGroup::is_leader()) produce(in, shared);
    } else {
      grow_registers<shape.consumers == 2 ? 232 : 160>();
      consume(in.work, shared);
    }
  }

 private:
  static TEGULA_DEVICE void produce(const Arguments& in, Shared shared) {
    const Work& work = in.work;
    in.q.prefetch_map();
    in.k.prefetch_map();
    in.v.prefetch_map();
    wait_for_earlier_launches();
    TEGULA_ROLLED
    for (unsigned turn = 2 * block_index().x; turn / 2 < work.order.count();
         turn += turn % 2 == 0 ? 1 : 2 * grid_size().x - 1) {
      const auto [entry, head, rank] = work.order(turn / 2);
      if (turn % 2 == 1 && (!work.is_paired || 2 * rank + 1 == work.tiles)) continue;
      const int first = (turn % 2 == 0 ? work.tiles - 1 - rank : rank) * rows;
      const plan::UsedKeys used = work.problem.template used_keys<Memory>(entry);
      const Task task{
          {entry, head, first}, used, work.problem.mask(used.count).keys_of({first, first + rows}).in_tiles(step)};
      shared.tasks.post(task);
      if (!task.steps.is_empty()) fetch(in, shared, task);
    }
    shared.tasks.post({{-1, 0, 0}, {}, {}});
  }

  /// In the order of their use: values come one step after their keys.
  static TEGULA_DEVICE void fetch(const Arguments& in, Shared& shared, const Task& task) {
    const auto load = [](auto& ring, const auto& from, BulkCorner top, int row, Site site = {}) {
      const auto stage = ring.wait_empty(decltype(ring.wait_full())::bytes, site);
      from.load(stage, top, row, stage.filled, site);
    };
    const auto [entry, head, first] = task.first;
    const auto key_head = static_cast<int>(static_cast<unsigned>(head) / in.work.group);
    const BulkCorner k = in.k.top_of(entry, key_head, task.used.start);
    const BulkCorner v = in.v.top_of(entry, key_head, task.used.start);
    load(shared.keys, in.k, k, task.steps.first * step);
    load(shared.queries, in.q, in.q.top_of(entry, head), first);
    TEGULA_ROLLED
    for (int i = task.steps.first; i < task.steps.end; ++i) {
      if (i + 1 < task.steps.end) load(shared.keys, in.k, k, (i + 1) * step);
      load(shared.values, in.v, v, i * step);
    }
  }

  static TEGULA_DEVICE void consume(const Work& in, Shared shared) {
    const int consumer = WarpGroup::index();
    if (consumer == shape.consumers - 1) WarpGroup::give_way_to(0);
    TEGULA_ROLLED
    for (; shared.tasks.wait().first.entry >= 0; shared.tasks.release()) {
      Sum sum;
      OnlineSoftmax<Scores> softmax;
      fill(sum, 0);
      if (const Task task = shared.tasks.read(); !task.steps.is_empty())
        attend(sum, softmax, in, shared, task, consumer);

      const Task done = shared.tasks.read();
      const auto query_of = [&](int row) {
        return Query{done.first.entry, done.first.head, done.first.index + 64 * consumer + row};
      };
      mul(sum, sum, softmax.finish(in, done.used.is_faulty != 0, query_of));
      store_rows(in.problem.out, sum, shared.staging[Warp::index()], query_of);
    }
    if (consumer == 0) WarpGroup::wait_for_turn();
  }

  static TEGULA_DEVICE void attend(Sum& sum, OnlineSoftmax<Scores>& softmax, const Work& in, Shared& shared,
                                   const Task& task, int consumer) {
    const plan::Mask mask = in.problem.mask(task.used.count);
    const int first = task.first.index + 64 * consumer;
    const int next = consumer + 1 < shape.consumers ? consumer + 1 : 0;
    const auto q = shared.queries.wait_full().template row_slice<64>(consumer);
    KeyTile keys = shared.keys.wait_full();
    Scores scores;
    Weights weights;
    const auto softmax_step = [&](int i) {
      shared.keys.release();
      if (!mask.is_open({first, first + 64}, {i * step, (i + 1) * step}))
        hide(scores, i * step, [&](int row) { return mask.keys_of(first + row); });
      const auto decay = softmax.raise_top(scores, in.scale_log2);
      softmax.take_in(scores, in.scale_log2);
      // With no branch here, ptxas would move the wait for the product that follows to before the softmax.
      if (i + 1 < task.steps.end) keys = shared.keys.wait_full();
      return decay;
    };

    WarpGroup::wait_for_turn();
    mma_abt(scores, q, keys, Into::replace);
    WarpGroup::give_way_to(next);
    mma_wait();
    softmax_step(task.steps.first);
    convert(weights, scores);

    TEGULA_ROLLED
    for (int i = task.steps.first + 1; i < task.steps.end; ++i) {
      WarpGroup::wait_for_turn();
      mma_abt(scores, q, keys, Into::replace);
      mma_ab(sum, weights, shared.values.wait_full());
      WarpGroup::give_way_to(next);
      mma_wait<1>();
      const auto decay = softmax_step(i);
      mma_wait();
      shared.values.release();
      mul(sum, sum, decay);
      convert(weights, scores);
    }

    shared.queries.release();
    const KeyTile values = shared.values.wait_full();
    clear_unused<Warps<warps>>(in.problem, task.used, (task.steps.end - 1) * step, values);
    mma_ab(sum, weights, values);
    mma_wait();
    shared.values.release();
  }
};

// The smallest heads have the most softmax for their products, so three consumers hide it. The largest leave shared
// memory for only one tile of queries.
#define TEGULA_INSTANCES(X)                                                                 \
  TEGULA_IN_BOTH_TYPES(X, attention_hopper_64, HopperForward, HopperShape{64, 3, 128, 2})   \
  TEGULA_IN_BOTH_TYPES(X, attention_hopper_128, HopperForward, HopperShape{128, 2, 128, 2}) \
  TEGULA_IN_BOTH_TYPES(X, attention_hopper_256, HopperForward, HopperShape{256, 2, 64, 1})

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
Instances hopper_forward() { return {TEGULA_INSTANCES(TEGULA_LIST)}; }
#endif

}  // namespace tegula::attending
