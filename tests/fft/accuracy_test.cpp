// On the CPU. transform_test.cpp shows that the other devices give its bits.

#include <iostream>
#include <numbers>

#include "fft/support.hpp"

namespace tegula::test {
namespace {

/// The errors of `fixed` and `ozaki` must not pass half of FFTW's in double precision, or else 1e-16.
void expect_as_accurate_as_fftw(const Extents& shape, Signal kind, bool prints = false) {
  const Points x = signal(shape, kind);
  const Reference reference(x, shape);
  const double peers = reference.peers_error(x);
  const double fixed = reference.error_of(transformed(x, shape, {.method = FftMethod::fixed}));
  const double ozaki = reference.error_of(transformed(x, shape, {.method = FftMethod::ozaki}));
  const std::string line = detail::concat(shape, ", ", signal_names.at(static_cast<std::size_t>(kind)), ": FFTW ",
                                          peers, ", fixed ", fixed, ", ozaki ", ozaki, '\n');
  EXPECT_LE(fixed, std::max(peers / 2, 1e-16)) << line;
  EXPECT_LE(ozaki, std::max(peers / 2, 1e-16)) << line;
  if (prints) std::cout << line;
}

using FftAccuracy = testing::TestWithParam<Signal>;

TEST_P(FftAccuracy, IsFftwsOrBetter) {
  for (const Extents& shape : std::initializer_list<Extents>{{2},
                                                             {17},
                                                             {32},
                                                             {61},
                                                             {67},
                                                             {625},
                                                             {729},
                                                             {1000},
                                                             {1021},
                                                             {1024},
                                                             {3146},
                                                             {4394},
                                                             {10007},
                                                             {65536},
                                                             {30, 77},
                                                             {32, 32, 32}})
    expect_as_accurate_as_fftw(shape, GetParam(), true);
}

TEST_P(FftAccuracy, IsFftwsOrBetterOnALargeCube) { expect_as_accurate_as_fftw({128, 128, 128}, GetParam(), true); }

INSTANTIATE_TEST_SUITE_P(Signals, FftAccuracy,
                         testing::Values(Signal::normal, Signal::log_normal, Signal::tone, Signal::impulse));

/// In floating point such an impulse meets only products by 1, and FFTW has no error at all.
TEST(FftLengths, AnImpulseAtZeroIsRightWithLargePrimes) {
  for (const Extents& shape :
       std::initializer_list<Extents>{{67}, {134}, {509}, {1021}, {10007}, {131, 127}, {67, 67, 67}}) {
    Points x(element_count(shape));
    for (const Complex height : {Complex(1, 0), Complex(0.7, -1.1)}) {
      x[0] = height;
      const double error = Reference(x, shape).error_of(transformed(x, shape));
      EXPECT_LE(error, 1e-16) << shape;
      std::cout << shape << ", an impulse at 0: " << error << '\n';
    }
  }
}

/// Rounding that leans one way hides in the 2-norm, but the next axis adds it up in its first results.
TEST(FftLengths, TheFirstRowIsNoWorseThanTheOthers) {
  constexpr std::int64_t points = 1 << 17;
  for (const FftMethod method : {FftMethod::fixed, FftMethod::ozaki}) {
    for (const std::int64_t length : {45, 81, 143, 512, 729, 2048}) {
      const Extents shape{std::int64_t{1} << std::bit_width<std::uint64_t>(points / length), length};
      const Points x = signal(shape);
      Points found = transformed(x, shape, {.method = method});
      found.resize(length);
      EXPECT_LE(Reference(x, shape).error_of(found), 1e-16) << shape;
    }
  }
}

/// Bluestein's algorithm packs each point many times. Cuts towards zero would add up, most where one result has it all.
TEST(FftLengths, ALargePrimeHardlyShrinksATone) {
  constexpr std::int64_t length = 739;
  Points x(length);
  for (std::int64_t j = 0; j < length; ++j)
    x[j] = std::polar(1.41, 2 * std::numbers::pi * static_cast<double>(j * 246 % length) / length);
  for (const FftMethod method : {FftMethod::fixed, FftMethod::ozaki})
    EXPECT_LE(Reference(x, {length}).error_of(transformed(x, {length}, {.method = method})), 1e-16);
}

TEST(FftLengths, EveryLengthOfALineIsRight) {
  for (std::int64_t length = 1; length <= 1030 && !HasFailure(); ++length) {
    for (const Signal kind : {Signal::normal, Signal::log_normal}) expect_as_accurate_as_fftw({length}, kind);
  }
}

TEST(FftLengths, ThreePassesAreRight) {
  // No two of its primes fit in a line.
  const Extents shape{std::int64_t{37} * 41 * 43};
  const Points x = signal(shape);
  EXPECT_LE(Reference(x, shape).error_of(transformed(x, shape)), 1e-16);
}

/// Every part is just under a power of two, so the bound on the norm has the least to spare, and one result takes it
/// all.
TEST(FftRange, NothingOverflowsOnTheWay) {
  for (const FftMethod method : {FftMethod::fixed, FftMethod::ozaki}) {
    for (const std::int64_t length : {4, 13, 16, 31, 32, 61, 125, 256, 850, 976, 1024, 4096}) {
      for (int sixteenths = 16; sixteenths < 64; sixteenths += 3) {
        const double size = sixteenths / 16.0;
        const Points x(length, Complex(std::nextafter(size, 0), -std::nextafter(size, 0)));
        ASSERT_LE(Reference(x, {length}).error_of(transformed(x, {length}, {.method = method})), 2.3e-16)
            << length << ", " << size;
      }
    }
  }
}

TEST(FftRange, APowerOfTwoChangesNoDigit) {
  for (const FftMethod method : {FftMethod::fixed, FftMethod::ozaki}) {
    for (const Extents& shape : std::initializer_list<Extents>{{12, 10, 9}, {2048}, {67}}) {
      const auto scaled = [](Points points, int exponent) {
        for (Complex& point : points) point *= std::ldexp(1.0, exponent);
        return points;
      };
      const Points x = signal(shape);
      for (const int exponent : {-997, 997}) {
        EXPECT_TRUE(have_same_bits(transformed(scaled(x, exponent), shape, {.method = method}),
                                   scaled(transformed(x, shape, {.method = method}), exponent)))
            << shape << " at " << exponent;
      }
    }
  }
}

TEST(FftRange, DividingByALargePrimeLeavesNothingSubnormalOnTheWay) {
  const Points x(10007, 1e-305);
  const Points found = transformed(x, {10007}, {.norm = FftNorm::forward});
  EXPECT_LE(Reference(x, {10007}).error_of(found, 10007), 2e-16);
}

TEST(FftRange, HoldsToTheEndsOfADouble) {
  constexpr double least = std::numeric_limits<double>::denorm_min();
  constexpr double most = std::numeric_limits<double>::max();
  EXPECT_EQ(transformed({least, 2 * least, 3 * least, 4 * least}, {4}),
            (Points{10 * least, {-2 * least, 2 * least}, -2 * least, {-2 * least, -2 * least}}));
  EXPECT_EQ(transformed({most, most}, {2}, {}, ifftn), (Points{most, 0}));
  EXPECT_EQ(transformed({most, most}, {2}), (Points{std::numeric_limits<double>::infinity(), 0}));
  // The sums along the rows are past the largest double, and only the result that overflows is infinite.
  EXPECT_EQ(transformed({most, most, most, most}, {2, 2}), (Points{std::numeric_limits<double>::infinity(), 0, 0, 0}));
  EXPECT_TRUE(have_same_bits(transformed(Points(6, -0.0), {6}, {}, ifftn), Points(6)));
}

}  // namespace
}  // namespace tegula::test
