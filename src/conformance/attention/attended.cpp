#include "conformance/attention/attended.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace tegula::conformance {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// A matrix unit may truncate its sums.
constexpr double float_step = 0x1p-23;

double rounding_of(DType dtype) {
  return dtype == DType::bfloat16 ? 0x1p-8 : dtype == DType::float16 ? 0x1p-11 : 0x1p-24;
}
double underflow_of(DType dtype) { return dtype == DType::float16 ? 0x1p-25 : 0x1p-120; }

/// A value, and how far from it a right result can be.
struct Bounded {
  double value = 0;
  double error = 0;

  /// `terms` are added up in float32.
  void add(double weight, double weight_error, double factor, int terms) {
    value += weight * factor;
    error += (weight_error + std::abs(weight) * terms * float_step) * std::abs(factor);
  }
};

/// Remembers the first element that is wrong.
class Verdict {
 public:
  void check(const char* name, HeadArray& array, std::array<int, 4> at, Bounded wanted) {
    const DType dtype = array.view().dtype;
    const double got = array.at(at[0], at[1], at[2], at[3]);
    const double bound = wanted.error +
                         (std::abs(wanted.value) + wanted.error) * (rounding_of(dtype) + 4 * float_step) +
                         (wanted.error > 0 ? underflow_of(dtype) : 0);
    if (got == wanted.value || (std::isfinite(wanted.value) && std::abs(got - wanted.value) <= bound) || result_)
      return;
    result_ = detail::concat(name, '[', at[0], ", ", at[1], ", ", at[2], ", ", at[3], "] is ", got,
                             ", and should be within ", bound, " of ", wanted.value);
  }

  void fetch(const char* name, HeadArray& array) {
    if (!array.fetch()) result_ = detail::concat("memory around ", name, " was written");
  }

  [[nodiscard]] Fault result() const { return result_; }

 private:
  Fault result_;
};

MutableTensorView heads_of(const HeadArray& array) {
  const MutableTensorView all = array.view();
  return {all.data, all.dtype, {all.shape[1]}, {all.strides[1]}, all.device};
}

}  // namespace

Attended::Attended(AttentionCase given, Device device)
    : spec(std::move(given)),
      q(spec.dtype, {spec.entries, spec.heads, spec.queries, spec.size}, spec.lay, device),
      k(spec.dtype, {spec.entries, spec.key_heads, spec.keys, spec.size}, spec.lay, device),
      v(spec.dtype, {spec.entries, spec.key_heads, spec.keys, spec.value_size.value_or(spec.size)}, spec.lay, device),
      out(spec.dtype, attention_shape(q.view().shape, k.view().shape, v.view().shape), spec.lay, device),
      lse(DType::float32, {spec.entries, spec.heads, spec.queries, 1}, spec.lay, device),
      sinks(spec.lay == Lay::dense ? DType::float32 : spec.dtype, {1, spec.heads, 1, 1}, spec.lay, device),
      grad_out(spec.dtype, out.view().shape, spec.lay, device),
      grad_lse(DType::float32, lse.view().shape, spec.lay, device),
      grad_q(spec.dtype, q.view().shape, spec.lay, device),
      grad_k(spec.dtype, k.view().shape, spec.lay, device),
      grad_v(spec.dtype, v.view().shape, spec.lay, device),
      grad_sinks(DType::float32, sinks.view().shape, spec.lay, device),
      options{.causal = spec.causal, .scale = spec.scale, .window = spec.window, .lse = lse.rows()} {
  const auto on_device = [&]<class T>(const std::vector<T>& values) -> std::optional<TensorView> {
    if (values.empty()) return std::nullopt;
    const DType dtype = sizeof(T) == 4 ? DType::int32 : DType::int64;
    copy({values.data(), dtype, {spec.entries}}, indices_.emplace_back(dtype, Extents{spec.entries}, device).view());
    return indices_.back().view();
  };
  options.kv_starts = on_device(spec.starts);
  options.kv_lengths = on_device(spec.lengths);
  if (spec.has_sinks) options.sinks = heads_of(sinks);
  spec.starts.resize(spec.entries);
  for (int entry = static_cast<int>(spec.lengths.size()); entry < spec.entries; ++entry)
    spec.lengths.push_back(spec.keys - spec.starts[entry]);

  std::mt19937 random(spec.queries * 1000 + spec.keys);
  std::normal_distribution<double> normal;
  for (HeadArray* array : {&q, &k, &v, &sinks, &grad_out, &grad_lse}) {
    each_element(array->view().shape, [&](int entry, int head, int row, int col) {
      const bool is_unused =
          (array == &k || array == &v) && (row < spec.starts[entry] || row - spec.starts[entry] >= spec.lengths[entry]);
      // Peaked weights make a wrong mask or a wrong factor stand out.
      if (!is_unused) array->at(entry, head, row, col) = (array == &q ? 2 : 1) * normal(random);
    });
    array->send();
  }
}

