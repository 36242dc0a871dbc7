#include "kernels/fft/rows.hpp"

#include <cmath>
#include <optional>
#include <utility>

#include "kernels/fft/host/launches.hpp"
#include "kernels/fft/host/lengths.hpp"
#include "model/tme.hpp"

namespace tegula::fft {
namespace {

using plan::FftProblem;

struct Path : model::FftPath {
  /// Both methods sum a leftover alike, and a term costs what four bits of butterflies do.
  double leftover_bits = 0;
};

/// Bluestein's three products count as a pass each.
Path path_of(const FftProblem& problem, bool has_residues) {
  Path path;
  for (const std::size_t axis : axes_in_turn(problem)) {
    const std::int64_t length = problem.axes()[axis].count;
    std::vector<Shape> passes = passes_for(length, has_residues);
    double repeats = 1;
    if (passes.empty()) {
      passes = passes_for(padded_length(length), has_residues);
      repeats = 2.0 * static_cast<double>(padded_length(length)) / static_cast<double>(length);
      path.passes += repeats + 1;
    }
    for (const Shape& shape : passes) {
      path.passes += repeats;
      path.bits += repeats * std::log2(shape.length / shape.leftover);
      path.leftover_bits += repeats * 4 * (shape.leftover - 1);
      for (int r = 0; r < shape.round_count; ++r) path.rounds += repeats * cost_of_round(shape.rounds.at(r).radix);
    }
  }
  return path;
}

double seconds_for(const FftProblem& problem, const Route& route, const DeviceInfo& device) {
  if (problem.is_empty()) return 0;
  const Path path = path_of(problem, route.has_residues);
  const auto points = static_cast<double>(problem.points());
  if (device.target == Target::host) {
    const double nanoseconds =
        10 * path.passes + 0.5 * path.leftover_bits + (route.has_residues ? 400 * path.rounds : 1.5 * path.bits);
    return 1e-9 * nanoseconds * points / device.processors;
  }
  const model::Resource unit = route.digits == Digits::fp8 ? model::Resource::fp8 : model::Resource::int8;
  const model::Way way = route.has_residues ? model::ozaki_fft(path, unit) : model::fixed_fft(path);
  constexpr double launch_seconds = 3e-6;
  const auto seconds = [&](const model::Way& one) {
    return model::time_of(one, points, model::rates_of(device)).total;
  };
  return seconds(way) + seconds(model::fixed_fft({.bits = path.leftover_bits})) +
         2 * launch_seconds * static_cast<double>(axes_in_turn(problem).size());
}

}  // namespace

plan::Candidate<FftProblem> row_of(std::string name, Target target, const Route& route) {
  const auto refusal = [=](const FftProblem& problem, const DeviceInfo& /*device*/) -> std::optional<std::string> {
    const FftProblem::Method own = route.has_residues ? FftProblem::Method::ozaki : FftProblem::Method::fixed;
    if (problem.method == FftProblem::Method::any || problem.method == own) return std::nullopt;
    return route.has_residues ? "its method is ozaki, not fixed" : "its method is fixed, not ozaki";
  };
  return {std::move(name),
          target,
          refusal,
          [=](const FftProblem& problem, const DeviceInfo& device) { return seconds_for(problem, route, device); },
          [=](const FftProblem& problem, runtime::Backend& backend) { return plan_for(problem, route, backend); },
          true};
}

plan::Catalogue<FftProblem> gpu_rows() {
  const auto with_residues = [](const Kernel& lines, Digits digits) {
    Route route{kernels::fixed_fft_kernels(), true, digits};
    route.kernels.lines = &lines;
    route.kernels.instances = {};
    return route;
  };
  return {row_of("fft_fixed", Target::sm80, {kernels::fixed_fft_kernels()}),
          row_of("fft_ozaki", Target::sm80, with_residues(kernels::int8_fft_lines(), Digits::int8)),
          row_of("fft_ozaki_fp8_sm90", Target::sm90, with_residues(kernels::fp8_fft_lines(), Digits::fp8))};
}

}  // namespace tegula::fft
