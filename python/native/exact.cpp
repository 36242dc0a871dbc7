#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "call.hpp"
#include "ops/exact/accumulator.hpp"

namespace tegula::python {
namespace {

/// The first array has been taken.
template <class Options = ExactOptions>
Options options_of(Call& call, nb::handle kernel, nb::handle device) {
  return {.device = Call::device(device),
          .kernel = call.text("kernel", kernel),
          .stream = call.stream(),
          .allocator = call.allocator()};
}

nb::object call_sum(nb::handle framework, nb::handle out, nb::handle array, nb::handle axes, nb::handle keepdims,
                    nb::handle kernel, nb::handle device) {
  Call call("sum", framework, array);
  const TensorView x = call.input("x", array);
  auto options = options_of<SumOptions>(call, kernel, device);
  options.axes = call.integers("axis", axes);
  options.keepdims = call.flag("keepdims", keepdims);
  const MutableTensorView z = call.output(out, sum_shape(x.shape, options), nb::none(), x.dtype);
  return call.finish([&] { sum(x, z, options); }, [&] { return explain_sum(x, z, options); });
}

nb::object call_dot(nb::handle framework, nb::handle out, nb::handle left, nb::handle right, nb::handle kernel,
                    nb::handle device) {
  Call call("dot", framework, left);
  const TensorView x = call.input("x", left);
  const TensorView y = call.input("y", right);
  const ExactOptions options = options_of(call, kernel, device);
  const MutableTensorView z = call.output(out, {}, nb::none(), x.dtype);
  return call.finish([&] { dot(x, y, z, options); }, [&] { return explain_dot(x, y, z, options); });
}

nb::object call_spmv(nb::handle framework, nb::handle out, nb::handle vector, nb::handle values, nb::handle row_starts,
                     nb::handle columns, nb::handle rows, nb::handle cols, nb::handle alpha, nb::handle beta,
                     nb::handle validate, nb::handle kernel, nb::handle device) {
  Call call("spmv", framework, vector);
  const TensorView x = call.input("x", vector);
  const CsrView a{call.integer("rows", rows), call.integer("cols", cols), call.input("row_starts", row_starts),
                  call.input("col_indices", columns), call.input("values", values)};
  auto options = options_of<SpmvOptions>(call, kernel, device);
  options.alpha = call.real("alpha", alpha);
  options.beta = call.real("beta", beta);
  options.validate = call.flag("validate", validate);
  if (options.beta != 0 && out.is_none())
    call.refuse(Error::Kind::value, "beta is ", options.beta, ", which needs an out");
  const MutableTensorView z = call.output(out, {a.rows}, nb::none(), x.dtype);
  return call.finish([&] { spmv(a, x, z, options); }, [&] { return explain_spmv(a, x, z, options); });
}

nb::object call_stencil(nb::handle framework, nb::handle out, nb::handle points, nb::handle taps, nb::handle boundary,
                        nb::handle kernel, nb::handle device) {
  Call call("stencil", framework, points);
  const TensorView grid = call.input("grid", points);
  const TensorView weights = call.input("weights", taps);
  auto options = options_of<StencilOptions>(call, kernel, device);
  options.boundary = parse_boundary(call.text("boundary", boundary));
  const MutableTensorView z = call.output(out, grid.shape, nb::none(), grid.dtype);
  return call.finish([&] { stencil(grid, weights, z, options); },
                     [&] { return explain_stencil(grid, weights, z, options); });
}

nb::object add_to_limbs(nb::handle framework, nb::handle limbs, nb::handle left, nb::handle right, nb::handle kernel,
                        nb::handle device) {
  Call call(right.is_none() ? "add" : "add_products", framework, left);
  const TensorView x = call.input("x", left);
  const std::optional<TensorView> y = call.optional_input("y", right);
  const MutableTensorView z = call.writable("limbs", limbs);
  const ExactOptions options = options_of(call, kernel, device);
  call.run([&] { ops::add_to_limbs(z, x, y, options); });
  return nb::none();
}

nb::object merge_limbs(nb::handle framework, nb::handle leader, nb::handle limbs, nb::handle other, nb::handle kernel,
                       nb::handle device) {
  Call call("merge", framework, leader);
  call.input("limbs", leader);
  const MutableTensorView z = call.writable("limbs", limbs);
  const TensorView x = call.input("the other accumulator", other);
  const ExactOptions options = options_of(call, kernel, device);
  call.run([&] { ops::merge_limbs(z, x, options); });
  return nb::none();
}

nb::object round_limbs(nb::handle framework, nb::handle out, nb::handle limbs, nb::handle kernel, nb::handle device) {
  Call call("value", framework, out.is_none() ? limbs : out);
  if (!out.is_none()) call.writable("out", out);
  const TensorView x = call.input("limbs", limbs);
  const ops::AccumulatorFacts facts(x);
  const ExactOptions options = options_of(call, kernel, device);
  const MutableTensorView z = call.output(out, facts.shape, nb::none(), facts.dtype);
  return call.finish([&] { ops::round_limbs(x, z, options); }, [] { return Explanation{}; });
}

std::vector<std::int64_t> limbs_shape(const std::vector<std::int64_t>& shape, std::string_view dtype) {
  const Extents extents = ops::limbs_shape(Extents(std::span(shape)), parse_dtype(dtype));
  return {extents.begin(), extents.end()};
}

}  // namespace

void bind_exact(nb::module_& module) {
  define(module, "sum", call_sum);
  define(module, "dot", call_dot);
  define(module, "spmv", call_spmv);
  define(module, "stencil", call_stencil);
  define(module, "add_to_limbs", add_to_limbs);
  define(module, "merge_limbs", merge_limbs);
  define(module, "round_limbs", round_limbs);
  module.def("limbs_shape", limbs_shape);
}

}  // namespace tegula::python
