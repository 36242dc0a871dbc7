// Hopper's backward pass. One thread fetches tiles, and each of two consumers keeps 64 rows of the block's side.
//
// A block of keys has the scores' gradient at hand, so it can add its part of q's too: five products, in an order that
// differs from run to run. The same bits each time take a second launch by queries, and seven.

#include "kernels/attention/hopper/bulk_heads.hpp"
#include "kernels/attention/hopper/places.hpp"
#include "kernels/attention/hopper/query_sums.hpp"
#include "kernels/attention/instances.hpp"
#include "kernels/attention/steps/gradient.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

template <class T, Role Keeps, int Size>
struct HopperBackward {
  using Element = T;
  static constexpr Role role = Keeps;
  static constexpr bool keeps_keys = role != Role::by_queries;
  static constexpr bool adds = role == Role::by_keys_adding;
  /// The gradients and two tiles of scores are at most 192 registers.
  static constexpr int size = Size, width = size, rows = 128, step = keeps_keys ? 8192 / size : 128;
  /// Whether a step's part of q's gradient waits for the next step to send it. That gains only with the larger heads.
  static constexpr bool sends_late = adds && size == 128;
  using Consumers = Warps<8>;
  static constexpr int threads = Consumers::threads + WarpGroup::threads;

  using KeptTile = SharedTile<T, rows, size>;
  using PassingTile = SharedTile<T, step, size>;
  using StatisticsTile = SharedTile<float, step / Statistics::line_queries, Statistics::line_length>;
  using Scores = RegisterTile<float, 64, step, WarpGroup>;
  using Rounded = RegisterTile<T, 64, step, WarpGroup>;
  using Gradient = RegisterTile<float, 64, size, WarpGroup>;
  using Tile = BackwardTile<keeps_keys, rows, step>;

  struct Kept {
    KeptTile first;
    KeptTile second;
  };

  struct Passing {
    PassingTile first;
    PassingTile second;
    StatisticsTile statistics;
  };

  struct Arguments {
    BulkHeads<KeptTile> kept_first, kept_second;
    BulkHeads<PassingTile> passing_first, passing_second;
    BulkHeads<StatisticsTile> statistics;
    Work work;
  };

  struct Shared {
    SharedArray<SharedTile<T, rows, step>, adds ? 2 : 0> slopes;
    /// A warp's staging is also its outbox.
    SharedArray<SharedTile<T, adds ? 32 : 16, 64>, Consumers::warps> staging;
    Ring<Kept, 1, Consumers::warps> kept;
    Ring<Passing, role == Role::by_keys ? 3 : 2, Consumers::warps> passing;
    Mailbox<Tile, Consumers::warps> tiles;
  };

