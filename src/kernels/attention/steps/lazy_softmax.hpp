// The online softmax, for a schedule that has the registers to keep a tile's scores beside its weights.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include "kernels/attention/steps/softmax.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

/// A row's top is raised only when its weights would leave the range of `T`. So most steps neither look for their
/// largest score nor scale the sums, which is half of their work: they weigh first, and see from the total that all is
/// well. A row's bits do not depend on which way its warp goes.
///
/// The largest weight is then not 1, and is rounded like any other. Where one stands out from all before it, its
/// rounding goes into the divisor too, and cancels.
template <class Scores, class T>
class LazySoftmax : OnlineSoftmax<Scores> {
  using Online = OnlineSoftmax<Scores>;
  using Online::top_;
  using Online::total_;
  using Row = PerRow<Scores>;

 public:
  using Weights = RegisterTile<T, Scores::rows, Scores::cols, typename Scores::Group>;

  TEGULA_DEVICE LazySoftmax() { fill(rounding_, 0); }

  /// A step begins here, with the scores that `score()` makes ready. It may call that a second time, and has not
  /// changed them then. `sum`, of the earlier weights' products, is scaled to match.
  template <class Sum, class Scoring>
  TEGULA_DEVICE void take(Weights& weights, Scores& scores, Sum& sum, float scale_log2, const Scoring& score) {
    TEGULA_ROLLED
    for (bool looks = next_ != Next::weighs;; looks = true) {
      score();
      added_ = weigh_into(weights, scores, scale_log2, looks ? look(scores, sum, scale_log2) : usual_base(scale_log2));
      if (looks || !any_past(added_, +ceiling)) return;
    }
  }

  /// And ends here. Their product need not wait for it.
  TEGULA_DEVICE void count(const Weights& weights) {
    Row bar;
    mul(bar, total_, +lanes);
    if (!any_past(added_, bar)) return add(total_, total_, added_);
    if (any_past(total_, 0.0F)) note_rounding(weights, bar);
    share_out(bar);
  }

  template <class QueryOf>
  TEGULA_DEVICE Row finish(const Work& in, bool is_faulty, const QueryOf& query_of) {
    add_across_lanes(rounding_);
    return Online::finish(in, is_faulty, query_of, rounding_);
  }

  /// The merge has only one total for the divisor and the log-sum-exp, so the rounding is taken out of the sums.
  template <class Sum>
  TEGULA_DEVICE void leave_part(const Work& in, Sum& sum, const PackedQueries& rows, int stride, int slice) {
    Row factor = total_;
    add_across_lanes(factor);
    add_across_lanes(rounding_);
    map(factor, factor, rounding_,
        [](float total, float more) { return more == 0 ? 1 : total * math::reciprocal(total + more); });
    mul(sum, sum, factor);
    Online::leave_part(in, sum, rows, stride, slice);
  }

 private:
  /// Of a weight. bfloat16 could hold more, but the sums of large values must fit in float32.
  static constexpr float ceiling = std::same_as<T, fp16> ? 0x1p15F : 0x1p32F;
  /// That share a row.
  static constexpr float lanes = 1 << std::popcount(Row::sharing_lanes);

  /// Scores that have just raised a top are likely to again, and to weigh them twice would cost more than to look.
  enum class Next : int { begins, looks, weighs };  // NOLINT(performance-enum-size): it fills a register

  /// Whether one of the warp's values is past its limit, or is NaN.
  template <class Limit>
  static TEGULA_DEVICE bool any_past(const Row& values, const Limit& limit) {
    bool found = false;
    TEGULA_UNROLL
    for (int slot = 0; slot < Row::elements; ++slot)
      found |= !(values.get(slot) <= tile_detail::value_for<Row>(limit, slot, Site{}));
    return Warp::any(found);
  }

  /// It is −∞ for a row that must look at every step: one that has seen nothing, or whose top is large.
  [[nodiscard]] TEGULA_DEVICE Row usual_base(float scale_log2) const {
    Row base;
    map(base, top_, [=](float top) { return Online::is_large(top, scale_log2) ? -infinity : top * scale_log2; });
    return base;
  }

  /// Raises the tops that need it, and gives what to weigh from.
  template <class Sum>
  TEGULA_DEVICE Row look(Scores& scores, Sum& sum, float scale_log2) {
    Row top = this->tops_in_lanes(scores);
    Row largest = top;
    weigh(largest, scale_log2, usual_base(scale_log2));
    const bool scales = next_ != Next::begins && any_past(largest, +ceiling);
    TEGULA_UNROLL
    for (int slot = 0; slot < Row::elements; ++slot)
      top.set_word(slot, largest.get(slot) <= ceiling ? top_.get(slot) : top.get(slot));
    const Row decay = this->raise_to(top, scale_log2);
    mul(rounding_, rounding_, decay);
    if (scales) mul(sum, sum, decay);
    next_ = scales ? Next::looks : Next::weighs;
    return this->base_for(scores, scale_log2);
  }

  /// Gives each lane's part of the totals, before the rounding.
  static TEGULA_DEVICE Row weigh_into(Weights& weights, const Scores& scores, float scale_log2, const Row& base) {
    Row totals;
    fill(totals, -0.0F);
    const auto weight = [&](int i) {
      const int slot = Row::template slot_of<Scores>(i);
      const float value = weight_of(scores.get(i), scale_log2, base.get(slot));
      totals.words[slot] += value;
      return value;
    };
    tile_detail::generate(weights, weight, Site{});
    return totals;
  }

  /// A row's first weights have no need of it, since the largest of them is 1.
  TEGULA_DEVICE void note_rounding(const Weights& weights, const Row& bar) {
    // To read float16 straight from a product's operand, ptxas would keep a second copy of it throughout.
    // So this one has its signs changed.
    Weights copy = weights;
    TEGULA_UNROLL
    for (std::uint32_t& pair : copy.words) pair ^= std::same_as<T, fp16> ? 0x8000'8000U : 0U;
    Row rounded{};
    tile_detail::reduce_in_lanes(rounded, copy, [](float sum, float term) { return sum + math::abs(term); });
    TEGULA_UNROLL
    for (int slot = 0; slot < Row::elements; ++slot) {
      if (bar.get(slot) > 0 && added_.get(slot) > bar.get(slot))
        rounding_.words[slot] += rounded.get(slot) - added_.get(slot);
    }
  }

  /// What stands out is shared among a row's lanes, so that each can tell the row's total from its own.
  TEGULA_DEVICE void share_out(const Row& bar) {
    Row own;
    Row shared;
    map(own, added_, bar, [](float part, float limit) { return part > limit ? 0 : part; });
    map(shared, added_, bar, [](float part, float limit) { return part > limit ? part / lanes : 0; });
    add_across_lanes(shared);
    add(total_, total_, own);
    add(total_, total_, shared);
  }

  Row added_{};   ///< by the last step, to each lane's part of the totals
  Row rounding_;  ///< what it has added to the weights that stood out
  Next next_ = Next::begins;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
