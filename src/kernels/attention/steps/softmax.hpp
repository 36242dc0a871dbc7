// The masks and the online softmax, which every schedule uses.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "kernels/attention/steps/heads.hpp"
#include "kernels/attention/work.hpp"
#include "tegula/tile.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Calls `visit(slot, row, is_first)` for each of a lane's rows of a tile. Of the lanes that share one, one is first.
template <class Tile, class Visitor>
TEGULA_DEVICE void each_row(const Visitor& visit) {
  const Position first = Tile::first_position();
  TEGULA_UNROLL
  for (int i = 0; i < Tile::elements; ++i) {
    if (Tile::offset_of(i).col == 0)
      visit(PerRow<Tile>::template slot_of<Tile>(i), first.row + Tile::offset_of(i).row, first.col == 0);
  }
}

/// Gives −∞ to the scores that their row does not see. `seen_by(row)` is the range of what it sees, in which the first
/// column counts as `first`.
template <class Scores, class Seen>
TEGULA_DEVICE void hide(Scores& scores, int first, const Seen& seen_by) {
  // Four lanes take turns along a row, a run each. A word has a bit for each of a lane's columns, so a score then costs
  // little more than one instruction.
  constexpr int run = Scores::run;
  constexpr auto count_before = [](unsigned col) {
    return col / (4 * run) * run + std::min<unsigned>(col % (4 * run), run);
  };
  static_assert(count_before(Scores::cols) <= 32, "hide: a lane's columns must fit in a word");
  const int mine = first + Scores::first_position().col;
  const auto bits_before = [&](int col) {
    return static_cast<std::uint32_t>((std::uint64_t{1} << count_before(std::clamp(col - mine, 0, int{Scores::cols}))) -
                                      1);
  };
  std::uint32_t seen[PerRow<Scores>::elements]{};
  each_row<Scores>([&](int slot, int row, bool /*is_first*/) {
    const plan::Range range = seen_by(row);
    seen[slot] = bits_before(range.end) & ~bits_before(range.first);
  });
  TEGULA_UNROLL
  for (int i = 0; i < Scores::elements; ++i) {
    const std::uint32_t bit = 1U << count_before(Scores::offset_of(i).col);
    const float score = scores.get(i);
    scores.set_word(i, (seen[PerRow<Scores>::template slot_of<Scores>(i)] & bit) != 0 ? score : -infinity);
  }
}

/// For the scores of some queries with the keys from `first` on. Most tiles need nothing.
template <class Scores>
TEGULA_DEVICE void apply_mask(Scores& scores, const plan::Mask& mask, PackedQueries queries, int first) {
  if (mask.is_open(queries.indices_of(Scores::rows), {first, first + Scores::cols})) return;
  // Otherwise each row's range would be worked out before the caller's loop, and kept in registers.
  queries.first = static_cast<int>(uniform(queries.first));
  hide(scores, first, [&](int row) { return mask.keys_of(queries.index_of(row)); });
}

/// Scores become weights: 2 to the power of their logits less `base`.
template <class Scores, class Base>
TEGULA_DEVICE void weigh(Scores& scores, float scale_log2, const Base& base) {
  map(scores, scores, base, [=](float score, float less) { return math::exp2(std::fma(score, scale_log2, -less)); });
}

/// What weights are measured from. A row that has seen nothing has no largest score.
TEGULA_DEVICE float base_of(float top) { return top == -infinity ? 0 : top; }

/// The factor for weights that were measured from the score `before`, when the largest has become `now`.
TEGULA_DEVICE float decay_of(float before, float now, float scale_log2) {
  return math::exp2((before - base_of(now)) * scale_log2);
}

/// How a row ends.
struct Ending {
  float factor;  ///< of its weighted sum
  float lse;

  /// `sink` is a logit, or −∞.
  static TEGULA_DEVICE Ending of(Part part, float scale, float sink) {
    const float top = part.top * scale;
    if (part.top == -infinity) return {0, sink};
    const bool sink_leads = sink > top;
    const float decay = sink_leads ? math::exp(top - sink) : 1;
    const float total = std::fma(part.total, decay, sink_leads ? 1 : math::exp(sink - top));
    return {decay * math::reciprocal(total),
            std::fma(math::log2(total), std::numbers::ln2_v<float>, sink_leads ? sink : top)};
  }

