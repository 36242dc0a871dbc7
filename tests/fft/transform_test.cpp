// Each kernel of each device, on arrays in the device's own memory.

#include <limits>

#include "fft/support.hpp"
#include "kernels/fft/host/lengths.hpp"
#include "kernels/fft/host/route.hpp"
#include "support/dropping.hpp"

namespace tegula::test {
namespace {

constexpr double poison = 12345.678;

/// Doubles on a device, of which views take some.
class Memory {
 public:
  Memory(std::int64_t points, Device device)
      : host_(2 * points + 1, poison), tensor_(DType::float64, {std::ssize(host_)}, device) {}

  /// `first` counts doubles, so that an odd one is not aligned to 16 bytes.
  MutableTensorView on_host(std::int64_t first, DType dtype, const Extents& shape, const Extents& strides) {
    return {&host_.at(first), dtype, shape, strides};
  }
  MutableTensorView on_device(MutableTensorView view) {
    view.data = static_cast<double*>(tensor_.view().data) + (static_cast<double*>(view.data) - host_.data());
    view.device = tensor_.view().device;
    return view;
  }

  void send() { copy({host_.data(), DType::float64, {std::ssize(host_)}}, tensor_.view()); }
  void fetch() { copy(tensor_.view(), {host_.data(), DType::float64, {std::ssize(host_)}}); }
  [[nodiscard]] std::int64_t written() const { return std::ssize(host_) - std::ranges::count(host_, poison); }

 private:
  std::vector<double> host_;
  Tensor tensor_;
};

struct Subject {
  Device device;
  std::string kernel;

  [[nodiscard]] FftMethod method() const { return kernel.ends_with("fixed") ? FftMethod::fixed : FftMethod::ozaki; }
  friend std::ostream& operator<<(std::ostream& stream, const Subject& subject) {
    return stream << subject.kernel << " on " << subject.device;
  }
};

class Fft : public testing::TestWithParam<Subject> {
 protected:
  void SetUp() override {
    if (const auto why = unusable(device())) GTEST_SKIP() << *why;
    if (GetParam().kernel.ends_with("sm90") && runtime::backend_of(device()).info().target != Target::sm90)
      GTEST_SKIP() << device() << " is not a Hopper GPU";
  }

  static Device device() { return GetParam().device; }
  static bool is_slow() { return device().kind() == Device::Kind::sim && GetParam().method() == FftMethod::ozaki; }
  static FftOptions options(const Axes& axes) {
    return {.axes = axes, .device = device(), .kernel = GetParam().kernel};
  }

  static Points on_cpu(const Points& x, const Extents& shape, const Axes& axes) {
    return transformed(x, shape, {.axes = axes, .method = GetParam().method()});
  }

