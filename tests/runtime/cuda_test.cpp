#include <cuda_runtime.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "runtime/operations.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/product_case.hpp"

namespace tegula::test {
namespace {

/// A stream that does not wait for the default one.
struct OwnStream {
  OwnStream() { EXPECT_EQ(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), cudaSuccess); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { cudaStreamDestroy(handle); }

  void wait() const { EXPECT_EQ(cudaStreamSynchronize(handle), cudaSuccess); }

  cudaStream_t handle = nullptr;
};

/// An odd k, so that the plan has a workspace and three launches.
const ProductCase repacked{.m = 300, .n = 520, .k = 333, .b = {.order = Order::col_major}};

using CudaRuntime = OnDevice;

TEST_P(CudaRuntime, CapturesAProductInAGraphFromItsFirstCall) {
  Product product(repacked, device());
  const OwnStream stream;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  product.run({.stream = {stream.handle}});
  ASSERT_EQ(cudaStreamEndCapture(stream.handle, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&replay, graph), cudaSuccess);
  EXPECT_FALSE(product.is_right()) << "capturing must run nothing";

  std::mt19937_64 random(3);
  for (int run = 0; run < 2; ++run) {
    product.a.randomise(random);
    ASSERT_EQ(cudaGraphLaunch(replay, stream.handle), cudaSuccess);
    stream.wait();
    EXPECT_TRUE(product.is_right());
  }
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

/// Captures a product on a stream of its own.
struct Replay {
  Replay(const Product& product, const std::string& kernel) {
    EXPECT_EQ(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal), cudaSuccess);
    product.run({.kernel = kernel, .stream = {stream.handle}});
    EXPECT_EQ(cudaStreamEndCapture(stream.handle, &graph), cudaSuccess);
    EXPECT_EQ(cudaGraphInstantiate(&instance, graph), cudaSuccess);
  }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() {
    cudaGraphExecDestroy(instance);
    cudaGraphDestroy(graph);
  }

  void start() const { EXPECT_EQ(cudaGraphLaunch(instance, stream.handle), cudaSuccess); }

  OwnStream stream;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
};

TEST_P(CudaRuntime, GivesTheSameBitsWhenTwoGraphsAreReplayedAtOnce) {
  const ProductCase long_k{.m = 200, .n = 520, .k = 8192, .out_dtype = DType::float32, .b = by_columns};
  const ProductCase grouped{.m = 300, .n = 264, .k = 512, .b = by_columns, .group_ends = {{0, 5, 5, 135}}};
  for (const ProductCase& spec : {long_k, grouped}) {
    Product first(spec, device());
    Product second(spec, device());
    for (const std::string& kernel : first.kernels()) {
      first.run({.kernel = kernel});
      const auto alone = bits_of(first.out);
      const Replay one(first, kernel);
      const Replay other(second, kernel);
      for (int round = 0; round < 2; ++round) {
        first.reset();
        second.reset();
        for (const Replay* replay : {&one, &other, &one, &other}) replay->start();
        one.stream.wait();
        other.stream.wait();
        EXPECT_TRUE(bits_of(first.out) == alone && bits_of(second.out) == alone) << kernel << " for " << spec;
      }
    }
    EXPECT_TRUE(first.is_right());
  }
}

TEST_P(CudaRuntime, RunsOnTheOperandsDeviceWhicheverIsCurrent) {
  if (const auto why = unusable(Device::cuda(1))) GTEST_SKIP() << *why;
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  Product product(repacked, Device::cuda(1));
  product.run();
  EXPECT_TRUE(product.is_right());
  int current = -1;
  ASSERT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 0);
}

TEST_P(CudaRuntime, QueuesAProductWithoutWaitingForTheStream) {
  Product product(repacked, device());
  const OwnStream stream;
  // Loading the code, at the first call, may wait for the GPU.
  product.run({.stream = {stream.handle}});
  stream.wait();

  std::mt19937_64 random(6);
  product.a.randomise(random);
  std::atomic<bool> open = false;
  const auto gate = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->wait(false); };
  ASSERT_EQ(cudaLaunchHostFunc(stream.handle, gate, &open), cudaSuccess);
  product.run({.stream = {stream.handle}});
  EXPECT_EQ(cudaStreamQuery(stream.handle), cudaErrorNotReady);
  open = true;
  open.notify_all();
  stream.wait();
  EXPECT_TRUE(product.is_right());
}

/// Each product moves the columns one place on. One that started too early would read them as they were.
void expect_chain_of_shifts(std::int64_t side, Device device) {
  constexpr int products = 100;
  std::vector<float> shift(side * side);
  for (std::int64_t i = 0; i < side; ++i) shift[i * side + (i + 1) % side] = 1;
  Tensor by(DType::bfloat16, {side, side}, device);
  copy({shift.data(), DType::float32, {side, side}}, by.view());
  std::mt19937_64 random(4);
  GuardedMatrix even(DType::bfloat16, side + 77, side, {}, device);
  const GuardedMatrix odd(DType::bfloat16, side + 77, side, {}, device);
  even.randomise(random);
  std::vector<double> before((side + 77) * side);
  copy(even.view(), {before.data(), DType::float64, even.view().shape});

  for (int i = 0; i < products; i += 2) {
    matmul(even.view(), by.view(), odd.view());
    matmul(odd.view(), by.view(), even.view());
  }
  ASSERT_TRUE(even.download());
  for (std::int64_t i = 0; i < std::ssize(before); ++i)
    ASSERT_EQ(even(i / side, (i + products) % side), before[i]) << i;
}

