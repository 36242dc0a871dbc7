// The commands under `tegula model`. Each function adds one, and gives it.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/model/banks.hpp"
#include "cli/model/fp64.hpp"
#include "cli/model/grid.hpp"
#include "cli/model/pipeline.hpp"

namespace tegula::cli {

CLI::App* add_pipeline(CLI::App& models, PipelineRequest& request);
CLI::App* add_grid(CLI::App& models, GridRequest& request);
CLI::App* add_banks(CLI::App& models, BanksRequest& request);
CLI::App* add_fp64(CLI::App& models, Fp64Request& request);

}  // namespace tegula::cli