void Attended::forward(const std::string& kernel) {
  options.kernel = kernel;
  attention(q.view(), k.view(), v.view(), out.view(), options);
}

void Attended::forward_on_host() {
  Attended here(spec, Device::cpu());
  here.forward();
  for (const auto array : {&Attended::out, &Attended::lse}) {
    (here.*array).fetch();
    each_element((here.*array).view().shape,
                 [&](auto... place) { (this->*array).at(place...) = (here.*array).at(place...); });
    (this->*array).send();
  }
}

AttentionResults Attended::results() const {
  return {out.view(), lse.rows(), grad_out.view(),
          spec.has_sinks ? std::optional<TensorView>(grad_lse.rows()) : std::nullopt};
}

AttentionGradients Attended::gradients() const {
  return {grad_q.view(), grad_k.view(), grad_v.view(),
          spec.has_sinks ? std::optional(heads_of(grad_sinks)) : std::nullopt};
}

void Attended::backward(const std::string& kernel) {
  options.kernel = kernel;
  attention_backward(q.view(), k.view(), v.view(), results(), gradients(), options);
}

struct Attended::Row {
  int key_head;
  double scale;
  std::vector<int> keys{};
  std::vector<double> weights{};
  double lse = -infinity;
  double logit_error = 0;  ///< of any logit less the log-sum-exp, and so a weight's relative one
};

Attended::Row Attended::row_of(int entry, int head, int query) {
  Row row{head / (spec.heads / spec.key_heads), spec.scale.value_or(1 / std::sqrt(spec.size))};
  const int start = spec.starts[entry];
  const auto end = static_cast<int>(start + spec.lengths[entry]);
  const int place = end - spec.queries + query;
  const double sink = spec.has_sinks ? sinks.at(0, head, 0) : -infinity;
  double top = sink;
  double largest = 0;
  for (int key = start; key < end; ++key) {
    if ((spec.causal && key > place) || (spec.window && key <= place - *spec.window)) continue;
    double logit = 0;
    double magnitude = 0;
    for (int i = 0; i < spec.size; ++i) {
      const double term = row.scale * q.at(entry, head, query, i) * k.at(entry, row.key_head, key, i);
      logit += term;
      magnitude += std::abs(term);
    }
    row.keys.push_back(key);
    row.weights.push_back(logit);
    top = std::max(top, logit);
    largest = std::max(largest, magnitude);
  }
  if (top == -infinity) return row;
  double total = std::exp(sink - top);
  for (const double logit : row.weights) total += std::exp(logit - top);
  row.lse = top + std::log(total);
  for (double& weight : row.weights) weight = std::exp(weight - row.lse);
  // A dot product and a few roundings in each of two logits, and the sum of the weights.
  row.logit_error =
      (2 * (spec.size + 8) * (largest + std::abs(row.lse)) + static_cast<double>(row.keys.size()) + 16) * float_step;
  return row;
}

Fault Attended::forward_fault() {
  Verdict verdict;
  verdict.fetch("out", out);
  verdict.fetch("lse", lse);
  each_element(lse.view().shape, [&](int entry, int head, int query, int /*col*/) {
    const Row row = row_of(entry, head, query);
    verdict.check("lse", lse, {entry, head, query, 0}, {row.lse, row.logit_error});
    for (int col = 0; col < out.view().shape[3]; ++col) {
      Bounded sum;
      for (std::size_t i = 0; i < row.keys.size(); ++i) {
        const double error = row.weights[i] * (rounding_of(spec.dtype) + row.logit_error) + underflow_of(spec.dtype);
        sum.add(row.weights[i], error, v.at(entry, row.key_head, row.keys[i], col), static_cast<int>(row.keys.size()));
      }
      verdict.check("out", out, {entry, head, query, col}, sum);
    }
  });
  return verdict.result();
}

