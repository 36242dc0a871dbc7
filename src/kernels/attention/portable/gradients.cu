// The portable backward pass: one launch for the queries' gradient, and one for the keys' and the values'. No two
// blocks add to one element, so the bits are the same each time.

#include "kernels/attention/instances.hpp"
#include "kernels/attention/portable/keys.hpp"
#include "kernels/attention/steps/gradient.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

template <class T, Role Keeps, int Size>
struct PortableBackward {
  using Element = T;
  using Arguments = Work;
  static constexpr Role role = Keeps;
  static constexpr bool keeps_keys = role == Role::by_keys;
  /// The largest size would pass CDNA3's shared memory with more rows, and with two whole gradients NVIDIA's registers.
  static constexpr int size = Size, rows = size > 128 && isa::is_cdna ? 32 : 64, step = 4096 / size;
  static constexpr int width = keeps_keys && size > 128 ? 128 : size;
  using Block = Warps<rows / 16>;
  static constexpr int threads = Block::threads;

  using Scores = RegisterTile<float, 16, step>;
  using Gradient = RegisterTile<float, 16, width>;
  using Passing = ValueTile<T, step, size>;

  template <class Tile>
  struct Side {
    Tile first;
    Tile second;
  };

  struct Shared {
    Side<OperandTile<T, rows, size>> kept;
    SharedArray<Side<Passing>, 2> passing;
  };

  static TEGULA_DEVICE void run(const Work& in, Shared shared) {
    const plan::AttentionProblem& problem = in.problem;
    constexpr unsigned parts = size / width;
    const int part = static_cast<int>(block_index().x % parts);
    const BackwardTile<keeps_keys, rows, step> tile(in, in.order(block_index().x / parts));
    const int row = Warp::index() * 16;
    const auto kept = shared.kept.first.template row_slice<16>(Warp::index());
    const auto kept_second = shared.kept.second.template row_slice<16>(Warp::index());
    const plan::UsedKeys all_queries{.count = problem.queries()};
    const plan::Range heads = tile.heads(in);
    if (!heads.is_empty()) {
      const plan::UsedKeys own = keeps_keys ? tile.used : all_queries;
      const auto from = [&](const plan::Heads& matrix) {
        return view_of<T>(matrix, tile.entry, tile.kept_head(in), own);
      };
      Descent<decltype(shared.kept.first), Block>(from(keeps_keys ? problem.k : problem.q), tile.first)
          .load_async(shared.kept.first);
      Descent<decltype(shared.kept.first), Block>(from(keeps_keys ? problem.v : problem.grad_out), tile.first)
          .load_async(shared.kept.second);
    }

    Gradient gradient{};
    Gradient of_values{};
    int stage = 0;
    TEGULA_ROLLED
    for (int head = heads.first; head < heads.end; ++head) {
      const auto descent = [&](const plan::Heads& matrix) {
        return Descent<Passing, Block>(view_of<T>(matrix, tile.entry, head, keeps_keys ? all_queries : tile.used),
                                       tile.steps.first * step);
      };
      auto firsts = descent(keeps_keys ? isa::afresh(problem).q : problem.k);
      auto seconds = descent(keeps_keys ? isa::afresh(problem).grad_out : problem.v);
      const auto fetch = [&] {
        firsts.load_async(shared.passing[stage].first);
        seconds.load_async(shared.passing[stage].second);
        load_commit();
      };
      fetch();
      TEGULA_ROLLED
      for (int i = tile.steps.first; i < tile.steps.end; ++i) {
        const auto statistic = [&](Statistics::Kind kind) {
          return tile.template statistic<Scores>(in, kind, row, head, i);
        };
        const auto passing = shared.passing[stage];
        stage ^= 1;
        load_wait();
        sync_block();
        if (i + 1 < tile.steps.end) fetch();

        Scores weights;
        Scores slopes;
        mma_abt(weights, kept, passing.first, Into::replace);
        tile.apply_mask(weights, in, row, i);
        weigh(weights, in.scale_log2, statistic(Statistics::lse));
        const auto mean = statistic(Statistics::mean);
        mma_abt(slopes, kept_second, passing.second, Into::replace);
        through_softmax(slopes, weights, mean);
        add_product(gradient, slopes, passing.first, part);
        if constexpr (keeps_keys) add_product(of_values, weights, passing.second, part);
      }
    }

    const Work& late = isa::afresh(in);
    // Found again, it takes no registers in the loop.
    const BackwardTile<keeps_keys, rows, step> done(late, late.order(uniform(block_index().x) / parts));
    const auto staging = kept.template col_slice<64>(0);
    done.finish(late, keeps_keys ? late.problem.grad_k : late.problem.grad_q, gradient, late.problem.scale, staging,
                row, part * width);
    if constexpr (keeps_keys) done.finish(late, late.problem.grad_v, of_values, 1, staging, row, part * width);
  }

 private:
  static TEGULA_DEVICE void add_product(Gradient& sum, const Scores& a, const Passing& b, int part) {
    RegisterTile<T, 16, step> rounded;
    convert(rounded, a);
    mma_ab(sum, rounded, b.template col_slice<width>(part));
  }
};

#define TEGULA_OF_SIZE(X, size)                                                                     \
  TEGULA_IN_BOTH_TYPES(X, attention_tiles_queries_##size, PortableBackward, Role::by_queries, size) \
  TEGULA_IN_BOTH_TYPES(X, attention_tiles_keys_##size, PortableBackward, Role::by_keys, size)
#define TEGULA_INSTANCES(X) TEGULA_OF_SIZE(X, 64) TEGULA_OF_SIZE(X, 128) TEGULA_OF_SIZE(X, 256)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
Instances portable_backward<isa::Facts::id>() {
  return {TEGULA_INSTANCES(TEGULA_LIST)};
}
#endif

}  // namespace tegula::attending
