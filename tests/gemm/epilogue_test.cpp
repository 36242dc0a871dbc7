// The ways through Hopper's epilogue that need whole tiles, or several tiles in a block.

#include <gtest/gtest.h>

#include "gemm/on_hopper.hpp"

namespace tegula::test {
namespace {

class HopperEpilogue : public OnHopper {
 protected:
  /// So many of a product that has a cluster's tile and more that some clusters take two.
  [[nodiscard]] static std::int64_t crowd() { return runtime::backend_of(device()).info().processors / 2; }
};

TEST_P(HopperEpilogue, AddsTheOldResultOrAWholeBias) {
  for (const DType out : {DType::bfloat16, DType::float32}) {
    const ProductCase plain{.m = 72, .n = 264, .k = 24, .out_dtype = out, .b = by_columns, .alpha = 0.3, .batch = 2};
    ProductCase old = plain;
    old.beta = -1.25;
    old.bias = one_row;
    ProductCase bias = plain;
    bias.bias = Placement{.padding = 8};
    ProductCase both = bias;
    both.beta = 2;
    for (const ProductCase& product : {old, bias, both})
      EXPECT_TRUE(is_right(product, {"hopper_128x256_single", "hopper_64x192_four", "hopper_64x64"}));
  }
}

TEST_P(HopperEpilogue, AddsTheOldResultOfEachGroupsOwnRows) {
  EXPECT_TRUE(is_right({.m = 210, .n = 128, .k = 24, .b = by_columns, .beta = 1, .group_ends = {{70, 73, 205}}},
                       {"hopper_128x128"}));
}

TEST_P(HopperEpilogue, FetchesEachTilesOwnBias) {
  // A wide tile is activated whole, or in strips.
  for (const auto& [activation, beta] : {std::pair(Activation::gelu, 1.0), {Activation::silu, 0.0}}) {
    EXPECT_TRUE(is_right({.m = 136,
                          .n = 264,
                          .k = 24,
                          .b = by_columns,
                          .beta = beta,
                          .bias = one_row,
                          .batch = crowd(),
                          .activation = activation},
                         {"hopper_128x256"}));
  }
}

INSTANTIATE_TEST_SUITE_P(Gemm, HopperEpilogue, hoppers(), device_label);

}  // namespace
}  // namespace tegula::test
