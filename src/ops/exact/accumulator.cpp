#include "ops/exact/accumulator.hpp"

#include <algorithm>

#include "kernels/exact/arithmetic/limbs.hpp"
#include "ops/exact/call.hpp"
#include "ops/staging.hpp"
#include "ops/views.hpp"

namespace tegula {
namespace ops {
namespace {

/// Calls `use` with the limbs on `device`, where they are on the CPU and can be brought.
template <class Use>
void with_limbs_on(Device device, const MutableTensorView& limbs, Stream stream, const Use& use) {
  if (limbs.device != Device::cpu() || device == Device::cpu()) return use(limbs);
  Staging there(device, stream);
  const MutableTensorView sent = there.send(limbs);
  use(sent);
  there.fetch(sent, limbs);
}

using Inputs = std::vector<ExactCall::Input>;

/// Calls `use` with the inputs on `device`, where they are on the CPU and can be brought. It then waits.
template <class Use>
void with_inputs_on(Device device, Inputs inputs, Stream stream, const Use& use) {
  if (inputs.front().view.device != Device::cpu() || device == Device::cpu()) return use(inputs);
  Staging there(device, stream);
  for (auto& [name, view] : inputs) view = there.send(view);
  use(inputs);
  synchronize(device, stream);
}

/// Likewise with the inputs and the limbs on one device.
template <class Use>
void bring_together(const Inputs& inputs, const MutableTensorView& limbs, Stream stream, const Use& use) {
  with_inputs_on(limbs.device, inputs, stream, [&](const Inputs& near) {
    with_limbs_on(near.front().view.device, limbs, stream, [&](const MutableTensorView& own) { use(near, own); });
  });
}

/// The accumulators, as rows that find x's and y's elements by their last axes.
std::vector<Batch::Axis> rows_of(const Extents& shape, const TensorView& x, const TensorView& y) {
  const Extents places = row_major_strides(shape);
  const std::size_t leading = x.rank() - shape.size();
  std::vector<Batch::Axis> rows;
  rows.reserve(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    rows.push_back({shape[axis], {step_of(x, leading + axis), step_of(y, leading + axis), places[axis]}});
  return rows;
}

/// Adds `inputs[0]` to the limbs, or with no input clears them.
void change_limbs(std::string_view operation, Inputs inputs, const MutableTensorView& limbs,
                  const ExactOptions& options) {
  const AccumulatorFacts facts(limbs);
  ExactCall call(operation, std::move(inputs), limbs, options, true);
  call.layout = [facts](const ExactCall& self, std::span<const TensorView> in, const MutableTensorView& out) {
    const plan::LimbTerms terms{in.empty() ? nullptr : static_cast<const std::int64_t*>(in[0].data)};
    const Batch rows = self.batch_of({{element_count(facts.shape), {.a = 1, .out = 1}}});
    return plan::ExactProblem{facts.dtype, terms, {.rows = rows, .out = out.data, .is_limbs = true}};
  };
  call.run();
}

}  // namespace

Extents limbs_shape(const Extents& shape, DType dtype) {
  if (dtype != DType::float32 && dtype != DType::float64)
    detail::fail(Error::Kind::type, "Accumulator: its type is ", dtype, "; it must be float32 or float64");
  if (shape.size() == Extents::max_rank)
    detail::fail(Error::Kind::value, "Accumulator: it has ", shape.size(), " axes; it can have at most ",
                 shape.size() - 1);
  std::vector extents(shape.begin(), shape.end());
  extents.push_back(exact::limb_count(dtype));
  const Extents result{std::span(extents)};
  element_count(result);
  return result;
}

AccumulatorFacts::AccumulatorFacts(const TensorView& limbs) {
  check_view("Accumulator", "limbs", limbs);
  const std::int64_t count = extent_from_end(limbs.shape, 1);
  dtype = count == exact::limb_count(DType::float32) ? DType::float32 : DType::float64;
  if (limbs.dtype != DType::int64 || count != exact::limb_count(dtype) ||
      (element_count(limbs.shape) > 0 && !is_dense_row_major(limbs))) {
    detail::fail(Error::Kind::value, "Accumulator: the limbs are ", limbs.shape, " of ", limbs.dtype,
                 "; they must be contiguous int64, with ", exact::limb_count(DType::float64), " or ",
                 exact::limb_count(DType::float32), " on the last axis");
  }
  shape = Extents(std::span(limbs.shape.begin(), limbs.rank() - 1));
}

void add_to_limbs(const MutableTensorView& limbs, const TensorView& x, const std::optional<TensorView>& y,
                  const ExactOptions& options) {
  const AccumulatorFacts facts(limbs);
  Inputs inputs{{"x", x}};
  if (y) inputs.push_back({"y", *y});
  const std::string_view operation = y ? "add_products" : "add";
  for (const auto& [name, view] : inputs) {
    check_view(operation, name, view);
    if (view.device != x.device)
      detail::fail(Error::Kind::value, operation, ": x is on ", x.device, " and y on ", view.device,
                   "; they must be on one device");
  }
  bring_together(inputs, limbs, options.stream, [&](const Inputs& given, const MutableTensorView& near) {
    ExactCall call(operation, given, near, options, true);
    if (x.dtype != facts.dtype)
      call.refuse(Error::Kind::type, "x is ", x.dtype, ", but the accumulator is ", facts.dtype);
    call.check_types(inputs.size(), false);
    if (x.rank() < facts.shape.size() ||
        !std::equal(facts.shape.begin(), facts.shape.end(), x.shape.end() - facts.shape.size()))
      call.refuse(Error::Kind::value, "x is ", x.shape, "; its last axes must be the accumulator's, ", facts.shape);
    if (y && y->shape != x.shape)
      call.refuse(Error::Kind::value, "x is ", x.shape, " and y is ", y->shape, "; they must have one shape");
    call.layout = [&](const ExactCall& self, std::span<const TensorView> in, const MutableTensorView& out) {
      std::vector<Batch::Axis> along;
      for (std::size_t axis = 0; axis + facts.shape.size() < x.rank(); ++axis)
        along.push_back({x.shape[axis], {step_of(in.front(), axis), step_of(in.back(), axis)}});
      plan::DenseTerms terms{in.front().data, in.back().data, y.has_value()};
      self.lay_lines(terms, along);
      const Batch rows = self.batch_of(rows_of(facts.shape, in.front(), in.back()));
      return plan::ExactProblem{facts.dtype, terms, {.rows = rows, .out = out.data, .is_limbs = true}};
    };
    call.run();
  });
}

void merge_limbs(const MutableTensorView& limbs, const TensorView& other, const ExactOptions& options) {
  const AccumulatorFacts mine(limbs);
  const AccumulatorFacts theirs(other);
  if (mine.shape != theirs.shape || mine.dtype != theirs.dtype) {
    detail::fail(mine.dtype != theirs.dtype ? Error::Kind::type : Error::Kind::value, "merge: this accumulator is ",
                 mine.shape, " of ", mine.dtype, ", and the other ", theirs.shape, " of ", theirs.dtype);
  }
  if (other.data == limbs.data && element_count(limbs.shape) > 0)
    detail::fail(Error::Kind::value, "merge: an accumulator cannot take itself; merge a copy");
  bring_together(
      {{"the other accumulator", other}}, limbs, options.stream,
      [&](const Inputs& given, const MutableTensorView& near) { change_limbs("merge", given, near, options); });
}

void clear_limbs(const MutableTensorView& limbs, const ExactOptions& options) {
  change_limbs("reset", {}, limbs, options);
}

void round_limbs(const TensorView& limbs, const MutableTensorView& out, const ExactOptions& options) {
  const AccumulatorFacts facts(limbs);
  with_inputs_on(out.device, {{"limbs", limbs}}, options.stream, [&](const Inputs& given) {
    ExactCall call("value", given, out, options);
    if (out.dtype != facts.dtype)
      call.refuse(Error::Kind::type, "out is ", out.dtype, ", but the accumulator is ", facts.dtype);
    call.check_out_shape(facts.shape);
    call.layout = [&](const ExactCall& self, std::span<const TensorView> in, const MutableTensorView& result) {
      std::vector<Batch::Axis> rows = rows_of(facts.shape, result, result);
      for (Batch::Axis& axis : rows) axis.stride = {.a = axis.stride.out, .out = axis.stride.a};
      plan::ExactProblem problem{facts.dtype,
                                 plan::LimbTerms{static_cast<const std::int64_t*>(in[0].data)},
                                 {.rows = self.batch_of(rows), .out = result.data}};
      self.scale(problem, 1, 0);
      return problem;
    };
    call.run();
  });
}

}  // namespace ops

Accumulator::Accumulator(const Extents& shape, DType dtype, Device device)
    : limbs_(DType::int64, ops::limbs_shape(shape, dtype), device) {
  reset();
  // Its user's stream need not wait for the default one.
  synchronize(device);
}

void Accumulator::add(const TensorView& x, const ExactOptions& options) {
  ops::add_to_limbs(limbs(), x, std::nullopt, options);
}

void Accumulator::add_products(const TensorView& x, const TensorView& y, const ExactOptions& options) {
  ops::add_to_limbs(limbs(), x, y, options);
}

void Accumulator::merge(const Accumulator& other, const ExactOptions& options) {
  ops::merge_limbs(limbs(), other.limbs(), options);
}

void Accumulator::reset(const ExactOptions& options) { ops::clear_limbs(limbs(), options); }

void Accumulator::value(const MutableTensorView& out, const ExactOptions& options) const {
  ops::round_limbs(limbs(), out, options);
}

}  // namespace tegula
