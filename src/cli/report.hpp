// What each command prints: for people, and as JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/array_commands.hpp"
#include "cli/check.hpp"
#include "cli/checkpoint/convert.hpp"
#include "cli/matmul.hpp"
#include "cli/model/banks.hpp"
#include "cli/model/fp64.hpp"
#include "cli/model/grid.hpp"
#include "cli/model/pipeline.hpp"
#include "cli/model/tune.hpp"
#include "plan/proof.hpp"

namespace tegula::cli {

inline std::optional<std::string> note_on(const DeviceInfo& device) {
  return detail::is_blackwell(device.target) ? plan::lack_of_proof(device, plan::stored_tuning()) : std::nullopt;
}

std::string as_text(const MatmulReport& report);
std::string as_text(const ArrayReport& report);
std::string as_text(const CheckpointReport& report);
std::string as_text(const CheckReport& report);
std::string as_text(const TuneReport& report);
std::string as_text(const PipelineReport& report);
std::string as_text(const GridReport& report);
std::string as_text(const BanksReport& report);
std::string as_text(const Fp64Report& report);
std::string as_text(const ProbeReport& report);
std::string as_text(const std::vector<DeviceInfo>& devices);

std::string as_json(const MatmulReport& report);
std::string as_json(const ArrayReport& report);
std::string as_json(const CheckpointReport& report);
std::string as_json(const CheckReport& report);
std::string as_json(const TuneReport& report);
std::string as_json(const PipelineReport& report);
std::string as_json(const GridReport& report);
std::string as_json(const BanksReport& report);
std::string as_json(const Fp64Report& report);
std::string as_json(const ProbeReport& report);
std::string as_json(const std::vector<DeviceInfo>& devices);

}  // namespace tegula::cli
