// `tegula model banks`
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "cli/model/device_sheet.hpp"
#include "model/tile_accesses.hpp"
#include "ops/bank_probe.hpp"

namespace tegula::cli {

struct BanksRequest {
  model::Sheet sheet = model::sheet_named("mi355x");
  std::optional<Device> device;
  std::array<int, 2> tile{16, 32};
  std::vector<model::TileUse> uses{model::TileUse::read};
  bool probe = false;  ///< the device is to be timed, in place of the search
};

struct BanksReport {
  BanksRequest request;
  std::vector<model::Access> accesses;
  model::XorSwizzle swizzle;
};

struct ProbeReport {
  Device device;
  std::vector<ops::ProbedInstruction> instructions;
};

inline BanksReport run_banks(BanksRequest request) {
  if (request.device) request.sheet = model::sheet_of(modelled(*request.device));
  BanksReport report{request, {}, {}};
  for (const model::TileUse use : request.uses)
    report.accesses.push_back(model::access_of(model::banks_of(request.sheet), use, request.tile[0], request.tile[1]));
  report.swizzle = model::best_swizzle(report.accesses);
  return report;
}

}  // namespace tegula::cli
