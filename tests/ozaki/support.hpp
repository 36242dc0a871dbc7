// Products of real or complex numbers in any layout, and MPFR's verdict on their results.
#pragma once

#include <array>
#include <cmath>
#include <complex>
#include <optional>
#include <random>
#include <vector>

#include "exact/support.hpp"
#include "kernels/ozaki/work.hpp"

namespace tegula::test {

using Complex = std::complex<double>;

inline constexpr std::array emulated_types{DType::float64, DType::float32, DType::complex128, DType::complex64};

/// A matrix of any of those types, held as the widest.
struct Numbers {
  Numbers(std::int64_t height, std::int64_t width) : rows(height), cols(width), values(height * width) {}

  template <class Source>
  Numbers(std::int64_t height, std::int64_t width, const Source& source) : Numbers(height, width) {
    for (std::int64_t i = 0; i < rows * cols; ++i) values[i] = source(i / cols, i % cols);
  }

  Complex& operator()(std::int64_t row, std::int64_t col) { return values[row * cols + col]; }
  Complex operator()(std::int64_t row, std::int64_t col) const { return values[row * cols + col]; }

  /// To what the type holds.
  void round(DType dtype) {
    const auto part = [dtype](double x) {
      // GCC 12's vectoriser drops a pair of conversions to float and back.
      const volatile auto narrow = static_cast<float>(x);
      return part_of(dtype) == DType::float32 ? narrow : x;
    };
    for (Complex& x : values) x = {part(x.real()), is_complex(dtype) ? part(x.imag()) : 0};
  }

  std::int64_t rows;
  std::int64_t cols;
  std::vector<Complex> values;
};

struct Layout {
  bool by_columns = false;
  int step = 1;  ///< along a line; it may be negative
  bool is_conjugated = false;
};

/// Numbers on a device, with NaN in every gap and all round them.
class Placed {
 public:
  Placed(const Numbers& numbers, DType dtype, Layout layout, Device device)
      : line_(std::abs(layout.step) * (layout.by_columns ? numbers.rows : numbers.cols) + 3),
        first_(line_ + (layout.step < 0 ? line_ - 3 : 1)),
        all_(((layout.by_columns ? numbers.cols : numbers.rows) + 2) * line_, Complex(NAN, NAN)),
        memory_(dtype, {std::ssize(all_)}, device),
        view_(static_cast<std::byte*>(memory_.view().data) + first_ * size_of(dtype), dtype,
              {numbers.rows, numbers.cols},
              layout.by_columns ? Extents{layout.step, line_} : Extents{line_, layout.step}, device) {
    view_.conjugated = layout.is_conjugated;
    for (std::int64_t i = 0; i < numbers.rows * numbers.cols; ++i) at(i) = as_stored(numbers.values[i]);
    copy(host(), memory_.view());
  }

  [[nodiscard]] const MutableTensorView& view() const { return view_; }

  Numbers fetched() {
    copy(memory_.view(), host());
    Numbers numbers(view_.shape[0], view_.shape[1]);
    for (std::int64_t i = 0; i < numbers.rows * numbers.cols; ++i)
      numbers.values[i] = as_stored(std::exchange(at(i), Complex(NAN, NAN)));
    EXPECT_TRUE(std::ranges::all_of(all_, [](Complex x) { return std::isnan(x.real()); })) << "it wrote outside";
    return numbers;
  }

 private:
  Complex& at(std::int64_t i) {
    return all_[first_ + i / view_.shape[1] * view_.strides[0] + i % view_.shape[1] * view_.strides[1]];
  }
  [[nodiscard]] Complex as_stored(Complex x) const { return view_.conjugated ? std::conj(x) : x; }
  MutableTensorView host() {
    if (is_complex(view_.dtype)) return {all_.data(), DType::complex128, {std::ssize(all_)}};
    return {all_.data(), DType::float64, {std::ssize(all_)}, {2}};
  }

  std::int64_t line_;
  std::int64_t first_;
  std::vector<Complex> all_;
  Tensor memory_;
  MutableTensorView view_;
};

/// Gives dirty workspace, and keeps it to tell what the device decided.
class Witness : public Allocator {
 public:
  explicit Witness(Device device) : device_(device) {}

  void* allocate(std::size_t size, Stream /*stream*/) override {
    bytes = size;
    const std::vector<std::int8_t> dirt(size, 0x6b);
    memory_.emplace(DType::int8, Extents{std::ssize(dirt)}, device_);
    copy({dirt.data(), DType::int8, {std::ssize(dirt)}}, memory_->view());
    return memory_->view().data;
  }
  void deallocate(void* /*memory*/, Stream /*stream*/) noexcept override {}

  /// Of the last block.
  [[nodiscard]] ozaki::Record record() const {
    ozaki::Record found{};
    const Extents size{sizeof(found)};
    copy({memory_.value().view().data, DType::int8, size, device_}, {&found, DType::int8, size});
    return found;
  }

