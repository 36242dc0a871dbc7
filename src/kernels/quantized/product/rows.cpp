#include "kernels/quantized/rows.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "kernels/gemm/finishing/finishing.hpp"
#include "kernels/quantized/product/kernels.hpp"
#include "kernels/quantized/product/peeling.hpp"
#include "kernels/quantized/product/row_parts.hpp"
#include "model/sheet.hpp"

namespace tegula::quantized {
namespace {

using kernels::CodeKernel;
using kernels::Refusal;
using kernels::Row;
using plan::MatmulProblem;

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

Row quantizing(Row row, const Route& route) {
  row.refusal = [own = row.refusal](const MatmulProblem& problem, const DeviceInfo& device) -> Refusal {
    if (size_of(problem.a.dtype) == 2 && kernels::order_of(problem.a) != Order::row_major) return "a must run along k";
    return own(problem, device);
  };
  return only_for(
      finishing_codes(row, route), "plain operands and a quantised result",
      [](const MatmulProblem& problem) { return problem.is_quantized() && !problem.a_blocks && !problem.b_blocks; });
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
        if (device.target == Target::sm90 && target != Target::sm90) return "this device has its own build of it";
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
    std::ranges::copy(scaled_rows(route), std::back_inserter(all));
    if (route.target != Target::sm80) continue;
    std::ranges::copy(widening_rows(Target::sm90, route), std::back_inserter(all));
    for (const auto& tile :
         {kernels::quantizing_persistent<Target::sm90>(), kernels::quantizing_persistent<Target::sm100>()}) {
      all.push_back(quantizing(kernels::rows_of(tile).front(), route));
      all.back().name += "_quantizing";
    }
  }
  return all;
}

}  // namespace tegula::quantized