Fault Attended::backward_fault() {
  Verdict verdict;
  for (const auto& [name, array] : {std::pair{"out", &out},
                                    {"grad_q", &grad_q},
                                    {"grad_k", &grad_k},
                                    {"grad_v", &grad_v},
                                    {"grad_sinks", &grad_sinks}})
    verdict.fetch(name, *array);
  const int value_size = spec.value_size.value_or(spec.size);
  const int terms = spec.heads * spec.queries + spec.keys;
  const double rounding = rounding_of(spec.dtype);
  // The heads of a group may be added up in shares, each of which is rounded.
  const double sharing = spec.heads > spec.key_heads ? rounding : 0;
  std::vector<Bounded> of_keys(element_count(k.view().shape));
  std::vector<Bounded> of_values(element_count(v.view().shape));
  std::vector<Bounded> of_sinks(spec.heads);
  const auto key_index = [&](int entry, int head, int key) {
    return (entry * spec.key_heads + head) * spec.keys + key;
  };

  each_element(lse.view().shape, [&](int entry, int head, int query, int /*col*/) {
    const Row row = row_of(entry, head, query);
    // The rounded result is an operand of this pass.
    Bounded mean{spec.has_sinks ? -grad_lse.at(entry, head, query) : 0};
    for (int col = 0; col < value_size; ++col)
      mean.add(grad_out.at(entry, head, query, col), 0, out.at(entry, head, query, col), value_size);
    if (spec.has_sinks) {
      const double weight = std::exp(sinks.at(0, head, 0) - row.lse);
      of_sinks[head].add(weight, weight * row.logit_error, -mean.value, spec.entries * spec.queries);
      of_sinks[head].error += weight * mean.error;
    }
    std::vector<Bounded> of_query(spec.size);
    for (std::size_t i = 0; i < row.keys.size(); ++i) {
      const double weight = row.weights[i];
      const int index = key_index(entry, row.key_head, row.keys[i]);
      Bounded slope{-mean.value, mean.error};
      for (int col = 0; col < value_size; ++col) {
        const double grad = grad_out.at(entry, head, query, col);
        slope.add(grad, 0, v.at(entry, row.key_head, row.keys[i], col), value_size);
        of_values[index * value_size + col].add(
            weight, weight * (rounding + sharing + row.logit_error) + underflow_of(spec.dtype), grad, terms);
      }
      const double error =
          weight * (slope.error + (std::abs(slope.value) + slope.error) * (rounding + row.logit_error)) +
          underflow_of(spec.dtype);
      for (int col = 0; col < spec.size; ++col) {
        of_query[col].add(weight * slope.value, error, row.scale * k.at(entry, row.key_head, row.keys[i], col), terms);
        of_keys[index * spec.size + col].add(weight * slope.value, error + sharing * std::abs(weight * slope.value),
                                             row.scale * q.at(entry, head, query, col), terms);
      }
    }
    for (int col = 0; col < spec.size; ++col) verdict.check("grad_q", grad_q, {entry, head, query, col}, of_query[col]);
  });

  each_element(k.view().shape, [&](int entry, int head, int key, int col) {
    verdict.check("grad_k", grad_k, {entry, head, key, col}, of_keys[key_index(entry, head, key) * spec.size + col]);
  });
  each_element(v.view().shape, [&](int entry, int head, int key, int col) {
    verdict.check("grad_v", grad_v, {entry, head, key, col}, of_values[key_index(entry, head, key) * value_size + col]);
  });
  for (int head = 0; head < spec.heads && spec.has_sinks; ++head)
    verdict.check("grad_sinks", grad_sinks, {0, head, 0, 0}, of_sinks[head]);
  return verdict.result();
}

}  // namespace tegula::conformance
