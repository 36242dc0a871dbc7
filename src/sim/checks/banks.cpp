#include "sim/checks/banks.hpp"

#include <algorithm>

namespace tegula::sim {

void BankCounter::add(Site site, unsigned lane, std::uint32_t address, std::size_t bytes) {
  Line& line = lines_[{site.file, site.line, bytes}];
  const std::size_t index = line.made.at(lane)++;
  if (index == line.instructions.size()) line.instructions.emplace_back();
  line.instructions[index][lane] = address;
}

/// There are 32 banks of 4 bytes. Wide accesses go in phases of 128 bytes, a run of lanes each, and a phase takes as
/// many cycles as its busiest bank has different words.
int BankCounter::conflicts_of(const Instruction& addresses, std::size_t bytes) {
  const std::size_t width = std::max<std::size_t>(bytes, 4);
  const std::size_t phase_lanes = 128 / width;
  int conflicts = 0;
  for (std::size_t first = 0; first < lanes; first += phase_lanes) {
    std::array<std::uint32_t, lanes> wanted{};
    std::array<int, lanes> asks{};
    int cycles = 1;
    for (std::size_t lane = 0; lane < phase_lanes; ++lane) {
      const std::uint32_t unit = addresses[first + lane] / width;
      if (unit != 0 && std::ranges::find(wanted, unit) == wanted.end())
        cycles = std::max(cycles, ++asks[unit % phase_lanes]);
      wanted[lane] = unit;
    }
    conflicts += cycles - 1;
  }
  return conflicts;
}

void BankCounter::settle(SimulatorReport& report) {
  for (const auto& [key, line] : lines_) {
    const auto [file, number, bytes] = key;
    SimulatorReport::Banks& banks = report.banks[{file, number}];
    banks.accesses += std::ssize(line.instructions);
    for (const Instruction& addresses : line.instructions) banks.conflicts += conflicts_of(addresses, bytes);
  }
  lines_.clear();
}

}  // namespace tegula::sim
