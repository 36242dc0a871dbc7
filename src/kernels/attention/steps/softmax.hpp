// The masks and the online softmax, which every schedule uses.
#pragma once

#include <algorithm>
#include <array>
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

/// 2 to the power of a score's logit less `base`.
TEGULA_DEVICE float weight_of(float score, float scale_log2, float base) {
  return math::exp2(std::fma(score, scale_log2, -base));
}

/// Scores become weights.
template <class Scores, class Base>
TEGULA_DEVICE void weigh(Scores& scores, float scale_log2, const Base& base) {
  map(scores, scores, base, [=](float score, float less) { return weight_of(score, scale_log2, less); });
}

/// What weights are measured from. A row that has seen nothing has no largest score.
TEGULA_DEVICE float base_of(float top) { return top == -infinity ? 0 : top; }

/// The factor for weights that were measured from the score `before`, when the largest has become `now`.
TEGULA_DEVICE float decay_of(float before, float now, float scale_log2) {
  return math::exp2((before - base_of(now)) * scale_log2);
}

template <class Row>
TEGULA_DEVICE void add_across_lanes(Row& parts) {
  tile_detail::reduce_across_lanes(parts, [](float a, float b) { return a + b; });
}

/// How a row ends.
struct Ending {
  float factor;  ///< of its weighted sum
  float lse;

  /// `sink` is a logit, or −∞. It has no branch, so that a lane's rows can end side by side.
  static TEGULA_DEVICE Ending of(Part part, float scale, float sink, bool is_faulty) {
    const float top = part.top * scale;
    const bool sink_leads = sink > top;
    const float lesser = math::exp(sink_leads ? top - sink : sink - top);
    const float decay = sink_leads ? lesser : 1;
    const float total = std::fma(part.total, decay, sink_leads ? 1 : lesser);
    const float factor = decay * math::reciprocal(total);
    const float lse = std::fma(math::log2(total), std::numbers::ln2_v<float>, sink_leads ? sink : top);
    const bool is_empty = part.top == -infinity;
    return is_faulty ? Ending{not_a_number, not_a_number} : Ending{is_empty ? 0 : factor, is_empty ? sink : lse};
  }

  TEGULA_DEVICE void store_lse(const plan::AttentionProblem& problem, const Query& query) const {
    if (problem.lse.is_present() && query.index < problem.queries())
      Memory::store(problem.lse.at<float>(query.entry, query.head, query.index), lse);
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
    return raise_to(tops_in_lanes(scores), scale_log2);
  }

  /// And ends here: the scores become weights.
  TEGULA_DEVICE void take_in(Scores& scores, float scale_log2) {
    weigh(scores, scale_log2, base_for(scores, scale_log2));
    // The lanes' totals meet only at the end.
    tile_detail::reduce_in_lanes(total_, scores, [](float a, float b) { return a + b; });
  }

  TEGULA_DEVICE Row& totals() { return total_; }

  /// After a slice's last step: leaves its rows for the merge. They are every `stride`th of `rows`.
  template <class Sum>
  TEGULA_DEVICE void leave_part(const Work& in, const Sum& sum, const PackedQueries& rows, int stride, int slice) {
    const std::int64_t head = std::int64_t{rows.entry} * in.problem.k.heads + rows.key_head;
    const std::int64_t first = (head * in.padded_rows + rows.first) * in.slices + slice;
    const int apart = stride * in.slices;
    each_part([&](int /*slot*/, int row, bool is_first, Part part) {
      if (is_first) Memory::store(in.parts + (first + row * apart), part);
    });
    store<Fit::whole>(GlobalView<float>{in.sums + first * Sum::cols, Sum::rows, Sum::cols, apart * Sum::cols, 1}, sum,
                      {});
  }

  /// After the last step: the factors of the sums, for rows that are `query_of(row)`. `rounding` is added to their
  /// divisors.
  template <class QueryOf>
  TEGULA_DEVICE Row finish(const Work& in, bool is_faulty, const QueryOf& query_of, const Row& rounding = {}) {
    const plan::AttentionProblem& problem = in.problem;
    Row sinks;
    fill(sinks, -infinity);
    if (problem.sinks.is_present) {
      each_row<Scores>([&](int slot, int row, bool /*is_first*/) {
        sinks.set_word(slot, problem.sinks.real<Memory>(query_of(row).head, 0));
      });
    }
    std::array<Ending, Row::elements> endings{};
    each_part([&](int slot, int /*row*/, bool /*is_first*/, Part part) {
      endings[slot] = Ending::of(part, problem.scale, sinks.get(slot), is_faulty);
      part.total += rounding.get(slot);
      endings[slot].factor = Ending::of(part, problem.scale, sinks.get(slot), is_faulty).factor;
    });
    Row factors{};
    each_row<Scores>([&](int slot, int row, bool is_first) {
      if (is_first) endings[slot].store_lse(problem, query_of(row));
      factors.set_word(slot, endings[slot].factor);
    });
    return factors;
  }

 private:
  template <class, class>
  friend class LazySoftmax;

  /// After the last step, calls `visit(slot, row, is_first, part)` as `each_row` does.
  template <class Visitor>
  TEGULA_DEVICE void each_part(const Visitor& visit) {
    add_across_lanes(total_);
    each_row<Scores>(
        [&](int slot, int row, bool is_first) { visit(slot, row, is_first, Part{top_.get(slot), total_.get(slot)}); });
  }

  [[nodiscard]] TEGULA_DEVICE Row tops_in_lanes(const Scores& scores) const {
    Row top = top_;
    tile_detail::reduce_in_lanes(top, scores, [](float a, float b) { return math::maximum(a, b); });
    return top;
  }

  /// To the largest that a row's lanes ask for.
  TEGULA_DEVICE Row raise_to(Row top, float scale_log2) {
    tile_detail::reduce_across_lanes(top, [](float a, float b) { return math::maximum(a, b); });
    Row decay;
    map(decay, top_, top, [=](float before, float now) { return decay_of(before, now, scale_log2); });
    top_ = top;
    mul(total_, total_, decay);
    return decay;
  }

  /// `weigh` is one instruction shorter than taking the top off first, but leaves the largest weight off 1 by the
  /// rounding of its logit. For a top this large, that would show.
  static TEGULA_DEVICE bool is_large(float top, float scale_log2) { return math::abs(top * scale_log2) > 256; }

  /// What to weigh these scores from. A top that is large is taken off them instead.
  TEGULA_DEVICE Row base_for(Scores& scores, float scale_log2) const {
    const auto is_taken = [=](float top) { return is_large(base_of(top), scale_log2); };
    bool is_any_taken = false;
    TEGULA_UNROLL
    for (const float top : top_.words) is_any_taken |= is_taken(top);
    if (is_any_taken) [[unlikely]] {
      Row taken;
      map(taken, top_, [&](float top) { return is_taken(top) ? top : 0; });
      sub(scores, scores, taken);
    }
    Row base;
    map(base, top_, [&](float top) { return is_taken(top) ? 0 : base_of(top) * scale_log2; });
    return base;
  }

  Row top_;
  Row total_;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
