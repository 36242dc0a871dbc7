#include "ops/attention.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "cpu/attention/rows.hpp"
#include "cpu/host_memory.hpp"
#include "kernels/attention/rows.hpp"
#include "ops/arrays.hpp"
#include "ops/views.hpp"

namespace tegula {
namespace {

using plan::AttentionProblem;

/// Its lanes are counted in 32 bits, and each thread's workspace grows with it.
constexpr std::int64_t largest_size = 1 << 16;

plan::Chooser<AttentionProblem>& chooser() {
  const auto catalogue = [] {
    auto all = attending::gpu_candidates();
    std::ranges::copy(cpu::attention_candidates(), std::back_inserter(all));
    return all;
  };
  // Never destroyed, so that a user's static destructor can still attend.
  static auto& made = *new plan::Chooser(catalogue(), plan::Tuning{});
  return made;
}

/// Of [batch, heads, rows, cols], or of [batch, heads, rows] as one column.
plan::Heads heads_of(const TensorView& view) {
  const bool has_cols = view.rank() == 4;
  return {ops::unwritten(view).data,
          ops::step_of(view, 0),
          ops::step_of(view, 1),
          ops::step_of(view, 2),
          has_cols ? ops::step_of(view, 3) : 0,
          static_cast<int>(view.shape[1]),
          static_cast<int>(view.shape[2]),
          static_cast<int>(has_cols ? view.shape[3] : 1)};
}

plan::Numbers numbers_of(const std::optional<TensorView>& view) {
  return view ? plan::Numbers{view->data, ops::step_of(*view, 0), view->dtype, true} : plan::Numbers{};
}

/// What the two passes share. It holds the addresses of its own members.
class Attending : public ops::Arrays {
 public:
  Attending(std::string_view operation, const TensorView& q, const TensorView& k, const TensorView& v,
            const AttentionOptions& options)
      : Arrays(operation, "attention"), q_(q), k_(k), v_(v), options_(options) {
    reads("q", q_);
    reads("k", k_);
    reads("v", v_);
    reads("kv_starts", options_.kv_starts);
    reads("kv_lengths", options_.kv_lengths);
    reads("sinks", options_.sinks);
    shape_ = attention_shape(q.shape, k.shape, v.shape);
    if (q.dtype != DType::float32 && q.dtype != DType::bfloat16 && q.dtype != DType::float16)
      refuse(Error::Kind::type, "q is ", q.dtype, "; it must be bfloat16, float16 or float32");
    expect("k", k, k.shape, {q.dtype});
    expect("v", v, v.shape, {q.dtype});
    if (options.kv_starts) expect("kv_starts", *options.kv_starts, {shape_[0]}, {DType::int32, DType::int64});
    if (options.kv_lengths) expect("kv_lengths", *options.kv_lengths, {shape_[0]}, {DType::int32, DType::int64});
    if (options.sinks) expect("sinks", *options.sinks, {shape_[1]}, {DType::float32, q.dtype});
    if (options.window && !options.causal) refuse(Error::Kind::value, "a window needs causal");
    if (options.window && *options.window < 1)
      refuse(Error::Kind::value, "window is ", *options.window, "; it must be at least 1");
    if (options.scale && !(*options.scale >= std::numeric_limits<float>::min() &&
                           *options.scale <= std::numeric_limits<float>::max() / 2))
      refuse(Error::Kind::value, "scale is ", *options.scale, "; it must be positive, and within the range of float32");
  }

 protected:
  void expect(std::string_view name, const TensorView& view, const Extents& shape,
              std::initializer_list<DType> types) const {
    if (view.shape != shape)
      refuse(Error::Kind::value, name, " must have the shape ", shape, ", but it has ", view.shape);
    if (std::ranges::find(types, view.dtype) != types.end()) return;
    const DType first = *types.begin();
    const DType last = *std::prev(types.end());
    refuse(Error::Kind::type, name, " is ", view.dtype, "; it must be ", first, last == first ? "" : " or ",
           last == first ? "" : name_of(last));
  }

