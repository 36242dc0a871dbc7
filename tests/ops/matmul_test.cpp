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
  EXPECT_THAT(with({.device = simulator, .kernel = "hopper_128x256"}),
              HasSubstr("it takes bfloat16 or float16, not float32"));
  EXPECT_THAT(with({.device = Device::sim(Target::gfx942)}), HasSubstr("there is no kernel for sim:gfx942"));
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
        .candidates.front()
        .reason;
  };
  EXPECT_EQ(estimate(x.view().shape, out.view().shape), estimate({512, 64}, {512, 256}));
}

TEST(MatmulPlan, PassesOverAKernelThatWouldNeedTooManyLaunches) {
  const Tensor many(DType::bfloat16, {65537, 1, 1});
  Tensor out(DType::bfloat16, {65537, 1, 1});
  EXPECT_THAT(error_of([&] {
                matmul(many.view(), many.view(), out.view(), {.device = simulator, .kernel = "hopper_128x256"});
              }),
              HasSubstr("it takes batches of at most 65536"));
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
}

}  // namespace
}  // namespace tegula::test
