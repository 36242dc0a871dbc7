#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "tegula/sim/report.hpp"
#include "tegula/sim/site.hpp"

namespace tegula::sim {

/// Counts one NVIDIA warp's bank conflicts. Lanes run one at a time here, so their accesses are put back together: each
/// lane's nth access of one size from one line, since the warp last met, is one instruction.
class BankCounter {
 public:
  void add(Site site, unsigned lane, std::uint32_t address, std::size_t bytes);

  /// The warp has met, or ended.
  void settle(SimulatorReport& report);

 private:
  static constexpr unsigned lanes = 32;
  /// Each lane's address, or 0 if it took no part.
  using Instruction = std::array<std::uint32_t, lanes>;

  struct Line {
    std::vector<Instruction> instructions;
    std::array<std::size_t, lanes> made{};
  };

  static int conflicts_of(const Instruction& addresses, std::size_t bytes);

  std::map<std::tuple<const char*, int, std::size_t>, Line> lines_;
};

}  // namespace tegula::sim
