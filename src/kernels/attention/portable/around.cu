// The launches before and after attention's main ones, on every target.

#include <cmath>
#include <numbers>

#include "kernels/attention/steps/softmax.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

using Words = isa::Run<std::uint32_t, 4>;
using Floats = isa::Run<float, 4>;

/// `Body::item(in, index, lane)` for each index below `Body::count(in)`, by `stage_lanes` neighbours. A warp stays
/// together, so past the count it repeats the last item, with `is_real` false.
template <class Body>
struct ByLanes {
  using Arguments = Work;
  struct Shared {};
  static constexpr int threads = stage_threads;

  static TEGULA_DEVICE void run(const Work& in, Shared /*shared*/) {
    constexpr int in_block = threads / stage_lanes;
    const std::int64_t count = Body::count(in);
    TEGULA_ROLLED
    for (std::int64_t first = std::int64_t{block_index().x} * in_block; first < count;
         first += std::int64_t{grid_size().x} * in_block) {
      const std::int64_t index = first + isa::thread_index() / stage_lanes;
      Body::item(isa::afresh(in), index < count ? index : count - 1,
                 static_cast<int>(isa::thread_index() % stage_lanes), index < count);
    }
  }
};

namespace {

template <int Lanes = stage_lanes, class Combine>
TEGULA_DEVICE float over_lanes(float value, const Combine& combine) {
  TEGULA_UNROLL
  for (unsigned lanes = 1; lanes < Lanes; lanes *= 2) value = combine(value, isa::shuffle_xor(value, lanes, Site{}));
  return value;
}

template <int Lanes = stage_lanes>
TEGULA_DEVICE float sum_of_lanes(float value) {
  return over_lanes<Lanes>(value, [](float a, float b) { return a + b; });
}

}  // namespace

/// Joins the slices of the keys. An item is eight columns of a row, and its lanes share out the slices.
struct Merge {
  static TEGULA_DEVICE std::int64_t count(const Work& in) {
    const plan::Heads& out = in.problem.out;
    return std::int64_t{in.problem.entries} * out.heads * out.rows * (out.cols / 8);
  }

  static TEGULA_DEVICE void item(const Work& in, std::int64_t index, int lane, bool is_real) {
    const plan::AttentionProblem& problem = in.problem;
    // Only a problem of few rows is sliced.
    const unsigned across = problem.out.cols / 8;
    const unsigned rows = problem.queries() * unsigned{in.group};
    const auto col = static_cast<int>(static_cast<unsigned>(index) % across * 8);
    const auto row = static_cast<int>(static_cast<unsigned>(index) / across % rows);
    const auto head = static_cast<int>(static_cast<unsigned>(index) / across / rows);
    const Query query = PackedQueries{in.group, head / problem.k.heads, head % problem.k.heads, row}(0);
    const std::int64_t first = (std::int64_t{head} * in.padded_rows + row) * in.slices;

    Part own{-infinity, 0};
    isa::Run<float, 8> sums{};
    for (int slice = lane; slice < in.slices; slice += stage_lanes) {
      const Part part = Memory::load(in.parts + (first + slice));
      const auto* const terms = reinterpret_cast<const Floats*>(in.sums + ((first + slice) * in.padded_size + col));
      const Floats low = Memory::load(terms);
      const Floats high = Memory::load(terms + 1);
      const float top = math::maximum(own.top, part.top);
      const float old = decay_of(own.top, top, in.scale_log2);
      const float next = decay_of(part.top, top, in.scale_log2);
      own = {top, own.total * old + part.total * next};
      TEGULA_UNROLL
      for (int i = 0; i < 8; ++i) sums.values[i] = sums.values[i] * old + (i < 4 ? low : high).values[i % 4] * next;
    }

    const float top = over_lanes(own.top, [](float a, float b) { return math::maximum(a, b); });
    const float decay = decay_of(own.top, top, in.scale_log2);
    const Part whole{top, sum_of_lanes(own.total * decay)};
    float mine = 0;
    TEGULA_UNROLL
    for (int i = 0; i < 8; ++i) {
      const float sum = sum_of_lanes(sums.values[i] * decay);
      if (i == lane) mine = sum;
    }
    if (!is_real) return;
    const Ending ending = Ending::of(whole, problem.scale, problem.sinks.real<Memory>(query.head, -infinity),
                                     problem.used_keys<Memory>(query.entry).is_faulty != 0);
    if (col + lane == 0) ending.store_lse(problem, query);
    mine *= ending.factor;
    const std::uint32_t pair =
        problem.dtype == DType::float16 ? isa::narrow_pair<fp16>(mine, 0) : isa::narrow_pair<bf16>(mine, 0);
    Memory::store(
        problem.out.at<std::uint16_t>(query.entry, query.head, query.index) + (col + lane) * problem.out.col_stride,
        static_cast<std::uint16_t>(pair));
  }
};

