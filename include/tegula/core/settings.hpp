#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace tegula {

/// What holds for the whole process.
struct Settings {
  /// For the CPU's kernels: from 1 to four for each processor, or 16 if that is more. By default, OpenMP's count.
  std::optional<int> threads{};
  /// On any device but the CPU, a kernel that needs more bytes than this is passed over. By default there is no limit.
  /// Ozaki's and complex products go in blocks to stay under it, on the CPU too, and by default under a quarter of the
  /// device's memory.
  std::optional<std::size_t> workspace_limit{};
  /// How the simulator's threads interleave. By default TEGULA_SIM_SEED, or 0.
  std::optional<std::uint64_t> sim_seed{};
};

/// Changes those that are given, or throws and changes none. Gives all of them as they were before.
Settings configure(const Settings& changes = {});

}  // namespace tegula
