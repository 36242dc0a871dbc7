#include "timing/product.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "tegula/core/integers.hpp"

namespace tegula::timing {
namespace {

/// Far more than L2 holds: by its hints to the cache, a kernel could keep a part of each of a few copies there.
constexpr double cold_bytes = 2e9;
constexpr float a_scale = 0.375;
constexpr float b_scale = 0.625;

bool has_scales(DType dtype) { return size_of(dtype) == 1 && !is_integer(dtype); }

Extents strides_of(std::int64_t rows, std::int64_t cols, Order order) {
  return order == Order::row_major ? Extents{cols, 1} : Extents{1, rows};
}

/// A dense matrix as the first of a batch.
template <class View>
void repeat(View& view, std::int64_t entries) {
  view.strides = {element_count(view.shape), view.strides[0], view.strides[1]};
  view.shape = {entries, view.shape[0], view.shape[1]};
}

/// The first, the last, and one from each equal stretch between.
std::vector<std::int64_t> sample_of(std::int64_t count, std::int64_t wanted) {
  std::mt19937_64 random(count);
  std::vector<std::int64_t> indices(std::min(count, wanted));
  const auto start_of = [&](std::int64_t i) { return i * count / std::ssize(indices); };
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    indices[i] = start_of(i) + static_cast<std::int64_t>(random() % (start_of(i + 1) - start_of(i)));
  }
  indices.front() = 0;
  indices.back() = count - 1;
  return indices;
}

long double gelu_tanh(long double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

template <class T>
bool holds_poison(const T* row, std::int64_t count) {
  // An integer's poison is -1, which can be right. An unwritten stretch is told by its length.
  constexpr std::size_t bytes = sizeof(T) * (std::is_integral_v<T> ? 8 : 1);
  std::array<std::uint8_t, bytes> ones{};
  ones.fill(0xff);
  for (std::int64_t i = 0; (count - i) * sizeof(T) >= bytes; ++i) {
    if (std::memcmp(static_cast<const void*>(row + i), ones.data(), bytes) == 0) return true;
  }
  return false;
}

/// The errors allowed, relative to an element and to its terms. The worst case's bound would pass a product that lost
/// terms where k is long. On random data the errors of summing stay far under it, even if each is a truncation.
std::array<double, 2> tolerances_of(const ProductShape& shape) {
  const DType result = shape.result_dtype();
  if (is_integer(result)) return {0, 0};
  const double rounding = std::ldexp(1.0, -detail::facts_of(result).precision);
  const double unit = std::ldexp(1.0, shape.dtype == DType::float64 ? -52 : -23);
  // A matrix unit keeps about 14 bits of fp8's sums, and a GPU's tanh has 11.
  const double coarse = has_scales(shape.dtype) || shape.fused ? 0x1p-11 : 0;
  return {rounding, (4 + static_cast<double>(shape.k) / 8) * unit + coarse};
}

}  // namespace

Product::Product(const ProductShape& shape, Stock& stock, int sample_side)
    : shape_(shape),
      stock_(&stock),
      copy_stride_(round_up(shape.entries * shape.k * shape.n, 256)),
      rows_(sample_of(shape.entries * shape.m, sample_side)),
      cols_(sample_of(shape.n, sample_side)) {
  const Device device = stock.device();
  const DType result = shape.result_dtype();
  copies_ =
      shape.cold ? static_cast<int>(cold_bytes / static_cast<double>(copy_stride_ * size_of(shape.dtype))) + 1 : 1;
  a_ = stock.numbers(Stock::Role::a, shape.dtype, shape.entries * shape.m * shape.k);
  b_ = stock.numbers(Stock::Role::b, shape.dtype, copies_ * copy_stride_);
  out_ = stock.room(shape.entries * shape.m * shape.n * size_of(result));
  views_ = {
      {a_.memory->view().data, shape.dtype, {shape.m, shape.k}, strides_of(shape.m, shape.k, shape.a_order), device},
      {b_.memory->view().data, shape.dtype, {shape.k, shape.n}, strides_of(shape.k, shape.n, shape.b_order), device},
      {out_->view().data, result, {shape.m, shape.n}, device}};
  if (shape.fused) {
    bias_ = stock.numbers(Stock::Role::bias, result, shape.n);
    views_.bias.emplace(bias_.memory->view().data, result, Extents{shape.n}, device);
  }
  if (has_scales(shape.dtype)) {
    // cuBLASLt wants each on 16 bytes.
    constexpr std::array<float, 8> both{a_scale, 0, 0, 0, b_scale};
    const MutableTensorView there = scales_.emplace(DType::float32, Extents{both.size()}, device).view();
    copy({both.data(), DType::float32, there.shape}, there);
    views_.a_scale.emplace(there.data, DType::float32, Extents{1, 1}, device);
    views_.b_scale.emplace(static_cast<float*>(there.data) + 4, DType::float32, Extents{1, 1}, device);
  }
  shape.dtype == DType::float64 ? compute_sample<long double>() : compute_sample<double>();
  if (shape.entries == 1) return;
  repeat(views_.a, shape.entries);
  repeat(views_.b, shape.entries);
  repeat(views_.out, shape.entries);
}

template <class Sum>
void Product::compute_sample() {
  const std::size_t width = cols_.size();
  std::vector<Sum> sums(rows_.size() * width);
  std::vector<double> squares(sums.size());
  std::vector<double> b(width);
  for (std::int64_t p = 0; p < shape_.k; ++p) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const std::int64_t entry = rows_[i] / shape_.m;
      const std::int64_t row = rows_[i] % shape_.m;
      if (i == 0 || shape_.entries > 1) {
        const std::int64_t first = entry * shape_.k * shape_.n + p * views_.b.strides[0];
        for (std::size_t j = 0; j < width; ++j) b[j] = b_[first + cols_[j] * views_.b.strides[1]];
      }
      const double a = a_[entry * shape_.m * shape_.k + row * views_.a.strides[0] + p * views_.a.strides[1]];
      for (std::size_t j = 0; j < width; ++j) {
        sums[i * width + j] += Sum{a} * b[j];
        squares[i * width + j] += a * a * b[j] * b[j];
      }
    }
  }
  const double scale = scales_ ? a_scale * b_scale : 1;
  for (std::size_t at = 0; at < sums.size(); ++at) {
    const long double sum = scale * sums[at];
    expected_.push_back(
        {shape_.fused ? gelu_tanh(sum + bias_[cols_[at % width]]) : sum, scale * std::sqrt(squares[at])});
  }
}

