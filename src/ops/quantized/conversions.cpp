#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "cpu/quantized.hpp"
#include "kernels/quantized/rows.hpp"
#include "ops/arrays.hpp"
#include "ops/matmul_arguments.hpp"
#include "ops/quantized/views.hpp"
#include "ops/views.hpp"
#include "plan/conversion_problem.hpp"

namespace tegula {
namespace {

using ops::Arrays;
using ops::step_of;
using plan::ConversionProblem;
using Kind = ConversionProblem::Kind;

void check_values(const Arrays& arrays, std::string_view name, const TensorView& values, const Extents& shape) {
  if (values.dtype != DType::float32 && size_of(values.dtype) != 2)
    arrays.refuse(Error::Kind::type, name, " is ", values.dtype, "; it must be float32, bfloat16 or float16");
  if (values.shape != shape)
    arrays.refuse(Error::Kind::value, name, " is ", values.shape, " but the quantised tensor is ", shape);
}

TensorView with_axis_last(TensorView view, std::size_t axis) {
  view.shape = ops::with_axis_moved(view.shape, axis, view.rank() - 1);
  view.strides = ops::with_axis_moved(view.strides, axis, view.rank() - 1);
  return view;
}

/// Makes the batch's fastest axes part of the lines, while they only continue them. Short matrices then fill patches.
void fold(ConversionProblem& problem) {
  plan::BlockScales& scales = problem.scales;
  if (scales.map.layout != ScaleLayout::rows || problem.kind == Kind::import_scales) return;
  for (Batch& batch = problem.batch; batch.rank > 0 && !problem.is_empty(); --batch.rank) {
    const auto [count, stride] = batch.axes.front();
    const std::int64_t lines = problem.codes.rows;
    if (lines == 0 ||
        (lines > 1 && (stride.a != lines * problem.values.row_stride || stride.b != lines * problem.codes.row_stride ||
                       stride.out != lines * scales.map.line_stride)))
      return;
    problem.values.row_stride = stride.a / lines;
    problem.codes.row_stride = stride.b / lines;
    scales.map.line_stride = stride.out / lines;
    problem.values.rows = problem.codes.rows = scales.lines = scales.map.lines = lines * count;
    std::shift_left(batch.axes.begin(), batch.axes.end(), 1);  // NOLINT(*-use-ranges): that is C++23
  }
}

/// The arrays of a conversion, with the blocks' axis last. Those that it lacks have no axes.
struct Stored {
  Extents shape;
  TensorView values{};
  TensorView codes{};
  TensorView scales{};
  TensorView imported{};

  [[nodiscard]] ConversionProblem laid_out(ConversionProblem problem) const {
    const std::size_t rank = shape.size();
    const auto step = [&](const TensorView& view, std::size_t from_end) {
      return from_end <= view.rank() ? step_of(view, view.rank() - from_end) : 0;
    };
    const auto lines_of = [&](const TensorView& view) {
      return plan::Matrix<void>{ops::unwritten(view).data,      view.dtype,    ops::extent_from_end(shape, 2),
                                ops::extent_from_end(shape, 1), step(view, 2), step(view, 1)};
    };
    problem.values = lines_of(values);
    problem.codes = lines_of(codes);
    for (std::size_t place = 3; place <= rank; ++place) {
      if (shape[rank - place] == 1) continue;
      problem.batch.axes.at(problem.batch.rank++) = {
          shape[rank - place], {step(values, place), step(codes, place), step(scales, place), step(imported, place)}};
    }
    fold(problem);
    return problem;
  }
};

ConversionProblem conversion_of(Kind kind, const TensorView& values, const QuantizedView& q) {
  const TensorView lines = with_axis_last(values, ops::axis_in(q.shape, q.axis));
  return Stored{lines.shape, lines, q.codes, q.scales}.laid_out({.kind = kind, .scales = ops::scales_of(q)});
}

/// It holds the addresses of its own members.
struct Quantizing : Arrays {
  Quantizing(const TensorView& values, const MutableQuantizedView& result, const QuantizeOptions& options)
      : Arrays("quantize"), x(values), out(result) {
    reads("x", x);
    writes("out", out);
    check_values(*this, "x", x, out.shape);
    place(options.device);
    if (options.validate) ops::validate_groups("quantize", out, options.stream);
  }

  ConversionProblem operator()() const { return conversion_of(Kind::quantize, x, out); }

