#include "kernels/quantized/rows.hpp"

#include <algorithm>
#include <iterator>

#include "kernels/quantized/product/kernels.hpp"
#include "kernels/quantized/product/peeling.hpp"
#include "kernels/quantized/product/row_parts.hpp"

namespace tegula::quantized {
namespace {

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
    std::ranges::copy(widening_rows(route), std::back_inserter(all));
    const kernels::PyramidFamily family =
        visit_route(route, []<Target one>() { return kernels::quantizing_pyramid<one>(); });
    const PyramidConfig& config = family.instances.front().config;
    Row pyramid = kernels::rows_of(detail::concat("pyramid_", config.rows, 'x', config.cols), {family}).front();
    pyramid.name = route.name(pyramid.name + "_quantizing");
    all.push_back(quantizing(pyramid, route));
    std::ranges::copy(scaled_rows(route), std::back_inserter(all));
    if (route.target != Target::sm80) continue;
    for (const auto& tile :
         {kernels::quantizing_persistent<Target::sm90>(), kernels::quantizing_persistent<Target::sm100>()}) {
      all.push_back(quantizing(kernels::rows_of(tile).front(), route));
      all.back().name += "_quantizing";
    }
  }
  return all;
}

}  // namespace tegula::quantized