TEST_P(CudaRuntime, LetsEachProductReadTheOneBefore) {
  expect_chain_of_shifts(1024, device());
  // Now each is repacked, into the workspace that the one before has just given back.
  expect_chain_of_shifts(1023, device());
}

/// Each of a chain of products adds 1 to the result before, which it takes as the old result, a bias, or a row of bias.
/// A multiprocessor's cache may still hold what an earlier one read there.
void expect_chain_of_sums(const std::string& kernel, int bias_rows, Device device) {
  constexpr std::int64_t side = 512;
  constexpr int products = 200;
  const auto filled = [&](const Extents& shape, float value) {
    Tensor tensor(DType::bfloat16, shape, device);
    copy({&value, DType::float32, shape, {0, 0}}, tensor.view());
    return tensor;
  };
  const Tensor eighths = filled({side, 64}, 0.125);
  std::array results{filled({side, side}, 0), filled({side, side}, 0)};
  const OwnStream stream;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  for (int i = 0; i < products; ++i) {
    MatmulOptions options{.beta = bias_rows == 0 ? 1.0 : 0.0, .kernel = kernel, .stream = {stream.handle}};
    if (bias_rows > 0) options.bias.emplace(results.at(i % 2).view()).shape[0] = bias_rows;
    matmul(eighths.view(), eighths.view().transposed(), results.at(bias_rows > 0 ? 1 - i % 2 : 0).view(), options);
  }
  ASSERT_EQ(cudaStreamEndCapture(stream.handle, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&replay, graph), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(replay, stream.handle), cudaSuccess);
  stream.wait();
  std::vector<float> found(side * side);
  copy(results[0].view(), {found.data(), DType::float32, {side, side}});
  EXPECT_EQ(std::ranges::count(found, products), side * side) << kernel << ", " << bias_rows;
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_P(CudaRuntime, LetsEachProductAddToTheOneBefore) {
  if (runtime::backend_of(device()).info().target != Target::sm90) GTEST_SKIP() << "only Hopper's launches start early";
  for (const char* kernel : {"hopper_64x128", "hopper_64x64", "hopper_128x256", "pyramid_16x64_sm90"}) {
    for (const int bias_rows : {0, 1, 512}) expect_chain_of_sums(kernel, bias_rows, device());
  }
}

TEST_P(CudaRuntime, ServesThreadsOnTheirOwnStreams) {
  std::vector<Product> products;
  products.reserve(8);
  for (int i = 0; i < 8; ++i) products.emplace_back(ProductCase{.m = 300 + i, .n = 260, .k = 333}, device());
  {
    std::vector<std::jthread> threads;
    threads.reserve(products.size());
    for (const Product& product : products) {
      threads.emplace_back([&product] {
        const OwnStream stream;
        for (int run = 0; run < 20; ++run) product.run({.stream = {stream.handle}});
        stream.wait();
      });
    }
  }
  for (Product& product : products) EXPECT_TRUE(product.is_right());
}

TEST_P(CudaRuntime, SurvivesRunningOutOfMemory) {
  EXPECT_EQ(error_of([] { Tensor(DType::float32, {1 << 20, 1 << 20}, device()); }),
            "too little memory on cuda:0 for 4398046511104 more bytes");
  if (runtime::backend_of(device()).info().target != Target::sm90) return;
  // A broadcast operand is tiny, and its copy is not.
  Product product({.m = 1 << 16, .n = 8, .k = 8}, device());
  const TensorView tall(product.a.view().data, DType::bfloat16, {1 << 16, 1 << 24}, {0, 0}, device());
  const TensorView flat(product.b.view().data, DType::bfloat16, {1 << 24, 8}, {0, 0}, device());
  EXPECT_THAT(error_of([&] { matmul(tall, flat, product.out.view(), {.kernel = "hopper_128x256"}); }),
              testing::StartsWith("too little memory on cuda:0"));
  product.run();
  EXPECT_TRUE(product.is_right());
}

INSTANTIATE_TEST_SUITE_P(Runtime, CudaRuntime, testing::Values(Device::cuda()), device_label);

std::shared_ptr<void> new_cuda_stream(Device /*device*/) {
  const auto stream = std::make_shared<OwnStream>();
  return {stream, stream->handle};
}

INSTANTIATE_TEST_SUITE_P(Cuda, EveryOperation, EveryOperation::in({{Device::cuda(), new_cuda_stream}}),
                         EveryOperation::label);

}  // namespace
}  // namespace tegula::test
