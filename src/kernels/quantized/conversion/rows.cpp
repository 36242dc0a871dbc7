#include "kernels/quantized/rows.hpp"

#include <optional>
#include <string>
#include <vector>

namespace tegula::quantized {
namespace {

using plan::ConversionProblem;
using Kind = ConversionProblem::Kind;

/// Scales in groups pass through the workspace as a plain matrix. They are a small part of the work.
std::vector<Launch> launches_of(const ConversionProblem& problem, const Converter& converter, bool in_runs,
                                Room& room) {
  const std::int64_t length = problem.codes.cols;
  if (problem.kind == Kind::find_tensor_scale) return converter.find_tensor_scale(problem, room);
  if (problem.kind == Kind::import_scales)
    return {converter.relay(problem.scales, problem.imported, length, problem.batch)};
  const bool quantizes = problem.kind == Kind::quantize;
  if (problem.scales.groups == 0)
    return {quantizes ? converter.quantize(problem, in_runs) : converter.dequantize(problem, in_runs)};

  ConversionProblem plain = problem;
  plain.scales = laid_anew(problem.scales, problem.codes.rows, length, ScaleLayout::rows);
  plain.scales.data = room.take(plain.scales.map.lines * plain.scales.map.blocks);
  if (!quantizes) return {converter.relay(problem.scales, plain.scales, length), converter.dequantize(plain, in_runs)};
  const Launch relay = converter.relay(plain.scales, problem.scales, length);
  if (plain.is_empty()) return {relay};
  return {converter.quantize(plain, in_runs), relay};
}

plan::Candidate<ConversionProblem> row_of(const Route& route, bool in_runs) {
  using plan::Refusal;
  const auto refusal = [=](const ConversionProblem& problem, const DeviceInfo& /*device*/) -> Refusal {
    const char* const flaw = in_runs ? flaw_for_runs(problem) : nullptr;
    return flaw != nullptr ? Refusal(flaw) : std::nullopt;
  };
  const auto estimate = [=](const ConversionProblem& problem, const DeviceInfo& device) {
    const double passes = problem.kind == Kind::import_scales ? 0.03 : in_runs ? 1 : 2;
    return Converter(route, device).seconds_for(passes * problem.operand_bytes());
  };
  const auto plan = [=](const ConversionProblem& problem, runtime::Backend& backend) {
    const Converter converter(route, backend.info());
    Room sized(nullptr);
    if (problem.kind == Kind::find_tensor_scale || problem.scales.groups > 0)
      launches_of(problem, converter, in_runs, sized);
    return plan::Plan{static_cast<std::size_t>(sized.used()), [=](std::byte* workspace) {
                        Room room(workspace);
                        return launches_of(problem, converter, in_runs, room);
                      }};
  };
  const auto mismatch = [=](const ConversionProblem& problem) {
    const bool converts = problem.kind == Kind::quantize || problem.kind == Kind::dequantize;
    return in_runs && !converts ? Refusal("it only quantises and dequantises") : std::nullopt;
  };
  return {route.name(in_runs ? "runs" : "blocks"), route.target, refusal, estimate, plan, false, mismatch};
}

}  // namespace

plan::Catalogue<ConversionProblem> conversion_rows(const Route& route) {
  if (route.target == Target::host) return {row_of(route, false)};
  return {row_of(route, true), row_of(route, false)};
}

}  // namespace tegula::quantized
