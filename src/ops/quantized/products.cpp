// `matmul` and `grouped_matmul`, where some matrix is quantised.

#include <numeric>
#include <variant>

#include "ops/arrays.hpp"
#include "ops/matmul_arguments.hpp"
#include "ops/matmul_choice.hpp"
#include "ops/quantized/views.hpp"
#include "ops/views.hpp"

namespace tegula {
namespace {

using detail::EitherView;

template <class Data>
const BasicQuantizedView<Data>* if_quantized(const EitherView<Data>& view) {
  return std::get_if<BasicQuantizedView<Data>>(&view);
}

/// A quantised view becomes its codes, with the shape and the order of its values.
template <class Data>
BasicTensorView<Data> as_matrices(const EitherView<Data>& view) {
  const auto* const q = if_quantized(view);
  if (q == nullptr) return std::get<BasicTensorView<Data>>(view);
  Extents strides = q->codes.strides;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) strides[axis] = ops::step_of(q->codes, axis);
  return {q->codes.data, DType::uint8, q->shape,
          ops::with_axis_moved(strides, strides.size() - 1, ops::axis_in(q->shape, q->axis)), q->codes.device};
}

bool is_float_of_16_or_32(DType dtype) { return size_of(dtype) == 2 || dtype == DType::float32; }

/// It holds the addresses of its own members.
class Product : public ops::Arrays {
 public:
  Product(const EitherView<const void>& a, const EitherView<const void>& b, const std::optional<TensorView>& ends,
          const EitherView<void>& out, const MatmulOptions& options)
      : Arrays(ends ? "grouped_matmul" : "matmul"), a_(a), b_(b), ends_(ends), out_(out), options_(options) {
    std::visit([&](auto& view) { reads("a", view); }, a_);
    std::visit([&](auto& view) { reads("b", view); }, b_);
    reads("bias", options_.bias);
    reads("a_scale", options_.a_scale);
    reads("b_scale", options_.b_scale);
    reads("group_ends", ends_);
    if (auto* const plain = std::get_if<MutableTensorView>(&out_)) {
      writes("out", *plain, options.beta != 0.0);
    } else {
      writes("out", std::get<MutableQuantizedView>(out_));
    }
    const ops::MatmulTensors all = tensors();
    ops::check_matmul_shapes(all);
    check_axes(all);
    check_types(all);
    place(options.device);
    if (options.validate) validate(all);
  }

  plan::MatmulProblem operator()() const {
    const ops::MatmulTensors all = tensors();
    plan::MatmulProblem problem = ops::unfolded_problem(all, options_);
    if (const auto* const out = if_quantized(out_)) problem.out_blocks = scales_of("out", *out, all.a.rank() > 1);
    if (problem.k() > 0) {
      if (const auto* const a = if_quantized(a_)) problem.a_blocks = scales_of("a", *a, true, false);
      if (const auto* const b = if_quantized(b_)) problem.b_blocks = scales_of("b", *b, true, false);
    } else if (has_quantized_operand()) {
      // With no terms, the operands' type is all the same.
      problem.a.dtype = problem.b.dtype = problem.out.dtype == DType::float16 ? DType::float16 : DType::bfloat16;
    }
    return problem.folded();
  }

 private:
  [[nodiscard]] bool has_quantized_operand() const {
    return if_quantized(a_) != nullptr || if_quantized(b_) != nullptr;
  }

  [[nodiscard]] ops::MatmulTensors tensors() const {
    const auto multiplier = [&](char name, const EitherView<const void>& operand,
                                const std::optional<TensorView>& given) {
      const auto* const q = if_quantized(operand);
      if (q == nullptr || !q->tensor_scale) return given;
      if (given) refuse(Error::Kind::unsupported, name, " has a tensor scale, so it takes no ", name, "_scale");
      return std::optional(TensorView(q->tensor_scale->data, DType::float32, {}, q->tensor_scale->device));
    };
    return {as_matrices(a_),
            as_matrices(b_),
            as_matrices(out_),
            options_.bias,
            multiplier('a', a_, options_.a_scale),
            multiplier('b', b_, options_.b_scale),
            ends_};
  }

  void check_axes(const ops::MatmulTensors& all) const {
    const auto check = [&](std::string_view name, const auto* q, std::size_t from_end, std::string_view wanted) {
      if (q == nullptr || ops::axis_in(q->shape, q->axis) + from_end == q->shape.size()) return;
      refuse(Error::Kind::value, name, " is ", q->shape, " with its blocks along axis ", q->axis,
             "; they must run along ", wanted, ", which is axis -", from_end);
    };
    check("a", if_quantized(a_), 1, "k");
    check("b", if_quantized(b_), all.b.rank() > 1 ? 2 : 1, "k");
    const auto* const out = if_quantized(out_);
    check("out", out, 1, "n");
    if (out == nullptr) return;
    if (all.b.rank() == 1)
      refuse(Error::Kind::unsupported, "b is a vector, so the result has no axis n for its blocks");
    if (all.a.rank() == 1 && all.out.rank() > 1 && out->scale_layout != ScaleLayout::rows)
      refuse(Error::Kind::unsupported, "a is a vector and b a batch, so the result's scales must have the layout rows");
  }

