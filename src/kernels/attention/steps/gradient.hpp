// What the schedules of the backward pass share.
//
// With weights p and their gradient g = grad_out·vᵀ, the scores' gradient is p∘(g − mean), where a query's mean is
// grad_out·out. A block keeps a tile of one side, queries or keys, and tiles of the other pass by it. Each side is two
// matrices: q and grad_out, or k and v. The first of both sides make the scores, and the second g.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/attention/steps/heads.hpp"
#include "kernels/attention/steps/softmax.hpp"
#include "kernels/attention/work.hpp"
#include "tegula/tile.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

/// One statistic of a head's queries, from `first` on. Past the last line it is 0, which does no harm beside the zeros
/// that are read there for q and grad_out.
struct StoredStatistic {
  const float* head;
  int first;
  int end;
  Statistics::Kind kind;

  TEGULA_DEVICE StoredStatistic(const Work& in, Query from, Statistics::Kind which)
      : head(in.statistics.data + in.statistics.offset(std::int64_t{from.entry} * in.problem.q.heads + from.head)),
        first(from.index),
        end(in.statistics.lines * Statistics::line_queries),
        kind(which) {}

  template <int Count>
  [[nodiscard]] TEGULA_DEVICE isa::Run<float, Count> run(int near, int far) const {
    const int query = first + near + far;
    // With no branch, the loads can be in flight together.
    auto values = Memory::load(
        reinterpret_cast<const isa::Run<float, Count>*>(head + Statistics::place_of(query < end ? query : 0, kind)));
    TEGULA_UNROLL
    for (float& value : values.values) value = query < end ? value : 0;
    return values;
  }
};

/// For scores whose rows are the queries.
template <class Scores>
TEGULA_DEVICE PerRow<Scores> for_rows(const StoredStatistic& statistic) {
  PerRow<Scores> values;
  each_row<Scores>(
      [&](int slot, int row, bool /*is_first*/) { values.set_word(slot, statistic.run<1>(row, 0).values[0]); });
  return values;
}

/// For scores whose columns are.
template <class Scores, class Statistic>
TEGULA_DEVICE PerCol<Scores> for_cols(const Statistic& statistic) {
  PerCol<Scores> values;
  const int mine = Scores::first_position().col;
  TEGULA_UNROLL
  for (int i = 0; i < Scores::elements; i += Scores::run) {
    if (Scores::offset_of(i).row != 0) continue;
    const auto run = statistic.template run<Scores::run>(mine, Scores::offset_of(i).col);
    TEGULA_UNROLL
    for (int j = 0; j < Scores::run; ++j)
      values.set_word(PerCol<Scores>::template slot_of<Scores>(i + j), run.values[j]);
  }
  return values;
}

/// A block's work in the backward pass. Keys are counted from the entry's first.
template <bool KeepsKeys, int Rows, int Step>
struct BackwardTile {
  int entry = -1;  ///< after a block's last
  int head = 0;    ///< of the gradients that it makes
  int first = 0;
  plan::UsedKeys used;
  plan::Range steps;

  BackwardTile() = default;

  TEGULA_DEVICE BackwardTile(const Work& in, const TileOrder::Place& place)
      : entry(place.entry),
        head(place.head),
        first((KeepsKeys ? place.rank : in.tiles - 1 - place.rank) * Rows),
        used(in.problem.used_keys<Memory>(entry)) {
    const plan::Mask mask = in.problem.mask(used.count);
    const plan::Range own{first, first + Rows};
    steps = (KeepsKeys ? mask.queries_of(own) : mask.keys_of(own)).in_tiles(Step);
  }

  [[nodiscard]] TEGULA_DEVICE int kept_head(const Work& in) const {
    return KeepsKeys ? static_cast<int>(static_cast<unsigned>(head) / in.shares) : head;
  }

  /// The heads of the other side that pass.
  [[nodiscard]] TEGULA_DEVICE plan::Range heads(const Work& in) const {
    const auto group = static_cast<int>(unsigned{in.group});
    if (steps.is_empty()) return {};
    if constexpr (KeepsKeys) {
      const int kept = kept_head(in);
      const int before = (head - kept * static_cast<int>(unsigned{in.shares})) * in.share;
      return {kept * group + before, kept * group + std::min(before + in.share, group)};
    }
    const auto key_head = static_cast<int>(static_cast<unsigned>(head) / in.group);
    return {key_head, key_head + 1};
  }

  /// The scores are those of the tile's rows from `row` on, at a step.
  template <class Scores>
  TEGULA_DEVICE void apply_mask(Scores& scores, const Work& in, int row, int step) const {
    const plan::Mask mask = in.problem.mask(used.count);
    const plan::Range own{first + row, first + row + Scores::rows};
    const plan::Range other{step * Step, (step + 1) * Step};
    if (KeepsKeys ? mask.is_open(other, own) : mask.is_open(own, other)) return;
    // Otherwise each row's range would be worked out before the loop, and kept in registers.
    const auto top = static_cast<int>(uniform(own.first));
    hide(scores, other.first, [&](int i) { return KeepsKeys ? mask.queries_of(top + i) : mask.keys_of(top + i); });
  }

  /// A statistic for each query of those scores, where `other` is the head that passes.
  template <class Scores>
  [[nodiscard]] TEGULA_DEVICE auto statistic(const Work& in, Statistics::Kind kind, int row, int other,
                                             int step) const {
    if constexpr (KeepsKeys) {
      return for_cols<Scores>(StoredStatistic(in, {entry, other, step * Step}, kind));
    } else {
      return for_rows<Scores>(StoredStatistic(in, {entry, head, first + row}, kind));
    }
  }

  /// Where a row's gradient goes. Keys past the cache's end go round to its beginning: so those before the entry's
  /// first are written too, with the zeros of keys that nobody sees.
  [[nodiscard]] TEGULA_DEVICE Query place_of(const Work& in, int row) const {
    const int index = first + row;
    const int capacity = in.problem.capacity();
    if (!KeepsKeys || index >= capacity) return {entry, head, index};
    return {entry, head, index + used.start - (index + used.start >= capacity ? capacity : 0)};
  }

  /// Scales and stores a gradient, for the tile's rows from `row` on.
  template <class Gradient, class Stage>
  TEGULA_DEVICE void finish(const Work& in, const plan::Heads& to, Gradient& gradient, float factor,
                            const Stage& staging, int row, int col = 0) const {
    mul(gradient, gradient, used.is_faulty != 0 ? +not_a_number : factor);
    store_rows(to, gradient, staging, [&](int i) { return place_of(in, row + i); }, col);
  }
};

/// The weights' gradient becomes the scores', but for the scale.
template <class Scores, class Mean>
TEGULA_DEVICE void through_softmax(Scores& slopes, const Scores& weights, const Mean& mean) {
  sub(slopes, slopes, mean);
  mul(slopes, slopes, weights);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
