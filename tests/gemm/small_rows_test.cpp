// Hopper's rows for tiny products, on the shapes that they are for.

#include <gmock/gmock.h>

#include "gemm/on_hopper.hpp"
#include "support/errors.hpp"
#include "support/product_case.hpp"

namespace tegula::test {
namespace {

using testing::HasSubstr;

using SmallRows = OnHopper;

constexpr Placement odd_rows{.offset = 1, .padding = 1};
constexpr Placement odd_columns{.order = Order::col_major, .offset = 3, .padding = 2};

TEST_P(SmallRows, DotsTakeAVectorOrTwoOnEitherSide) {
  for (const std::int64_t k : {0, 31, 768, 769}) {
    for (const std::int64_t few : {1, 2}) {
      EXPECT_TRUE(is_right({.m = few, .n = 19, .k = k, .a = odd_rows, .b = odd_columns}, {"dots_4x2_sm90"}));
      EXPECT_TRUE(is_right({.m = 19, .n = few, .k = k, .dtype = DType::float16, .b = odd_columns, .out = odd_columns},
                           {"dots_4x2_sm90"}));
    }
  }
}

TEST_P(SmallRows, DotsTakeEveryOption) {
  ProductCase product{.m = 7,
                      .n = 2,
                      .k = 3100,
                      .out_dtype = DType::float32,
                      .b = by_columns,
                      .alpha = 0.05,
                      .beta = -1,
                      .bias = by_rows,
                      .batch = 2,
                      .activation = Activation::silu};
  EXPECT_TRUE(is_right(product, {"dots_4x2_sm90", "dots_4x2_sm90_split"}));
  EXPECT_TRUE(is_right({.m = 17, .n = 2, .k = 40, .b = by_columns, .bias = by_rows, .group_ends = {{5, 5, 14}}},
                       {"dots_4x2_sm90"}));
}

TEST_P(SmallRows, DotsRefuseWhatTheyWouldMisread) {
  const auto error = [](const ProductCase& product) {
    return error_of([&] { Product(product, device()).run({.kernel = "dots_4x2_sm90"}); });
  };
  EXPECT_THAT(error({.m = 3, .n = 9, .k = 8, .b = by_columns}), HasSubstr("shorter side must be at most 2"));
  EXPECT_THAT(error({.m = 2, .n = 9, .k = 8, .b = by_rows}), HasSubstr("contiguous along k"));
  for (const int step : {-1, 2})
    EXPECT_THAT(error({.m = 2, .n = 9, .k = 8, .a = {.step = step}, .b = by_columns}), HasSubstr("contiguous along k"));
}

TEST_P(SmallRows, OuterProductsTakeRowsThatBeginAnywhere) {
  for (const std::int64_t n : {1, 2, 127, 128, 129, 256}) {
    for (const Placement& out : {by_rows, odd_rows, odd_columns}) {
      EXPECT_TRUE(
          is_right({.m = 37, .n = n, .k = n % 17, .a = odd_columns, .out = out, .alpha = 0.3}, {"outer_32x128_sm90"}));
    }
  }
  EXPECT_TRUE(is_right({.m = 5, .n = 7, .k = 16, .dtype = DType::float16, .b = {.step = -2}, .batch = 3},
                       {"outer_32x128_sm90"}));
  EXPECT_TRUE(is_right({.m = 70, .n = 41, .k = 5, .group_ends = {{9, 9, 67}}}, {"outer_32x128_sm90"}));
}

TEST_P(SmallRows, OuterProductsRefuseWhatTheyWouldLeaveOut) {
  const auto error = [](const ProductCase& product) {
    return error_of([&] { Product(product, device()).run({.kernel = "outer_32x128_sm90"}); });
  };
  EXPECT_THAT(error({.m = 3, .n = 9, .k = 17}), HasSubstr("k must be at most 16"));
  EXPECT_THAT(error({.m = 3, .n = 9, .k = 2, .out_dtype = DType::float32}), HasSubstr("the operands' type"));
  EXPECT_THAT(error({.m = 3, .n = 9, .k = 2, .out = {.step = 2}}), HasSubstr("contiguous rows or columns"));
  EXPECT_THAT(error({.m = 3, .n = 9, .k = 2, .beta = 1}), HasSubstr("no beta"));
  EXPECT_THAT(error({.m = 3, .n = 9, .k = 2, .bias = one_row}), HasSubstr("no beta"));
  EXPECT_THAT(error({.m = 3, .n = 9, .k = 2, .activation = Activation::relu}), HasSubstr("no beta"));
}

INSTANTIATE_TEST_SUITE_P(Gemm, SmallRows, hoppers(), device_label);

}  // namespace
}  // namespace tegula::test
