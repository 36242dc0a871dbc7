// What `matmul` must do on every device.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <thread>
#include <vector>

#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/product_case.hpp"

namespace tegula::test {
namespace {

using conformance::padded_rows;

conformance::Cases offered(conformance::Cases cases, Device device) {
  std::erase_if(cases, [&](const ProductCase& product) { return !conformance::is_offered(product, device); });
  return cases;
}

using MatmulSubjects = testing::TestWithParam<std::tuple<std::size_t, Device>>;

TEST_P(MatmulSubjects, AreRightByEveryKernel) {
  const auto [index, device] = GetParam();
  if (const auto why = unusable(device)) GTEST_SKIP() << *why;
  const auto subjects = conformance::matmul_subjects(device.kind() == Device::Kind::sim ? 30 : 150);
  ASSERT_FALSE(subjects[index].cases.empty());
  for (const ProductCase& product : subjects[index].cases) {
    // With no groups at all, it is a plain product of nothing.
    if (conformance::is_offered(product, device) || (product.group_ends && product.group_ends->empty())) continue;
    EXPECT_THAT(error_of([&] { Product(product, device).run(); }),
                testing::ContainsRegex("Metal has no kernel for .*; use the cpu"))
        << product;
  }
  for (const auto& trial : conformance::trials_of(offered(subjects[index].cases, device), device)) {
    EXPECT_TRUE(is_none(fault_of(trial, device)));
  }
}

std::string subject_label(const testing::TestParamInfo<MatmulSubjects::ParamType>& info) {
  const auto [index, device] = info.param;
  std::string label = conformance::matmul_subjects(0)[index].name + '_' + device_label({device, 0});
  std::ranges::replace(label, ' ', '_');
  return label;
}

INSTANTIATE_TEST_SUITE_P(Conformance, MatmulSubjects,
                         testing::Combine(testing::Range<std::size_t>(0, conformance::matmul_subjects(0).size()),
                                          every_device()),
                         subject_label);

TEST(MatmulCases, ReachEveryKernelInTheSimulator) {
  for (const Device device : {Device::sim(Target::sm80), Device::sim(Target::sm90), Device::sim(Target::sm100),
                              Device::sim(Target::gfx942), Device::sim(Target::gfx950), Device::sim(Target::apple)}) {
    std::set<std::string> unmet = conformance::own_kernels(device);
    ASSERT_FALSE(unmet.empty());
    for (const auto& subject : conformance::matmul_subjects(0)) {
      for (const auto& trial : conformance::trials_of(offered(subject.cases, device), device)) {
        for (const std::string& kernel : trial.kernels) unmet.erase(kernel);
      }
    }
    EXPECT_THAT(unmet, testing::IsEmpty());
  }
}

using Matmul = OnDevice;

TEST_P(Matmul, BroadcastsSeveralAxesOfABatch) {
  // a is 2x1x3 matrices, b is 4x1, and the bias 2x1x1 vectors. Small integers make every sum exact.
  constexpr std::int64_t m = 3;
  constexpr std::int64_t n = 8;
  constexpr std::int64_t k = 5;
  std::mt19937 random(1);
  const auto integers = [&](std::int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random() % 9) - 4;
    return values;
  };
  const auto a = integers(6 * m * k);
  const auto b = integers(4 * k * n);
  const auto bias = integers(2 * n);
  std::vector<float> out(24 * m * n, std::nanf(""));
  matmul({a.data(), DType::float32, {2, 1, 3, m, k}}, {b.data(), DType::float32, {4, 1, k, n}},
         {out.data(), DType::float32, {2, 4, 3, m, n}},
         {.bias = TensorView(bias.data(), DType::float32, {2, 1, 1, 1, n}), .device = device()});
  for (std::int64_t i = 0; i < std::ssize(out); ++i) {
    const std::int64_t entry = i / (m * n);
    float sum = bias[entry / 12 * n + i % n];
    for (std::int64_t j = 0; j < k; ++j)
      sum += a[((entry / 12 * 3 + entry % 3) * m + i / n % m) * k + j] * b[(entry / 3 % 4 * k + j) * n + i % n];
    ASSERT_EQ(out[i], sum) << i;
  }
}

TEST_P(Matmul, DoesNotScaleAnEmptySum) {
  Product scaled({.m = 2, .n = 2, .k = 0, .alpha = std::numeric_limits<double>::infinity()}, device());
  scaled.run();
  ASSERT_TRUE(scaled.out.download());
  for (int i = 0; i < 4; ++i) EXPECT_EQ(scaled.out(i / 2, i % 2), 0);
}

TEST_P(Matmul, ActivatesTileAfterTile) {
  // A tile's result waits for the block's next tile, and some of those have rows for only one consumer.
  const int entries = runtime::backend_of(device()).info().processors / 2 + 1;
  for (const std::int64_t k : {24, 584}) {
    EXPECT_TRUE(every_kernel_is_right({.m = 522,
                                       .n = k < 64 ? 136 : 8,
                                       .k = k,
                                       .b = by_columns,
                                       .alpha = k < 64 ? 1 : 0.125,
                                       .bias = one_row,
                                       .batch = entries,
                                       .activation = Activation::gelu_tanh},
                                      device()));
  }
}

TEST_P(Matmul, LetsANanThroughEveryActivation) {
  for (const Activation activation : {Activation::relu, Activation::gelu, Activation::gelu_tanh, Activation::silu}) {
    Product product({.m = 4, .n = 8, .k = 1, .activation = activation}, device());
    const std::array inputs{std::nan(""), HUGE_VAL, 0x1p100, -0x1p100};
    for (int row = 0; row < 4; ++row) product.a.set(row, 0, inputs.at(row));
    product.b.set(0, 0, 1);
    product.run();
    ASSERT_TRUE(product.out.download());
    EXPECT_TRUE(std::isnan(product.out(0, 0))) << name_of(activation);
    EXPECT_EQ(product.out(1, 0), HUGE_VAL) << name_of(activation);
    EXPECT_EQ(product.out(2, 0), 0x1p100) << name_of(activation);
    EXPECT_EQ(product.out(3, 0), 0) << name_of(activation);
  }
}

TEST_P(Matmul, TakesEveryCodeOfAnEightBitType) {
  if (is_metal()) GTEST_SKIP() << "Metal has no 8-bit types";
  for (const DType type : {DType::float8_e4m3fn, DType::float8_e5m2, DType::int8}) {
    for (const DType other : {type, DType::bfloat16, DType::float16}) {
      std::array<std::uint8_t, 256> codes{};
      std::iota(codes.begin(), codes.end(), 0);
      const TensorView all(codes.data(), type, {1, 256});
      Tensor one(other, {1, 1});
      const float value = 1;
      copy({&value, DType::float32, {1, 1}}, one.view());
      std::array<float, 256> wanted{};
      std::array<float, 256> got{};
      copy(all, {wanted.data(), DType::float32, all.shape});
      matmul(one.view(), all, {got.data(), DType::float32, all.shape}, {.device = device()});
      for (const int code : codes) {
        ASSERT_TRUE(got.at(code) == wanted.at(code) || (std::isnan(got.at(code)) && std::isnan(wanted.at(code))))
            << other << " 1 times " << type << " code " << code << " is " << got.at(code);
      }
    }
  }
}

TEST_P(Matmul, DoesNotSaturateASumOfBytes) {
  if (is_metal()) GTEST_SKIP() << "Metal has no 8-bit types";
  constexpr std::int64_t k = 300;
  for (const int b : {-128, 127}) {
    const std::vector<std::int8_t> left(2 * k, -128);
    const std::vector right(2 * k, static_cast<std::int8_t>(b));
    const auto run = [&](const std::string& kernel) {
      std::array<std::int32_t, 4> out{};
      matmul({left.data(), DType::int8, {2, k}}, {right.data(), DType::int8, {k, 2}},
             {out.data(), DType::int32, {2, 2}}, {.device = device(), .kernel = kernel});
      return out;
    };
    for (const std::string& kernel : Product({.m = 2, .n = 2, .k = k, .dtype = DType::int8}, device()).kernels()) {
      EXPECT_THAT(run(kernel), testing::Each(-128 * k * b)) << kernel;
    }
  }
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
  Product product(
      {.m = 700, .n = 24, .k = 200, .out_dtype = DType::float32, .a = {.line_step = 0}, .batch_invariant = true},
      device());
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
    Product product({.m = 33,
                     .n = 40,
                     .k = 24,
                     .a = placement,
                     .b = placement,
                     .out = placement,
                     .beta = 1,
                     .bias = placement,
                     .batch = 2},
                    Device::cpu());
    product.run({.device = device()});
    EXPECT_TRUE(product.is_right());
  }
}

