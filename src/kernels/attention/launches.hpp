// From a problem and the kernels of a row to launches.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/attention/work.hpp"
#include "plan/planner.hpp"

namespace tegula::attending {

/// How a kernel deals out the queries of the forward pass.
enum class Dealing : std::uint8_t {
  by_heads,    ///< a block takes one tile of one head
  packed,      ///< or of all the heads that share their keys
  sliced,      ///< and only some of those keys
  persistent,  ///< a block takes tile after tile, by heads; or where they are few, a slice of one
};

/// What one row of the catalogue does with one problem.
struct Passes {
  Target around;  ///< of the launches before and after the main ones
  Dealing dealing;
  std::vector<Instance> instances;  ///< in order

  /// The tiles of all the heads.
  [[nodiscard]] std::int64_t tiles(const plan::AttentionProblem& problem, const Instance& instance) const;
  /// Into how many slices it cuts the keys, on a device that holds so many `blocks`.
  [[nodiscard]] int slices(const plan::AttentionProblem& problem, int blocks) const;
  /// How many of a group's heads one block of a pass by keys takes: all, unless that leaves many `blocks` idle.
  [[nodiscard]] int share(const plan::AttentionProblem& problem, const Instance& instance, int blocks) const;
  [[nodiscard]] plan::Plan plan(const plan::AttentionProblem& problem, runtime::Backend& backend) const;
};

/// The kernels read rows that are contiguous, begin on 16 bytes and go forwards. Any other operand is copied first.
bool is_read_in_place(const plan::Heads& heads);

/// The problem as the main kernels see it. A copy has no address yet.
plan::AttentionProblem after_copies(plan::AttentionProblem problem);

}  // namespace tegula::attending
