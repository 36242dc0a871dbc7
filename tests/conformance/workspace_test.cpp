// Any product has a plan, whose workspace is at most its operands' own size and 64 MB.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <random>

#include "conformance/matmul_cases.hpp"
#include "ops/matmul_arguments.hpp"
#include "ops/matmul_choice.hpp"
#include "support/devices.hpp"

namespace tegula::test {
namespace {

/// Dense tensors that are only planned for, and so need no memory.
class Imagined {
 public:
  explicit Imagined(Device device) : device_(device) {}

  MutableTensorView tensor(DType dtype, const Extents& shape, bool by_columns, bool misaligned) {
    next_ += std::uintptr_t{1} << 44U;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const MutableTensorView view(reinterpret_cast<void*>(next_ + (misaligned ? size_of(dtype) : 0)), dtype, shape,
                                 device_);
    return by_columns ? MutableTensorView(view.data, dtype, view.transposed().shape, device_).transposed() : view;
  }

 private:
  Device device_;
  std::uintptr_t next_ = 0;
};

using Workspace = OnDevice;

TEST_P(Workspace, IsAtMostTheOperandsSizeAnd64MegabytesOrForOzakiAQuarterOfMemory) {
  using enum DType;
  constexpr std::array<std::array<DType, 2>, 8> pairs{{{bfloat16, bfloat16},
                                                       {float16, float16},
                                                       {float32, float32},
                                                       {float64, float64},
                                                       {float8_e4m3fn, float8_e5m2},
                                                       {int8, int8},
                                                       {bfloat16, float8_e4m3fn},
                                                       {int8, float16}}};
  std::mt19937_64 random(7);
  const auto one_in = [&](unsigned chances) { return random() % chances == 0; };
  const auto up_to = [&](double bits) {
    return static_cast<std::int64_t>(std::exp2(std::uniform_real_distribution(0.0, bits)(random)));
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const auto [a, b] = pairs.at(random() % pairs.size());
    const std::int64_t entries = one_in(2) ? 1 : up_to(7);
    const auto [m, n, k] = std::array{up_to(17), up_to(17), up_to(17)};
    const bool grouped = one_in(4);
    // AMD's and Apple's grids end about here.
    const bool is_cdna = detail::is_cdna(runtime::backend_of(device()).info().target);
    if (entries * m * n > std::int64_t{1} << (is_metal() ? 30U : is_cdna ? 35U : 62U)) continue;
    if (is_metal() && (grouped || !conformance::is_offered({.dtype = a, .b_dtype = b}, device()))) continue;
    const auto rows_by = [&, rows = m](std::int64_t cols) {
      return grouped ? Extents{rows, cols} : Extents{entries, rows, cols};
    };
    Imagined memory(device());
    ops::MatmulTensors tensors{memory.tensor(a, rows_by(k), one_in(2), one_in(4)),
                               memory.tensor(b, {entries, k, n}, one_in(2), one_in(4)),
                               memory.tensor(matmul_dtype(a, b), rows_by(n), one_in(4), one_in(4))};
    if (grouped) tensors.group_ends = memory.tensor(int32, {entries}, false, false);
    const MatmulOptions options{.batch_invariant = one_in(4)};
    SCOPED_TRACE(detail::concat(tensors.operation(), ": ", a, ' ', tensors.a.shape, " by ", b, ' ', tensors.b.shape));
    const Explanation plan =
        grouped ? explain_grouped_matmul(tensors.a, tensors.b, *tensors.group_ends, tensors.out, options)
                : explain_matmul(tensors.a, tensors.b, tensors.out, options);
    const std::size_t own = element_count(tensors.a.shape) * size_of(a) + element_count(tensors.b.shape) * size_of(b);
    ASSERT_LE(plan.workspace_bytes, plan.kernel.starts_with("ozaki")
                                        ? runtime::backend_of(device()).info().memory_bytes / 4
                                        : own + 64'000'000)
        << plan.kernel;
  }
}

TEST(HopperWorkspace, HoldsACopyOfABatchThatTheCopyEngineCannotSpan) {
  // Entries an odd multiple of 16 bytes apart, over more than 32 GB.
  const Device device = Device::sim(Target::sm90);
  Imagined memory(device);
  const ops::MatmulTensors tensors{memory.tensor(DType::bfloat16, {17200, 1001, 1000}, false, false),
                                   memory.tensor(DType::bfloat16, {17200, 1000, 8}, false, false),
                                   memory.tensor(DType::bfloat16, {17200, 1001, 8}, false, false)};
  const plan::MatmulProblem problem = ops::matmul_problem(tensors, {});
  runtime::Backend& backend = runtime::backend_of(device);
  const plan::Plan plan =
      ops::matmul_chooser().choose("matmul", problem, backend, "hopper_64x64").candidate->plan(problem, backend);
  auto* workspace = static_cast<std::byte*>(memory.tensor(DType::int8, {1}, false, false).data);
  EXPECT_GE(plan.launches(workspace).size(), 2);
}

INSTANTIATE_TEST_SUITE_P(Conformance, Workspace, every_device(), device_label);

}  // namespace
}  // namespace tegula::test
