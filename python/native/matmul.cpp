#include "call.hpp"

namespace tegula::python {
namespace {

nb::object call_matmul(nb::handle framework, nb::handle out, nb::handle a, nb::handle b, nb::handle bias,
                       nb::handle out_dtype, nb::handle alpha, nb::handle beta, nb::handle kernel, nb::handle device) {
  Call call("matmul", framework, a);
  const TensorView x = call.input("a", a);
  const TensorView y = call.input("b", b);
  const MatmulOptions options{.alpha = call.real("alpha", alpha),
                              .beta = call.real("beta", beta),
                              .bias = call.optional_input("bias", bias),
                              .device = Call::device(device),
                              .kernel = call.text("kernel", kernel),
                              .stream = call.stream(),
                              .allocator = call.allocator()};
  if (options.beta != 0 && out.is_none())
    call.refuse(Error::Kind::value, "beta is ", options.beta, ", which needs an out");
  const MutableTensorView z = call.output(out, matmul_shape(x.shape, y.shape), out_dtype, x.dtype);
  return call.finish([&] { matmul(x, y, z, options); }, [&] { return explain_matmul(x, y, z, options); });
}

}  // namespace

void bind_matmul(nb::module_& module) { define(module, "matmul", call_matmul); }

}  // namespace tegula::python
