#include "quantized.hpp"

#include <nanobind/stl/string_view.h>

#include "ops/quantized/views.hpp"

namespace tegula::python {
namespace {

/// All but the shape, the codes and the scales.
template <class View>
View described(Call& call, const Flattened& given) {
  return {.format = parse_format(call.text("format", given.spec[0])),
          .axis = call.integer("axis", given.spec[3]),
          .rule = parse_scale_rule(call.text("rule", given.spec[2])),
          .scale_layout = parse_scale_layout(call.text("scale_layout", given.spec[1])),
          .tensor_scale = call.optional_input("tensor_scale", given.tensor_scale),
          .group_ends = call.optional_input("group_ends", given.group_ends)};
}

template <class View>
void take_shape_from_codes(View& view, nb::handle spec) {
  Extents stored = view.codes.shape;
  const std::size_t axis = ops::axis_in(stored, view.axis);
  std::int64_t& length = stored[stored.size() - 1];
  length = length * detail::codes_in_byte(view.format) - (nb::cast<bool>(spec[4]) ? 1 : 0);
  view.shape = ops::with_axis_moved(stored, stored.size() - 1, axis);
}

QuantizeOptions options_of(Call& call, nb::handle validate, nb::handle kernel, nb::handle device) {
  return {call.flag("validate", validate), Call::device(device), call.text("kernel", kernel), call.stream(),
          call.allocator()};
}

nb::object call_quantize(nb::handle framework, nb::handle codes, nb::handle array, nb::handle scales,
                         nb::handle tensor_scale, nb::handle group_ends, nb::handle spec, nb::handle validate,
                         nb::handle kernel, nb::handle device) {
  Call call("quantize", framework, array);
  const TensorView x = call.input("x", array);
  const QuantizeOptions options = options_of(call, validate, kernel, device);
  MutableQuantizedView out = Flattened{"out", spec, codes, scales, tensor_scale, group_ends}.output(call, x.shape);
  if (out.format != Format::nvfp4 || out.tensor_scale)
    return call.finish([&] { quantize(x, out, options); }, [&] { return explain_quantize(x, out, options); });

  const MutableTensorView found = call.output(nb::none(), {}, nb::none(), DType::float32);
  out.tensor_scale = found;
  const auto work = [&] {
    // So that a fault in the arguments is reported as this operation's.
    if (x.dtype != DType::float32 && size_of(x.dtype) != 2) explain_quantize(x, out, options);
    find_tensor_scale(x, found, {.device = options.device, .stream = options.stream, .allocator = options.allocator});
    quantize(x, out, options);
  };
  return call.finish(work, [&] { return explain_quantize(x, out, options); });
}

nb::object call_dequantize(nb::handle framework, nb::handle out, nb::handle codes, nb::handle scales,
                           nb::handle tensor_scale, nb::handle group_ends, nb::handle spec, nb::handle dtype,
                           nb::handle validate, nb::handle kernel, nb::handle device) {
  Call call("dequantize", framework, codes);
  const QuantizedView q = Flattened{"q", spec, codes, scales, tensor_scale, group_ends}.input(call);
  const QuantizeOptions options = options_of(call, validate, kernel, device);
  const MutableTensorView z = call.output(out, q.shape, dtype, DType::float32);
  return call.finish([&] { dequantize(q, z, options); }, [&] { return explain_dequantize(q, z, options); });
}

nb::object call_import_scales(nb::handle framework, nb::handle codes, nb::handle scales, nb::handle group_ends,
                              nb::handle spec, nb::handle layout) {
  Call call("Quantized", framework, codes);
  const QuantizedView from = Flattened{"q", spec, codes, scales, nb::none(), group_ends}.input(call);
  QuantizedView to = from;
  to.scale_layout = parse_scale_layout(call.text("scale_layout", layout));
  const MutableTensorView z = call.output(nb::none(), to.scales_shape(), nb::none(), DType::uint8);
  const QuantizeOptions options{.stream = call.stream(), .allocator = call.allocator()};
  return call.finish([&] { import_scales(from, to.scale_layout, z, options); }, [] { return Explanation(); });
}

/// The codes in a byte and in a block, and the lines and the blocks in a tile of scales.
nb::tuple block_facts(std::string_view format, std::string_view layout, std::string_view rule) {
  parse_scale_rule(rule);
  const Format parsed = parse_format(format);
  const Position tile = detail::scale_tile(parse_scale_layout(layout));
  return nb::make_tuple(detail::codes_in_byte(parsed), detail::block_length(parsed), tile.row, tile.col);
}

}  // namespace

QuantizedView Flattened::input(Call& call) const {
  const TensorView codes = call.input(name + ".codes", array);
  auto view = described<QuantizedView>(call, *this);
  view.codes = codes;
  view.scales = call.input(name + ".scales", scales);
  take_shape_from_codes(view, spec);
  return view;
}

MutableQuantizedView Flattened::output(Call& call, const Extents& shape) const {
  auto view = described<MutableQuantizedView>(call, *this);
  view.shape = shape;
  view.codes = call.output(array, array.is_none() ? view.codes_shape() : shape, nb::none(), DType::uint8);
  view.scales = call.output(scales, array.is_none() ? view.scales_shape() : shape, nb::none(), DType::uint8);
  if (!array.is_none()) take_shape_from_codes(view, spec);
  return view;
}

void bind_quantized(nb::module_& module) {
  define(module, "quantize", call_quantize);
  define(module, "dequantize", call_dequantize);
  define(module, "import_scales", call_import_scales);
  module.def("block_facts", block_facts);
}

}  // namespace tegula::python