  TensorView x;
  MutableQuantizedView out;
};

struct Dequantizing : Arrays {
  Dequantizing(const QuantizedView& quantized, const MutableTensorView& result, const QuantizeOptions& options)
      : Arrays("dequantize"), q(quantized), out(result) {
    reads("q", q);
    writes("out", out);
    check_values(*this, "out", out, q.shape);
    place(options.device);
    if (options.validate) ops::validate_groups("dequantize", q, options.stream);
  }

  ConversionProblem operator()() const { return conversion_of(Kind::dequantize, out, q); }

  QuantizedView q;
  MutableTensorView out;
};

plan::Catalogue<ConversionProblem> catalogue() {
  auto all = quantized::conversion_rows(cpu::quantized_route());
  for (const quantized::Route& route : quantized::gpu_routes())
    std::ranges::copy(quantized::conversion_rows(route), std::back_inserter(all));
  return all;
}

plan::Chooser<ConversionProblem>& conversion_chooser() {
  // Never destroyed, so that a user's static destructor can still quantise.
  static auto& chooser = *new plan::Chooser(catalogue(), plan::Tuning{});
  return chooser;
}

}  // namespace

void quantize(const TensorView& x, const MutableQuantizedView& out, const QuantizeOptions& options) {
  Quantizing call(x, out, options);
  call.run(conversion_chooser(), call, options);
}

void dequantize(const QuantizedView& q, const MutableTensorView& out, const QuantizeOptions& options) {
  Dequantizing call(q, out, options);
  call.run(conversion_chooser(), call, options);
}

Explanation explain_quantize(const TensorView& x, const QuantizedView& out, const QuantizeOptions& options) {
  Quantizing call(x, ops::unwritten(out), options);
  return call.explain(conversion_chooser(), call, options.kernel);
}

Explanation explain_dequantize(const QuantizedView& q, const TensorView& out, const QuantizeOptions& options) {
  Dequantizing call(q, ops::unwritten(out), options);
  return call.explain(conversion_chooser(), call, options.kernel);
}

void find_tensor_scale(const TensorView& x, const MutableTensorView& out, const QuantizeOptions& options) {
  TensorView values = x;
  MutableTensorView found = out;
  Arrays arrays("find_tensor_scale");
  arrays.reads("x", values);
  arrays.writes("out", found);
  check_values(arrays, "x", x, x.shape);
  if (out.dtype != DType::float32) arrays.refuse(Error::Kind::type, "out is ", out.dtype, "; it must be float32");
  if (element_count(out.shape) != 1) arrays.refuse(Error::Kind::value, "out is ", out.shape, "; it must be one number");
  arrays.place(options.device);
  const auto layout = [&] {
    // Any axis will do for the lines, and the quickest is the one with the shortest steps.
    TensorView lines = values;
    for (std::size_t axis = 0; axis + 1 < lines.rank(); ++axis) {
      if (std::abs(step_of(values, axis)) == 1) lines = with_axis_last(values, axis);
    }
    return Stored{lines.shape, lines}.laid_out(
        {.kind = Kind::find_tensor_scale, .found = static_cast<float*>(found.data)});
  };
  arrays.run(conversion_chooser(), layout, options);
}

void import_scales(const QuantizedView& from, ScaleLayout layout, const MutableTensorView& out,
                   const QuantizeOptions& options) {
  QuantizedView given = from;
  MutableTensorView imported = out;
  const auto result = [&] {
    QuantizedView view = given;
    view.scale_layout = layout;
    view.scales = imported;
    return view;
  };
  Arrays arrays("import_scales");
  arrays.reads("from.scales", given.scales);
  arrays.reads("from.group_ends", given.group_ends);
  arrays.writes("out", imported);
  ops::check_scales("import_scales", "from", given, true);
  ops::check_scales("import_scales", "out", result());
  arrays.place(options.device);
  if (options.validate) ops::validate_groups("import_scales", given, options.stream);
  const auto problem = [&] {
    return Stored{
        .shape = detail::stored_shape(given.shape, given.axis, 1), .scales = given.scales, .imported = imported}
        .laid_out({.kind = Kind::import_scales, .scales = ops::scales_of(given), .imported = ops::scales_of(result())});
  };
  arrays.run(conversion_chooser(), problem, options);
}

}  // namespace tegula
