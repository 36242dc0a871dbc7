// Hopper's backward pass. One thread fetches tiles, and each of two consumers keeps 64 rows of the block's side.
//
// A block of keys has the scores' gradient at hand, so it can add its part of q's too: five products, in an order that
// differs from run to run. The same bits each time take a second launch by queries, and seven.

#include "kernels/attention/hopper/bulk_heads.hpp"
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
    SharedArray<Staging<T>, Consumers::warps> staging;
    Ring<Kept, 1, Consumers::warps> kept;
    Ring<Passing, keeps_keys ? 3 : 2, Consumers::warps> passing;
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
    shared.kept.set_up();
    shared.passing.open();
    if (WarpGroup::index() == 2) {
      shrink_registers<24>();
      if (WarpGroup::is_leader()) produce(in, shared, Tile(in.work, in.work.order(block_index().x)));
    } else {
      grow_registers<240>();
      consume(in.work, shared, Tile(in.work, in.work.order(block_index().x)));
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

  static TEGULA_DEVICE void produce(const Arguments& in, Shared shared, const Tile& tile) {
    const plan::Range heads = tile.heads(in.work);
    if (heads.is_empty()) return;
    const int own = keeps_keys ? tile.used.start : 0;
    const int other = keeps_keys ? 0 : tile.used.start;
    const auto kept = shared.kept.wait_empty();
    in.kept_first.load(kept.first, in.kept_first.top_of(tile.entry, tile.head, own), tile.first, kept.filled);
    in.kept_second.load(kept.second, in.kept_second.top_of(tile.entry, tile.head, own), tile.first, kept.filled);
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
      }
    }
  }

  static TEGULA_DEVICE void consume(const Work& in, Shared shared, const Tile& tile) {
    const int row = 64 * WarpGroup::index();
    Gradient gradient;
    Gradient of_values;
    fill(gradient, 0);
    if constexpr (keeps_keys) fill(of_values, 0);
    if (const plan::Range heads = tile.heads(in); !heads.is_empty()) {
      const auto of_rows = [&](Statistics::Kind kind) {
        return keeps_keys ? PerRow<Scores>{}
                          : for_rows<Scores>(StoredStatistic(in, {tile.entry, tile.head, tile.first + row}, kind));
      };
      const auto lse = of_rows(Statistics::lse);
      const auto mean = of_rows(Statistics::mean);
      const Kept kept = shared.kept.wait_full();
      if constexpr (keeps_keys) clear_unused<Consumers>(in.problem, tile.used, tile.first, kept.first, kept.second);
      int buffer = 0;
      TEGULA_ROLLED
      for (int head = heads.first; head < heads.end; ++head) {
        TEGULA_ROLLED
        for (int i = tile.steps.first; i < tile.steps.end; ++i, buffer ^= 1) {
          take_step(gradient, of_values, in, tile,
                    {kept, shared.passing.wait_full(), shared.slopes[buffer], row, head, i, lse, mean});
          // The lanes have read the statistics themselves.
          if constexpr (role == Role::by_keys) Warp::sync();
          shared.passing.release();
        }
      }
    }
    const auto staging = shared.staging[Warp::index()];
    tile.finish(in, keeps_keys ? in.problem.grad_k : in.problem.grad_q, gradient, in.problem.scale, staging, row);
    if constexpr (keeps_keys) tile.finish(in, in.problem.grad_v, of_values, 1, staging, row);
  }

  struct Step {
    Kept kept;
    Passing passing;
    SharedTile<T, rows, step> slopes;
    int row;  ///< the consumer's first
    int head;
    int index;
    PerRow<Scores> lse, mean;  ///< where the rows are queries
  };

  static TEGULA_DEVICE void take_step(Gradient& gradient, Gradient& of_values, const Work& in, const Tile& tile,
                                      const Step& now) {
    const int consumer = now.row / 64;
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
    mma_abt(weights, now.kept.first.template row_slice<64>(consumer), now.passing.first, Into::replace);
    mma_abt(slopes, now.kept.second.template row_slice<64>(consumer), now.passing.second, Into::replace);
    mma_wait<1>();
    tile.apply_mask(weights, in, now.row, now.index);
    weigh(weights, in.scale_log2, statistic(Statistics::lse));
    // The product for the values hides the rest of the softmax's gradient, as the one before it hid the weights.
    Rounded rounded_weights;
    if constexpr (keeps_keys) {
      convert(rounded_weights, weights);
      mma_ab(of_values, rounded_weights, now.passing.second);
    }
    mma_wait<keeps_keys ? 1 : 0>();
    through_softmax(slopes, weights, statistic(Statistics::mean));
    Rounded rounded_slopes;
    convert(rounded_slopes, slopes);

    if constexpr (adds) {
      store(now.slopes.template row_slice<64>(consumer), rounded_slopes);
      publish<Consumers>();
      // The part of q's gradient is two squares, one above the other or side by side.
      const Position square = size == 64 ? Position{consumer, 0} : Position{0, consumer};
      RegisterTile<float, 64, 64, WarpGroup> of_queries;
      mma_atb(of_queries, now.slopes.template col_slice<64>(square.row),
              now.kept.first.template col_slice<64>(square.col), Into::replace);
      mma_ab(gradient, rounded_slopes, now.passing.first);
      mma_wait<1>();
      const Query first{tile.entry, now.head, now.index * step + 64 * square.row + 16 * WarpGroup::warp()};
      if (first.index < in.padded_rows) QuerySums(in, first, 64 * square.col).add(of_queries);
    } else {
      mma_ab(gradient, rounded_slopes, now.passing.first);
    }
    mma_wait();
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
