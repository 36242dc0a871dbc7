#include "conformance/quantized_cases.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <ostream>
#include <random>

#include "conformance/product.hpp"
#include "conformance/trials.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::conformance {
namespace {

using detail::EitherView;

/// Lays out a case's arrays one after another. Before there is memory, it only counts.
class Arrays {
 public:
  Arrays(const QuantizedCase& product, const MutableTensorView& memory) : memory_(memory), product_(&product) {
    const auto groups = std::ssize(product.group_ends);
    const Extents b_lines = groups > 0 ? Extents{groups, product.n, product.k} : Extents{product.n, product.k};
    ends = take(DType::int32, {groups});
    one = take(DType::float32, {1});
    bias = take(product.plain, {product.n});
    a = matrix({product.m, product.k}, product.a, true);
    b = matrix(b_lines, product.b, false);
    if (product.b_runs_along_n) b.values = take(product.plain, {product.k, product.n}).transposed();
    out = matrix({product.m, product.n}, product.out, true);
  }

  /// With the blocks along its rows.
  struct Matrix {
    MutableTensorView values;
    std::optional<MutableQuantizedView> codes;
    MutableTensorView back;  ///< the codes' values

    [[nodiscard]] EitherView<const void> operand(bool is_turned) const {
      if (codes) return is_turned ? codes->transposed() : *codes;
      return is_turned ? values.transposed() : values;
    }
  };

  std::int64_t bytes = 0;
  MutableTensorView ends;
  MutableTensorView one;
  MutableTensorView bias;
  Matrix a;
  Matrix b;
  Matrix out;

 private:
  MutableTensorView take(DType dtype, const Extents& shape, bool is_dense = false) {
    Extents padded = shape;
    padded[shape.size() - 1] += is_dense ? 0 : product_->skew;
    const auto size = static_cast<std::int64_t>(size_of(dtype));
    const std::int64_t first = round_up(bytes, 256) + product_->skew * size;
    bytes = first + element_count(padded) * size;
    return {memory_.data != nullptr ? static_cast<std::byte*>(memory_.data) + first : nullptr, dtype, shape,
            row_major_strides(padded), memory_.device};
  }

  Matrix matrix(const Extents& shape, std::optional<Format> format, bool has_the_groups) {
    Matrix result{take(product_->plain, shape), {}, {}};
    if (!format) return result;
    MutableQuantizedView& view = result.codes.emplace(*format, shape, -1, ScaleRule::floor, product_->layout);
    if (has_the_groups && !product_->group_ends.empty()) view.group_ends = ends;
    if (format == Format::nvfp4) view.tensor_scale = one;
    view.codes = take(DType::uint8, view.codes_shape());
    view.scales = take(DType::uint8, view.scales_shape(), product_->layout != ScaleLayout::rows);
    result.back = take(DType::float32, shape);
    return result;
  }

  MutableTensorView memory_;
  const QuantizedCase* product_;
};

/// Each 16 of a line begin with the largest code, and each block has a scale of 1 or 2.
std::vector<float> fill(const MutableTensorView& view, std::optional<Format> format, std::mt19937& random) {
  constexpr std::array<float, 11> codes{0, 1, 2, 3, 4, 6, -1, -2, -3, -4, -6};
  const std::int64_t length = view.shape[view.rank() - 1];
  std::vector<float> values(element_count(view.shape));
  float scale = 1;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (i % length % detail::block_length(format.value_or(Format::mxfp8)) == 0)
      scale = static_cast<float>(1 + random() % 2);
    values[i] = scale * (i % length % 16 == 0 ? (random() % 2 == 0 ? 6.0F : -6.0F) : codes.at(random() % codes.size()));
  }
  copy({values.data(), DType::float32, view.shape}, view);
  return values;
}

/// Fills the operands, and gives the product.
std::vector<float> make_operands(const QuantizedCase& product, const Arrays& host) {
  std::mt19937 random(product.m + product.n + product.k);
  const std::vector<float> a = fill(host.a.values, product.a, random);
  const std::vector<float> b = fill(host.b.values, product.b, random);
  const std::vector<float> bias = fill(host.bias, {}, random);
  const std::vector<std::int32_t>& ends = product.group_ends;
  std::ranges::copy(ends, static_cast<std::int32_t*>(host.ends.data));
  *static_cast<float*>(host.one.data) = 1;
  std::vector<float> out(product.m * product.n);
  for (std::int64_t i = 0; i < (ends.empty() ? product.m : ends.back()); ++i) {
    const std::int64_t group = std::ranges::upper_bound(ends, i) - ends.begin();
    for (std::int64_t j = 0; j < product.n; ++j) {
      float sum = 0;
      for (std::int64_t k = 0; k < product.k; ++k)
        sum += a[i * product.k + k] * b[(group * product.n + j) * product.k + k];
      out[i * product.n + j] = product.activates ? std::max(sum + bias[j], 0.0F) : sum;
    }
  }
  return out;
}

