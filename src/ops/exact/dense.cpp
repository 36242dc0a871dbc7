// `sum` and `dot`.

#include <bitset>

#include "ops/exact/call.hpp"
#include "ops/explanation.hpp"

namespace tegula {
namespace {

using ops::ExactCall;
using ops::step_of;
using Axes = std::bitset<Extents::max_rank>;

Axes summed_axes(const Extents& shape, const SumOptions& options) {
  if (!options.axes) return Axes().set();
  Axes summed;
  const auto rank = static_cast<std::int64_t>(shape.size());
  for (const std::int64_t axis : *options.axes) {
    if (axis < -rank || axis >= rank)
      detail::fail(Error::Kind::value, "sum: x is ", shape, ", so it has no axis ", axis);
    const std::int64_t place = axis < 0 ? axis + rank : axis;
    if (summed[place]) detail::fail(Error::Kind::value, "sum: axis ", place, " is named twice");
    summed.set(place);
  }
  return summed;
}

ExactCall sum_call(const TensorView& whole, const MutableTensorView& result, const SumOptions& options) {
  ExactCall call("sum", {{"x", whole}}, result, options);
  call.check_types(1);
  call.check_out_shape(sum_shape(whole.shape, options));
  call.layout = [summed = summed_axes(whole.shape, options), keeps = options.keepdims](
                    const ExactCall& self, std::span<const TensorView> in, const MutableTensorView& out) {
    const TensorView& x = in[0];
    std::vector<Batch::Axis> along;
    std::vector<Batch::Axis> rows;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      const std::int64_t out_step = summed[axis] ? 0 : step_of(out, keeps ? axis : rows.size());
      (summed[axis] ? along : rows).push_back({x.shape[axis], {.a = step_of(x, axis), .out = out_step}});
    }
    plan::DenseTerms terms{.x = x.data};
    self.lay_lines(terms, along);
    plan::ExactProblem problem{x.dtype, terms, {.rows = self.batch_of(rows), .out = out.data}};
    self.scale(problem, 1, 0);
    return problem;
  };
  return call;
}

ExactCall dot_call(const TensorView& x, const TensorView& y, const MutableTensorView& result,
                   const ExactOptions& options) {
  ExactCall call("dot", {{"x", x}, {"y", y}}, result, options);
  call.check_types(2);
  if (x.rank() != 1 || y.shape != x.shape)
    call.refuse(Error::Kind::value, "x is ", x.shape, " and y is ", y.shape, "; they must be vectors of one length");
  call.check_out_shape({});
  call.layout = [](const ExactCall& self, std::span<const TensorView> in, const MutableTensorView& out) {
    const plan::DenseTerms terms{in[0].data, in[1].data, true, in[0].shape[0], step_of(in[0], 0), step_of(in[1], 0)};
    plan::ExactProblem problem{out.dtype, terms, {.out = out.data}};
    self.scale(problem, 1, 0);
    return problem;
  };
  return call;
}

}  // namespace

Extents sum_shape(const Extents& x, const SumOptions& options) {
  const Axes summed = summed_axes(x, options);
  std::vector<std::int64_t> shape;
  for (std::size_t axis = 0; axis < x.size(); ++axis) {
    if (!summed[axis] || options.keepdims) shape.push_back(summed[axis] ? 1 : x[axis]);
  }
  return Extents(std::span(shape));
}

void sum(const TensorView& x, const MutableTensorView& out, const SumOptions& options) {
  sum_call(x, out, options).run();
}

Explanation explain_sum(const TensorView& x, const TensorView& out, const SumOptions& options) {
  return sum_call(x, ops::unwritten(out), options).explain();
}

void dot(const TensorView& x, const TensorView& y, const MutableTensorView& out, const ExactOptions& options) {
  dot_call(x, y, out, options).run();
}

Explanation explain_dot(const TensorView& x, const TensorView& y, const TensorView& out, const ExactOptions& options) {
  return dot_call(x, y, ops::unwritten(out), options).explain();
}

}  // namespace tegula
