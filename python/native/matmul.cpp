#include <nanobind/stl/string_view.h>

#include "call.hpp"
#include "quantized.hpp"

namespace tegula::python {
namespace {

/// What `matmul` and `grouped_matmul` both take.
struct Common {
  nb::handle out, bias, a_scale, b_scale, out_dtype, alpha, beta, activation, method, batch_invariant, kernel, device;

  /// The first operand has been taken.
  [[nodiscard]] MatmulOptions options(Call& call) const {
    MatmulOptions options{
        .alpha = call.complex("alpha", alpha),
        .beta = call.complex("beta", beta),
        .bias = call.optional_input("bias", bias),
        .activation = activation.is_none() ? Activation::none : parse_activation(call.text("activation", activation)),
        .a_scale = call.optional_input("a_scale", a_scale),
        .b_scale = call.optional_input("b_scale", b_scale),
        .method = method.is_none() ? Method::automatic : parse_method(call.text("method", method)),
        .batch_invariant = call.flag("batch_invariant", batch_invariant),
        .device = Call::device(device),
        .kernel = call.text("kernel", kernel),
        .stream = call.stream(),
        .allocator = call.allocator()};
    if (options.beta != 0.0 && out.is_none())
      call.refuse(Error::Kind::value, "beta is ", nb::str(beta).c_str(), ", which needs an out");
    return options;
  }
};

nb::object call_matmul(nb::handle framework, nb::handle out, nb::handle a, nb::handle b, nb::handle bias,
                       nb::handle a_scale, nb::handle b_scale, nb::handle out_dtype, nb::handle alpha, nb::handle beta,
                       nb::handle activation, nb::handle method, nb::handle batch_invariant, nb::handle kernel,
                       nb::handle device) {
  Call call("matmul", framework, a);
  const TensorView x = call.input("a", a);
  const TensorView y = call.input("b", b);
  const MatmulOptions options =
      Common{out, bias, a_scale, b_scale, out_dtype, alpha, beta, activation, method, batch_invariant, kernel, device}
          .options(call);
  const Extents shape = matmul_shape(x.shape, y.shape);
  const MutableTensorView z = call.output(out, shape, out_dtype, matmul_dtype(x.dtype, y.dtype, options));
  return call.finish([&] { matmul(x, y, z, options); }, [&] { return explain_matmul(x, y, z, options); });
}

nb::object call_grouped_matmul(nb::handle framework, nb::handle out, nb::handle a, nb::handle b, nb::handle group_ends,
                               nb::handle bias, nb::handle a_scale, nb::handle b_scale, nb::handle out_dtype,
                               nb::handle alpha, nb::handle beta, nb::handle activation, nb::handle method,
                               nb::handle batch_invariant, nb::handle kernel, nb::handle device, nb::handle validate) {
  Call call("grouped_matmul", framework, a);
  const TensorView x = call.input("a", a);
  const TensorView y = call.input("b", b);
  const TensorView ends = call.input("group_ends", group_ends);
  MatmulOptions options =
      Common{out, bias, a_scale, b_scale, out_dtype, alpha, beta, activation, method, batch_invariant, kernel, device}
          .options(call);
  options.validate = call.flag("validate", validate);
  const Extents shape = grouped_matmul_shape(x.shape, y.shape);
  const MutableTensorView z = call.output(out, shape, out_dtype, matmul_dtype(x.dtype, y.dtype, options));
  return call.finish([&] { grouped_matmul(x, y, ends, z, options); },
                     [&] { return explain_grouped_matmul(x, y, ends, z, options); });
}

nb::object call_quantized_matmul(nb::handle framework, nb::handle out, nb::handle a, nb::handle b,
                                 nb::handle group_ends, nb::handle bias, nb::handle a_scale, nb::handle b_scale,
                                 nb::handle a_scales, nb::handle a_tensor_scale, nb::handle a_ends, nb::handle b_scales,
                                 nb::handle b_tensor_scale, nb::handle b_ends, nb::handle out_scales,
                                 nb::handle out_tensor_scale, nb::handle out_ends, nb::handle a_spec, nb::handle b_spec,
                                 nb::handle out_spec, nb::handle out_dtype, nb::handle alpha, nb::handle beta,
                                 nb::handle activation, nb::handle method, nb::handle batch_invariant,
                                 nb::handle kernel, nb::handle device, nb::handle validate) {
  using Either = detail::EitherView<const void>;
  Call call(group_ends.is_none() ? "matmul" : "grouped_matmul", framework, a);
  const auto take = [&](const Flattened& one) {
    return one.is_quantized() ? Either(one.input(call)) : Either(call.input(one.name, one.array));
  };
  const Either x = take({"a", a_spec, a, a_scales, a_tensor_scale, a_ends});
  const Either y = take({"b", b_spec, b, b_scales, b_tensor_scale, b_ends});
  const std::optional<TensorView> ends = call.optional_input("group_ends", group_ends);
  MatmulOptions options =
      Common{out, bias, a_scale, b_scale, out_dtype, alpha, beta, activation, method, batch_invariant, kernel, device}
          .options(call);
  options.validate = call.flag("validate", validate);

  const auto shape_of = [](const Either& one) { return std::visit([](const auto& view) { return view.shape; }, one); };
  const Extents shape = (ends ? grouped_matmul_shape : matmul_shape)(shape_of(x), shape_of(y));
  const auto* const plain = std::get_if<TensorView>(a_spec.is_none() ? &x : &y);
  const DType usual = plain != nullptr && plain->dtype == DType::float16 ? DType::float16 : DType::bfloat16;
  const auto finish = [&](const auto& z) {
    return call.finish([&] { detail::quantized_matmul(x, y, ends, z, options); },
                       [&] { return detail::explain_quantized_matmul(x, y, ends, z, options); });
  };
  const Flattened result{"out", out_spec, out, out_scales, out_tensor_scale, out_ends};
  return result.is_quantized() ? finish(result.output(call, shape)) : finish(call.output(out, shape, out_dtype, usual));
}

std::string_view result_type(std::string_view a, std::string_view b, bool scaled) {
  const MatmulOptions options{.a_scale = scaled ? std::optional(TensorView()) : std::nullopt};
  return name_of(matmul_dtype(parse_dtype(a), parse_dtype(b), options));
}

}  // namespace

void bind_matmul(nb::module_& module) {
  define(module, "matmul", call_matmul);
  define(module, "grouped_matmul", call_grouped_matmul);
  define(module, "quantized_matmul", call_quantized_matmul);
  module.def("matmul_dtype", result_type);
}

}  // namespace tegula::python
