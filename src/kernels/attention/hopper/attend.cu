// Hopper's forward pass, after FlashAttention-3's schedule (Shah et al., arXiv 2407.08608). One thread fetches tiles,
// and each consumer is a warp group with 64 queries. They take the matrix unit in turns, so that one's softmax hides
// behind the others' products.

#include "kernels/attention/hopper/bulk_heads.hpp"
#include "kernels/attention/hopper/places.hpp"
#include "kernels/attention/instances.hpp"
#include "kernels/attention/steps/lazy_softmax.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

struct HopperShape {
  int size;
  int consumers;
  int keys;
  int query_stages;
  int stages;  ///< of keys, and of values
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
  using Sum = RegisterTile<float, 64, size, WarpGroup>;
  using Softmax = LazySoftmax<Scores, T>;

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
    Ring<KeyTile, shape.stages, warps> keys;
    Ring<KeyTile, shape.stages, warps> values;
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
  using Turns = attending::Turns<shape.consumers>;

  static TEGULA_DEVICE void produce(const Arguments& in, Shared shared) {
    const Work& work = in.work;
    in.q.prefetch_map();
    in.k.prefetch_map();
    in.v.prefetch_map();
    wait_for_earlier_launches();
    each_place(work, [&](const TileOrder::Place& place) {
      // It is the first tile that lacks consumers, since under a causal mask that has the fewest keys.
      const int first = round_up(work.problem.queries(), 64) - (place.rank / work.slices + 1) * rows;
      const plan::UsedKeys used = work.problem.template used_keys<Memory>(place.entry);
      const plan::Range keys = work.problem.mask(used.count).keys_of({std::max(first, 0), first + rows});
      const Task task{
          {place.entry, place.head, first}, used, keys.in_tiles(step).slice(place.rank % work.slices, work.slices)};
      shared.tasks.post(task);
      if (!task.steps.is_empty()) fetch(in, shared, task);
    });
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
    const Turns turns;
    TEGULA_ROLLED
    for (; shared.tasks.wait().first.entry >= 0; shared.tasks.release()) {
      Sum sum;
      Softmax softmax;
      fill(sum, 0);
      if (const Task task = shared.tasks.read(); !task.steps.is_empty()) attend(sum, softmax, in, shared, task, turns);
      finish(sum, softmax, in, shared, turns);
    }
    turns.close();
  }

  static TEGULA_DEVICE void finish(Sum& sum, Softmax& softmax, const Work& in, Shared& shared, const Turns& turns) {
    const Task task = shared.tasks.read();
    const Query first{task.first.entry, task.first.head, task.first.index + 64 * turns.consumer};
    if (first.index < 0) return;
    if (in.slices > 1) {
      // There is then a block for each place.
      const int slice = in.order(isa::opaque(block_index().x)).rank % in.slices;
      return softmax.leave_part(in, sum, PackedQueries::at(in.group, first), static_cast<int>(unsigned{in.group}),
                                slice);
    }
    const auto query_of = [&](int row) { return Query{first.entry, first.head, first.index + row}; };
    mul(sum, sum, softmax.finish(in, task.used.is_faulty != 0, query_of));
    store_rows(in.problem.out, sum, shared.staging[Warp::index()], query_of);
  }

  static TEGULA_DEVICE void attend(Sum& sum, Softmax& softmax, const Work& in, Shared& shared, const Task& task,
                                   const Turns& turns) {
    const plan::Mask mask = in.problem.mask(task.used.count);
    const int first = task.first.index + 64 * turns.consumer;
    const plan::Range steps =
        first < 0 ? plan::Range{} : mask.keys_of({first, first + 64}).in_tiles(step).within(task.steps);
    const auto q = shared.queries.wait_full().template row_slice<64>(turns.consumer);
    pass(in, shared, turns, {task.steps.first, steps.is_empty() ? task.steps.end : steps.first});
    if (steps.is_empty()) return shared.queries.release();

    const plan::Range open = mask.common_keys({first, first + 64});
    Scores scores;
    typename Softmax::Weights weights;
    const KeyTile first_keys = shared.keys.wait_full();
    turns.take([&] { mma_abt(scores, q, first_keys, Into::replace); });
    mma_wait();
    shared.keys.release();
    TEGULA_ROLLED
    for (int i = steps.first;;) {
      if (!open.holds({i * step, (i + 1) * step})) apply_mask(scores, in, shared.tasks.read(), turns, i);
      softmax.take(weights, scores, sum, in.scale_log2, [] {});
      if (++i == steps.end) break;

      const KeyTile keys = shared.keys.wait_full();
      turns.take([&] {
        mma_abt(scores, q, keys, Into::replace);
        mma_ab(sum, weights, shared.values.wait_full());
      });
      softmax.count(weights);
      mma_wait<1>();
      shared.keys.release();
      mma_wait();
      shared.values.release();
    }
    shared.queries.release();
    mma_ab(sum, weights, last_values(in, shared, steps.end - 1));
    softmax.count(weights);
    mma_wait();
    shared.values.release();
    pass(in, shared, turns, {steps.end, shared.tasks.read().steps.end});
  }

  /// The task is read again for it, which spares the loop some registers.
  static TEGULA_DEVICE void apply_mask(Scores& scores, const Work& in, const Task& task, const Turns& turns, int i) {
    const plan::Mask mask = in.problem.mask(task.used.count);
    hide(scores, i * step, [&](int row) { return mask.keys_of(task.first.index + 64 * turns.consumer + row); });
  }

  /// Lets by the keys that only other consumers see.
  static TEGULA_DEVICE void pass(const Work& in, Shared& shared, const Turns& turns, plan::Range steps) {
    TEGULA_ROLLED
    for (int i = steps.first; i < steps.end; ++i) {
      turns.take([] {});
      shared.keys.wait_full();
      shared.keys.release();
      last_values(in, shared, i);
      shared.values.release();
    }
  }

  /// Waits for values that may be an entry's last.
  static TEGULA_DEVICE KeyTile last_values(const Work& in, Shared& shared, int i) {
    const KeyTile values = shared.values.wait_full();
    clear_unused<Warps<warps>>(in.problem, shared.tasks.read().used, i * step, values);
    return values;
  }
};

// Three consumers keep the matrix unit busier than two. The largest heads have registers for only two, and shared
// memory for one tile of queries.
#define TEGULA_INSTANCES(X)                                                                   \
  TEGULA_IN_BOTH_TYPES(X, attention_hopper_64, HopperForward, HopperShape{64, 3, 128, 2, 4})  \
  TEGULA_IN_BOTH_TYPES(X, attention_hopper_128, HopperForward, HopperShape{128, 3, 64, 2, 3}) \
  TEGULA_IN_BOTH_TYPES(X, attention_hopper_256, HopperForward, HopperShape{256, 2, 64, 1, 2})

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
Instances hopper_forward() { return {TEGULA_INSTANCES(TEGULA_LIST)}; }
#endif

}  // namespace tegula::attending
