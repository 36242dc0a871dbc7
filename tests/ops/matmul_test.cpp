// How `matmul` takes its arguments. What it computes is the conformance suite's subject.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "support/errors.hpp"
#include "support/product_case.hpp"
#include "tegula/tegula.hpp"

namespace tegula::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr Device simulator = Device::sim(Target::sm90);

class MatmulArguments : public testing::Test {
 protected:
  static MutableTensorView view(std::vector<float>& values, const Extents& shape) {
    return {values.data(), DType::float32, shape};
  }

  /// The error that a product gives, which must have left `out` as it was.
  std::string refusal(const TensorView& x, const TensorView& y, const MutableTensorView& z,
                      const MatmulOptions& options = {}) {
    std::string message = error_of([&] { matmul(x, y, z, options); });
    EXPECT_EQ(message, error_of([&] { explain_matmul(x, y, z, options); }));
    EXPECT_THAT(out, testing::Each(-1));
    return message;
  }

  std::vector<float> a{1, 2, 3, 4, 5, 6};
  std::vector<float> b{7, 8, 9, 10, 11, 12};
  std::vector<float> out{-1, -1, -1, -1};
};

TEST_F(MatmulArguments, VectorsFollowNumPy) {
  matmul(view(a, {2, 3}), view(b, {3}), view(out, {2}));
  EXPECT_THAT(out, ElementsAre(50, 122, -1, -1));
  matmul(view(a, {3}), view(b, {3, 2}), view(out, {2}));
  EXPECT_THAT(out, ElementsAre(58, 64, -1, -1));
  matmul(view(a, {6}), view(b, {6}), view(out, {}));
  EXPECT_THAT(out, ElementsAre(217, 64, -1, -1));
  matmul(view(a, {3}), view(b, {2, 3, 1}), view(out, {2, 1}), {.bias = view(a, {2, 1})});
  EXPECT_THAT(out, ElementsAre(51, 70, -1, -1));
}

TEST_F(MatmulArguments, ShapesThatDoNotMatchAreNamed) {
  EXPECT_EQ(refusal(view(a, {2, 3}), view(b, {2, 3}), view(out, {2, 2})),
            "matmul: a is 2x3 and b is 2x3; a's columns must equal b's rows");
  EXPECT_EQ(refusal(view(a, {2, 3}), view(b, {3, 2}), view(out, {4, 1})),
            "matmul: a is 2x3 and b is 3x2, so out must be 2x2, but it is 4x1");
  EXPECT_THAT(refusal(view(a, {}), view(b, {3, 2}), view(out, {2})), HasSubstr("a is a scalar"));
  EXPECT_THAT(refusal(view(a, {2, 1, 3}), view(b, {0, 3, 2}), view(out, {2, 1, 2})),
              HasSubstr("batches of 2 and 0 cannot be broadcast together"));
}

TEST_F(MatmulArguments, ABiasThatDoesNotFitIsRefused) {
  const auto with = [&](const TensorView& bias) {
    return refusal(view(a, {2, 3}), view(b, {3, 2}), view(out, {2, 2}), {.bias = bias});
  };
  EXPECT_EQ(with(view(a, {3})), "matmul: bias is 3, which cannot be broadcast to the result's 2x2");
  EXPECT_THAT(with(view(a, {1, 2, 2})), HasSubstr("cannot be broadcast"));
  EXPECT_THAT(with({a.data(), DType::float16, {2}}), HasSubstr("it must have the result's type, float32"));
  EXPECT_THAT(with({a.data(), DType::float32, {2}, simulator}), HasSubstr("they must be on one device"));
  EXPECT_THAT(with(view(out, {2})), HasSubstr("out overlaps bias"));
}

TEST_F(MatmulArguments, TypesThatDoNotGoTogetherAreNamed) {
  const TensorView half(b.data(), DType::float16, {3, 2});
  EXPECT_EQ(refusal(view(a, {2, 3}), half, view(out, {2, 2})),
            "matmul: a is float32 and b is float16; they must have one type");
  EXPECT_EQ(refusal(half.transposed(), half, {out.data(), DType::bfloat16, {2, 2}}),
            "matmul: float16 operands give float16 or float32, but out is bfloat16");
}

