#include <nanobind/stl/string_view.h>

#include "call.hpp"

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

std::string_view result_type(std::string_view a, std::string_view b, bool scaled) {
  const MatmulOptions options{.a_scale = scaled ? std::optional(TensorView()) : std::nullopt};
  return name_of(matmul_dtype(parse_dtype(a), parse_dtype(b), options));
}

}  // namespace

void bind_matmul(nb::module_& module) {
  define(module, "matmul", call_matmul);
  define(module, "grouped_matmul", call_grouped_matmul);
  module.def("matmul_dtype", result_type);
}

}  // namespace tegula::python
