// What only C++ can show: memory that lies on the device as the test laid it, and the simulator's reports. The formats
// themselves are held to independent references in tests/python/quantized.

#include <gmock/gmock.h>

#include <set>

#include "conformance/product.hpp"
#include "conformance/quantized_cases.hpp"
#include "support/devices.hpp"
#include "support/dropping.hpp"

namespace tegula::test {
namespace {

using conformance::QuantizedCase;

class Quantized : public OnDevice {};

TEST_P(Quantized, EveryKernelWritesTheRightBytesAndNoOthers) {
  std::vector<std::string> tried;
  for (const QuantizedCase& product : conformance::quantized_cases())
    EXPECT_EQ(conformance::fault_of(product, device(), {}, &tried), std::nullopt);
  for (const char* kernel : {"through_floats", "ungrouped"})
    EXPECT_THAT(tried, testing::Contains(testing::HasSubstr(kernel)));
  if (device() == Device::cpu()) return;
  for (const char* kernel : {"widened", "widening_16x64", "_quantizing"})
    EXPECT_THAT(tried, testing::Contains(testing::HasSubstr(kernel)));
  if (runtime::backend_of(device()).info().target != Target::sm90) return;
  EXPECT_THAT(tried, testing::IsSupersetOf({"hopper_widening_8x128", "hopper_widening_16x128_stream",
                                            "hopper_widening_32x128", "hopper_widening_64x128"}));
}

TEST_P(Quantized, AtSizesThatFillAGpu) {
  if (!device().is_gpu()) GTEST_SKIP() << "they are too large for " << device();
  using enum Format;
  for (const QuantizedCase& product : std::vector<QuantizedCase>{
           {16, 14336, 4096, {}, mxfp4},
           {1, 4096, 14336, {}, mxfp8},
           {100, 17000, 2880, {}, mxfp4, {}, ScaleLayout::rows, DType::bfloat16, true},
           {30, 4100, 2880, {}, nvfp4, mxfp8, ScaleLayout::blackwell, DType::float16},
           {90, 2880, 2880, {}, mxfp4, {}, ScaleLayout::rows, DType::bfloat16, true, 0, {1, 1, 9, 26, 27, 30, 55, 88}},
           {4100, 4128, 320, {}, {}, mxfp8, ScaleLayout::blackwell, DType::bfloat16, true},
           {4100, 4200, 320, {}, {}, mxfp8, ScaleLayout::blackwell},
           {2048, 4096, 128, {}, {}, mxfp4, ScaleLayout::cdna4},
           {700, 900, 1504, mxfp8, mxfp4}})
    EXPECT_EQ(conformance::fault_of(product, device()), std::nullopt);
}

/// Only the pages of its three lines are ever touched.
TEST_P(Quantized, LinesMayLieMoreThanTwoToThe31ElementsApart) {
  constexpr std::int64_t stride = (std::int64_t{1} << 30) + 64;
  const auto spread_out = [](Tensor& memory, std::int64_t length) {
    return MutableTensorView(memory.view().data, memory.view().dtype, {3, length}, {stride, 1}, device());
  };
  const auto line = [](MutableTensorView view, int index) {
    view.data = static_cast<std::byte*>(view.data) + index * stride * size_of(view.dtype);
    view.shape[0] = 1;
    return view;
  };
  Tensor values(DType::bfloat16, {2 * stride + 64}, device());
  Tensor codes(DType::uint8, {2 * stride + 64}, device());
  Tensor scales(DType::uint8, {3, 2}, device());
  Tensor product(DType::float32, {3, 3}, device());
  const MutableTensorView x = spread_out(values, 64);
  const MutableQuantizedView q{
      .format = Format::mxfp8, .shape = x.shape, .codes = spread_out(codes, 64), .scales = scales.view()};
  for (const bool takes_runs : {false, true}) {
    for (int i = 0; i < 3; ++i)
      copy({std::vector(64, static_cast<float>(i + 1)).data(), DType::float32, {1, 64}}, line(x, i));
    quantize(x, q, {.kernel = takes_runs ? "" : explain_quantize(x, q).reasons.back().kernel});
    for (int i = 0; i < 3; ++i) copy({std::vector(64, 0.0F).data(), DType::float32, {1, 64}}, line(x, i));
    dequantize(q, x);
    for (const std::string& kernel : conformance::able_kernels(explain_matmul(x, q.transposed(), product.view()))) {
      matmul(x, q.transposed(), product.view(), {.kernel = kernel});
      std::vector<float> sums(9);
      copy(product.view(), {sums.data(), DType::float32, {3, 3}});
      EXPECT_THAT(sums, testing::ElementsAre(64, 128, 192, 128, 256, 384, 192, 384, 576)) << kernel;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Blocks, Quantized,
                         testing::Values(Device::cpu(), Device::sim(Target::sm80), Device::sim(Target::sm90),
                                         Device::sim(Target::sm100), Device::sim(Target::sm120),
                                         Device::sim(Target::gfx942), Device::sim(Target::gfx950), Device::cuda(),
                                         Device::hip()),
                         device_label);

TEST(QuantizedSynchronisations, EachIsNeeded) {
  using enum Format;
  const std::vector<std::tuple<Target, QuantizedCase, std::string>> runs{
      {Target::sm80, {2, 40, 2048, {}, mxfp4}, "widening_16x64"},
      {Target::gfx950, {16, 16, 512, mxfp4, mxfp8}, "scaled"},
      {Target::sm120, {16, 16, 640, mxfp8, mxfp8}, "scaled"}};
  for (const auto& [target, product, kernel] : runs) {
    const auto run = [=, device = Device::sim(target), one = product, only = kernel] {
      EXPECT_EQ(conformance::fault_of(one, device, only), std::nullopt);
    };
    const Simulation whole;
    run();
    Dropping dropping;
    dropping.add(whole, {run});
    dropping.expect_each_is_needed();
  }
}

/// Enough tiles and steps to go round the rings and the mailbox, scales to shift, and a wave to share.
TEST(QuantizedSynchronisations, EachIsNeededWhereHopperWidens) {
  using enum Format;
  Dropping dropping;
  for (const auto& [product, kernel] : std::vector<std::pair<QuantizedCase, std::string>>{
           {{3, 20, 1440, {}, mxfp4}, "hopper_widening_8x128"},
           {{170, 2, 16, {}, mxfp8}, "hopper_widening_8x128"},
           {{20, 20, 32, {}, mxfp8, {}, ScaleLayout::rows, DType::bfloat16, false, 0, {2, 20}},
            "hopper_widening_32"}}) {
    const auto run = [one = product, only = kernel] {
      EXPECT_EQ(conformance::fault_of(one, Device::sim(Target::sm90), only), std::nullopt);
    };
    const Simulation whole;
    run();
    dropping.add(whole, {run, [=] { return testing::AssertionResult(error_of(run) == "(no error)"); }});
  }
  // A walk's two, where no line is shared by lanes.
  dropping.expect_each_is_needed({{"warp barrier", 2}});
}

/// Groups, a bias, and enough tiles and steps to go round the ring, the mailbox and the sums.
TEST(QuantizedSynchronisations, EachIsNeededWhereScalesGoToTensorMemory) {
  using enum Format;
  Dropping dropping;
  for (const QuantizedCase& product : std::vector<QuantizedCase>{
           {40, 32, 640, mxfp8, mxfp8, mxfp8, ScaleLayout::blackwell, DType::bfloat16, true},
           {16, 16, 32, mxfp4, mxfp4, mxfp8, ScaleLayout::rows, DType::bfloat16, true, 0, {3, 16}},
           {16, 256, 32, mxfp8, mxfp8, mxfp8, ScaleLayout::rows, DType::bfloat16, true, 0, {}, true},
           {8, 2600, 32, nvfp4, nvfp4, {}, ScaleLayout::blackwell}}) {
    const auto run = [=] {
      EXPECT_EQ(conformance::fault_of(product, Device::sim(Target::sm100), "scaled"), std::nullopt);
    };
    const Simulation whole;
    run();
    dropping.add(whole, {run});
  }
  dropping.expect_each_is_needed();
}

TEST(ScaledPyramid, HasNoBankConflict) {
  for (const Format format : {Format::mxfp8, Format::mxfp4, Format::nvfp4}) {
    const Simulation simulation;
    EXPECT_EQ(conformance::fault_of({16, 16, 768, format, format}, Device::sim(Target::sm120), "scaled"), std::nullopt);
    ASSERT_FALSE(simulation.report.banks.empty());
    for (const auto& [where, banks] : simulation.report.banks)
      EXPECT_EQ(banks.conflicts, 0) << name_of(format) << " at " << where.file << ':' << where.line;
  }
}

TEST(WideningKernel, HasNoBankConflictInItsMainLoop) {
  for (const Format format : {Format::mxfp4, Format::mxfp8}) {
    const auto conflicts = [&](std::int64_t k) {
      const Simulation simulation;
      // So many tiles that k is not split.
      EXPECT_EQ(conformance::fault_of({2, 320, k, {}, format}, Device::sim(Target::sm90), "widening"), std::nullopt);
      std::int64_t sum = 0;
      for (const auto& [line, banks] : simulation.report.banks) sum += banks.conflicts;
      return sum;
    };
    EXPECT_EQ(conflicts(512), conflicts(1024)) << name_of(format);
  }
}

TEST(WideningKernel, HasNoBankConflictInAStageOfHoppers) {
  for (const Format format : {Format::mxfp4, Format::nvfp4, Format::mxfp8}) {
    const Simulation simulation;
    EXPECT_EQ(conformance::fault_of({16, 128, 512, {}, format}, Device::sim(Target::sm90), "hopper"), std::nullopt);
    int lines = 0;
    for (const auto& [where, banks] : simulation.report.banks) {
      if (!where.file.ends_with("hopper_stage.hpp") && !where.file.ends_with("hopper_feeder.hpp")) continue;
      EXPECT_EQ(banks.conflicts, 0) << name_of(format) << " at line " << where.line;
      ++lines;
    }
    EXPECT_GT(lines, 3);
  }
}

TEST(QuantizedView, KnowsItsArraysShapes) {
  const QuantizedView view{
      .format = Format::nvfp4, .shape = {2, 67, 130}, .axis = 1, .scale_layout = ScaleLayout::blackwell};
  EXPECT_EQ(view.codes_shape(), (Extents{2, 130, 34}));
  EXPECT_EQ(view.scales_shape(), (Extents{2, 256, 8}));
  EXPECT_EQ(view.transposed().codes_shape(), view.codes_shape());
  EXPECT_EQ(view.transposed().shape, (Extents{2, 130, 67}));
}

TEST(QuantizedView, IsRefusedWithArraysThatDoNotSuitIt) {
  Tensor x(DType::float32, {4, 64});
  Tensor codes(DType::uint8, {4, 32});
  Tensor scales(DType::uint8, {128, 4});
  const auto error_with = [&](Format format, ScaleLayout layout, const MutableTensorView& its_scales) {
    return error_of(
        [&] { quantize(x.view(), {format, {4, 64}, -1, ScaleRule::floor, layout, codes.view(), its_scales}); });
  };
  EXPECT_EQ(error_with(Format::mxfp4, ScaleLayout::blackwell, scales.view()), "(no error)");
  EXPECT_EQ(error_with(Format::mxfp8, ScaleLayout::blackwell, scales.view()),
            "quantize: out is 4x64 mxfp8 along axis -1, so its codes must be 4x64, but they are 4x32");
  EXPECT_THAT(error_with(Format::mxfp4, ScaleLayout::cdna4, scales.view()),
              testing::EndsWith("must be 32x8, but they are 128x4"));
  EXPECT_THAT(error_with(Format::mxfp4, ScaleLayout::blackwell, {scales.view().data, DType::uint8, {128, 4}, {1, 128}}),
              testing::EndsWith("in a tiled layout they must be dense"));
  EXPECT_THAT(error_with(Format::mxfp4, ScaleLayout::rows, {codes.view().data, DType::uint8, {4, 2}}),
              testing::HasSubstr("out.scales overlaps out.codes"));
}

}  // namespace
}  // namespace tegula::test