TEST_F(MatmulArguments, EachPairOfTypesGivesItsOwnResultsAndNoOthers) {
  using enum DType;
  const auto results = [&](DType x, DType y, const MatmulOptions& options = {}) {
    std::vector<DType> found;
    for (const auto& facts : detail::dtype_table) {
      const auto explain = [&] {
        explain_matmul({a.data(), x, {1}}, {b.data(), y, {1}}, {out.data(), facts.dtype, {}}, options);
      };
      if (error_of(explain) == "(no error)") found.push_back(facts.dtype);
    }
    return found;
  };
  const MatmulOptions scaled{.b_scale = view(a, {})};
  EXPECT_THAT(results(float8_e4m3fn, float8_e5m2), ElementsAre(float16, bfloat16, float32));
  EXPECT_THAT(results(int8, int8), ElementsAre(float16, bfloat16, float32, int32));
  EXPECT_THAT(results(int8, int8, scaled), ElementsAre(float16, bfloat16, float32));
  EXPECT_THAT(results(float16, int8), ElementsAre(float16, float32));
  EXPECT_THAT(results(float8_e5m2, bfloat16, scaled), ElementsAre(bfloat16, float32));
  EXPECT_THAT(results(float32, float32, scaled), ElementsAre(float32));
  EXPECT_THAT(results(float64, float64, scaled), ElementsAre());
  for (const DType other : {float8_e4m3fn, float32, float64, int32}) EXPECT_THAT(results(int8, other), ElementsAre());
  EXPECT_THAT(results(int32, int32), ElementsAre());

  EXPECT_EQ(matmul_dtype(float8_e5m2, float8_e5m2), bfloat16);
  EXPECT_EQ(matmul_dtype(int8, int8), int32);
  EXPECT_EQ(matmul_dtype(int8, int8, scaled), bfloat16);
  EXPECT_EQ(matmul_dtype(int8, float16), float16);
}

TEST_F(MatmulArguments, AnInt32ResultTakesOnlyWhatKeepsItWhole) {
  const auto with = [&](const MatmulOptions& options) {
    return refusal({a.data(), DType::int8, {2}}, {b.data(), DType::int8, {2}}, {out.data(), DType::int32, {}}, options);
  };
  EXPECT_EQ(with({.alpha = 0.5}),
            "matmul: alpha is 0.5; for an int32 result it must be a whole number that int32 holds");
  EXPECT_THAT(with({.beta = 0x1p31}), HasSubstr("beta is 2.14748e+09"));
  EXPECT_THAT(with({.activation = Activation::gelu}), HasSubstr("an int32 result can only take relu"));
  EXPECT_EQ(with({.a_scale = view(a, {})}),
            "matmul: scaled int8 operands give bfloat16, float16 or float32, but out is int32");
}

TEST_F(MatmulArguments, AScaleRunsAlongItsOwnAxisOnly) {
  const auto with = [&](const MatmulOptions& options) {
    return refusal(view(a, {2, 3}), view(b, {3, 2}), view(out, {2, 2}), options);
  };
  EXPECT_EQ(with({.a_scale = view(a, {2})}),
            "matmul: a_scale is 2, which cannot be broadcast to a number for each row, 2x1");
  EXPECT_THAT(with({.b_scale = view(a, {2, 1})}), HasSubstr("a number for each column, 1x2"));
  EXPECT_THAT(with({.b_scale = view(a, {1, 1, 2})}), HasSubstr("cannot be broadcast"));
  EXPECT_THAT(with({.a_scale = TensorView(a.data(), DType::float16, {})}), HasSubstr("it must be float32"));
  EXPECT_THAT(with({.a_scale = view(out, {})}), HasSubstr("out overlaps a_scale"));

  matmul(view(a, {3}), view(b, {3, 2}), view(out, {2}), {.a_scale = view(b, {}), .b_scale = view(a, {1, 2})});
  EXPECT_THAT(out, ElementsAre(58 * 7, 64 * 14, -1, -1));
  matmul(view(a, {2, 3}), view(b, {3}), view(out, {2}), {.a_scale = view(a, {2, 1})});
  EXPECT_THAT(out, ElementsAre(50, 244, -1, -1));
}