  [[nodiscard]] Extents rows_shape() const { return {shape_[0], shape_[1], shape_[2]}; }

  /// Once all the arrays are known.
  void settle() {
    place(options_.device);
    if ((options_.kv_starts || options_.kv_lengths) && (options_.validate || q_.device == Device::cpu())) validate();
  }

  [[nodiscard]] AttentionProblem operands() const {
    return {.dtype = q_.dtype,
            .is_causal = options_.causal,
            .is_deterministic = options_.deterministic,
            .is_batch_invariant = options_.batch_invariant,
            .entries = static_cast<int>(shape_[0]),
            .window = static_cast<int>(
                std::min<std::int64_t>(options_.window.value_or(plan::Mask::longest), plan::Mask::longest)),
            .scale = static_cast<float>(options_.scale.value_or(1 / std::sqrt(static_cast<double>(q_.shape[3])))),
            .q = heads_of(q_),
            .k = heads_of(k_),
            .v = heads_of(v_),
            .starts = numbers_of(options_.kv_starts),
            .lengths = numbers_of(options_.kv_lengths),
            .sinks = numbers_of(options_.sinks)};
  }

  TensorView q_, k_, v_;      // NOLINT(readability-identifier-naming)
  AttentionOptions options_;  // NOLINT(readability-identifier-naming)
  Extents shape_;             // NOLINT(readability-identifier-naming)

 private:
  void validate() const {
    std::vector<Tensor> fetched;
    const auto on_host = [&](const std::optional<TensorView>& view) {
      if (!view || view->device == Device::cpu()) return numbers_of(view);
      copy(*view, fetched.emplace_back(view->dtype, view->shape).view(), options_.stream);
      return numbers_of(fetched.back().view());
    };
    const plan::Numbers starts = on_host(options_.kv_starts);
    const plan::Numbers lengths = on_host(options_.kv_lengths);
    const std::int64_t capacity = k_.shape[2];
    for (int entry = 0; entry < shape_[0]; ++entry) {
      const std::int64_t start = starts.integer<cpu::HostMemory>(entry, 0);
      const std::int64_t length = lengths.integer<cpu::HostMemory>(entry, 0);
      if (start < 0 || start > capacity)
        refuse(Error::Kind::value, "kv_starts[", entry, "] is ", start, ", outside k's ", capacity, " keys");
      if (length < 0 || length > capacity - start)
        refuse(Error::Kind::value, "kv_lengths[", entry, "] is ", length, "; from key ", start, " on, k has ",
               capacity - start);
    }
  }
};

class Forward : public Attending {
 public:
  Forward(const TensorView& q, const TensorView& k, const TensorView& v, const MutableTensorView& out,
          const AttentionOptions& options)
      : Attending("attention", q, k, v, options), out_(out) {
    writes("out", out_);
    expect("out", out, shape_, {q.dtype});
    if (options_.lse) {
      writes("lse", *options_.lse);
      expect("lse", *options_.lse, rows_shape(), {DType::float32});
    }
    settle();
  }

  [[nodiscard]] AttentionProblem problem() const {
    AttentionProblem problem = operands();
    problem.out = heads_of(out_);
    if (options_.lse) problem.lse = heads_of(*options_.lse);
    return problem;
  }

 private:
  MutableTensorView out_;
};

class Backward : public Attending {
 public:
  Backward(const TensorView& q, const TensorView& k, const TensorView& v, const AttentionResults& results,
           const AttentionGradients& gradients, const AttentionOptions& options)
      : Attending("attention_backward", q, k, v, options), results_(results), gradients_(gradients) {
    const auto take = [&](const char* name, TensorView& view, const Extents& shape, DType dtype) {
      reads(name, view);
      expect(name, view, shape, {dtype});
    };
    const auto give = [&](const char* name, MutableTensorView& view, const Extents& shape, DType dtype) {
      writes(name, view);
      expect(name, view, shape, {dtype});
    };
    take("out", results_.out, shape_, q.dtype);
    take("lse", results_.lse, rows_shape(), DType::float32);
    take("grad_out", results_.grad_out, shape_, q.dtype);
    if (results_.grad_lse) take("grad_lse", *results_.grad_lse, rows_shape(), DType::float32);
    give("q's gradient", gradients_.q, q.shape, q.dtype);
    give("k's gradient", gradients_.k, k.shape, q.dtype);
    give("v's gradient", gradients_.v, v.shape, q.dtype);
    if (gradients_.sinks && !options.sinks)
      refuse(Error::Kind::value, "the sinks' gradient is asked for, but there are none");
    if (gradients_.sinks) give("the sinks' gradient", *gradients_.sinks, {shape_[1]}, DType::float32);
    settle();
  }