  /// 0 where the native kernel did the product.
  [[nodiscard]] int moduli() const {
    const auto choices = record().choices;
    return std::ranges::find(choices, 1, &ozaki::Choice::is_settled)->moduli;
  }

  std::size_t bytes = 0;

 private:
  Device device_;
  std::optional<Tensor> memory_;
};

/// out = alpha·a@b + beta·old + bias.
struct Trial {
  DType dtype;
  Numbers a;
  Numbers b;
  Complex alpha = 1;
  Complex beta = 0;
  std::optional<Numbers> old{};
  std::optional<Numbers> bias{};
  std::array<Layout, 4> layouts{};  ///< of a, b, out and the bias

  Numbers run(Device device, Method method, const std::string& kernel, Allocator* allocator = nullptr) {
    if (!old) old.emplace(a.rows, b.cols, [](auto, auto) { return Complex(NAN, NAN); });
    Numbers factors(1, 2, [&](auto, auto col) { return col == 0 ? alpha : beta; });
    for (Numbers* numbers : {&a, &b, &*old, &factors}) numbers->round(dtype);
    alpha = factors(0, 0);
    beta = factors(0, 1);
    MatmulOptions options{
        .alpha = alpha, .beta = beta, .method = method, .kernel = alpha != 0.0 ? kernel : "", .allocator = allocator};
    std::optional<Placed> placed_bias;
    if (bias) {
      bias->round(dtype);
      options.bias = placed_bias.emplace(*bias, dtype, layouts[3], device).view();
    }
    Placed out(*old, dtype, layouts[2], device);
    matmul(Placed(a, dtype, layouts[0], device).view(), Placed(b, dtype, layouts[1], device).view(), out.view(),
           options);
    return out.fetched();
  }

  /// Every part has the bits of the exact value, rounded once.
  [[nodiscard]] testing::AssertionResult is_exact(const Numbers& got) const {
    return each_element([&](std::int64_t row, std::int64_t col, std::array<MpfrSum, 2>& exact) {
      for (int part = 0; part < (is_complex(dtype) ? 2 : 1); ++part) {
        const double wanted = rounded(exact.at(part));
        const double found = part == 0 ? got(row, col).real() : got(row, col).imag();
        // A view that conjugates turns the sign of a NaN, and of a zero.
        if (part == 1 && layouts[2].is_conjugated && (std::isnan(wanted) ? std::isnan(found) : found == wanted))
          continue;
        if (auto result = same_bits(found, wanted); !result) return result;
      }
      return testing::AssertionSuccess();
    });
  }

  /// Every element is within the bound of an ordinary product, and is not finite just where the exact one is not.
  [[nodiscard]] testing::AssertionResult is_within_bound(const Numbers& got) const {
    return each_element([&](std::int64_t row, std::int64_t col, std::array<MpfrSum, 2>& exact) {
      const Complex wanted(rounded(exact[0]), rounded(exact[1]));
      const Complex found = got(row, col);
      if (!std::isfinite(wanted.real()) || !std::isfinite(wanted.imag())) {
        const auto agree = [](double x, double y) {
          return std::isnan(y) ? std::isnan(x) : std::isfinite(y) || x == y;
        };
        if (agree(found.real(), wanted.real()) && agree(found.imag(), wanted.imag()))
          return testing::AssertionSuccess();
        return testing::AssertionFailure() << found << " should be " << wanted;
      }
      const long double error = error_of(found, exact);
      if (error <= bound(row, col)) return testing::AssertionSuccess();
      return testing::AssertionFailure() << found << " is " << error / bound(row, col) << " bounds from " << wanted;
    });
  }

  [[nodiscard]] std::vector<double> errors(const Numbers& got) const {
    std::vector<double> all;
    EXPECT_TRUE(each_element([&](std::int64_t row, std::int64_t col, std::array<MpfrSum, 2>& exact) {
      all.push_back(static_cast<double>(error_of(got(row, col), exact)));
      return testing::AssertionSuccess();
    }));
    std::ranges::sort(all);
    return all;
  }

 private:
  static long double size(Complex x) {
    return std::hypot(static_cast<long double>(x.real()), static_cast<long double>(x.imag()));
  }

  static long double error_of(Complex found, std::array<MpfrSum, 2>& exact) {
    exact[0].add(-found.real());
    exact[1].add(-found.imag());
    return std::hypot(exact[0].roughly(), exact[1].roughly());
  }

  [[nodiscard]] double rounded(const MpfrSum& sum) const {
    return part_of(dtype) == DType::float32 ? sum.rounded<float>() : sum.rounded<double>();
  }