TEST_F(MatmulArguments, GroupsThatDoNotFitAreNamed) {
  const std::array<std::int32_t, 3> numbers{1, 2, 2};
  const TensorView ends(numbers.data(), DType::int32, {2});
  const auto with = [&](const Extents& b_shape, const TensorView& group_ends, const MatmulOptions& options = {}) {
    return error_of([&] { grouped_matmul(view(a, {2, 3}), view(b, b_shape), group_ends, view(out, {2, 1}), options); });
  };
  EXPECT_EQ(with({3, 1}, ends), "grouped_matmul: a is 2x3 and b is 3x1; they must be [rows, k] and [groups, k, n]");
  EXPECT_THAT(with({1, 3, 1}, ends), HasSubstr("group_ends must be a vector of 1, but it is 2"));
  EXPECT_THAT(with({2, 3, 1}, view(a, {2})), HasSubstr("group_ends is float32; it must be int32"));
  EXPECT_THAT(with({2, 3, 1}, {numbers.data(), DType::int32, {2}, Extents{2}}), HasSubstr("it must be contiguous"));
  EXPECT_THAT(with({2, 3, 1}, {numbers.data(), DType::int32, {2}, simulator}), HasSubstr("must be on one device"));
  EXPECT_THAT(with({2, 3, 1}, ends, {.bias = view(a, {3, 1})}), HasSubstr("a row for each group, 2x1"));
  EXPECT_THAT(with({2, 3, 1}, ends, {.a_scale = view(a, {2, 2, 1})}), HasSubstr("a number for each row, 2x1"));
  EXPECT_THAT(out, testing::Each(-1));
  EXPECT_EQ(with({2, 3, 1}, ends, {.bias = view(a, {2, 1})}), "(no error)");
  EXPECT_THAT(out, ElementsAre(51, 169, -1, -1));
}

TEST_F(MatmulArguments, AViewThatCannotBeMemoryIsRefused) {
  const auto with_a = [&](const TensorView& bad) { return refusal(bad, view(b, {3, 2}), view(out, {2, 2})); };
  EXPECT_THAT(with_a({nullptr, DType::float32, {2, 3}}), HasSubstr("its data is null"));
  EXPECT_THAT(with_a({reinterpret_cast<std::byte*>(a.data()) + 1, DType::float32, {2, 3}}), HasSubstr("not aligned"));
  EXPECT_THAT(with_a({a.data(), DType::float32, {2, 3}, Extents{1}}), HasSubstr("2 axes but 1 strides"));
  EXPECT_THAT(with_a({a.data(), DType::float32, {-2, 3}, {3, 1}}), HasSubstr("negative extent"));
  EXPECT_THAT(with_a({a.data(), DType::float32, {2, 3}, {INT64_MIN, 1}}), HasSubstr("no memory can hold"));
}

TEST_F(MatmulArguments, AnOutputThatOverlapsIsRefused) {
  EXPECT_THAT(refusal(view(out, {2, 2}), view(b, {2, 2}), view(out, {2, 2})), HasSubstr("out overlaps a"));
  EXPECT_THAT(refusal(view(a, {2, 2}), view(out, {2, 2}), view(out, {2, 2})), HasSubstr("out overlaps b"));
  EXPECT_THAT(refusal(view(a, {2, 3}), view(b, {3, 2}), {out.data(), DType::float32, {2, 2}, {0, 1}}),
              HasSubstr("share an address"));
}

TEST_F(MatmulArguments, AnOutputMayLieBesideAnOperandInOneMatrix) {
  // The update of a blocked factorisation: the last column less the others times a vector.
  matmul({a.data(), DType::float32, {2, 2}, {3, 1}}, view(b, {2, 1}), {&a[2], DType::float32, {2, 1}, {3, 1}},
         {.alpha = -1, .beta = 1});
  EXPECT_THAT(a, ElementsAre(1, 2, -20, 4, 5, -62));
}

TEST_F(MatmulArguments, AScaleThatFloat32CannotHoldIsRefused) {
  EXPECT_THAT(refusal(view(a, {2, 3}), view(b, {3, 2}), view(out, {2, 2}), {.alpha = 1e60}),
              HasSubstr("alpha is 1e+60"));
  EXPECT_THAT(refusal(view(a, {2, 3}), view(b, {3, 2}), view(out, {2, 2}), {.beta = 1e-60}),
              HasSubstr("beta is 1e-60"));
}

TEST_F(MatmulArguments, WhatADeviceCannotDoIsRefusedWithTheReason) {
  const auto with = [&](const MatmulOptions& options) {
    return refusal(view(a, {2, 3}), view(b, {3, 2}), view(out, {2, 2}), options);
  };
  EXPECT_THAT(with({.device = simulator, .kernel = "hopper_128x256"}), HasSubstr("it does not take float32"));
  EXPECT_THAT(with({.device = Device::sim(Target::gfx942), .kernel = "hopper_128x256"}),
              HasSubstr("sim:gfx942 has no kernel 'hopper_128x256'; it has pyramid_"));
  EXPECT_THAT(with({.device = Device::cuda(99)}), StartsWith("cuda:99 is not available: "));
  EXPECT_THAT(with({.kernel = "fastest"}), HasSubstr("cpu has no kernel 'fastest'; it has cpu_"));
  EXPECT_THAT(refusal(view(a, {2, 3}), {b.data(), DType::float32, {3, 2}, simulator}, view(out, {2, 2})),
              HasSubstr("they must be on one device"));
}

