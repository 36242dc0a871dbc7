#include "kernels/quantized/rows.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "kernels/gemm/finishing/finishing.hpp"
#include "kernels/quantized/product/kernels.hpp"
#include "kernels/quantized/product/peeling.hpp"
#include "model/sheet.hpp"

namespace tegula::quantized {
namespace {

using kernels::CodeKernel;
using kernels::Refusal;
using kernels::Row;
using plan::MatmulProblem;

using Test = bool (*)(const MatmulProblem&);

/// `purpose` ends the sentence "it is for".
Row only_for(Row row, const char* purpose, Test is_for_it, bool takes_grouped_scales = false) {
  row.mismatch = [=](const MatmulProblem& problem) -> Refusal {
    if (!is_for_it(problem)) return detail::concat("it is for ", purpose);
    if (takes_grouped_scales || !has_grouped_scales(problem)) return std::nullopt;
    return "it takes no scales in groups";
  };
  return row;
}

/// Whichever row the planner takes.
Row any_row(kernels::InnerChooser chooser) {
  return {.name = {},
          .refusal = [](const MatmulProblem& /*problem*/, const DeviceInfo& /*device*/) { return Refusal(); },
          .estimate =
              [=](const MatmulProblem& problem, const DeviceInfo& device) {
                return kernels::InnerProduct(chooser, problem, runtime::backend_of(device.device)).seconds();
              },
          .plan = [=](const MatmulProblem& problem,
                      runtime::Backend& backend) { return kernels::InnerProduct(chooser, problem, backend).plan(); }};
}

/// As `finishing_groups`, which leaves a quantised result to this.
Row finishing_codes(Row row, const Route& route) {
  row.plan = [route, inner = row.plan](const MatmulProblem& problem, runtime::Backend& backend) {
    if (problem.batch.group_ends == nullptr || !problem.out_blocks) return inner(problem, backend);
    const plan::Plan last{0, [=, &backend](std::byte* /*workspace*/) {
                            return std::vector{Converter(route, backend.info()).finish_groups(problem)};
                          }};
    return plan::in_sequence({inner(problem, backend), last});
  };
  return row;
}

Row quantizing(Row row, const Route& route) {
  row.refusal = [own = row.refusal](const MatmulProblem& problem, const DeviceInfo& device) -> Refusal {
    if (size_of(problem.a.dtype) == 2 && kernels::order_of(problem.a) != Order::row_major) return "a must run along k";
    return own(problem, device);
  };
  return only_for(
      finishing_codes(row, route), "plain operands and a quantised result",
      [](const MatmulProblem& problem) { return problem.is_quantized() && !problem.a_blocks && !problem.b_blocks; });
}

/// A kernel's tiles of a problem. Groups count as `work_of` has them.
struct Tiles {
  Tiles(const CodeKernel& kernel, const MatmulProblem& problem)
      : work(kernels::work_of(problem, kernel.rows)),
        count(work.entries * ceil_div(work.m, kernel.rows) * ceil_div(work.n, kernel.cols)),
        steps(ceil_div(work.k, kernel.depth)),
        elements(static_cast<double>(ceil_div(steps, work.slices)) * kernel.depth * kernel.cols) {}

  /// Of the multiprocessor that has the most.
  [[nodiscard]] double rounds(const DeviceInfo& device) const {
    return static_cast<double>(ceil_div(count * work.slices, device.processors));
  }

