#include <algorithm>
#include <cstdlib>

#include "core/named.hpp"
#include "ops/exact/call.hpp"
#include "ops/explanation.hpp"

namespace tegula {
namespace {

using ops::ExactCall;
using ops::step_of;
using plan::StencilTerms;

constexpr std::array<std::string_view, 2> boundary_names{"zero", "periodic"};

ExactCall stencil_call(const TensorView& grid, const TensorView& weights, const MutableTensorView& result,
                       const StencilOptions& options) {
  ExactCall call("stencil", {{"grid", grid}, {"weights", weights}}, result, options);
  call.check_types(2);
  if (grid.rank() < 1 || grid.rank() > 3 || weights.rank() != grid.rank()) {
    call.refuse(Error::Kind::value, "grid is ", grid.shape, " and weights is ", weights.shape,
                "; they must both have one, two or three axes");
  }
  if (std::ranges::any_of(weights.shape,
                          [](std::int64_t width) { return width % 2 == 0 || width > StencilTerms::widest; }))
    call.refuse(Error::Kind::value, "weights is ", weights.shape, "; each width must be 1, 3 or 5");
  if (options.boundary > Boundary::periodic)
    call.refuse(Error::Kind::value, "unknown boundary ", static_cast<int>(options.boundary));
  call.check_out_shape(grid.shape);

  call.layout = [boundary = options.boundary](const ExactCall& self, std::span<const TensorView> in,
                                              const MutableTensorView& out) {
    StencilTerms terms{.grid = in[0].data, .weights = in[1].data, .is_periodic = boundary == Boundary::periodic};
    for (std::size_t axis = 0; axis < out.rank(); ++axis) {
      terms.axes.at(axis) = {out.shape[axis], step_of(in[0], axis), step_of(out, axis),
                             static_cast<int>(in[1].shape[axis]), step_of(in[1], axis)};
    }
    std::ranges::sort(terms.axes, {},
                      [](const auto& axis) { return std::pair(axis.extent == 1, std::abs(axis.stride)); });
    const Batch points{.axes = {{{element_count(out.shape), {}}}}, .rank = 1};
    plan::ExactProblem problem{out.dtype, terms, {.rows = points, .out = out.data}};
    self.scale(problem, 1, 0);
    return problem;
  };
  return call;
}

}  // namespace

Boundary parse_boundary(std::string_view name) { return named<Boundary>(name, boundary_names, "boundary"); }
std::string_view name_of(Boundary boundary) { return boundary_names.at(static_cast<std::size_t>(boundary)); }

void stencil(const TensorView& grid, const TensorView& weights, const MutableTensorView& out,
             const StencilOptions& options) {
  stencil_call(grid, weights, out, options).run();
}

Explanation explain_stencil(const TensorView& grid, const TensorView& weights, const TensorView& out,
                            const StencilOptions& options) {
  return stencil_call(grid, weights, ops::unwritten(out), options).explain();
}

}  // namespace tegula
