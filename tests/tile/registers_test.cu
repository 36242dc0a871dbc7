// Maps, reductions, broadcasts and masks, against the host's mathematics in double.

#include "tile/product_kernel.hpp"

#if !TEGULA_ON_GPU
#include <algorithm>
#include <cmath>
#include <functional>
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {

enum class Op : std::uint8_t {
  abs,
  erf,
  exp,
  exp2,
  gelu,
  log2,
  reciprocal,
  relu,
  rsqrt,
  sigmoid,
  silu,
  sqrt,
  tanh,
  less_row_max,
  over_col_min,
  times_row_sum,
  plus_col_sum,
  clamp,
  tril,
  triu
};

constexpr int height = 32;
constexpr int width = 48;

struct Operation {
  GlobalView<const float> in;
  GlobalView<float> out;
  Op op;
};

template <Order order>
struct Apply {
  using Tile = RegisterTile<float, height, width, Warp, order>;
  using Arguments = Operation;
  struct Shared {};
  static constexpr int threads = Warp::threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    Tile x;
    PerRow<Tile> row;
    PerCol<Tile> col;
    load(x, in.in, {});
    // clang-format off
    switch (in.op) {
      case Op::abs: abs(x, x); break;
      case Op::erf: erf(x, x); break;
      case Op::exp: exp(x, x); break;
      case Op::exp2: exp2(x, x); break;
      case Op::gelu: gelu(x, x); break;
      case Op::log2: log2(x, x); break;
      case Op::reciprocal: reciprocal(x, x); break;
      case Op::relu: relu(x, x); break;
      case Op::rsqrt: rsqrt(x, x); break;
      case Op::sigmoid: sigmoid(x, x); break;
      case Op::silu: silu(x, x); break;
      case Op::sqrt: sqrt(x, x); break;
      case Op::tanh: tanh(x, x); break;
      case Op::less_row_max: amax(row, x); sub(x, x, row); break;
      case Op::over_col_min: amin(col, x); div(x, x, col); break;
      case Op::times_row_sum: sum(row, x); mul(row, row, 2); mul(x, row, x); break;
      case Op::plus_col_sum: sum(col, x); add(x, x, col); break;
      case Op::clamp: maximum(x, x, -1); minimum(x, 0.5F, x); break;
      case Op::tril: tril(x, 3, -7); break;
      case Op::triu: triu(x, -2); break;
    }
    // clang-format on
    store(in.out, x, {});
  }
};

TEGULA_KERNEL(apply_to_rows, Apply<Order::row_major>);
TEGULA_KERNEL(apply_to_columns, Apply<Order::col_major>);

#if !TEGULA_ON_GPU
class TEGULA_SUITE(RegisterTiles) : public OnDevice {
 protected:
  /// Compares with `expected(row, col)`, to within `units` of 2^-23 of it and `absolute`.
  void expect(Op op, const std::function<double(int, int)>& expected, double units, double absolute = 0) const {
    Tensor input(DType::float32, {height, width}, device());
    copy({values.data(), DType::float32, {height, width}}, input.view());
    for (const Kernel* kernel : {&apply_to_rows, &apply_to_columns}) {
      GuardedMatrix out(DType::float32, height, width, {}, device());
      launch({*kernel,
              {},
              Operation{{static_cast<float*>(input.view().data), height, width, width, 1}, view_of<float>(out), op}},
             device());
      ASSERT_TRUE(out.download());
      for (int i = 0; i < height * width; ++i) {
        const double want = expected(i / width, i % width);
        const double got = out(i / width, i % width);
        ASSERT_TRUE(got == want || (std::isnan(got) && std::isnan(want)) ||
                    std::abs(got - want) <= units * 0x1p-23 * std::abs(want) + absolute)
            << kernel->name << ", operation " << static_cast<int>(op) << ", of " << values[i] << ": " << got << ", not "
            << want;
      }
    }
  }

