// Three ways from a number's residues to a double, each in a kernel that does nothing else.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tegula/core/launch.hpp"

namespace tegula::bench {

struct RebuildingWork {
  static constexpr int threads = 256;
  static constexpr int block_numbers = 2 * threads;

  const std::uint32_t* residues;  ///< four words for each number
  double* results;
  /// Each result changes the residues of the next, so that many keep the memory out of the time.
  int repeats;
};

struct RebuildingWay {
  std::string_view name;
  const Kernel* kernel;
  double instructions;  ///< for each result, in the loop of the code for sm90; a test counts them again
  double scale;         ///< from its results to fractions of the moduli's product
};

/// Phase B by Kulisch comes first.
std::vector<RebuildingWay> rebuilding_ways();

/// Throws `WrongResult` unless it agrees with the theorem's own sum.
void check_rebuilding(const RebuildingWay& way, Device device, Stream stream);

}  // namespace tegula::bench