MatmulOptions Product::options(const std::string& kernel) const {
  return {.bias = views_.bias,
          .activation = shape_.fused ? Activation::gelu_tanh : Activation::none,
          .a_scale = views_.a_scale,
          .b_scale = views_.b_scale,
          .method = shape_.method,
          .kernel = kernel,
          .stream = stock_->stream(),
          .allocator = stock_};
}

Contender Product::contender(std::string name, std::function<void(const Views&)> multiply) {
  const auto launch = [self = shared_from_this(), multiply = std::move(multiply)] {
    Views in = self->views_;
    in.b.data = static_cast<const std::byte*>(in.b.data) + self->next_copy_ * self->copy_stride_ * size_of(in.b.dtype);
    self->next_copy_ = (self->next_copy_ + 1) % self->copies_;
    multiply(in);
  };
  return {std::move(name), launch, copies_};
}

Contender Product::by_library(const std::string& kernel) {
  const MatmulOptions with = options(kernel);
  return contender(explain_matmul(views_.a, views_.b, views_.out, with).kernel,
                   [with](const Views& in) { matmul(in.a, in.b, in.out, with); });
}

bool Product::is_right(const Contender& contender) {
  const MutableTensorView& out = views_.out;
  const std::size_t row_bytes = shape_.n * size_of(out.dtype);
  stock_->poison(out.data, shape_.entries * shape_.m * row_bytes);
  next_copy_ = 0;
  contender.launch();

  const auto [rounding, drift] = tolerances_of(shape_);
  Tensor row(out.dtype, {shape_.n});
  long double errors = 0;
  long double values = 0;
  long double sizes = 0;
  const Expected* expected = expected_.data();
  for (const std::int64_t index : rows_) {
    copy({static_cast<std::byte*>(out.data) + index * row_bytes, out.dtype, {shape_.n}, out.device}, row.view(),
         stock_->stream());
    const bool is_near =
        detail::visit_dtype(out.dtype, [&, slack = 2 * rounding + 8 * drift]<class T>(std::type_identity<T>) {
          const auto* found = static_cast<const T*>(row.view().data);
          return !holds_poison(found, shape_.n) && std::ranges::all_of(cols_, [&](std::int64_t col) {
            const auto [value, size] = *expected++;
            const long double error = std::abs(static_cast<double>(found[col]) - value);
            errors += error * error;
            values += value * value;
            sizes += size * size;
            return error <= slack * (std::abs(value) + size);
          });
        });
    if (!is_near) return false;
  }
  return std::sqrt(errors) <= rounding * std::sqrt(values) + drift * std::sqrt(sizes);
}

Contender Product::checked(Contender contender) {
  if (!is_right(contender)) throw WrongResult("the result of " + contender.name + " is wrong");
  return contender;
}

}  // namespace tegula::timing
