#include "kernels/quantized/conversion/launches.hpp"

#include <algorithm>

#include "kernels/quantized/conversion/scale_stages.hpp"
#include "kernels/quantized/conversion/value_stages.hpp"
#include "model/sheet.hpp"
#include "tegula/core/error.hpp"

namespace tegula::quantized {
namespace {

using plan::ConversionProblem;

template <Target target>
Stages stages_on(const DeviceInfo& device) {
  Stages stages = kernels::quantized_stages<target>();
  stages.runs = device.target == Target::sm90 ? kernels::run_kernels<Target::sm90>() : kernels::run_kernels<target>();
  return stages;
}

ValueLines value_lines(const plan::Matrix<void>& values, Shifts entries) {
  return {values.data, values.dtype, is_aligned(values, entries, 16), values.row_stride, values.col_stride};
}

Conversion conversion_of(const ConversionProblem& problem) {
  return {value_lines(problem.values, Shifts::of(problem.batch, &BatchOffsets::a)),
          coded_lines(problem.codes, problem.scales, Shifts::of(problem.batch, &BatchOffsets::b)),
          {problem.values.rows, problem.values.cols, problem.batch, problem.values.runs_along_rows()}};
}

Conversion with_padding(Conversion conversion) {
  const plan::BlockScales& scales = conversion.coded.scales;
  conversion.patches = {conversion.coded.padded_lines(), scales.map.blocks * detail::block_length(scales.format),
                        conversion.patches.entries, conversion.values.is_aligned};
  return conversion;
}

Launch in_runs(const Kernel& kernel, const Conversion& conversion) {
  return {kernel, {static_cast<unsigned>(conversion.patches.threads / Patch::threads)}, conversion};
}

}  // namespace

std::string Route::name(const std::string& stem) const {
  if (target == Target::host) return "cpu_" + stem;
  return target == Target::sm80 ? stem : detail::concat(stem, "_", name_of(target));
}

std::vector<Route> gpu_routes() {
  return {{Target::sm80, stages_on<Target::sm80>},
          {Target::gfx942, stages_on<Target::gfx942>},
          {Target::gfx950, stages_on<Target::gfx950>}};
}

bool is_aligned(const plan::Matrix<void>& lines, Shifts entries, int bytes) {
  const auto steps = static_cast<std::uintptr_t>((lines.rows > 1 ? lines.row_stride : 0) | entries.multiples);
  return lines.col_stride == 1 &&
         (reinterpret_cast<std::uintptr_t>(lines.data) | steps * size_of(lines.dtype)) % bytes == 0;
}

plan::BlockScales laid_anew(const plan::BlockScales& scales, std::int64_t lines, std::int64_t length,
                            ScaleLayout layout, const std::int32_t* group_ends, std::int64_t groups) {
  const Position tile = detail::scale_tile(layout);
  const std::int64_t blocks = round_up(ceil_div(length, detail::block_length(scales.format)), tile.col);
  return {.format = scales.format,
          .rule = scales.rule,
          .map = {layout, round_up(lines, tile.row) + groups * tile.row, blocks, blocks},
          .lines = lines,
          .tensor_scale = scales.tensor_scale,
          .group_ends = group_ends,
          .groups = groups};
}

const char* flaw_for_runs(const ConversionProblem& problem) {
  const Conversion conversion = with_padding(conversion_of(problem));
  const bool is_across = problem.kind == ConversionProblem::Kind::quantize && problem.values.row_stride == 1;
  if (problem.values.cols % piece_length != 0) return "the axis must be a multiple of 8 long";
  if (!conversion.values.is_aligned && !is_across)
    return "the values must be contiguous along the axis in lines that begin on 16 bytes, or to be quantised across it";
  if (problem.kind == ConversionProblem::Kind::dequantize && !conversion.coded.is_aligned)
    return "the codes must be contiguous along the axis, in lines that begin on a multiple of 8 of them";
  // AMD counts a launch's threads in 32 bits.
  return conversion.patches.threads < std::int64_t{1} << 32 ? nullptr : "it takes fewer than 2^24 patches of 16x512";
}

template <class Arguments>
Launch Converter::each(const Kernel* stage, std::int64_t count, const Arguments& arguments) const {
  return {*stage, Patch::grid(count, *device_), arguments};
}

Launch Converter::quantize(const ConversionProblem& problem, bool may_use_runs) const {
  const Conversion conversion = conversion_of(problem);
  if (!may_use_runs || stages_.runs.quantize == nullptr || flaw_for_runs(problem) != nullptr)
    return each(stages_.quantize, conversion.scales_to_write(), conversion);
  return in_runs(conversion.values.is_aligned ? *stages_.runs.quantize : *stages_.runs.quantize_across,
                 with_padding(conversion));
}

Launch Converter::dequantize(const ConversionProblem& problem, bool may_use_runs) const {
  const Conversion conversion = conversion_of(problem);
  if (!may_use_runs || stages_.runs.dequantize == nullptr || flaw_for_runs(problem) != nullptr)
    return each(stages_.dequantize, conversion.patches.threads, conversion);
  return in_runs(*stages_.runs.dequantize, conversion);
}

std::vector<Launch> Converter::find_tensor_scale(const ConversionProblem& problem, Room& room) const {
  const auto floats = [&](std::int64_t count) { return reinterpret_cast<float*>(room.take(4 * count)); };
  const Conversion conversion = conversion_of(problem);
  const std::int64_t threads = std::clamp<std::int64_t>(conversion.patches.threads, 1, 1024 * device_->processors);
  Gathering step{nullptr, threads, floats(threads)};
  std::vector launches{each(
      stages_.survey, threads,
      Surveying{conversion.values, problem.values.rows, problem.values.cols, step.to, threads, conversion.patches})};
  for (std::int64_t left = threads; left > 1 || launches.size() == 1;) {
    const std::int64_t count = std::exchange(left, ceil_div(left, Gathering::together));
    step = {step.to, count, left == 1 ? problem.found : floats(left)};
    launches.push_back(each(stages_.gather, left, step));
  }
  return launches;
}

Launch Converter::relay(const plan::BlockScales& from, const plan::BlockScales& to, std::int64_t length,
                        const Batch& entries) const {
  const Relaying relaying{from, to, ceil_div(length, detail::block_length(from.format)), entries};
  return each(stages_.relay, relaying.count(), relaying);
}

Launch Converter::recast(const plan::Matrix<void>& from, const plan::Matrix<void>& to, const Batch& entries) const {
  const bool splits = to.cols > from.cols;
  Shifts to_shifts = Shifts::of(entries, &BatchOffsets::out);
  if (splits) to_shifts.multiples |= from.cols;
  const Recasting recasting{value_lines(from, Shifts::of(entries, &BatchOffsets::a)),
                            value_lines(to, to_shifts),
                            from.rows,
                            from.cols,
                            splits,
                            {from.rows, from.cols, entries, from.runs_along_rows()}};
  return each(stages_.recast, recasting.patches.threads, recasting);
}

Launch Converter::finish_groups(const plan::MatmulProblem& problem) const {
  return each(stages_.finish_groups, problem.m() * GroupedResult::lanes,
              GroupedResult{coded_lines(problem.out, problem.out_blocks.value()), problem.batch.group_ends,
                            static_cast<int>(problem.batch.size())});
}

double Converter::seconds_for(double bytes) const {
  return device_->target == Target::host ? bytes / 2e9 : 2e-6 + bytes / (0.85 * model::sheet_of(*device_).dram_rate);
}

}  // namespace tegula::quantized