Fault difference(const Tensor& expected, const Tensor& there) {
  Tensor seen(DType::uint8, expected.view().shape);
  copy(there.view(), seen.view());
  const auto bytes = [](const Tensor& one) {
    return std::span(static_cast<const std::uint8_t*>(one.view().data), one.view().shape[0]);
  };
  const auto [wanted, got] = std::ranges::mismatch(bytes(expected), bytes(seen));
  if (got == bytes(seen).end()) return std::nullopt;
  return detail::concat("byte ", got - bytes(seen).begin(), " of the arrays is ", int{*got}, " and should be ",
                        int{*wanted});
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const QuantizedCase& product) {
  const auto name = [&](std::optional<Format> format) { return format ? name_of(*format) : name_of(product.plain); };
  return stream << product.m << 'x' << product.n << 'x' << product.k << ' ' << name(product.a) << " by "
                << name(product.b) << " to " << name(product.out) << ", scales in " << name_of(product.layout)
                << ", a skew of " << product.skew << (product.activates ? ", relu" : "")
                << (product.group_ends.empty() ? "" : ", groups") << (product.has_nan ? ", a NaN" : "")
                << (product.b_runs_along_n ? ", b along n" : "");
}

std::vector<QuantizedCase> quantized_cases() {
  using enum Format;
  using enum ScaleLayout;
  return {{3, 70, 2048, {}, mxfp4},
          {16, 33, 1056, {}, mxfp8, {}, blackwell, DType::float16},
          {35, 135, 608, {}, nvfp4, {}, blackwell, DType::bfloat16, true},
          {19, 40, 736, {}, mxfp4, mxfp8, rows, DType::float16, true},
          {5, 40, 531, {}, nvfp4, mxfp8_e5m2, cdna4, DType::bfloat16, true, 3},
          {40, 3, 77, mxfp6, {}, {}, rows, DType::float16, true, 1},
          {133, 520, 64, {}, {}, mxfp8, blackwell, DType::bfloat16, false, 16},
          {70, 512, 72, {}, {}, mxfp8_e5m2, rows, DType::bfloat16, true, 0, {3, 68}},
          {9, 256, 64, {}, {}, mxfp6, blackwell, DType::float16, true},
          {21, 288, 64, {}, {}, mxfp8, rows, DType::float16, true},
          {20, 256, 200, {}, {}, mxfp4, cdna4, DType::float16},
          {17, 45, 33, {}, {}, nvfp4, blackwell, DType::bfloat16, true, 1},
          {130, 36, 288, mxfp8, mxfp8, {}, cdna4, DType::bfloat16, false, 16},
          {9, 130, 544, mxfp4, mxfp4, mxfp6_e3m2, blackwell},
          {33, 20, 160, mxfp8_e5m2, mxfp4, {}, rows, DType::float16, true},
          {20, 24, 192, nvfp4, nvfp4, {}, blackwell},
          {45, 40, 64, mxfp8, mxfp8, mxfp8, cdna4, DType::bfloat16, true, 0, {0, 5, 5, 41}},
          {20, 40, 96, {}, mxfp4, mxfp4, rows, DType::bfloat16, false, 0, {3, 19}}};
}

Fault fault_of(const QuantizedCase& product, Device device, const std::string& only, std::vector<std::string>* tried) {
  const Extents size{Arrays(product, {}).bytes};
  Tensor before(DType::uint8, size);
  Tensor after(DType::uint8, size);
  Tensor memory(DType::uint8, size, device);
  std::fill_n(static_cast<std::uint8_t*>(before.view().data), size[0], 0xff);
  const Arrays host(product, before.view());
  const Arrays there(product, memory.view());
  std::vector<float> exact = make_operands(product, host);
  DirtyAllocator dirty(device);

  copy(before.view(), memory.view());
  for (const auto operand : {&Arrays::a, &Arrays::b}) {
    const auto& [values, codes, back] = host.*operand;
    const auto& [its_values, its_codes, its_back] = there.*operand;
    if (!codes || !its_codes) continue;
    quantize(values, *codes);
    copy(values, back);
    quantize(its_values, *its_codes, {.allocator = &dirty});
    dequantize(*its_codes, its_back, {.allocator = &dirty});
  }
  if (const Fault fault = difference(before, memory)) return detail::concat(*fault, ", in converting for ", product);

  if (product.has_nan) {
    *static_cast<std::uint8_t*>(host.a.codes.value().scales.data) = 0xff;
    std::fill_n(exact.begin(), product.n, std::nanf(""));
  }
  copy(before.view(), after.view());
  const Arrays::Matrix expected = Arrays(product, after.view()).out;
  const TensorView result(exact.data(), DType::float32, expected.values.shape);
  if (expected.codes) quantize(result, *expected.codes);
  if (!expected.codes) copy(result, expected.values);

  const auto ends = product.group_ends.empty() ? std::nullopt : std::optional<TensorView>(there.ends);
  MatmulOptions options{.allocator = &dirty};
  if (product.activates) options = {.bias = there.bias, .activation = Activation::relu, .allocator = &dirty};
  const auto a = there.a.operand(false);
  const auto b = there.b.operand(true);
  for (const std::string& kernel :
       able_kernels(detail::explain_quantized_matmul(a, b, ends, there.out.operand(false), options))) {
    if (!kernel.starts_with(only)) continue;
    copy(before.view(), memory.view());
    options.kernel = kernel;
    detail::quantized_matmul(a, b, ends, there.out.codes ? EitherView<void>(*there.out.codes) : there.out.values,
                             options);
    if (const Fault fault = difference(after, memory))
      return detail::concat(*fault, ", for ", product, ", by ", kernel);
    if (tried != nullptr) tried->push_back(kernel);
  }
  return std::nullopt;
}

}  // namespace tegula::conformance