TEST_P(Matmul, TakesGroupsAndScalesSentFromTheHost) {
  if (is_metal()) GTEST_SKIP() << "Metal has no groups";
  Product product({.m = 40,
                   .n = 24,
                   .k = 16,
                   .bias = by_rows,
                   .a_scale = conformance::one_number,
                   .b_scale = by_rows,
                   .group_ends = {{7, 7, 33}}},
                  Device::cpu());
  EXPECT_EQ(product.explain({.device = device()}).device, device());
  product.run({.validate = true, .device = device()});
  EXPECT_TRUE(product.is_right());
}

TEST_P(Matmul, NamesAFaultyEndIfAskedAndWritesNothing) {
  const auto fault = [&](const std::vector<std::int32_t>& ends) {
    Product product({.m = 40, .n = 8, .k = 8, .group_ends = ends}, device());
    const auto before = bits_of(product.out);
    std::string message = error_of([&] { product.run({.validate = true}); });
    EXPECT_EQ(bits_of(product.out), before);
    return message;
  };
  EXPECT_EQ(fault({-1, 5}), "grouped_matmul: group_ends[0] is -1, which is negative");
  EXPECT_EQ(fault({0, 9, 8}), "grouped_matmul: group_ends[2] is 8, less than the 9 before it");
  EXPECT_EQ(fault({40, 41}), "grouped_matmul: group_ends[1] is 41, past a's 40 rows");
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

INSTANTIATE_TEST_SUITE_P(Conformance, Matmul, every_device(), device_label);

}  // namespace
}  // namespace tegula::test