  [[nodiscard]] long double bound(std::int64_t row, std::int64_t col) const {
    long double terms = 0;
    for (std::int64_t i = 0; i < a.cols && alpha != 0.0; ++i) terms += size(a(row, i)) * size(b(i, col));
    terms = size(alpha) * terms + (beta != 0.0 ? size(beta) * size((*old)(row, col)) : 0) +
            (bias ? size((*bias)(row, col)) : 0);
    const auto& facts = detail::facts_of(dtype);
    const long double steps = std::ldexp(static_cast<long double>(a.cols + 2), -facts.precision);
    const long double underflow = std::ldexp(steps * std::max(size(alpha), 1.0L), facts.min_exponent);
    return (is_complex(dtype) ? std::sqrt(8.0L) : 1) * (steps / (1 - steps) * terms + underflow);
  }

  template <class Check>
  [[nodiscard]] testing::AssertionResult each_element(const Check& check) const {
    for (std::int64_t i = 0; i < a.rows * b.cols; ++i) {
      const std::int64_t row = i / b.cols;
      const std::int64_t col = i % b.cols;
      std::array<MpfrSum, 2> sums;
      for (std::int64_t p = 0; p < a.cols; ++p) {
        const Complex x = a(row, p);
        const Complex y = b(p, col);
        sums[0].add(x.real(), y.real());
        if (!is_complex(dtype)) continue;
        sums[0].add(-x.imag(), y.imag());
        sums[1].add(x.real(), y.imag());
        sums[1].add(x.imag(), y.real());
      }
      std::array<MpfrSum, 2> exact;
      for (int part = 0; part < (is_complex(dtype) ? 2 : 1); ++part) {
        const double turn = part == 0 ? -1 : 1;
        const auto of = [part](Complex x, int other) { return (part ^ other) == 0 ? x.real() : x.imag(); };
        exact.at(part).add(sums.at(part), alpha.real());
        exact.at(part).add(sums.at(1 - part), turn * alpha.imag());
        if (beta.real() != 0) exact.at(part).add(beta.real(), of((*old)(row, col), 0));
        if (beta.imag() != 0) exact.at(part).add(turn * beta.imag(), of((*old)(row, col), 1));
        if (bias) exact.at(part).add(of((*bias)(row, col), 0));
      }
      if (auto result = check(row, col, exact); !result)
        return result << " at " << row << ", " << col << " of " << a.rows << 'x' << b.cols << 'x' << a.cols << ' '
                      << dtype;
    }
    return testing::AssertionSuccess();
  }
};

/// Random matrices.
class Maker {
 public:
  Complex normal() { return {gauss_(random), gauss_(random)}; }
  int between(int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); }

  Numbers normal(std::int64_t rows, std::int64_t cols) {
    return {rows, cols, [this](auto, auto) { return normal(); }};
  }

  Trial trial(DType dtype, std::int64_t m, std::int64_t n, std::int64_t k) {
    return {dtype, normal(m, k), normal(k, n)};
  }

  Layout layout() { return {between(0, 1) == 1, std::array{1, 1, 1, 2, -1}.at(between(0, 4)), between(0, 2) == 0}; }

  /// Any layouts, factors and bias.
  void vary(Trial& trial) {
    const auto factor = [this] {
      return std::array<Complex, 6>{1, -1, 0.75, {0, 1}, normal(), normal()}.at(between(0, 5));
    };
    for (Layout& one : trial.layouts) one = layout();
    if (between(0, 2) > 0) trial.alpha = factor();
    if (between(0, 1) > 0) trial.beta = factor();
    if (trial.beta != 0.0) trial.old = normal(trial.a.rows, trial.b.cols);
    if (between(0, 3) == 0) trial.bias = normal(trial.a.rows, trial.b.cols);
  }

  std::mt19937_64 random{21};

 private:
  std::normal_distribution<> gauss_;
};

/// A device's rows for Ozaki's product. Forcing one keeps a small exact product from going to dot products.
inline std::vector<std::string> ozaki_kernels(Device device) {
  const Target target = runtime::backend_of(device).info().target;
  if (target == Target::host) return {"cpu_ozaki"};
  // The tests read no tuning file, so a real Blackwell's own kernels are off.
  if (target == Target::sm80 || (detail::is_blackwell(target) && device.is_gpu())) return {"ozaki"};
  if (target != Target::sm90) return {detail::concat("ozaki_", name_of(target))};
  if (device.is_gpu()) return {"ozaki_sm90", "ozaki_fp8_sm90", "ozaki"};
  return {"ozaki_sm90"};
}

class OnOzakiDevice : public OnDevice {
 protected:
  static bool is_simulated() { return device().kind() == Device::Kind::sim; }

  /// By both methods, on each of the device's kernels.
  static void expect_both_promises(Trial trial) {
    for (const std::string& kernel : ozaki_kernels(device())) {
      Witness dirty(device());
      EXPECT_TRUE(trial.is_within_bound(trial.run(device(), Method::ozaki, kernel, &dirty))) << "ozaki by " << kernel;
      EXPECT_TRUE(trial.is_exact(trial.run(device(), Method::exact, kernel, &dirty))) << "exact by " << kernel;
    }
  }

  Maker make;  // NOLINT(*-non-private-member-*, readability-identifier-naming)
};

}  // namespace tegula::test
