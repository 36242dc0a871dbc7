// Which way a product goes, and how good its results are. Any way keeps the promise, so these look at the workspace.

#include <gmock/gmock.h>

#include <cstdlib>

#include "ozaki/support.hpp"
#include "support/errors.hpp"

namespace tegula::test {
namespace {

class OzakiChoices : public OnOzakiDevice {
 protected:
  struct Outcome {
    int moduli;
    int doubts;
    bool has_full_guard;
  };

  static Outcome outcome(Trial trial, Method method) {
    Witness witness(device());
    const Numbers got = trial.run(device(), method, ozaki_kernels(device()).front(), &witness);
    EXPECT_TRUE(method == Method::exact ? trial.is_exact(got) : trial.is_within_bound(got));
    const ozaki::Record record = witness.record();
    return {witness.moduli(), record.tallies.doubts,
            record.choices[0].is_settled == 0 && record.choices[1].is_settled == 0};
  }
};

TEST_P(OzakiChoices, ASliceOfKProvesNormalDataWithTheUsualModuli) {
  for (const auto& [dtype, moduli] :
       {std::pair(DType::float64, 14), std::pair(DType::float32, 7), std::pair(DType::complex128, 15)}) {
    const Outcome found = outcome(make.trial(dtype, 12, 17, 4096), Method::ozaki);
    EXPECT_EQ(found.moduli, moduli) << dtype;
    EXPECT_EQ(found.doubts, 0);
    EXPECT_FALSE(found.has_full_guard);
  }
}

TEST_P(OzakiChoices, IntegersTakeFewModuliAndNoGuard) {
  const auto integer = [&](auto, auto) { return make.between(-100, 100); };
  for (const Method method : {Method::ozaki, Method::exact}) {
    const Outcome found = outcome({DType::float64, {20, 1000, integer}, {1000, 20, integer}}, method);
    // The sums are under 2^22.
    EXPECT_EQ(found.moduli, 3);
    EXPECT_EQ(found.doubts, 0);
  }
}

TEST_P(OzakiChoices, WhatTheSliceMissesIsProvenByAllOfK) {
  Trial trial = make.trial(DType::float64, 40, 40, 1024);
  for (std::int64_t i = 0; i < trial.a.rows * trial.a.cols; ++i) trial.a.values[i] *= i % 64 < 16 ? 1e-9 : 1;
  const Outcome found = outcome(trial, Method::ozaki);
  EXPECT_TRUE(found.has_full_guard);
  EXPECT_EQ(found.moduli, 14);
  EXPECT_EQ(found.doubts, 0);
}

TEST_P(OzakiChoices, AFewUnprovenElementsAreDotProductsAndManyGoNative) {
  for (const std::int64_t lines : {1, 64}) {
    Trial trial = make.trial(DType::float64, 64, 64, 300);
    for (std::int64_t line = 0; line < lines; ++line) {
      trial.a(line, 0) = 0x1p70;
      trial.b(1, line) = 0x1p70;
    }
    // Nothing large meets those.
    for (std::int64_t line = 0; line < 64; ++line) {
      trial.a(line, 1) = line < lines ? 0 : 1;
      trial.b(0, line) = line < lines ? 0 : 1;
    }
    const Outcome found = outcome(trial, Method::ozaki);
    EXPECT_EQ(found.moduli > 0, lines == 1);
    // No number of moduli proves the element where the two lines meet.
    EXPECT_EQ(found.doubts > 0, lines == 1);
    EXPECT_LE(found.doubts, 64 + 63);
  }
}

TEST_P(OzakiChoices, TheZerosOfATriangularProductNeedNoDotProducts) {
  const auto lower = [&](auto row, auto col) { return col <= row ? make.normal() : 0; };
  for (const Method method : {Method::ozaki, Method::exact}) {
    const Outcome found = outcome({DType::float64, {96, 96, lower}, {96, 96, lower}}, method);
    EXPECT_GE(found.moduli, 14);
    // Only short sums near the diagonal are hard to prove.
    EXPECT_LT(found.doubts, 6 * 96);
  }
}

TEST_P(OzakiChoices, ExactLeavesLittleInDoubtOnNormalData) {
  const Outcome found = outcome(make.trial(DType::float64, 20, 25, 8192), Method::exact);
  EXPECT_EQ(found.moduli, 18);
  EXPECT_LE(found.doubts, 10);
}

TEST_P(OzakiChoices, ItsErrorsAreNoLargerThanAnOrdinaryProducts) {
  for (const DType dtype : emulated_types) {
    Trial trial = make.trial(dtype, 16, 16, 4096);
    const std::vector<double> ours = trial.errors(trial.run(device(), Method::ozaki, ""));
    // A GPU's kernel adds term after term.
    const Numbers ordinary(16, 16, [&](auto row, auto col) {
      Complex wide;
      std::complex<float> narrow;
      for (std::int64_t i = 0; i < trial.a.cols; ++i) {
        wide += trial.a(row, i) * trial.b(i, col);
        narrow += std::complex<float>(trial.a(row, i)) * std::complex<float>(trial.b(i, col));
      }
      return part_of(dtype) == DType::float32 ? Complex(narrow) : wide;
    });
    const std::vector<double> theirs = trial.errors(ordinary);
    EXPECT_LE(ours[ours.size() / 2], 1.25 * theirs[ours.size() / 2]) << dtype;
    EXPECT_LE(ours.back(), theirs.back()) << dtype;
  }
}

INSTANTIATE_TEST_SUITE_P(Ozaki, OzakiChoices, testing::Values(Device::cpu(), Device::cuda(), Device::hip()),
                         device_label);

TEST(OzakiPlans, AutoTakesItOnlyForLargeProductsOnAGpu) {
  const auto kernel = [](Device device, std::int64_t m, std::int64_t k, Method method = Method::automatic) {
    const auto at = [&](std::uintptr_t place, const Extents& shape) {
      // NOLINTNEXTLINE(*-int-to-ptr)
      return TensorView(reinterpret_cast<const void*>(place << 40U), DType::float64, shape, device);
    };
    return explain_matmul(at(1, {m, k}), at(2, {k, m}), at(3, {m, m}), {.method = method}).kernel;
  };
  const Device hopper = Device::sim(Target::sm90);
  EXPECT_EQ(kernel(hopper, 8192, 8192), "ozaki_sm90");
  EXPECT_THAT(kernel(hopper, 8192, 8192, Method::native), testing::StartsWith("pyramid"));
  EXPECT_THAT(kernel(hopper, 4096, 512), testing::StartsWith("pyramid"));
  EXPECT_THAT(kernel(hopper, 512, 512), testing::StartsWith("pyramid"));
  EXPECT_NE(kernel(Device::cpu(), 2048, 2048), "cpu_ozaki");
  EXPECT_EQ(kernel(Device::cpu(), 512, 512, Method::exact), "cpu_ozaki");
  EXPECT_EQ(kernel(Device::cpu(), 1, 512, Method::exact), "cpu_exact");
}

TEST(OzakiPlans, AutoIsNativeWhereTheWorkspaceCannotBeHad) {
  struct Stingy : Allocator {
    void* allocate(std::size_t bytes, Stream /*stream*/) override {
      asked.push_back(bytes);
      return nullptr;
    }
    void deallocate(void* /*memory*/, Stream /*stream*/) noexcept override {}
    std::vector<std::size_t> asked;
  };
  // Lines that are not aligned make the native product ask too, so nothing runs.
  const auto requests = [](Method method) {
    const auto at = [](std::uintptr_t place) {
      // NOLINTNEXTLINE(*-int-to-ptr)
      return MutableTensorView(reinterpret_cast<void*>(place << 40U), DType::float32, {8191, 8191},
                               Device::sim(Target::sm90));
    };
    Stingy stingy;
    EXPECT_THAT(error_of([&] { matmul(at(1), at(2), at(3), {.method = method, .allocator = &stingy}); }),
                testing::HasSubstr("gave no memory"));
    return stingy.asked;
  };
  setenv("TEGULA_SIM_SECONDS", "1000000", 1);  // NOLINT(concurrency-mt-unsafe)
  EXPECT_THAT(requests(Method::automatic),
              testing::ElementsAre(requests(Method::ozaki).at(0), requests(Method::native).at(0)));
  EXPECT_EQ(requests(Method::ozaki).size(), 1);
  unsetenv("TEGULA_SIM_SECONDS");  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace
}  // namespace tegula::test
