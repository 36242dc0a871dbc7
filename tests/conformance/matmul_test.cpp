// What `matmul` must do on every device.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <thread>
#include <vector>

#include "support/devices.hpp"
#include "support/product_case.hpp"

namespace tegula::test {
namespace {

constexpr Placement by_rows{};
constexpr Placement by_columns{.order = Order::col_major};
constexpr Placement padded_rows{.padding = 1, .aligned = true};
constexpr Placement padded_columns{.order = Order::col_major, .padding = 1, .aligned = true};

class Matmul : public OnDevice {
 protected:
  static testing::AssertionResult right(const ProductCase& product) { return every_kernel_is_right(product, device()); }

  static std::vector<DType> dtypes() {
    if (runtime::backend_of(device()).info().target == Target::sm90) return {DType::bfloat16, DType::float16};
    return {DType::bfloat16, DType::float16, DType::float32, DType::float64};
  }
};

TEST_P(Matmul, MultipliesEveryTypeInEveryOrder) {
  for (const DType dtype : dtypes()) {
    for (const Placement& a : {by_rows, by_columns}) {
      for (const Placement& b : {by_rows, by_columns})
        EXPECT_TRUE(right({.m = 264, .n = 272, .k = 136, .dtype = dtype, .a = a, .b = b}));
    }
  }
}

TEST_P(Matmul, MultipliesMatricesSmallerThanAnyTile) {
  EXPECT_TRUE(
      right({.m = 2, .n = 4, .k = 3, .dtype = DType::float16, .a = by_columns, .b = by_columns, .out = by_columns}));
  EXPECT_TRUE(right({.m = 1, .n = 1, .k = 1}));
}

TEST_P(Matmul, MultipliesOneRowAndAFewPastATile) {
  for (const std::int64_t few : {1, 133}) {
    EXPECT_TRUE(right({.m = few, .n = 520, .k = 256, .b = by_columns}));
    EXPECT_TRUE(right({.m = 520, .n = few, .k = 256}));
  }
}

TEST_P(Matmul, TakesAnyNumberOfStepsOfKThroughSeveralTiles) {
  for (const std::int64_t k : {8, 64, 128, 192, 320, 584})
    EXPECT_TRUE(right({.m = 600, .n = 520, .k = k, .b = by_columns}));
}

TEST_P(Matmul, KeepsToRaggedEdgesWithinAlignedLines) {
  for (const Placement& placement : {padded_rows, padded_columns}) {
    EXPECT_TRUE(right({.m = 131, .n = 259, .k = 67, .a = placement, .b = placement, .out = placement}));
  }
}

TEST_P(Matmul, TakesViewsAsItDoesTheirCopies) {
  for (const Placement& view :
       {Placement{.offset = 1, .padding = 1}, Placement{.step = 2}, Placement{.step = -1}, Placement{.line_step = -1},
        Placement{.order = Order::col_major, .offset = 3, .step = -3}}) {
    EXPECT_TRUE(right({.m = 72, .n = 88, .k = 80, .a = view}));
    EXPECT_TRUE(right({.m = 72, .n = 88, .k = 80, .b = view}));
    EXPECT_TRUE(right({.m = 72, .n = 88, .k = 80, .out = view, .beta = 0.5}));
  }
}

TEST_P(Matmul, TakesBroadcastOperands) {
  EXPECT_TRUE(right({.m = 40, .n = 48, .k = 56, .a = {.line_step = 0}, .b = {.step = 0}}));
}

TEST_P(Matmul, ScalesByAlphaAndBetaIntoEitherType) {
  for (const DType dtype : dtypes()) {
    for (const DType out : {dtype, size_of(dtype) == 2 ? DType::float32 : dtype}) {
      for (const double beta : {0.0, -1.25}) {
        EXPECT_TRUE(right({.m = 136, .n = 264, .k = 72, .dtype = dtype, .out_dtype = out, .alpha = 0.3, .beta = beta}));
      }
    }
  }
}

TEST_P(Matmul, GivesAnEmptyResultForAnEmptyOperand) {
  EXPECT_TRUE(right({.m = 0, .n = 8, .k = 8}));
  EXPECT_TRUE(right({.m = 8, .n = 0, .k = 8}));
}

TEST_P(Matmul, GivesZerosOrTheScaledOutputForAnEmptyK) {
  for (const double beta : {0.0, 2.0}) EXPECT_TRUE(right({.m = 9, .n = 16, .k = 0, .beta = beta}));
  Product scaled({.m = 2, .n = 2, .k = 0, .alpha = std::numeric_limits<double>::infinity()}, device());
  scaled.run();
  ASSERT_TRUE(scaled.out.download());
  for (int i = 0; i < 4; ++i) EXPECT_EQ(scaled.out(i / 2, i % 2), 0);
}

TEST_P(Matmul, KeepsAnInfinityAndANanToTheirOwnRowAndColumn) {
  Product product({.m = 130, .n = 136, .k = 70, .a = padded_rows}, device());
  product.a.set(129, 69, std::numeric_limits<double>::infinity());
  product.b.set(3, 5, std::numeric_limits<double>::quiet_NaN());
  product.run();
  ASSERT_TRUE(product.out.download());
  for (int row = 0; row < 130; ++row) {
    for (int col = 0; col < 136; ++col) {
      ASSERT_EQ(std::isnan(product.out(row, col)), col == 5) << row << ", " << col;
      ASSERT_EQ(std::isinf(product.out(row, col)), row == 129 && col != 5) << row << ", " << col;
    }
  }
}

TEST_P(Matmul, RoundsOnlyOnceAtTheEnd) {
  // 1 + 2^-8 + 2^-16 lies just past a tie of bfloat16, and any earlier rounding would bring it back to 1.
  Product product({.m = 1, .n = 1, .k = 1024}, device());
  for (int k = 0; k < 1024; ++k) {
    product.a.set(0, k, k == 0 ? 1 : k == 500 ? 0x1p-8 : k == 1023 ? 0x1p-16 : 0);
    product.b.set(k, 0, 1);
  }
  product.run();
  ASSERT_TRUE(product.out.download());
  EXPECT_EQ(product.out(0, 0), 1 + 0x1p-7);
}

TEST_P(Matmul, GivesAnElementTheSameBitsWhereverItLies) {
  Product product({.m = 700, .n = 24, .k = 200, .out_dtype = DType::float32, .a = {.line_step = 0}}, device());
  product.run();
  ASSERT_TRUE(product.is_right());
  for (int i = 0; i < 700 * 24; ++i) ASSERT_EQ(product.out(i / 24, i % 24), product.out(0, i % 24)) << "row " << i / 24;
}

TEST_P(Matmul, GivesZeroTheSameSignAtAnyAlignment) {
  for (const std::int64_t n : {8, 9}) {
    Product product({.m = 1, .n = n, .k = 1, .alpha = -1}, device());
    product.a.set(0, 0, 0);
    product.b.set(0, 0, 1);
    product.run();
    ASSERT_TRUE(product.out.download());
    EXPECT_TRUE(product.out(0, 0) == 0 && std::signbit(product.out(0, 0))) << n;
  }
}

TEST_P(Matmul, TakesOperandsSentFromTheHost) {
  for (const Placement& placement : {by_rows, by_columns, Placement{.offset = 1, .step = -2}}) {
    Product product({.m = 33, .n = 40, .k = 24, .a = placement, .b = placement, .out = placement, .beta = 1},
                    Device::cpu());
    product.run({.device = device()});
    EXPECT_TRUE(product.is_right());
  }
}

TEST_P(Matmul, ServesSeveralThreadsAtOnce) {
  std::vector<Product> products;
  products.reserve(4);
  for (int i = 0; i < 4; ++i) products.emplace_back(ProductCase{.m = 100 + i, .n = 90, .k = 77}, device());
  {
    std::vector<std::jthread> threads;
    threads.reserve(products.size());
    for (const Product& product : products) threads.emplace_back([&product] { product.run(); });
  }
  for (Product& product : products) EXPECT_TRUE(product.is_right());
}

TEST_P(Matmul, IsRightOnRandomShapesStridesAndTypes) {
  std::mt19937_64 random(2024);
  const auto pick = [&](const auto& choices) { return *(choices.begin() + random() % choices.size()); };
  const auto side = [&] {
    return static_cast<std::int64_t>(std::exp2(std::uniform_real_distribution(0.0, 9.3)(random)));
  };
  const auto placement = [&] {
    const Order order = pick(std::array{Order::row_major, Order::col_major});
    if (random() % 2 == 0) return Placement{.order = order, .padding = pick(std::array{0, 1, 9}), .aligned = true};
    return Placement{order, pick(std::array{0, 1, 4}), pick(std::array{0, 3}), pick(std::array{1, 1, 2, -1}),
                     pick(std::array{1, 1, 2, -1})};
  };
  for (int trial = 0; trial < (device().kind() == Device::Kind::sim ? 40 : 150); ++trial) {
    const DType dtype = pick(dtypes());
    ASSERT_TRUE(right({side(), side(), side(), dtype,
                       size_of(dtype) == 2 ? pick(std::array{dtype, dtype, DType::float32}) : dtype, placement(),
                       placement(), placement(), pick(std::array{1.0, -0.7}), pick(std::array{0.0, 0.0, 1.0, 0.3})}));
  }
}

INSTANTIATE_TEST_SUITE_P(Conformance, Matmul,
                         testing::Values(Device::cpu(), Device::sim(Target::sm80), Device::sim(Target::sm90),
                                         Device::cuda()),
                         device_label);

}  // namespace
}  // namespace tegula::test