/// Makes the `Statistics`, and clears the sums of q's gradient if there are any. An item is a query.
struct FindStatistics {
  static TEGULA_DEVICE int rows_of(const Work& in) {
    return std::max(in.statistics.lines * Statistics::line_queries, int{in.padded_rows});
  }
  static TEGULA_DEVICE std::int64_t count(const Work& in) {
    return std::int64_t{in.problem.entries} * in.problem.q.heads * rows_of(in);
  }

  static TEGULA_DEVICE void item(const Work& in, std::int64_t index, int lane, bool is_real) {
    const plan::AttentionProblem& problem = in.problem;
    const auto all_heads = static_cast<int>(index / rows_of(in));
    const Query query{all_heads / problem.q.heads, all_heads % problem.q.heads,
                      static_cast<int>(index - std::int64_t{all_heads} * rows_of(in))};
    const bool exists = query.index < problem.queries();

    float mean = 0;
    for (int col = 8 * lane; exists && col < problem.out.cols; col += 8 * stage_lanes) {
      const auto read = [&](const plan::Heads& from) {
        return Memory::load(
            reinterpret_cast<const Words*>(from.at<std::uint16_t>(query.entry, query.head, query.index) + col));
      };
      const Words out = read(problem.out);
      const Words grad = read(problem.grad_out);
      mean += problem.dtype == DType::float16 ? dot<fp16>(out, grad) : dot<bf16>(out, grad);
    }
    mean = sum_of_lanes(mean);
    if (!is_real) return;
    if (index == 0 && lane < most_passes && in.taken != nullptr) Memory::store(in.taken + lane, 0);
    for (int col = 4 * lane; col < in.padded_size; col += 4 * stage_lanes)
      Memory::store(reinterpret_cast<Floats*>(in.sums + (index * in.padded_size + col)), Floats{});
    if (lane != 0 || query.index >= in.statistics.lines * Statistics::line_queries) return;

    const auto of_query = [&](const plan::Heads& from) {
      return exists && from.is_present() ? Memory::load(from.at<float>(query.entry, query.head, query.index)) : 0;
    };
    const float lse = of_query(problem.lse);
    // A row that has no key has no weights, and passes on no gradient.
    const bool is_empty = lse == -infinity;
    float* const head = in.statistics.data + in.statistics.offset(all_heads);
    Memory::store(head + Statistics::place_of(query.index, Statistics::lse),
                  is_empty ? +infinity : lse * std::numbers::log2e_v<float>);
    Memory::store(head + Statistics::place_of(query.index, Statistics::mean),
                  is_empty ? 0 : mean - of_query(problem.grad_lse));
  }

  template <class T>
  static TEGULA_DEVICE float dot(const Words& a, const Words& b) {
    const auto x = std::bit_cast<isa::Run<T, 8>>(a);
    const auto y = std::bit_cast<isa::Run<T, 8>>(b);
    float sum = 0;
    TEGULA_UNROLL
    for (int i = 0; i < 8; ++i) sum = std::fma(isa::widen(x.values[i]), isa::widen(y.values[i]), sum);
    return sum;
  }
};

/// Adds up the `Work::shares` of the gradients of k and v, which stand in the place of those. An item is a key.
struct JoinShares {
  static TEGULA_DEVICE std::int64_t count(const Work& in) {
    return std::int64_t{in.problem.entries} * in.problem.grad_k.heads * in.problem.grad_k.rows;
  }

