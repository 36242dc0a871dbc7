#include <gtest/gtest.h>
#include <mpfr.h>

#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "kernels/fft/arithmetic/roots.hpp"
#include "kernels/fft/host/lengths.hpp"

namespace tegula::fft {
namespace {

TEST(FftArithmetic, ARootIsWithinAUnitAndAHalf) {
  std::mt19937_64 random(1);
  mpfr_t angle;
  mpfr_t part;
  mpfr_inits2(128, angle, part, nullptr);
  for (int trial = 0; trial < 20000; ++trial) {
    const std::uint64_t most = std::uint64_t{2} << random() % 33;
    const std::uint64_t n = 1 + random() % most;
    const std::uint64_t k = random() % n;
    const Point found = root(k, n);
    mpfr_const_pi(angle, MPFR_RNDN);
    mpfr_mul_si(angle, angle, -2 * static_cast<long>(k), MPFR_RNDN);
    mpfr_div_ui(angle, angle, n, MPFR_RNDN);
    for (const auto& [function, value] : {std::pair(&mpfr_cos, found.re), {&mpfr_sin, found.im}}) {
      function(part, angle, MPFR_RNDN);
      mpfr_mul_2ui(part, part, 62, MPFR_RNDN);
      mpfr_sub_si(part, part, value, MPFR_RNDN);
      // The angle and the series are within four units of 2⁻⁶⁴, and the rounding adds two.
      ASSERT_LE(std::abs(mpfr_get_d(part, MPFR_RNDN)), 1.5) << k << '/' << n;
    }
  }
  mpfr_clears(angle, part, nullptr);
  static_assert(root(0, 7).re == one && root(1, 4).re == 0 && root(1, 4).im == -one && root(1, 3).re == -one / 2);
}

TEST(FftArithmetic, ConversionsRoundToNearest) {
  std::mt19937_64 random(2);
  mpfr_t exact;
  mpfr_init2(exact, 64);
  for (int trial = 0; trial < 200000; ++trial) {
    // Few bits make ties.
    std::uint64_t bits = random();
    for (int thinning = 0; thinning < trial % 4; ++thinning) bits &= random();
    const std::int64_t x = static_cast<std::int64_t>(bits) >> (1 + random() % 63);
    const int unit = static_cast<int>(random() % 2200) - 1160;
    mpfr_set_si_2exp(exact, x, unit, MPFR_RNDN);
    const double nearest = mpfr_get_d(exact, MPFR_RNDN);
    ASSERT_EQ(std::bit_cast<double>(to_double<false>(x, unit, false)), nearest) << x << ", " << unit;
    if (is_ordinary(unit)) {
      ASSERT_EQ(std::bit_cast<double>(to_double<true>(x, unit, true)), -nearest) << x << ", " << unit;
    }
    if (!std::isfinite(nearest)) continue;
    const int coarser = std::max(std::ilogb(nearest), -1022) - 61 + static_cast<int>(random() % 80);
    ASSERT_EQ(to_fixed(std::bit_cast<std::int64_t>(nearest), coarser), std::llround(std::ldexp(nearest, -coarser)))
        << nearest;
  }
  mpfr_clear(exact);
}

TEST(FftArithmetic, FloatsFindEveryResidue) {
  each_modulus([](int /*index*/, const Modulus& m) {
    std::uint32_t wrong = 0;
    for (std::uint32_t number = 0; number <= (1U << 20U) + m.lap + 128; ++number)
      wrong += m.pushed(0xabcdef, float_base + number) != (0xabcdef00 | number % m.value) ? 1 : 0;
    EXPECT_EQ(wrong, 0) << m.value;
  });
}

TEST(FftShapes, EveryLineFitsItsWarp) {
  for (const bool has_residues : {false, true}) {
    for (int length = 1; length <= longest_line; ++length) {
      for (const Shape& shape : passes_for(length, has_residues)) {
        ASSERT_LE(shape.pitch * (32 >> shape.lane_bits), warp_slots) << length;
        ASSERT_LE(shape.covered, lane_points << shape.lane_bits) << length;
      }
    }
  }
}

TEST(FftShapes, ALengthTakesTheFewestPasses) {
  const auto lengths = [](std::int64_t length, bool has_residues) {
    std::multiset<int> all;
    for (const Shape& shape : passes_for(length, has_residues)) all.insert(shape.length);
    return all;
  };
  EXPECT_EQ(lengths(1024, true), (std::multiset{1024}));
  EXPECT_EQ(lengths(1 << 20, false), (std::multiset{1024, 1024}));
  EXPECT_EQ(lengths(std::int64_t{1} << 32, false), (std::multiset{256, 256, 256, 256}));
  EXPECT_EQ(lengths(std::int64_t{61} * 61 * 61 * 61 * 61, false).size(), 5);
  EXPECT_EQ(lengths(67, true).size(), 0);
  EXPECT_EQ(passes_for(1024, true).front().round_count, 2);
}

}  // namespace
}  // namespace tegula::fft
