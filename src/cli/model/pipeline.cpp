#include "cli/model/pipeline.hpp"

#include <algorithm>

#include "cli/model/device_sheet.hpp"
#include "tegula/core/error.hpp"

namespace tegula::cli {
namespace {

using Depth = PipelineReport::Depth;

model::Sheet sheet_for(const PipelineRequest& request) {
  return request.device ? model::sheet_of(modelled(*request.device)) : request.sheet;
}

model::TiledKernel kernel_for(const PipelineRequest& request, const model::Sheet& sheet) {
  constexpr int longest = 1024;
  if (std::ranges::max(request.tile) > longest) detail::fail(Error::Kind::value, "--tile: no side may pass ", longest);
  if (is_integer(request.dtype) && size_of(request.dtype) > 1)
    detail::fail(Error::Kind::type, "--dtype: no kernel multiplies ", request.dtype);
  model::TiledKernel kernel{.rows = static_cast<int>(request.tile[0]),
                            .cols = static_cast<int>(request.tile[1]),
                            .depth = static_cast<int>(request.tile[2]),
                            .block = {},
                            .operand_bytes = static_cast<int>(size_of(request.dtype))};
  if (request.warp_group && (!sheet.has_warp_groups() || kernel.operand_bytes > 2)) {
    detail::fail(Error::Kind::unsupported, "--warp-group: ", sheet.name, " has no wgmma for ", request.dtype);
  }
  if (kernel.operand_bytes == 1 && !is_integer(request.dtype) && !sheet.peaks.takes_fp8)
    detail::fail(Error::Kind::unsupported, "--dtype: ", sheet.name, " has no matrix instruction for fp8");
  using enum model::Unit;
  kernel.unit = request.warp_group ? warp_group : request.dtype == DType::float32 ? lanes : warp;
  const int sum_registers = kernel.rows * kernel.cols * (kernel.operand_bytes == 8 ? 2 : 1);
  const int threads = request.threads.value_or(std::clamp(round_up(sum_registers / 128, 32), 128, 1024));
  const int held = ceil_div(sum_registers, threads);
  kernel.block = {threads, request.registers.value_or(std::min(held + 96, 255))};
  if (held > kernel.block.registers) {
    detail::fail(Error::Kind::value, "the sums take ", held, " registers a thread, and it has ",
                 kernel.block.registers);
  }
  const model::Fit usual = model::usual_fit(kernel.unit);
  kernel.fit = usual;
  kernel.fit.efficiency = request.efficiency.value_or(usual.efficiency);
  kernel.fit.kappa = request.kappa.value_or(usual.kappa);
  kernel.fit.lambda = request.lambda.value_or(usual.lambda);
  return kernel;
}

model::Work work_for(const PipelineRequest& request) {
  const auto [m, n, k] = request.shape;
  return {.m = m, .n = n, .k = k, .out_bytes = std::max(static_cast<int>(size_of(request.dtype)), 2)};
}

Depth at_depth(int stages, model::TiledKernel kernel, const model::Work& work, const model::Sheet& sheet) {
  kernel.stages = stages;
  kernel.block.shared_bytes = stages * (kernel.rows + kernel.cols) * kernel.depth * kernel.operand_bytes;
  const model::Occupancy occupancy = model::occupancy_of(kernel.block, sheet.limits);
  const double by_depth = model::depth_factor(stages, kernel.fit.kappa);
  const double gamma = model::occupancy_factor(occupancy.share, kernel.fit.lambda);
  const double simple = sheet.peak(kernel.unit, kernel.operand_bytes) * kernel.fit.efficiency * by_depth;
  const model::Terms terms = model::terms_of(kernel, work, sheet);
  const double operations = 2 * static_cast<double>(work.m) * static_cast<double>(work.n) * static_cast<double>(work.k);
  using Term = std::pair<double, std::string_view>;
  const Term largest = std::max<Term>({{terms.matrix, "multiplying"},
                                       {terms.loads, "loads"},
                                       {terms.stores, "stores"},
                                       {terms.l2, "L2"},
                                       {terms.dram, "DRAM"},
                                       {terms.fixed, "fixed costs"}});
  return {stages,         kernel.block.shared_bytes, occupancy,     by_depth, gamma, simple,
          simple * gamma, operations / terms.total,  largest.second};
}

/// Freitag (2026). It names the tile of its three and four stages; the same is taken for its two.
PipelineReport::Study rtx4060_study() {
  constexpr double peak = 60.55e12;
  constexpr std::array<std::pair<int, double>, 3> measured{{{2, 25.6e12}, {3, 31.9e12}, {4, 31.1e12}}};
  PipelineRequest request;
  request.tile = {256, 128, 32};
  const model::Sheet& sheet = model::sheet_named("rtx4060");
  const auto depth_of = [&](int stages) {
    return at_depth(stages, kernel_for(request, sheet), work_for(request), sheet);
  };

  const auto [fitted_stages, fitted_rate] = measured[1];
  PipelineReport::Study study{peak, fitted_stages * (peak / fitted_rate - 1), {}};
  for (const auto& [stages, rate] : measured) {
    Depth depth = depth_of(stages);
    depth.depth_factor = model::depth_factor(stages, study.kappa);
    // The fit of κ has taken in γ at its own depth.
    depth.occupancy_factor /= depth_of(fitted_stages).occupancy_factor;
    depth.whole = sheet.peaks.halves;
    depth.simple = peak * depth.depth_factor;
    depth.extended = depth.simple * depth.occupancy_factor;
    study.depths.emplace_back(rate, depth);
  }
  return study;
}

}  // namespace

PipelineReport run_pipeline(const PipelineRequest& request) {
  const model::Sheet sheet = sheet_for(request);
  PipelineReport report{sheet, kernel_for(request, sheet), work_for(request), {}, rtx4060_study()};
  for (int stages = request.stages.value_or(2); stages <= request.stages.value_or(12); ++stages) {
    const Depth depth = at_depth(stages, report.kernel, report.work, sheet);
    if (depth.occupancy.blocks > 0) {
      report.depths.push_back(depth);
    } else if (report.depths.empty()) {
      detail::fail(Error::Kind::value, "a block of ", report.kernel.block.threads, " threads, each with ",
                   report.kernel.block.registers, " registers, and ", depth.shared_bytes,
                   " bytes of stages does not fit on ", sheet.name, ", for lack of ", depth.occupancy.limit);
    }
  }
  return report;
}

}  // namespace tegula::cli