  static TEGULA_DEVICE void item(const Work& in, std::int64_t index, int lane, bool is_real) {
    if (!is_real) return;
    const plan::AttentionProblem& problem = in.problem;
    // Only a problem of few keys is shared out.
    const auto head = static_cast<int>(static_cast<unsigned>(index) / problem.grad_k.rows);
    const Query key{head / problem.grad_k.heads, head % problem.grad_k.heads,
                    static_cast<int>(index) - head * problem.grad_k.rows};
    const auto join_both = [&]<class T>(T /*type*/) {
      join<T>(problem.grad_k, problem.k, static_cast<int>(unsigned{in.shares}), key, lane);
      join<T>(problem.grad_v, problem.v, static_cast<int>(unsigned{in.shares}), key, lane);
    };
    problem.dtype == DType::float16 ? join_both(fp16{}) : join_both(bf16{});
  }

  template <class T>
  static TEGULA_DEVICE void join(const plan::Heads& to, const plan::Heads& from, int shares, const Query& key,
                                 int lane) {
    TEGULA_ROLLED
    for (int col = 2 * lane; col < to.cols; col += 2 * stage_lanes) {
      float first = 0;
      float second = 0;
      for (int share = 0; share < shares; ++share) {
        const auto pair = Memory::load(
            reinterpret_cast<const isa::Run<T, 2>*>(from.at<T>(key.entry, key.head * shares + share, key.index) + col));
        first += isa::widen(pair.values[0]);
        second += isa::widen(pair.values[1]);
      }
      const auto pair = std::bit_cast<isa::Run<T, 2>>(isa::narrow_pair<T>(first, second));
      T* const place = to.at<T>(key.entry, key.head, key.index) + col * to.col_stride;
      Memory::store(place, pair.values[0]);
      Memory::store(place + to.col_stride, pair.values[1]);
    }
  }
};

/// A sink is a key whose value is zero. A block takes a head at a time, and adds in a fixed order.
struct SinkGradients {
  using Arguments = Work;
  struct Shared {
    SharedTile<float, 8, 4> sums;
  };
  static constexpr int threads = stage_threads;

  static TEGULA_DEVICE void run(const Work& in, Shared shared) {
    const plan::AttentionProblem& problem = in.problem;
    const auto head = static_cast<int>(block_index().x);
    const float sink = problem.sinks.real<Memory>(head, 0) * std::numbers::log2e_v<float>;
    float sum = 0;
    for (int entry = 0; entry < problem.entries; ++entry) {
      const float* const from = in.statistics.data + in.statistics.offset(std::int64_t{entry} * problem.q.heads + head);
      for (auto query = static_cast<int>(isa::thread_index()); query < problem.queries(); query += threads) {
        sum -= math::exp2(sink - Memory::load(from + Statistics::place_of(query, Statistics::lse))) *
               Memory::load(from + Statistics::place_of(query, Statistics::mean));
      }
    }
    sum = sum_of_lanes<warp_lanes>(sum);
    const int warp = Warp::index();
    if (Warp::thread() == 0) isa::store_shared(shared.sums.address_of({warp, 0}), sum, Site{});
    sync_block();
    if (isa::thread_index() != 0) return;
    for (int other = 1; other < threads / warp_lanes; ++other)
      sum += isa::load_shared<float>(shared.sums.address_of({other, 0}), Site{});
    Memory::store(problem.grad_sinks.at<float>(0, head), sum);
  }
};

TEGULA_KERNEL(attention_merge, ByLanes<Merge>);
TEGULA_KERNEL(attention_statistics, ByLanes<FindStatistics>);
TEGULA_KERNEL(attention_join_shares, ByLanes<JoinShares>);
TEGULA_KERNEL(attention_sink_gradients, SinkGradients);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
Stages stages<isa::Facts::id>() {
  return {&attention_merge, &attention_statistics, &attention_join_shares, &attention_sink_gradients};
}
#endif

}  // namespace tegula::attending
