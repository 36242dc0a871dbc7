// What `make run` shows: four products, each checked element by element against plain loops. Only the host API is used.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <tegula/tegula.hpp>
#include <vector>

namespace {

using tegula::bf16;
using tegula::Device;

// Each product is a·bᵀ, for a of m×k and b of n×k. Neither m nor n is a whole number of tiles.
constexpr int m = 200;
constexpr int n = 264;
constexpr int k = 256;

template <class T>
struct Matrix {
  int rows;
  int cols;
  std::vector<T> values = std::vector<T>(rows * cols);

  tegula::MutableTensorView view() { return {values.data(), tegula::dtype_of<T>, {rows, cols}}; }
  T& operator()(int row, int col) { return values[row * cols + col]; }
};

/// Multiples of 2^-52 between -1 and 1, rounded to T.
template <class T>
Matrix<T> random_matrix(int rows, unsigned seed) {
  std::mt19937_64 random(seed);
  Matrix<T> matrix{rows, k};
  for (T& value : matrix.values) value = static_cast<T>(static_cast<double>(random() >> 11U) * 0x1p-52 - 1);
  return matrix;
}

/// Runs the product on the device that the options name, or else on the first that can do it: a GPU before the CPU.
template <class B>
tegula::Explanation multiply(const tegula::TensorView& a, const B& b, const tegula::MutableTensorView& out,
                             tegula::MatmulOptions options = {}) {
  for (const tegula::DeviceInfo& info : tegula::devices()) {
    if (options.device) break;
    options.device = info.device;
    try {
      tegula::explain_matmul(a, b.transposed(), out, options);
    } catch (const tegula::Error& error) {
      if (!info.device.is_gpu()) throw;
      std::printf("        not on %s: %s\n", info.device.name().c_str(), error.what());
      options.device.reset();
    }
  }
  tegula::matmul(a, b.transposed(), out, options);
  return tegula::explain_matmul(a, b.transposed(), out, options);
}

/// How many elements are further from the product than sums in float32 can be.
template <class B>
int count_wrong(Matrix<bf16>& a, Matrix<B>& b, Matrix<float>& out) {
  int wrong = 0;
  for (int i = 0; i < m * n; ++i) {
    double sum = 0;
    double magnitude = 0;
    for (int step = 0; step < k; ++step) {
      const double term = static_cast<double>(a(i / n, step)) * static_cast<double>(b(i % n, step));
      sum += term;
      magnitude += std::abs(term);
    }
    wrong += std::abs(out.values[i] - sum) <= k * 0x1p-23 * magnitude ? 0 : 1;
  }
  return wrong;
}

bool report(const char* what, const tegula::Explanation& plan, int wrong, const char* check) {
  std::printf("%-8s%s: %s on %s\n        %d of %d elements %s\n", wrong == 0 ? "passed" : "FAILED", what,
              plan.kernel.c_str(), plan.device.name().c_str(), m * n - wrong, m * n, check);
  return wrong == 0;
}

bool bf16_product(const char* what, const tegula::MatmulOptions& options) {
  auto a = random_matrix<bf16>(m, 1);
  auto b = random_matrix<bf16>(n, 2);
  Matrix<float> out{m, n};
  const auto plan = multiply(a.view(), b.view(), out.view(), options);
  return report(what, plan, count_wrong(a, b, out), "are within the bound of sums in float32");
}

bool mxfp4_product() {
  auto a = random_matrix<bf16>(m, 3);
  auto weights = random_matrix<float>(n, 4);
  std::vector<std::uint8_t> codes(n * k / 2);
  std::vector<std::uint8_t> scales(n * k / 32);
  tegula::MutableQuantizedView b{.format = tegula::Format::mxfp4, .shape = {n, k}};
  b.codes = {codes.data(), tegula::DType::uint8, b.codes_shape()};
  b.scales = {scales.data(), tegula::DType::uint8, b.scales_shape()};
  tegula::quantize(weights.view(), b);
  Matrix<float> out{m, n};
  const auto plan = multiply(a.view(), b, out.view());

  // The codes are read here by the format's own definition. No weight below 1 may have moved by more than a quarter.
  constexpr std::array<float, 16> e2m1{0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6};
  for (int i = 0; i < n * k; ++i) {
    const float value = std::ldexp(e2m1.at(codes[i / 2] >> (i % 2 * 4) & 15), scales[i / 32] - 127);
    weights.values[i] = std::abs(value - weights.values[i]) <= 0.25 ? value : NAN;
  }
  return report("bf16 by MXFP4", plan, count_wrong(a, weights, out), "are within that bound, for the codes' values");
}

bool exact_product() {
  auto a = random_matrix<double>(m, 5);
  auto b = random_matrix<double>(n, 6);
  Matrix<double> out{m, n};
  const auto plan = multiply(a.view(), b.view(), out.view(), {.method = tegula::Method::exact});

  __extension__ using Int128 = __int128;
  const auto whole = [](double value) { return Int128{static_cast<std::int64_t>(value * 0x1p52)}; };
  int wrong = 0;
  for (int i = 0; i < m * n; ++i) {
    Int128 sum = 0;
    for (int step = 0; step < k; ++step) sum += whole(a(i / n, step)) * whole(b(i % n, step));
    wrong += out.values[i] == static_cast<double>(sum) * 0x1p-104 ? 0 : 1;
  }
  return report("exact float64", plan, wrong, "have every bit of a sum in 128-bit integers, rounded once");
}

}  // namespace

int main() {
  try {
    bool passed = bf16_product("bf16", {});
    passed &= mxfp4_product();
    passed &= exact_product();
    // The simulator throws at a race, or at any other fault of the kernel.
    passed &= bf16_product("Hopper, simulated and checked for races",
                           {.device = Device::sim(tegula::Target::sm90), .kernel = "hopper_128x256"});
    return passed ? 0 : 1;
  } catch (const std::exception& error) {
    std::printf("FAILED  %s\n", error.what());
    return 1;
  }
}
