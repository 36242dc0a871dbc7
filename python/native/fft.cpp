#include "call.hpp"

namespace tegula::python {
namespace {

template <bool IsInverse>
nb::object call_fft(nb::handle framework, nb::handle out, nb::handle array, nb::handle axes, nb::handle norm,
                    nb::handle method, nb::handle kernel, nb::handle device) {
  Call call(IsInverse ? "ifftn" : "fftn", framework, array);
  const TensorView x = call.input("x", array);
  const FftOptions options{.axes = call.integers("axes", axes),
                           .norm = parse_fft_norm(call.text("norm", norm)),
                           .method = parse_fft_method(call.text("method", method)),
                           .device = Call::device(device),
                           .kernel = call.text("kernel", kernel),
                           .stream = call.stream(),
                           .allocator = call.allocator()};
  const MutableTensorView z = call.output(out, x.shape, nb::none(), DType::complex128);
  return call.finish([&] { (IsInverse ? ifftn : fftn)(x, z, options); }, [&] { return explain_fftn(x, z, options); });
}

}  // namespace

void bind_fft(nb::module_& module) {
  define(module, "fftn", call_fft<false>);
  define(module, "ifftn", call_fft<true>);
}

}  // namespace tegula::python