  /// What a plain product would not check, and then the rest as that of one.
  void check_types(ops::MatmulTensors all) const {
    if (options_.method == Method::exact || options_.method == Method::ozaki)
      refuse(Error::Kind::type, "the ", name_of(options_.method), " method takes and gives no quantised tensor");
    if (has_quantized_operand()) {
      const bool a_is_plain = if_quantized(a_) == nullptr;
      const bool both = !a_is_plain && if_quantized(b_) != nullptr;
      const DType other = both ? DType::float8_e4m3fn : a_is_plain ? all.a.dtype : all.b.dtype;
      if (!both && size_of(other) != 2) {
        refuse(Error::Kind::type, a_is_plain ? 'a' : 'b', " is ", other,
               "; beside a quantised operand it must be bfloat16, float16 or quantised too");
      }
      if (both && if_quantized(out_) == nullptr && !is_float_of_16_or_32(all.out.dtype))
        refuse(Error::Kind::type, "quantised operands give bfloat16, float16 or float32, but out is ", all.out.dtype);
      all.a.dtype = all.b.dtype = other;
    }
    if (const auto* const out = if_quantized(out_)) {
      if (size_of(all.a.dtype) > 4) refuse(Error::Kind::type, all.a.dtype, " operands give no quantised result");
      if (options_.beta != 0.0) refuse(Error::Kind::unsupported, "a quantised result takes no beta");
      if (out->format == Format::nvfp4 && !out->tensor_scale)
        refuse(Error::Kind::value,
               "an nvfp4 result needs its tensor scale beforehand; give a quantised out that has one");
      if (all.bias && !is_float_of_16_or_32(all.bias->dtype))
        refuse(Error::Kind::type, "bias is ", all.bias->dtype, "; it must be bfloat16, float16 or float32");
      if (all.bias) all.bias->dtype = DType::float32;
      all.out.dtype = DType::float32;
    }
    ops::check_matmul_types(all, options_);
  }

  void validate(const ops::MatmulTensors& all) const {
    if (ends_) ops::validate_ends(all.operation(), *ends_, all.out.shape[0], options_.stream);
    for (const auto* const q : {if_quantized(a_), if_quantized(b_)}) {
      if (q != nullptr) ops::validate_groups(all.operation(), *q, options_.stream);
    }
    if (const auto* const out = if_quantized(out_)) ops::validate_groups(all.operation(), *out, options_.stream);
  }

  /// A kernel finds an entry's scales from where its codes are.
  [[nodiscard]] plan::BlockScales scales_of(std::string_view name, const QuantizedView& q, bool has_lines,
                                            bool keeps_tensor_scale = true) const {
    plan::BlockScales scales = ops::scales_of(q, has_lines || q.shape.size() == 1);
    if (!keeps_tensor_scale) scales.tensor_scale = nullptr;
    const std::size_t axes = q.shape.size() - std::min<std::size_t>(q.shape.size(), has_lines ? 2 : 1);
    std::int64_t unit = 0;
    for (std::size_t axis = 0; axis < axes; ++axis) unit = std::gcd(unit, ops::step_of(q.codes, axis));
    for (std::size_t axis = 0; axis < axes && unit != 0; ++axis) {
      if (ops::step_of(q.codes, axis) == 0) continue;
      scales.entry_codes = unit;
      scales.entry_scales = ops::step_of(q.scales, axis) / (ops::step_of(q.codes, axis) / unit);
    }
    for (std::size_t axis = 0; axis < axes && element_count(q.shape) > 0; ++axis) {
      if (scales.shift_for(ops::step_of(q.codes, axis)) == ops::step_of(q.scales, axis)) continue;
      refuse(Error::Kind::unsupported, name, "'s codes have strides of ", q.codes.strides, " and its scales of ",
             q.scales.strides, ", which are not in proportion over the batch; make both contiguous");
    }
    return scales;
  }

  EitherView<const void> a_;
  EitherView<const void> b_;
  std::optional<TensorView> ends_;
  EitherView<void> out_;
  MatmulOptions options_;
};

/// A result with no rows may still have padding.
void zero_padding(const MutableQuantizedView& out, const MatmulOptions& options) {
  const TensorView none(nullptr, DType::float32, out.shape, out.codes.device);
  quantize(none, out, {.device = options.device, .stream = options.stream, .allocator = options.allocator});
}

}  // namespace

void detail::quantized_matmul(const EitherView<const void>& a, const EitherView<const void>& b,
                              const std::optional<TensorView>& group_ends, const EitherView<void>& out,
                              const MatmulOptions& options) {
  Product call(a, b, group_ends, out, options);
  call.run(ops::matmul_chooser(), call, options);
  if (const auto* const q = if_quantized(out); q != nullptr && element_count(q->shape) == 0) zero_padding(*q, options);
}

Explanation detail::explain_quantized_matmul(const EitherView<const void>& a, const EitherView<const void>& b,
                                             const std::optional<TensorView>& group_ends,
                                             const EitherView<const void>& out, const MatmulOptions& options) {
  const auto unwritten = [](const auto& view) { return EitherView<void>(ops::unwritten(view)); };
  Product call(a, b, group_ends, std::visit(unwritten, out), options);
  return call.explain(ops::matmul_chooser(), call, options.kernel);
}

}  // namespace tegula
