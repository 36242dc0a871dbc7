// The stages that know of groups. The CPU shares this.
#pragma once

#include <cstdint>

#include "kernels/quantized/conversion/pieces.hpp"
#include "tegula/layout/batch.hpp"

namespace tegula::quantized {

/// A line, and its slot: the place that it has among the scales, where each group begins a tile.
struct Slotting {
  std::int64_t line = -1;  ///< none, for a slot that is padding
  std::int64_t slot = -1;
  bool is_faulty = false;  ///< some end is

  /// Finds the one from the other. Faulty ends are clamped.
  template <class Machine>
  static TEGULA_ANYWHERE Slotting of(const plan::BlockScales& scales, std::int64_t given, bool is_slot) {
    const int tile = detail::scale_tile(scales.map.layout).row;
    Slotting found;
    Slotting begin{0, 0};
    Machine::rolled(static_cast<int>(scales.groups) + 1, [&](int group) {
      const std::int64_t end = group < scales.groups ? Machine::load(scales.group_ends + group) : scales.lines;
      const std::int64_t lines = exact::greater(exact::lesser(end, scales.lines), begin.line) - begin.line;
      const std::int64_t within = given - (is_slot ? begin.slot : begin.line);
      if (within >= 0 && within < lines) found = {begin.line + within, begin.slot + within, found.is_faulty};
      found.is_faulty = found.is_faulty || end != begin.line + lines;
      begin = {begin.line + lines, begin.slot + ((lines + tile - 1) & -tile)};
    });
    return found;
  }
};

/// `from` may be a slab, and `to` is all of one. The batch's `out` is `from`, and its `bias` is `to`.
struct Relaying {
  static constexpr int together = 16;

  plan::BlockScales from;
  plan::BlockScales to;
  std::int64_t blocks;
  Batch entries;

  [[nodiscard]] constexpr std::int64_t along() const { return ceil_div(to.map.blocks, together); }
  [[nodiscard]] constexpr std::int64_t count() const { return entries.size() * to.map.lines * along(); }
};

/// A thread writes some scales of one slot. They are NaN if the groups' ends are faulty, or if `from` has too few slots
/// for them.
template <class Machine>
struct Relay {
  using Arguments = Relaying;

  [[nodiscard]] constexpr std::int64_t count() const { return in.count(); }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const std::int64_t slot = index / in.along() % in.to.map.lines;
    const std::int64_t first = index % in.along() * Relaying::together;
    const BatchOffsets entry = in.entries(index / in.along() / in.to.map.lines);
    const Slotting there = Slotting::of<Machine>(in.to, slot, true);
    const Slotting here = Slotting::of<Machine>(in.from, in.from.first_line + there.line, false);
    const bool is_lost = there.is_faulty || here.is_faulty || here.slot >= in.from.map.lines;
    const std::int64_t from = entry.out + in.from.map.of_line(exact::greater(here.slot, 0));
    const std::int64_t to = entry.bias + in.to.map.of_line(slot);
    Machine::rolled(static_cast<int>(exact::lesser(in.to.map.blocks - first, Relaying::together)), [&](int i) {
      std::uint8_t scale = 0;
      if (there.line >= 0 && first + i < in.blocks)
        scale = is_lost ? detail::nan_scale : Machine::load(in.from.data + (from + in.from.map.of_block(first + i)));
      Machine::store(in.to.data + (to + in.to.map.of_block(first + i)), scale);
    });
  }

  const Relaying& in;
};

struct GroupedResult {
  static constexpr int lanes = 32;

  CodedLines coded;  ///< its layout is `rows`
  const std::int32_t* ends;
  int groups;
};

/// What `finishing_groups` is to a plain result: the rows past the groups become zero, or all become NaN.
template <class Machine>
struct FinishGroups {
  using Arguments = GroupedResult;

  [[nodiscard]] constexpr std::int64_t count() const { return in.coded.lines * GroupedResult::lanes; }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const CodedLines& coded = in.coded;
    const std::int64_t line = index / GroupedResult::lanes;
    bool is_faulty = false;
    std::int32_t last = 0;
    Machine::rolled(in.groups, [&](int group) {
      const std::int32_t end = Machine::load(in.ends + group);
      is_faulty = is_faulty || end < last || end > coded.lines;
      last = end;
    });
    if (!is_faulty && line < last) return;
    const std::int64_t lane = index % GroupedResult::lanes;
    for (std::int64_t piece = lane; piece * piece_length < coded.length; piece += GroupedResult::lanes)
      coded.store<Machine>(line * coded.line_stride, piece * piece_length, {});
    for (std::int64_t block = lane; block < coded.blocks(); block += GroupedResult::lanes) {
      Machine::store(coded.scales.data + (coded.scales.offset_of(line) + coded.scales.map.of_block(block)),
                     static_cast<std::uint8_t>(is_faulty ? detail::nan_scale : 0));
    }
  }

  const GroupedResult& in;
};

}  // namespace tegula::quantized