  [[nodiscard]] AttentionProblem problem() const {
    AttentionProblem problem = operands();
    problem.is_backward = true;
    problem.out = heads_of(results_.out);
    problem.lse = heads_of(results_.lse);
    problem.grad_out = heads_of(results_.grad_out);
    if (results_.grad_lse) problem.grad_lse = heads_of(*results_.grad_lse);
    problem.grad_q = heads_of(gradients_.q);
    problem.grad_k = heads_of(gradients_.k);
    problem.grad_v = heads_of(gradients_.v);
    if (const auto& sinks = gradients_.sinks)
      problem.grad_sinks = {.data = sinks->data, .head_stride = ops::step_of(*sinks, 0), .heads = problem.q.heads};
    return problem;
  }

 private:
  AttentionResults results_;
  AttentionGradients gradients_;
};

}  // namespace

Extents attention_shape(const Extents& q, const Extents& k, const Extents& v) {
  const auto require = [&](bool holds, const auto&... what) {
    if (!holds) detail::fail(Error::Kind::value, "attention: q is ", q, ", k is ", k, " and v is ", v, "; ", what...);
  };
  require(q.size() == 4 && k.size() == 4 && v.size() == 4, "each must be [batch, heads, length, size]");
  for (const Extents* shape : {&q, &k, &v}) element_count(*shape);
  require(q[0] == k[0] && k[0] == v[0], "they must have one batch");
  require(k[1] == v[1] && k[2] == v[2], "k and v must have the same heads and length");
  require(k[1] > 0 && q[1] > 0 && q[1] % k[1] == 0, "q's heads must be a multiple of k's, and neither may have none");
  require(q[3] == k[3], "q and k must have one size");
  require(std::min(q[3], v[3]) > 0 && std::max(q[3], v[3]) <= largest_size, "a size must be from 1 to ", largest_size);
  constexpr std::int64_t longest = plan::Mask::longest;
  require(q[0] <= longest / q[1] && q[2] <= longest / (q[1] / k[1]) && k[2] <= longest && q[1] <= longest,
          "a batch's heads, a head's keys, and the queries that share them must each number at most ", longest);
  return {q[0], q[1], q[2], v[3]};
}

void attention(const TensorView& q, const TensorView& k, const TensorView& v, const MutableTensorView& out,
               const AttentionOptions& options) {
  Forward call(q, k, v, out, options);
  call.run(chooser(), [&] { return call.problem(); }, options);
}

void attention_backward(const TensorView& q, const TensorView& k, const TensorView& v, const AttentionResults& results,
                        const AttentionGradients& gradients, const AttentionOptions& options) {
  Backward call(q, k, v, results, gradients, options);
  call.run(chooser(), [&] { return call.problem(); }, options);
}

Explanation explain_attention(const TensorView& q, const TensorView& k, const TensorView& v, const TensorView& out,
                              const AttentionOptions& options) {
  Forward call(q, k, v, ops::unwritten(out), options);
  return call.explain(chooser(), [&] { return call.problem(); }, options.kernel);
}

Explanation ops::explain_attention_backward(const TensorView& q, const TensorView& k, const TensorView& v,
                                            const AttentionResults& results, const AttentionGradients& gradients,
                                            const AttentionOptions& options) {
  Backward call(q, k, v, results, gradients, options);
  return call.explain(chooser(), [&] { return call.problem(); }, options.kernel);
}

}  // namespace tegula
