#include "call.hpp"

namespace tegula::python {
namespace {

/// The arguments that both passes have, in the order of tegula/_attention.py.
struct Given {
  nb::handle q, k, v, kv_starts, kv_lengths, sinks, causal, scale, window, return_lse, deterministic, batch_invariant,
      validate, kernel, device;

  static Given of(const nb::args& all) {
    return {all[0], all[1], all[2],  all[3],  all[4],  all[5],  all[6], all[7],
            all[8], all[9], all[10], all[11], all[12], all[13], all[14]};
  }
};

struct Operands {
  TensorView q, k, v;
  AttentionOptions options;

  Operands(Call& call, const Given& given)
      : q(call.input("q", given.q)),
        k(call.input("k", given.k)),
        v(call.input("v", given.v)),
        options{.causal = call.flag("causal", given.causal),
                .kv_starts = call.optional_input("kv_starts", given.kv_starts),
                .kv_lengths = call.optional_input("kv_lengths", given.kv_lengths),
                .sinks = call.optional_input("sinks", given.sinks),
                .deterministic = call.flag("deterministic", given.deterministic),
                .batch_invariant = call.flag("batch_invariant", given.batch_invariant),
                .validate = call.flag("validate", given.validate),
                .device = Call::device(given.device),
                .kernel = call.text("kernel", given.kernel),
                .stream = call.stream(),
                .allocator = call.allocator()} {
    if (!given.scale.is_none()) options.scale = call.real("scale", given.scale);
    if (!given.window.is_none()) options.window = call.integer("window", given.window);
  }
};

nb::object call_attention(nb::handle framework, nb::handle out, const nb::args& arguments) {
  const Given given = Given::of(arguments);
  Call call("attention", framework, given.q);
  Operands in(call, given);
  const Extents shape = attention_shape(in.q.shape, in.k.shape, in.v.shape);
  // A result that lies as the queries do goes into the next layer with no copy.
  const bool is_by_tokens = shape[1] > 1 && shape[2] > 1 && in.q.strides[1] < in.q.strides[2];
  const nb::object place =
      out.is_none() && is_by_tokens && !framework.attr("explains").is(Py_True)
          ? framework.attr("empty_by_tokens")(given.q, nb::make_tuple(shape[0], shape[1], shape[2], shape[3]))
          : nb::borrow(out);
  const MutableTensorView result = call.output(place, shape, nb::none(), in.q.dtype);
  if (call.flag("return_lse", given.return_lse))
    in.options.lse = call.output(nb::none(), {shape[0], shape[1], shape[2]}, nb::none(), DType::float32);
  return call.finish([&] { attention(in.q, in.k, in.v, result, in.options); },
                     [&] { return explain_attention(in.q, in.k, in.v, result, in.options); });
}

/// `results` are out, lse and their gradients, and `gradients` those of q, k, v and the sinks.
void call_backward(nb::handle framework, const nb::tuple& results, const nb::tuple& gradients,
                   const nb::args& arguments) {
  const Given given = Given::of(arguments);
  Call call("attention_backward", framework, given.q);
  const Operands in(call, given);
  const AttentionResults from{call.input("out", results[0]), call.input("lse", results[1]),
                              call.input("grad_out", results[2]), call.optional_input("grad_lse", results[3])};
  AttentionGradients to{call.writable("q's gradient", gradients[0]), call.writable("k's gradient", gradients[1]),
                        call.writable("v's gradient", gradients[2])};
  if (in.options.sinks) to.sinks = call.writable("the sinks' gradient", gradients[3]);
  call.run([&] { attention_backward(in.q, in.k, in.v, from, to, in.options); });
}

}  // namespace

void bind_attention(nb::module_& module) {
  module.def("attention", call_attention, nb::arg(), nb::arg().none(), nb::arg("arguments"));
  module.def("attention_backward", call_backward);
}

}  // namespace tegula::python