  void expect_map(Op op, double (*function)(double), double units, double absolute = 0) const {
    expect(op, [&](int row, int col) { return function(at(row, col)); }, units, absolute);
  }

  /// Combines `count` elements from one on, in steps of `step`.
  [[nodiscard]] double fold(int first, int step, int count, double (*combine)(double, double)) const {
    double result = values[first];
    for (int i = 1; i < count; ++i) result = combine(result, values[first + i * step]);
    return result;
  }

  [[nodiscard]] double at(int row, int col) const { return values[row * width + col]; }

  std::vector<float> values = std::vector<float>(height * width);
  std::mt19937 random{11};
};

TEGULA_TEST(TEGULA_SUITE(RegisterTiles), MapWithinAFewUnitsInTheLastPlace) {
  // Either sign, from 2^-20 to 16.
  for (float& value : values)
    value = std::exp2(std::uniform_real_distribution(random() % 4 == 0 ? -20.0F : -3.0F, 4.0F)(random)) *
            (random() % 2 == 0 ? 1 : -1);
  values[0] = 0;
  values[1] = std::nanf("");
  expect_map(Op::abs, [](double x) { return std::abs(x); }, 0);
  expect_map(Op::relu, [](double x) { return x < 0 ? 0 : x; }, 0);
  expect_map(Op::exp2, [](double x) { return std::exp2(x); }, 2);
  expect_map(Op::log2, [](double x) { return std::log2(x); }, 2, 0x1p-22);
  expect_map(Op::reciprocal, [](double x) { return 1 / x; }, 1);
  expect_map(Op::rsqrt, [](double x) { return 1 / std::sqrt(x); }, 2);
  expect_map(Op::sqrt, [](double x) { return std::sqrt(x); }, 3);
  // The argument's rounding costs these up to |x| units.
  expect_map(Op::exp, [](double x) { return std::exp(x); }, 2 + 16);
  expect_map(Op::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 4 + 16);
  expect_map(Op::silu, [](double x) { return x / (1 + std::exp(-x)); }, 5 + 16);
  // These take 1 less something, where the result is at least a quarter.
  expect_map(Op::tanh, [](double x) { return std::tanh(x); }, 16);
  expect_map(Op::erf, [](double x) { return std::erf(x); }, 16);
  expect_map(Op::gelu, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }, 4, 5e-7);
}

TEGULA_TEST(TEGULA_SUITE(RegisterTiles), ReduceAndBroadcastAlongEitherAxis) {
  // Multiples of 1/64, so that every sum and product is exact.
  for (float& value : values) value = static_cast<float>(static_cast<int>(random() % 1024) - 512) / 64;
  values[5 * width + 7] = std::nanf("");
  const auto plus = [](double a, double b) { return a + b; };
  const auto larger = [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); };
  const auto smaller = [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); };
  expect(Op::less_row_max, [&](int row, int col) { return at(row, col) - fold(row * width, 1, width, larger); }, 0);
  expect(Op::over_col_min, [&](int row, int col) { return at(row, col) / fold(col, width, height, smaller); }, 2);
  expect(Op::times_row_sum, [&](int row, int col) { return 2 * fold(row * width, 1, width, plus) * at(row, col); }, 0);
  expect(Op::plus_col_sum, [&](int row, int col) { return at(row, col) + fold(col, width, height, plus); }, 0);
  expect_map(Op::clamp, [](double x) { return std::clamp(x, -1.0, 0.5); }, 0);
}

TEGULA_TEST(TEGULA_SUITE(RegisterTiles), MaskByTheDiagonal) {
  for (float& value : values) value = std::uniform_real_distribution(1.0F, 2.0F)(random);
  expect(Op::tril, [&](int row, int col) { return col <= row + 3 ? at(row, col) : -7; }, 0);
  expect(Op::triu, [&](int row, int col) { return col >= row - 2 ? at(row, col) : 0; }, 0);
}

TEGULA_INSTANTIATE(TEGULA_SUITE(RegisterTiles));
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::test