TEST(MatmulPlan, RefusesASideThatTheCopyEngineCannotCount) {
  const std::array<bf16, 1> one{};
  std::array<bf16, 1> out{};
  const TensorView vector(one.data(), DType::bfloat16, {std::int64_t{1} << 31}, Extents{0}, simulator);
  EXPECT_THAT(error_of([&] { matmul(vector, vector, {out.data(), DType::bfloat16, {}, simulator}); }),
              HasSubstr("m, n and k must be at most"));
}

TEST(MatmulPlan, TakesABatchThatSharesItsWeightsAsOneProduct) {
  const Tensor x(DType::bfloat16, {8, 4, 16, 64});
  const Tensor weights(DType::bfloat16, {64, 256});
  const Tensor out(DType::bfloat16, {8, 4, 16, 256});
  const auto estimate = [&](const Extents& left, const Extents& result) {
    return explain_matmul({x.view().data, DType::bfloat16, left}, weights.view(),
                          {out.view().data, DType::bfloat16, result}, {.device = simulator})
        .reasons.front()
        .why;
  };
  EXPECT_EQ(estimate(x.view().shape, out.view().shape), estimate({512, 64}, {512, 256}));
}

TEST(MatmulPlan, RefusesAtOnceWhatIsTooLargeToSimulate) {
  Tensor square(DType::bfloat16, {8192, 8192});
  Tensor out(DType::bfloat16, {8192, 8192});
  EXPECT_THAT(error_of([&] { matmul(square.view(), square.view(), out.view(), {.device = simulator}); }),
              HasSubstr("past the limit of 60 s; set TEGULA_SIM_SECONDS to raise it"));
}

/// Counts what it gives and takes back.
class CountingAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, Stream /*stream*/) override {
    given += bytes;
    ++outstanding;
    return memory_.emplace_back(DType::float16, Extents{static_cast<std::int64_t>(bytes / 2)}, simulator).view().data;
  }
  void deallocate(void* /*memory*/, Stream /*stream*/) noexcept override { --outstanding; }

  std::size_t given = 0;
  int outstanding = 0;

 private:
  std::vector<Tensor> memory_;
};

TEST(MatmulPlan, TakesFromTheCallersAllocatorWhatItSaidItWould) {
  for (const std::int64_t k : {64, 65}) {
    Product product({.m = 16, .n = 24, .k = k}, simulator);
    const Explanation plan =
        explain_matmul(product.a.view(), product.b.view(), product.out.view(), {.kernel = "hopper_128x256"});
    CountingAllocator allocator;
    product.run({.kernel = plan.kernel, .allocator = &allocator});
    EXPECT_TRUE(product.is_right());
    EXPECT_EQ(plan.workspace_bytes > 0, k == 65) << "only rows that are not aligned are copied";
    EXPECT_EQ(allocator.given, plan.workspace_bytes);
    EXPECT_EQ(allocator.outstanding, 0);
  }
}

TEST(MatmulPlan, RunsInAChildForkedAfterTheThreadsHaveStarted) {
  Product product({.m = 300, .n = 300, .k = 300, .dtype = DType::float32}, Device::cpu());
  product.run();
  const auto in_child = [&] {
    alarm(20);
    product.out.set(0, 0, 1e9);
    product.run();
    std::_Exit(product.is_right() ? 0 : 1);
  };
  EXPECT_EXIT(in_child(), testing::ExitedWithCode(0), "");
}

TEST(Tensor, TooLargeForTheMachineIsAnErrorThatNamesTheSize) {
  EXPECT_EQ(error_of([] { Tensor(DType::float32, {1 << 25, 1 << 25}); }),
            "too little memory on cpu for 4503599627370496 more bytes");
  EXPECT_THAT(error_of([] { Tensor(DType::float32, {INT64_MAX, 2}); }), HasSubstr("more than 2^60 elements"));
  EXPECT_THAT(error_of([] { Tensor(DType::complex128, {1 << 30, 1 << 30}); }), HasSubstr("takes 2^64 bytes or more"));
}

}  // namespace
}  // namespace tegula::test
