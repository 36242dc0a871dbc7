#include <gmock/gmock.h>

#include "fft/support.hpp"
#include "support/errors.hpp"

namespace tegula::test {
namespace {

using testing::HasSubstr;

TEST(FftArguments, AFaultIsNamedAndNothingIsWritten) {
  Points memory(64, 5);
  const auto view = [&](std::size_t first, const Extents& shape, DType dtype = DType::complex128) {
    return MutableTensorView(&memory[first], dtype, shape);
  };
  const auto error = [&](const TensorView& x, const MutableTensorView& out, const FftOptions& options = {}) {
    return error_of([&] { ifftn(x, out, options); });
  };
  const MutableTensorView x = view(0, {4, 4});
  const MutableTensorView out = view(32, {4, 4});
  EXPECT_EQ(error(view(0, {4, 4}, DType::complex64), out), "ifftn: x is complex64; it must be complex128 or float64");
  EXPECT_THAT(error(x, view(32, {4, 4}, DType::float64)), HasSubstr("out must be complex128"));
  EXPECT_THAT(error(x, view(32, {16})), HasSubstr("out must be 4x4"));
  EXPECT_THAT(error(x, view(1, {4, 4})), HasSubstr("out overlaps x"));
  EXPECT_THAT(error(x, x.transposed()), HasSubstr("out overlaps x"));
  EXPECT_THAT(error(view(0, {4, 4}, DType::float64), x), HasSubstr("out overlaps x"));
  EXPECT_THAT(error(x, out, {.axes = {{1, -1}}}), HasSubstr("axis 1 is named twice"));
  EXPECT_THAT(error(x, out, {.axes = {{-3}}}), HasSubstr("has no axis -3"));
  EXPECT_THAT(error(x, out, {.axes = Axes{}}), HasSubstr("one to three axes, not 0"));
  EXPECT_THAT(error(view(0, {2, 2, 2, 2}), view(32, {2, 2, 2, 2})), HasSubstr("not 4; say which to take"));
  EXPECT_THAT(error(view(0, {3, 0}), view(32, {3, 0})), HasSubstr("axis 1 has 0 points"));
  EXPECT_THAT(error(x, out, {.method = FftMethod::ozaki, .kernel = "cpu_fft_fixed"}),
              HasSubstr("its method is fixed, not ozaki"));
  EXPECT_THAT(error(x, out, {.device = Device::sim(Target::gfx950)}), HasSubstr("no kernel on sim:gfx950 can"));
  EXPECT_THAT(error(x, out, {.device = Device::sim(Target::apple)}), HasSubstr("Metal has no kernel for Fourier"));
  EXPECT_EQ(error(view(0, {0, 3}), view(32, {0, 3}), {.axes = {{1}}}), "(no error)");
  EXPECT_EQ(memory, Points(64, 5));
}

TEST(FftArguments, AConjugatedViewIsReadAndWrittenAsItsValues) {
  for (const Device device : {Device::cpu(), Device::sim(Target::sm90)}) {
    const Points x = signal({5, 6});
    Points stored = x;
    for (Complex& point : stored) point = std::conj(point);
    MutableTensorView view(stored.data(), DType::complex128, {5, 6});
    view.conjugated = true;
    fftn(view, view, {.device = device});
    for (Complex& point : stored) point = std::conj(point);
    EXPECT_EQ(stored, transformed(x, {5, 6})) << device;
  }
}

TEST(FftArguments, EightAxesThatCannotBeJoinedAreTaken) {
  const Extents shape{2, 2, 2, 2, 2, 2, 2, 3};
  const Points x = signal(shape);
  const Extents backwards{1, 2, 4, 8, 16, 32, 64, 128};
  Points turned(x.size());
  Points found(x.size());
  fftn({x.data(), DType::complex128, shape}, {turned.data(), DType::complex128, shape, backwards}, {.axes = {{7}}});
  copy({turned.data(), DType::complex128, shape, backwards}, {found.data(), DType::complex128, shape});
  EXPECT_LE(Reference(x, shape, {7}).error_of(found), 1e-16);
}

TEST(FftArguments, OnlyAPrimeThatHasARoundButNoButterflyTakesResidues) {
  const auto kernel_for = [](std::int64_t length) {
    Complex first;
    const TensorView lines(&first, DType::complex128, {1 << 16, length});
    return explain_fftn(lines, lines, {.axes = {{1}}, .device = Device::sim(Target::sm90)}).kernel;
  };
  for (const int length : {31, 17 * 16, 31 * 31}) EXPECT_EQ(kernel_for(length), "fft_ozaki") << length;
  for (const int length : {61, 13 * 16, 37 * 16, 61 * 16}) EXPECT_EQ(kernel_for(length), "fft_fixed") << length;
}

TEST(FftArguments, ACubeNeedsOnlyTablesAndTakesTheFixedMethod) {
  Complex first;
  const TensorView cube(&first, DType::complex128, {1024, 1024, 1024});
  const Device hopper = Device::sim(Target::sm90);
  EXPECT_EQ(explain_fftn(cube, cube, {.device = hopper}).kernel, "fft_fixed");
  for (const std::string kernel : {"fft_fixed", "fft_ozaki", "fft_ozaki_fp8_sm90"})
    EXPECT_LT(explain_fftn(cube, cube, {.device = hopper, .kernel = kernel}).workspace_bytes, 1 << 20);
  const TensorView too_long(&first, DType::complex128, {(std::int64_t{1} << 32) + 1});
  EXPECT_THAT(error_of([&] { explain_fftn(too_long, too_long); }), HasSubstr("from 1 to 4294967296"));
}

}  // namespace
}  // namespace tegula::test
