#include "model/sheet.hpp"

#include <array>
#include <string>

#include "model/find_sheet.hpp"

namespace tegula::model {
namespace {

// By compute capability: 9.0 and 10.0, 8.0, and 8.9 and 12.0.
constexpr Limits hopper{.shared_bytes = 228 << 10, .threads = 2048, .blocks = 32};
constexpr Limits ampere{.shared_bytes = 164 << 10, .threads = 2048, .blocks = 32};
constexpr Limits ada{.shared_bytes = 100 << 10, .threads = 1536, .blocks = 24};
constexpr Limits cdna3{64 << 10, 2048, 32, 131072, 512, 64, 0};
constexpr Limits cdna4{160 << 10, 2048, 32, 131072, 512, 64, 0};
// Apple publishes none of an M3 Max's figures but its cores and its memory's rate. The others are estimates.
constexpr Limits apple{64 << 10, 1536, 12, 53248, 128, 32, 0};

// An `mma.sync` holds Hopper's matrix unit for 6 cycles, for work that takes `wgmma` 4.
constexpr Peaks hopper_peaks{.halves = 989.4e12, .doubles = 66.9e12, .floats = 66.9e12, .warp_share = 2.0 / 3};

// The rates of L2 are estimates, and so is the share of a B200's peak that `mma.sync` reaches. A GeForce's matrix unit
// runs at half its advertised rate when it sums in 32 bits.
constexpr std::array<Sheet, 10> table{{
    {"h100", "H100 80GB HBM3", 132, hopper, hopper_peaks, 3.35e12, 50 << 20, 9e12},
    {"h200", "H200", 132, hopper, hopper_peaks, 4.8e12, 50 << 20, 9e12},
    {"b200", "B200", 148, hopper, {2250e12, 37e12, 75e12, 0.25}, 7.7e12, 126 << 20, 15e12},
    {"a100", "A100", 108, ampere, {312e12, 19.5e12, 19.5e12, 1, false}, 2.039e12, 40 << 20, 4e12},
    {"rtx4060", "RTX 4060", 24, ada, {30.27e12, 0.236e12, 15.11e12}, 0.272e12, 24 << 20, 1.2e12},
    {"rtx4090", "RTX 4090", 128, ada, {165.2e12, 1.29e12, 82.6e12}, 1.008e12, 72 << 20, 5e12},
    {"rtx5090", "RTX 5090", 170, ada, {209.5e12, 1.64e12, 104.8e12}, 1.792e12, 96 << 20, 7e12},
    {"mi300x", "MI300X", 304, cdna3, {1307.4e12, 163.4e12, 163.4e12}, 5.3e12, 32 << 20, 17e12},
    {"mi355x", "MI355X", 256, cdna4, {2516.6e12, 78.6e12, 157.3e12}, 8e12, 32 << 20, 20e12},
    {"m3max", "Apple M3 Max", 40, apple, {14e12, 0.2e12, 14e12, 1, false}, 0.4e12, 48 << 20, 1.5e12},
}};

const Sheet& nearest_to(const DeviceInfo& device) {
  for (const Sheet& sheet : table) {
    if (device.name.find(sheet.mark) != std::string::npos) return sheet;
  }
  if (detail::is_cdna(device.target)) return sheet_named(device.target == Target::gfx950 ? "mi355x" : "mi300x");
  if (device.target == Target::apple) return sheet_named("m3max");
  const std::string_view architecture = device.architecture;
  if (architecture.starts_with("sm10")) return sheet_named("b200");
  if (architecture.starts_with("sm12")) return sheet_named("rtx5090");
  const bool is_geforce_class = architecture == "sm86" || architecture == "sm89";
  return sheet_named(architecture == "sm80" ? "a100" : is_geforce_class ? "rtx4090" : "h100");
}

}  // namespace

double Sheet::peak(Unit unit, int operand_bytes) const {
  if (operand_bytes == 8) return peaks.doubles;
  if (unit == Unit::lanes) return peaks.floats;
  return peaks.halves * 2 / operand_bytes * (unit == Unit::warp ? peaks.warp_share : 1);
}

std::span<const Sheet> sheets() { return table; }

const Sheet& sheet_named(std::string_view name) { return find_sheet(sheets(), name); }

Sheet sheet_of(const DeviceInfo& device) {
  Sheet sheet = nearest_to(device);
  const double scale = static_cast<double>(device.processors) / sheet.processors;
  sheet.processors = device.processors;
  for (double* amount : {&sheet.peaks.halves, &sheet.peaks.doubles, &sheet.peaks.floats, &sheet.dram_rate,
                         &sheet.l2_bytes, &sheet.l2_rate}) {
    *amount *= scale;
  }
  return sheet;
}

}  // namespace tegula::model