  static Arguments arguments(const Work& work, Device device) {
    const plan::AttentionProblem& problem = work.problem;
    const int entries = problem.entries;
    const std::int64_t head = work.statistics.offset(1);
    const plan::Heads statistics{
        work.statistics.data,  problem.q.heads * head, head, Statistics::line_length, 1, problem.q.heads,
        work.statistics.lines, Statistics::line_length};
    return {{keeps_keys ? problem.k : problem.q, entries, device},
            {keeps_keys ? problem.v : problem.grad_out, entries, device},
            {keeps_keys ? problem.q : problem.k, entries, device},
            {keeps_keys ? problem.grad_out : problem.v, entries, device},
            {statistics, entries, device},
            work};
  }

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    shared.tiles.open();
    shared.kept.set_up();
    shared.passing.open();
    if (WarpGroup::index() == 2) {
      shrink_registers<24>();
      if (WarpGroup::is_leader()) produce(in, shared);
    } else {
      grow_registers<240>();
      consume(in.work, shared);
    }
  }

 private:
  /// A statistic of a step's queries, where it has arrived.
  struct SharedStatistic {
    StatisticsTile tile;
    Statistics::Kind kind;

    template <int Count>
    [[nodiscard]] TEGULA_DEVICE isa::Run<float, Count> run(int near, int far) const {
      constexpr int line = Statistics::line_queries;
      return isa::load_shared<isa::Run<float, Count>>(
          tile.address_of({near / line, near % line + kind}, {far / line, 0}), Site{});
    }
  };

  static TEGULA_DEVICE void produce(const Arguments& in, Shared shared) {
    each_place(in.work, [&](const TileOrder::Place& place) {
      const Tile tile(in.work, place);
      shared.tiles.post(tile);
      fetch(in, shared, tile);
    });
    shared.tiles.post({});
  }

  static TEGULA_DEVICE void fetch(const Arguments& in, Shared& shared, const Tile& tile) {
    const plan::Range heads = tile.heads(in.work);
    if (heads.is_empty()) return;
    const int own = keeps_keys ? tile.used.start : 0;
    const int other = keeps_keys ? 0 : tile.used.start;
    const BulkCorner first = in.kept_first.top_of(tile.entry, tile.kept_head(in.work), own);
    const BulkCorner second = in.kept_second.top_of(tile.entry, tile.kept_head(in.work), own);
    in.kept_first.prefetch(first, tile.first);
    in.kept_second.prefetch(second, tile.first);
    TEGULA_ROLLED
    for (int head = heads.first; head < heads.end; ++head) {
      TEGULA_ROLLED
      for (int i = tile.steps.first; i < tile.steps.end; ++i) {
        const auto stage = shared.passing.wait_empty(2 * PassingTile::bytes + (keeps_keys ? StatisticsTile::bytes : 0));
        in.passing_first.load(stage.first, in.passing_first.top_of(tile.entry, head, other), i * step, stage.filled);
        in.passing_second.load(stage.second, in.passing_second.top_of(tile.entry, head, other), i * step, stage.filled);
        if constexpr (keeps_keys)
          in.statistics.load(stage.statistics, in.statistics.top_of(tile.entry, head), i * StatisticsTile::rows,
                             stage.filled);
        if (head == heads.first && i == tile.steps.first) {
          const auto kept = shared.kept.wait_empty();
          in.kept_first.load(kept.first, first, tile.first, kept.filled);
          in.kept_second.load(kept.second, second, tile.first, kept.filled);
        }
      }
    }
  }

  /// What a consumer keeps from one step to the next, beside its gradients.
  struct Consumer {
    Turns<2> turns;
    /// Its last bit is the buffer of the slopes, and the rest the warp's index. Were that a constant, the compiler
    /// would keep in registers every address that follows from it.
    unsigned place = 2 * Warp::index();
    float* unsent = nullptr;  ///< where the outbox is to go

    [[nodiscard]] TEGULA_DEVICE int warp() const { return static_cast<int>(place / 2); }
    [[nodiscard]] TEGULA_DEVICE int index() const { return static_cast<int>(place / 8); }
    [[nodiscard]] TEGULA_DEVICE int row() const { return 64 * index(); }
    TEGULA_DEVICE int next_buffer() {
      place = isa::opaque(place ^ 1U);
      return static_cast<int>(place % 2);
    }
    [[nodiscard]] TEGULA_DEVICE QuerySums::Outbox outbox(const Shared& shared) const {
      return QuerySums::Outbox(shared.staging[warp()].address());
    }
  };

  static TEGULA_DEVICE void consume(const Work& in, Shared shared) {
    Consumer me;
    TEGULA_ROLLED
    for (; shared.tiles.wait().entry >= 0; shared.tiles.release()) differentiate(in, shared, me);
    me.turns.close();
  }

  static TEGULA_DEVICE void differentiate(const Work& in, Shared& shared, Consumer& me) {
    const Tile tile = shared.tiles.read();
    Gradient gradient;
    Gradient of_values;
    fill(gradient, 0);
    if constexpr (keeps_keys) fill(of_values, 0);
    if (const plan::Range heads = tile.heads(in); !heads.is_empty()) {
      const auto of_rows = [&](Statistics::Kind kind) {
        return keeps_keys ? PerRow<Scores>{}
                          : for_rows<Scores>(StoredStatistic(in, {tile.entry, tile.head, tile.first + me.row()}, kind));
      };
      const auto lse = of_rows(Statistics::lse);
      const auto mean = of_rows(Statistics::mean);
      const Kept kept = shared.kept.wait_full();
      if constexpr (keeps_keys) clear_unused<Consumers>(in.problem, tile.used, tile.first, kept.first, kept.second);
      TEGULA_ROLLED
      for (int head = heads.first; head < heads.end; ++head) {
        TEGULA_ROLLED
        for (int i = tile.steps.first; i < tile.steps.end; ++i)
          take_step(gradient, of_values, in, shared, me, tile, {kept, shared.passing.wait_full(), head, i, lse, mean});
      }
      shared.kept.release();
    }
    const Tile done = shared.tiles.read();
    if constexpr (sends_late) {
      QuerySums::send(me.unsent, me.outbox(shared));
      me.unsent = nullptr;
    }
    const auto staging = shared.staging[me.warp()].template row_slice<16>(0);
    if constexpr (adds) store_wait<Warp>();
    done.finish(in, keeps_keys ? in.problem.grad_k : in.problem.grad_q, gradient, in.problem.scale, staging, me.row());
    if constexpr (keeps_keys) done.finish(in, in.problem.grad_v, of_values, 1, staging, me.row());
  }

  struct Step {
    Kept kept;
    Passing passing;
    int head;
    int index;
    PerRow<Scores> lse, mean;  ///< where the rows are queries
  };

  /// A consumer has two turns in it, and the softmax's gradient between them.
  static TEGULA_DEVICE void take_step(Gradient& gradient, Gradient& of_values, const Work& in, Shared& shared,
                                      Consumer& me, const Tile& tile, const Step& now) {
    const int consumer = me.index();
    const auto statistic = [&](Statistics::Kind kind) {
      if constexpr (keeps_keys)
        return for_cols<Scores>(SharedStatistic{now.passing.statistics, kind});
      else
        return kind == Statistics::lse ? now.lse : now.mean;
    };
    if constexpr (!keeps_keys)
      clear_unused<Consumers>(in.problem, tile.used, now.index * step, now.passing.first, now.passing.second);
    Scores weights;
    Scores slopes;
    // It is read before the products where there are registers for it, since they would keep shared memory busy.
    constexpr bool reads_early = size == 128;
    decltype(statistic(Statistics::lse)) lse;
    if constexpr (reads_early) lse = statistic(Statistics::lse);
    me.turns.take([&] {
      mma_abt(weights, now.kept.first.template row_slice<64>(consumer), now.passing.first, Into::replace);
      mma_abt(slopes, now.kept.second.template row_slice<64>(consumer), now.passing.second, Into::replace);
    });
    mma_wait<1>();
    tile.apply_mask(weights, in, me.row(), now.index);
    if constexpr (!reads_early) lse = statistic(Statistics::lse);
    weigh(weights, in.scale_log2, lse);
    Rounded rounded_weights;
    if constexpr (keeps_keys) convert(rounded_weights, weights);
    mma_wait();
    through_softmax(slopes, weights, statistic(Statistics::mean));
    Rounded rounded_slopes;
    convert(rounded_slopes, slopes);

    const auto start_own = [&] {
      if constexpr (keeps_keys) mma_ab(of_values, rounded_weights, now.passing.second);
      mma_ab(gradient, rounded_slopes, now.passing.first);
    };
    if constexpr (adds) {
      // q's gradient needs the slopes of both consumers. Each comes to the barrier when it has nothing else to do.
      const auto all_slopes = shared.slopes[me.next_buffer()];
      store(all_slopes.template row_slice<16>(me.warp()), Pieces<Rounded, step>::get(rounded_slopes, 0));
      if constexpr (sends_late) QuerySums::send(me.unsent, me.outbox(shared));
      if (consumer == 1) publish<Consumers>();
      // This part of it is two squares, one above the other or side by side.
      const Position square = size == 64 ? Position{consumer, 0} : Position{0, consumer};
      RegisterTile<float, 64, 64, WarpGroup> of_queries;
      me.turns.take([&] {
        start_own();
        if (consumer == 0) publish<Consumers>();
        mma_atb(of_queries, all_slopes.template col_slice<64>(square.row),
                now.kept.first.template col_slice<64>(square.col), Into::replace);
      });
      const Query first{tile.entry, now.head, now.index * step + 64 * square.row + me.warp() % 4 * 16};
      me.unsent = first.index < in.padded_rows ? QuerySums::place_of(in, first, 64 * square.col) : nullptr;
      store_wait<Warp>();
      mma_wait<1>();
      shared.passing.release();
      mma_wait();
      QuerySums::pack(me.outbox(shared), of_queries);
      if constexpr (!sends_late) QuerySums::send(me.unsent, me.outbox(shared));
    } else {
      me.turns.take(start_own);
      mma_wait();
      // The lanes have read the statistics themselves.
      if constexpr (keeps_keys) Warp::sync();
      shared.passing.release();
    }
  }
};

#define TEGULA_OF_SIZE(X, size)                                                                    \
  TEGULA_IN_BOTH_TYPES(X, attention_hopper_queries_##size, HopperBackward, Role::by_queries, size) \
  TEGULA_IN_BOTH_TYPES(X, attention_hopper_keys_##size, HopperBackward, Role::by_keys, size)       \
  TEGULA_IN_BOTH_TYPES(X, attention_hopper_adding_##size, HopperBackward, Role::by_keys_adding, size)
#define TEGULA_INSTANCES(X) TEGULA_OF_SIZE(X, 64) TEGULA_OF_SIZE(X, 128)

TEGULA_INSTANCES(TEGULA_DEFINE)
TEGULA_KERNEL(attention_round_query_sums, RoundQuerySums);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
Instances hopper_backward() { return {TEGULA_INSTANCES(TEGULA_LIST)}; }
const Kernel& hopper_query_rounding() { return attention_round_query_sums; }
#endif

}  // namespace tegula::attending