  /// Of a query's row, whose log-sum-exp it stores if that is wanted and `is_first` of the threads that have the row.
  static TEGULA_DEVICE Ending stored(const Work& in, const Query& query, Part part, bool is_faulty, bool is_first) {
    const plan::AttentionProblem& problem = in.problem;
    if (query.index >= problem.queries()) return {};
    const Ending ending = is_faulty ? Ending{not_a_number, not_a_number}
                                    : of(part, problem.scale, problem.sinks.real<Memory>(query.head, -infinity));
    if (is_first && problem.lse.is_present())
      Memory::store(problem.lse.at<float>(query.entry, query.head, query.index), ending.lse);
    return ending;
  }
};

/// The softmax of rows whose scores come a tile at a time. Each tile's weights are measured from the largest score so
/// far, and what came before is scaled down to match.
template <class Scores>
class OnlineSoftmax {
 public:
  using Row = PerRow<Scores>;

  TEGULA_DEVICE OnlineSoftmax() {
    fill(top_, -infinity);
    fill(total_, 0);
  }

  /// A step begins here. It gives the factor for the sums of the earlier weights. For a row that sees none of these
  /// scores that is exactly 1, so the tiles that its neighbours need do not change its bits.
  TEGULA_DEVICE Row raise_top(const Scores& scores, float scale_log2) {
    const auto larger = [](float a, float b) { return math::maximum(a, b); };
    Row top = top_;
    tile_detail::reduce_in_lanes(top, scores, larger);
    tile_detail::reduce_across_lanes(top, larger);
    Row decay;
    map(decay, top_, top, [=](float before, float now) { return decay_of(before, now, scale_log2); });
    top_ = top;
    mul(total_, total_, decay);
    return decay;
  }

  /// And ends here: the scores become weights.
  TEGULA_DEVICE void take_in(Scores& scores, float scale_log2) {
    weigh_from_top(scores, scale_log2);
    // The lanes' totals meet only at the end.
    tile_detail::reduce_in_lanes(total_, scores, [](float a, float b) { return a + b; });
  }

  TEGULA_DEVICE Row& totals() { return total_; }

  /// After the last step, calls `visit(slot, row, is_first, part)` as `each_row` does.
  template <class Visitor>
  TEGULA_DEVICE void each_part(const Visitor& visit) {
    tile_detail::reduce_across_lanes(total_, [](float a, float b) { return a + b; });
    each_row<Scores>(
        [&](int slot, int row, bool is_first) { visit(slot, row, is_first, Part{top_.get(slot), total_.get(slot)}); });
  }

  /// After the last step: the factors of the sums, for rows that are `query_of(row)`.
  template <class QueryOf>
  TEGULA_DEVICE Row finish(const Work& in, bool is_faulty, const QueryOf& query_of) {
    Row factors;
    each_part([&](int slot, int row, bool is_first, Part part) {
      factors.set_word(slot, Ending::stored(in, query_of(row), part, is_faulty, is_first).factor);
    });
    return factors;
  }

 private:
  /// `weigh` is one instruction shorter than taking the top off first, but leaves the largest weight off 1 by the
  /// rounding of its logit. Where that would show, the top is taken off after all.
  TEGULA_DEVICE void weigh_from_top(Scores& scores, float scale_log2) const {
    const auto is_large = [=](float top) { return math::abs(base_of(top) * scale_log2) > 256; };
    bool has_large = false;
    TEGULA_UNROLL
    for (const float top : top_.words) has_large |= is_large(top);
    if (has_large) [[unlikely]] {
      Row taken;
      map(taken, top_, [&](float top) { return is_large(top) ? top : 0; });
      sub(scores, scores, taken);
    }
    Row base;
    map(base, top_, [&](float top) { return is_large(top) ? 0 : base_of(top) * scale_log2; });
    weigh(scores, scale_log2, base);
  }

  Row top_;
  Row total_;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
