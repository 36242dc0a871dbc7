// Proving that conversion costs an element no more than an ordinary product's rounding may, and choosing the number of
// moduli. docs/fp64.md has the proof.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/ozaki/stages/planes.hpp"

namespace tegula::ozaki {

/// The row and the column that make one element.
struct Pair {
  template <class Memory>
  static TEGULA_ANYWHERE Pair at(const Work& in, Position at) {
    return {load_whole<Memory>(in.sides[0].summaries + at.row), load_whole<Memory>(in.sides[1].summaries + at.col)};
  }

  [[nodiscard]] TEGULA_ANYWHERE unsigned faults() const { return a.faults | b.faults; }

  /// No more of its terms can be other than zero.
  [[nodiscard]] TEGULA_ANYWHERE int overlap() const {
    return greater(lesser(a.end, b.end) - greater(a.first, b.first), 0);
  }

  /// `bound` is the code of one on the sum of its terms' sizes. It holds only for finite lines.
  [[nodiscard]] TEGULA_ANYWHERE bool is_proven(const Work& in, int room, std::uint32_t bound) const {
    const float terms = static_cast<float>(overlap()) * static_cast<float>(in.parts);
    const auto error_of = [room](const Line& line) {
      return line.lowest >= line.unit(room) ? 0 : power_of_two(line.unit(room) - 1 - line.grain);
    };
    const auto norm_of = [terms](const Line& line) {
      return lesser(line.norm, terms * power_of_two(line.top - line.grain));
    };
    const float error = error_of(a) * (norm_of(b) + terms * error_of(b)) + error_of(b) * norm_of(a);
    return error <= in.policy.tolerance * Bound::value(bound);
  }

  Line a;
  Line b;
};

TEGULA_ANYWHERE bool is_inside(const Work& in, Position at) {
  return at.row < in.sides[0].lines && at.col < in.sides[1].lines;
}

template <class Memory>
struct Clear {
  using Arguments = Work;

  TEGULA_ANYWHERE explicit Clear(const Work& work) : in(work) {}
  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const { return in.count; }
  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    Memory::store(reinterpret_cast<int*>(&in.record->tallies) + index, 0);
  }

  const Work& in;
};

/// Counts what each number of moduli would leave unproven, in a sample. It only guides the choice: each element is
/// judged again when it is rebuilt.
template <class Memory>
struct Judge {
  using Arguments = Work;

  TEGULA_ANYWHERE explicit Judge(const Work& work) : in(work) {}

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const {
    return Memory::load(&in.record->choices[in.round]).is_settled == 0 ? in.count : 0;
  }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    // A regular sample could miss a whole column.
    const std::uint32_t scatter = static_cast<std::uint32_t>(index) * 0x9e3779b1U;
    const auto word =
        static_cast<std::uint32_t>(index * in.sample_step + (std::int64_t{scatter} * in.sample_step >> 32));
    const std::uint32_t bounds = Memory::load(reinterpret_cast<const std::uint32_t*>(in.bounds) + word);
    std::array<int, judged_counts> unproven{};
    each_index<4>([&](int i) {
      const Position at = position_of<typename Memory::Fragment>(4 * word + i, in.across);
      const Pair pair = Pair::at<Memory>(in, at);
      if (!is_inside(in, at) || (pair.faults() & Line::has_nan) != 0) return;
      each_index<judged_counts>([&](int more) {
        const int room = in.policy.rooms[lesser(in.policy.usual + more, in.policy.most)];
        unproven[more] += pair.faults() == 0 && pair.is_proven(in, room, bounds >> (8 * i) & 255U) ? 0 : 1;
      });
    });
    each_index<judged_counts>([&](int more) {
      if (unproven[more] > 0) Memory::count(&in.record->tallies.unproven[in.round][more], unproven[more]);
    });
  }

  const Work& in;
};

}  // namespace tegula::ozaki
