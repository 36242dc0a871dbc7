// What the host tells attention's kernels, and what it knows of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/for_targets.hpp"
#include "plan/attention_problem.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/core/launch.hpp"
#include "tegula/layout/batch.hpp"
#include "tegula/layout/divisor.hpp"

namespace tegula::attending {

/// The order in which blocks take the tiles of all the heads. A section's heads go side by side, each from its longest
/// tile to its shortest: so the launch ends on short ones, and what a section reads stays in L2.
struct TileOrder {
  struct Place {
    int entry;
    int head;
    int rank;  ///< 0 for the longest
  };

  detail::Divisor heads;  ///< of an entry
  unsigned all_heads = 0;
  unsigned section = 1;
  detail::Divisor section_tiles;

  [[nodiscard]] constexpr unsigned tiles() const { return section_tiles / section; }
  [[nodiscard]] constexpr unsigned count() const { return all_heads * tiles(); }

  [[nodiscard]] constexpr Place operator()(unsigned index) const {
    const unsigned sections = index / section_tiles;
    const unsigned within = index - sections * section_tiles;
    const unsigned width = std::min(unsigned{section}, all_heads - sections * section);
    const unsigned head = sections * section + within % width;
    const unsigned entry = head / heads;
    return {static_cast<int>(entry), static_cast<int>(head - entry * heads), static_cast<int>(within / width)};
  }
};

/// What the backward pass needs of each query: its log-sum-exp to base 2, and the mean of its weights' gradients. A
/// line has the first of these for four queries, and then the second.
struct Statistics {
  static constexpr int line_queries = 4;
  static constexpr int line_length = 2 * line_queries;
  enum Kind : std::uint8_t { lse = 0, mean = line_queries };

  float* data = nullptr;
  int lines = 0;  ///< of a head

  [[nodiscard]] constexpr std::int64_t offset(std::int64_t head) const { return head * lines * line_length; }
  static constexpr std::int64_t place_of(int query, Kind kind) {
    return std::int64_t{query / line_queries} * line_length + query % line_queries + kind;
  }
};

/// The softmax over some of a row's keys, where those are split among blocks.
struct alignas(8) Part {
  float top;    ///< a score near the largest
  float total;  ///< of the weights, where that one's is 1
};

/// Every kernel's arguments.
struct Work {
  plan::AttentionProblem problem;
  float scale_log2 = 0;  ///< turns a score into a logit to base 2
  detail::Divisor group;
  TileOrder order{};
  int tiles = 0;  ///< of a head
  /// Each place of the order is a long tile and then a short one, so that all take as long.
  bool is_paired = false;
  /// Where blocks persist and take whatever comes next, it counts the places taken after their first. There is one for
  /// each pass, and the launch for the statistics clears them.
  int* taken = nullptr;

  /// Above 1, a place's rank also counts slices of the keys. A slice leaves a `Part` and a sum for each row.
  int slices = 1;
  Part* parts = nullptr;  ///< [entry][key head][padded row][slice]
  /// In the forward pass as `parts`, each of the instance's size. In the backward pass they are q's gradient, to which
  /// blocks add.
  float* sums = nullptr;
  int padded_rows = 0;
  int padded_size = 0;

  Statistics statistics{};
  /// In a pass by keys, so many blocks share out the heads of a group. Each counts as a key head of the gradients.
  detail::Divisor shares{1};
  int share = 1;  ///< the most heads in one
};

/// What the copy engine's third axis must reach.
constexpr Shifts shifts_of(const plan::Heads& heads, int entries) {
  return {heads.entry_stride | heads.head_stride, heads.offset(entries - 1, heads.heads - 1)};
}

enum class Role : std::uint8_t {
  forward,
  by_queries,      ///< a block has a tile of queries, and makes their gradient
  by_keys,         ///< likewise for keys and values
  by_keys_adding,  ///< it also adds its part of the queries' gradient to `Work::sums`
};

/// One compiled kernel.
struct Instance {
  Role role = Role::forward;
  DType dtype = DType::bfloat16;
  int size = 0;   ///< the largest of a head
  int rows = 0;   ///< of the tile that a block keeps
  int step = 0;   ///< rows of the tiles that pass by it
  int width = 0;  ///< columns of the result that a block makes
  const Kernel* kernel = nullptr;
  Launch (*launch)(const Work& work, unsigned blocks, Device device) = nullptr;
};

using Instances = std::vector<Instance>;

/// The launches around the main ones. Each takes a `Work`, on any grid of `stage_threads`.
struct Stages {
  const Kernel* merge;
  const Kernel* statistics;
  const Kernel* join_shares;
  const Kernel* sink_gradients;
};

inline constexpr int most_passes = 2;
inline constexpr int stage_threads = 256;
/// In all but `sink_gradients`, so many lanes share an item.
inline constexpr int stage_lanes = 8;

TEGULA_DECLARE_FOR_TARGETS(Instances, portable_forward);
TEGULA_DECLARE_FOR_TARGETS(Instances, portable_decode);
TEGULA_DECLARE_FOR_TARGETS(Instances, portable_backward);
TEGULA_DECLARE_FOR_TARGETS(Stages, stages);

Instances hopper_forward();
Instances hopper_backward();
/// Rounds `Work::sums` into q's gradient. A warp takes 16 rows.
const Kernel& hopper_query_rounding();

TEGULA_DECLARE_FOR_CDNA(Instances, ping_pong_forward);
TEGULA_DECLARE_FOR_CDNA(Instances, pinned_backward);

}  // namespace tegula::attending