  model::Work work;
  std::int64_t count;
  std::int64_t steps;
  double elements;  ///< of b, in one slice of a tile
};

Refusal refusal_of(const CodeKernel& kernel, const MatmulProblem& problem) {
  if (problem.batch_invariant) return "it adds in another order than larger products do";
  if (auto why = kernels::too_long(problem)) return why;
  const std::int64_t groups = problem.batch.group_ends != nullptr ? problem.batch.size() : 0;
  const std::int64_t down = groups > 0 ? ceil_div(problem.m(), kernel.rows) + groups
                                       : ceil_div(problem.m(), kernel.rows) * problem.batch.size();
  // AMD counts a launch's threads in 32 bits.
  if (down * ceil_div(problem.n(), kernel.cols) * kernel.kernel->threads < std::int64_t{1} << 32) return std::nullopt;
  return "it would take 2^32 threads or more";
}

plan::Plan plan_of(const CodeKernel& kernel, const MatmulProblem& problem, runtime::Backend& backend) {
  return {0, [=, &backend](std::byte* /*workspace*/) {
            return std::vector{kernel.launch(problem, backend.resident_blocks(*kernel.kernel))};
          }};
}

/// From the kernel's counts of instructions, not from timings.
double widening_seconds(const CodeKernel& kernel, const MatmulProblem& problem, const DeviceInfo& device) {
  constexpr double elements_a_second = 5e10;
  const Tiles tiles(kernel, problem);
  const model::Work& work = tiles.work;
  const double slowdown = (problem.a.dtype == DType::float16 ? 2.2 : 1) * (work.alignment < 16 ? 4 : 1);
  // A lone block leaves half of a multiprocessor's time unused.
  const double widening = std::max(tiles.rounds(device), 1.6) * tiles.elements * slowdown / elements_a_second;
  const double bytes = static_cast<double>(work.entries) / work.entries_a_b * static_cast<double>(work.n) *
                       static_cast<double>(work.k) / detail::codes_in_byte(problem.b_blocks.value().format);
  return (work.slices > 1 ? 4.5e-6 : 2.5e-6) + std::max(widening, bytes / (0.85 * model::sheet_of(device).dram_rate));
}

plan::Catalogue<MatmulProblem> widening_rows(Target target, const Route& route) {
  const auto kernel_for = [=](const MatmulProblem& problem) {
    return kernels::visit_target(
        target, [&]<Target one>() { return kernels::widening_kernel<one>(problem.b_blocks.value().format); });
  };
  const Row whole{
      Route{target, nullptr}.name("widening_16x64"), target,
      [=](const MatmulProblem& problem, const DeviceInfo& device) -> Refusal {
        if (device.target != target) return "this device has its own build of it";
        if (!problem.b_blocks) return "with groups or a quantised result, b must be the quantised operand";
        const detail::ScaleMap& map = problem.b_blocks->map;
        if (std::max(std::abs(map.line_stride), map.blocks) >= 1 << 23)
          return "the scales' lines must be under 8 MB apart";
        return refusal_of(kernel_for(problem), problem);
      },
      [=](const MatmulProblem& problem, const DeviceInfo& device) {
        return widening_seconds(kernel_for(problem), problem, device);
      },
      [=](const auto& problem, runtime::Backend& backend) { return plan_of(kernel_for(problem), problem, backend); }};
  const Row split = kernels::with_k_split(whole, [=](const MatmulProblem& problem, const DeviceInfo& device) {
    const Tiles tiles(kernel_for(problem), problem);
    return static_cast<int>(std::min(2 * device.processors / tiles.count, tiles.steps / 2));
  });
  plan::Catalogue<MatmulProblem> rows;
  for (const Row& row : {whole, split}) {
    const Row turning = kernels::turned(row, [](const MatmulProblem& problem) {
      return problem.a_blocks && problem.can_turn() ? problem.transposed() : problem;
    });
    rows.push_back(only_for(
        finishing_codes(kernels::finishing_groups(turning), route), "one quantised operand",
        [](const MatmulProblem& problem) { return problem.a_blocks.has_value() != problem.b_blocks.has_value(); }));
  }
  return rows;
}

/// What AMD's direct loads and the scaled instruction need of an operand.
Refusal unfit_for_scaling(const plan::Matrix<const void>& codes, Format format, Shifts entries) {
  if (format != Format::mxfp8 && format != Format::mxfp8_e5m2 && format != Format::mxfp4)
    return detail::concat("it does not take ", name_of(format));
  const std::int64_t per_byte = detail::codes_in_byte(format);
  const bool has_room = codes.rows == 1 || (codes.row_stride >= codes.cols / per_byte && codes.row_stride < 1 << 24);
  if (is_aligned(unconst(codes), entries, 16) && codes.cols % (16 * per_byte) == 0 && has_room) return std::nullopt;
  return "each line of codes must be contiguous, begin on 16 bytes, be a multiple of them long, and be under 16 MB "
         "from the next";
}

Row scaled_row(const Route& route) {
  const CodeKernel kernel = kernels::scaled_kernel();
  const Row main_loop{
      {},
      route.target,
      [=](const MatmulProblem& problem, const DeviceInfo& /*device*/) -> Refusal {
        const auto shifts = [&](std::int64_t BatchOffsets::* stride) { return Shifts::of(problem.batch, stride); };
        if (auto why = unfit_for_scaling(problem.a, problem.a_blocks.value().format, shifts(&BatchOffsets::a)))
          return why;
        if (auto why =
                unfit_for_scaling(problem.b.transposed(), problem.b_blocks.value().format, shifts(&BatchOffsets::b)))
          return why;
        if (has_grouped_scales({.a = {}, .b = {}, .out = {}, .batch = problem.batch, .out_blocks = problem.out_blocks}))
          return "it writes no scales in groups";
        return refusal_of(kernel, problem);
      },
      // A guess: half of the peak for 8 bits.
      [=](const MatmulProblem& problem, const DeviceInfo& device) {
        const Tiles tiles(kernel, problem);
        return 2e-6 + tiles.rounds(device) * 2 * kernel.rows * tiles.elements * device.processors /
                          model::sheet_of(device).peaks.halves;
      },
      [=](const auto& problem, runtime::Backend& backend) { return plan_of(kernel, problem, backend); }};
  const Row row = peeled("scaled_128x128", route, &Peeling::lay_for_cdna4, false,
                         finishing_codes(kernels::finishing_groups(main_loop), route));
  return only_for(
      row, "two quantised operands", [](const MatmulProblem& problem) { return problem.a_blocks && problem.b_blocks; },
      true);
}

kernels::PyramidFamily pyramid_for(Target target) {
  if (target == Target::gfx942) return kernels::quantizing_pyramid<Target::gfx942>();
  return target == Target::gfx950 ? kernels::quantizing_pyramid<Target::gfx950>()
                                  : kernels::quantizing_pyramid<Target::sm80>();
}

}  // namespace

plan::Catalogue<MatmulProblem> compound_rows(const Route& route, kernels::InnerChooser chooser) {
  const Row inner = any_row(chooser);
  plan::Catalogue<MatmulProblem> rows{
      only_for(peeled("through_floats", route, &Peeling::quantize_afterwards, true, inner), "a quantised result",
               [](const MatmulProblem& problem) { return problem.out_blocks.has_value(); }),
      only_for(peeled("ungrouped", route, &Peeling::ungroup, false, inner), "scales in groups", has_grouped_scales,
               true)};
  if (route.target == Target::host) return rows;
  rows.insert(rows.begin(),
              only_for(peeled("widened", route, &Peeling::widen, true, inner), "quantised operands",
                       [](const MatmulProblem& problem) { return problem.a_blocks || problem.b_blocks; }));
  return rows;
}

Row reading_codes(Row row) {
  row.mismatch = [own = row.mismatch](const MatmulProblem& problem) -> Refusal {
    if (problem.out_blocks) return "it gives no quantised result";
    if (has_grouped_scales(problem)) return "it takes no scales in groups";
    return own(problem);
  };
  return row;
}

plan::Catalogue<MatmulProblem> main_loop_rows() {
  plan::Catalogue<MatmulProblem> all;
  for (const Route& route : gpu_routes()) {
    std::ranges::copy(widening_rows(route.target, route), std::back_inserter(all));
    const kernels::PyramidFamily family = pyramid_for(route.target);
    const PyramidConfig& config = family.instances.front().config;
    Row pyramid = kernels::rows_of(detail::concat("pyramid_", config.rows, 'x', config.cols), {family}).front();
    pyramid.name = route.name(pyramid.name + "_quantizing");
    all.push_back(quantizing(pyramid, route));
    if (route.target == Target::gfx950) all.push_back(scaled_row(route));
    if (route.target != Target::sm80) continue;
    std::ranges::copy(widening_rows(Target::sm90, route), std::back_inserter(all));
    all.push_back(quantizing(kernels::rows_of(kernels::quantizing_hopper()).front(), route));
    all.back().name += "_quantizing";
  }
  return all;
}

}  // namespace tegula::quantized
