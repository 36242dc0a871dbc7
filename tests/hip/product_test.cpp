// Products that pass through the HIP back end and the stand-in runtime.

#include <gtest/gtest.h>

#include "hip/catalogue_kernels.hpp"
#include "hip/stand_in/machine.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/product_case.hpp"

namespace tegula::stand_in {
namespace {

/// An odd k, so that some plans have a workspace and several launches.
const test::ProductCase ragged{.m = 40, .n = 72, .k = 133, .b = test::by_columns, .bias = test::one_row};

class HipProduct : public test::OnDevice {
 protected:
  void SetUp() override {
    ASSERT_FALSE(test::amd_catalogue_kernels().empty());
    if (test::amd_catalogue_kernels().front()->image == nullptr)
      GTEST_SKIP() << "this build has no code for AMD's GPUs";
  }
};

TEST_P(HipProduct, IsRightWithEveryKernel) { EXPECT_TRUE(test::every_kernel_is_right(ragged, device())); }

TEST_P(HipProduct, IsCapturedInAGraphWithItsWorkspace) {
  test::Product product(ragged, device());
  const std::vector<std::string> kernels = product.kernels();
  const auto kernel = std::ranges::find_if(
      kernels, [&](const std::string& name) { return product.explain({.kernel = name}).workspace_bytes > 0; });
  ASSERT_NE(kernel, kernels.end());

  Stream stream;
  Graph graph = nullptr;
  Replay replay = nullptr;
  hipSetDevice(device().index());
  ASSERT_EQ(hipStreamCreate(&stream.handle), Status::success);
  ASSERT_EQ(hipStreamBeginCapture(stream.handle, CaptureMode::global), Status::success);
  EXPECT_NO_THROW(product.run({.kernel = *kernel, .stream = stream}));
  ASSERT_EQ(hipStreamEndCapture(stream.handle, &graph), Status::success);
  ASSERT_EQ(hipGraphInstantiateWithFlags(&replay, graph, 0), Status::success);
  synchronize(device(), stream);
  EXPECT_FALSE(product.is_right()) << "capturing must run nothing";

  std::mt19937_64 random(3);
  for (int run = 0; run < 2; ++run) {
    product.a.randomise(random);
    EXPECT_EQ(hipGraphLaunch(replay, stream.handle), Status::success);
    synchronize(device(), stream);
    EXPECT_TRUE(product.is_right());
  }
  hipGraphExecDestroy(replay);
  hipGraphDestroy(graph);
  hipStreamDestroy(stream.handle);
  hipSetDevice(0);
}

INSTANTIATE_TEST_SUITE_P(StandIn, HipProduct, testing::Values(Device::hip(0), Device::hip(1)), test::device_label);

TEST(HipProducts, AreRefusedOnAGpuThatHasNoKernels) {
  test::Product product(ragged, Device::hip(2));
  EXPECT_EQ(test::error_of([&] { product.run(); }),
            "matmul: no kernel on hip:2 can do this problem, because there is none for gfx1100; use the cpu");
}

}  // namespace
}  // namespace tegula::stand_in
