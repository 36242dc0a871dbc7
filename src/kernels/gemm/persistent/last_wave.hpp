#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace tegula::kernels {

/// For `TileSchedule::share_last_wave`: how many of the `resident` clusters should share the `left` tiles, each of
/// `steps` and in at most `parts`; 0 if they cannot.
constexpr int sharers_of_last_wave(std::int64_t left, std::int64_t steps, std::int64_t parts, int resident) {
  const std::int64_t clusters = std::min<std::int64_t>(resident, left * parts);
  const bool fits = left * steps * clusters <= std::numeric_limits<int>::max();
  if (clusters <= left || !fits) return 0;
  // Equal parts of each tile keep the clusters at the same k, where they find each other's operands in L2.
  return static_cast<int>(clusters % left * 16 <= clusters ? clusters / left * left : clusters);
}

}  // namespace tegula::kernels