  static void expect_right(const Extents& shape, const Axes& axes) {
    const Points x = signal(shape);
    const Points found = transformed(x, shape, options(axes));
    EXPECT_LE(Reference(x, shape, axes).error_of(found), 1e-16) << shape;
    EXPECT_TRUE(have_same_bits(found, on_cpu(x, shape, axes))) << shape;
  }
};

TEST_P(Fft, GivesTheCpusBitsWithEveryRadix) {
  for (const std::int64_t length : {1, 2, 12, 35, 99, 104, 128, 256, 59, 510, 512, 1024})
    expect_right({3, length}, {1});
  // So many lines fill a warp's tiles.
  for (std::int64_t radix = 3; radix <= 32; ++radix) expect_right({33, radix}, {1});
}

TEST_P(Fft, DoesLongLinesAndLargePrimes) {
  for (const std::int64_t length : {3146, 4394, 67}) expect_right({length}, {0});
  expect_right({1088, 2}, {0});
  if (!is_slow()) expect_right({1031, 2}, {0});
}

TEST_P(Fft, TakesPowersOfTwoInEachPlaceAmongThePasses) {
  for (const std::int64_t length : {128, 256, 512, 1024}) {
    if (length == 512 || !is_slow()) expect_right({2, length, 3}, {0, 1, 2});
  }
  if (!is_slow()) expect_right({128 * 256}, {0});
}

TEST_P(Fft, DoesAnyAxesOfABatch) {
  expect_right({6, 10, 9}, {0, 1, 2});
  expect_right({4, 3, 1, 5, 2}, {3, 0});
  expect_right({1, 7, 1}, {0, 2});
  // An axis takes over the tables of the one before, if it is as long.
  expect_right({5, 6, 6}, {0, 1, 2});
  expect_right({6, 5, 6}, {0, 1, 2});
  if (!is_slow()) expect_right({67, 67}, {0, 1});
}

TEST_P(Fft, FollowsAnyStridesAndWritesNothingElse) {
  for (const std::int64_t length : {12, 67, 128, 1056}) {
    const Extents shape{length, 2};
    Points x = signal(shape);
    for (const DType dtype : {DType::complex128, DType::float64}) {
      std::vector<double> reals;
      if (dtype == DType::float64) {
        for (Complex& point : x) reals.push_back((point = point.real()).real());
      }
      Memory from(6 * length, device());
      Memory to(6 * length, device());
      // One runs backwards and is not aligned; the other is transposed, with gaps.
      const MutableTensorView source = from.on_host(8 * length + 1, dtype, shape, {-3, 1});
      const MutableTensorView target =
          to.on_host(dtype == DType::float64 ? 1 : 0, DType::complex128, shape, {2, 3 * length});
      copy({reals.empty() ? static_cast<const void*>(x.data()) : reals.data(), dtype, shape}, source);
      from.send();
      to.send();
      fftn(from.on_device(source), to.on_device(target), options({0}));
      to.fetch();
      Points found(x.size());
      copy(target, {found.data(), DType::complex128, shape});
      EXPECT_TRUE(have_same_bits(found, on_cpu(x, shape, {0}))) << length << " of " << dtype;
      EXPECT_EQ(to.written(), 4 * length);
    }
  }
}

TEST_P(Fft, WorksInPlaceInLittleWorkspace) {
  for (const Extents& shape : std::initializer_list<Extents>{{5, 1056}, {67, 9}}) {
    const Points x = signal(shape);
    const Axes axes{shape[0] == 5 ? 1 : 0};
    Tensor tensor(DType::complex128, shape, device());
    copy({x.data(), DType::complex128, shape}, tensor.view());
    const auto workspace = [&] { return explain_fftn(tensor.view(), tensor.view(), options(axes)).workspace_bytes; };
    const std::size_t limit = workspace() - x.size() * sizeof(Complex) / 2;
    const Settings before = configure({.workspace_limit = limit});
    EXPECT_LE(workspace(), limit);
    fftn(tensor.view(), tensor.view(), options(axes));
    configure(before);
    Points found(x.size());
    copy(tensor.view(), {found.data(), DType::complex128, shape});
    EXPECT_TRUE(have_same_bits(found, on_cpu(x, shape, axes))) << shape;
  }
}

TEST_P(Fft, DividesAsTheNormSaysInBothDirections) {
  for (const Extents& shape : std::initializer_list<Extents>{{6, 8}, {67}, {128}}) {
    const Points x = signal(shape);
    const auto conjugated = [](Points points) {
      for (Complex& point : points) point = std::conj(point);
      return points;
    };
    const Reference reference(x, shape);
    const auto points = static_cast<long double>(x.size());
    for (const auto& [norm, divisor] :
         {std::pair(FftNorm::backward, 1.0L), {FftNorm::ortho, std::sqrt(points)}, {FftNorm::forward, points}}) {
      const FftOptions with_norm{.norm = norm, .device = device(), .kernel = GetParam().kernel};
      EXPECT_LE(reference.error_of(transformed(x, shape, with_norm), divisor), 1e-16);
      EXPECT_LE(reference.error_of(conjugated(transformed(conjugated(x), shape, with_norm, ifftn)), points / divisor),
                1e-16);
    }
  }
}

TEST_P(Fft, ANanOrAnInfinitySpoilsOnlyItsOwnTransform) {
  for (const Extents& shape : std::initializer_list<Extents>{{4, 3, 5}, {4, 1, 67}, {4, 128, 2}, {4, 1, 1056}}) {
    Points x = signal(shape);
    const std::size_t each = x.size() / 4;
    for (std::size_t i = 3 * each; i < x.size(); ++i) x[i] *= 1e-300;
    Points wanted = on_cpu(x, shape, {1, 2});
    x[7] = {0, -std::numeric_limits<double>::infinity()};
    x[2 * each + 3] = std::numeric_limits<double>::quiet_NaN();
    for (const std::size_t spoilt : {0, 2})
      std::fill_n(&wanted[spoilt * each], each,
                  Complex(std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::quiet_NaN()));
    EXPECT_TRUE(have_same_bits(transformed(x, shape, options({1, 2})), wanted)) << shape;
  }
}

INSTANTIATE_TEST_SUITE_P(
    EachKernel, Fft,
    testing::Values(Subject{Device::cpu(), "cpu_fft_fixed"}, Subject{Device::cpu(), "cpu_fft_ozaki"},
                    Subject{Device::sim(Target::sm80), "fft_fixed"}, Subject{Device::sim(Target::sm80), "fft_ozaki"},
                    Subject{Device::sim(Target::sm90), "fft_ozaki_fp8_sm90"}, Subject{Device::cuda(), "fft_fixed"},
                    Subject{Device::cuda(), "fft_ozaki"}, Subject{Device::cuda(), "fft_ozaki_fp8_sm90"}),
    [](const testing::TestParamInfo<Subject>& subject) {
      return subject.param.kernel + '_' + device_label({subject.param.device, 0});
    });

TEST(FftKernels, APowerOfTwoGetsTheKernelThatWasCompiledForIt) {
  const fft::Kernels all = kernels::fixed_fft_kernels();
  const auto name = [&](int length) {
    return std::string(all.for_lines_of(fft::passes_for(length, false).at(0)).name);
  };
  for (const int length : {128, 256, 512, 1024}) EXPECT_EQ(name(length), "fft_fixed_" + std::to_string(length));
  EXPECT_EQ(name(1000), "fft_fixed_lines");
}

TEST(FftSynchronisations, EachIsNeeded) {
  Dropping dropping;
  for (const auto& [name, length] : {std::pair("fft_fixed", 512), {"fft_fixed", 480}, {"fft_ozaki", 512}}) {
    const auto run = [kernel = name, shape = Extents{length, 8}] {
      transformed(signal(shape), shape, {.axes = {{0}}, .device = Device::sim(Target::sm80), .kernel = kernel});
    };
    const Simulation whole;
    run();
    dropping.add(whole, {run});
  }
  dropping.expect_each_is_needed();
}

TEST(FftBanks, TheLongestLinesHaveFewConflicts) {
  for (const Extents& shape : std::initializer_list<Extents>{{8, 512}, {512, 8}, {4, 1024}, {1024, 4}}) {
    const Simulation simulation;
    transformed(signal(shape), shape,
                {.axes = {{shape[0] > 8 ? 0 : 1}}, .device = Device::sim(Target::sm80), .kernel = "fft_fixed"});
    SimulatorReport::Banks all;
    for (const auto& [line, banks] : simulation.report.banks)
      all = {all.accesses + banks.accesses, all.conflicts + banks.conflicts};
    EXPECT_GT(all.accesses, 0);
    // An access of 16 bytes takes four cycles at best.
    EXPECT_LE(all.conflicts, 4 * all.accesses / 20) << shape;
  }
}

}  // namespace
}  // namespace tegula::test
