#include <gtest/gtest.h>
#include <mpfr.h>

#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "kernels/fft/arithmetic/forms.hpp"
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
    ASSERT_EQ(std::bit_cast<double>(Doubles::nearest<false>(x, unit)), nearest) << x << ", " << unit;
    if (Doubles::is_ordinary(unit)) {
      ASSERT_EQ(std::bit_cast<double>(Doubles::nearest<true>(x, unit, INT64_MIN)), -nearest) << x << ", " << unit;
    }
    if (!std::isfinite(nearest)) continue;
    const int coarser = std::max(std::ilogb(nearest), -1022) - 61 + static_cast<int>(random() % 80);
    ASSERT_EQ(Doubles().fixed({std::bit_cast<std::int64_t>(nearest)}, coarser).re,
              std::llround(std::ldexp(nearest, -coarser)))
        << nearest;
  }
  mpfr_clear(exact);
}

/// Of any size and sign, and often next to a power of two.
std::int64_t random_part(std::mt19937_64& random) {
  const std::uint64_t size = random() % 2 == 0 ? random() : (std::uint64_t{1} << 63U) + random() % 129 - 64;
  return static_cast<std::int64_t>(size >> (1 + random() % 63)) * (random() % 2 == 0 ? 1 : -1);
}

TEST(FftArithmetic, APackedPointKeeps56BitsAndTreatsBothSignsAlike) {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 200000; ++trial) {
    const Point x{random_part(random), trial % 8 == 0 ? 0 : random_part(random)};
    const int unit = static_cast<int>(random() % 3000) - 1500;
    const Point stored = Packed::stored(x, unit);
    const int bits = std::bit_width(static_cast<std::uint64_t>(std::max(std::abs(x.re), std::abs(x.im))));
    const int ceiling = Packed::ceiling(Packed::rank(Packed::size_of(stored)));
    ASSERT_EQ(ceiling, unit + std::max(bits, 33)) << x.re << ", " << x.im;

    const int coarser = std::max(bits - 62, 0) + (trial % 2 == 0 ? 0 : static_cast<int>(random() % 80));
    const int dropped = std::max(bits - 57, 0);
    const auto wanted = [&](std::int64_t part) {
      const detail::Uint128 kept = std::abs(part) >> dropped << dropped;
      return static_cast<std::int64_t>((2 * kept >> coarser) + 1) / 2 * (part < 0 ? -1 : 1);
    };
    const Point found = Packed::fixed(stored, unit + coarser);
    ASSERT_EQ(std::pair(found.re, found.im), std::pair(wanted(x.re), wanted(x.im))) << x.re << ", " << x.im;
  }
}

TEST(FftArithmetic, NoSquareIsShortByMoreThanItsAllowance) {
  std::mt19937_64 random(4);
  const auto expect_enough = [&](auto form, Point x, int unit) {
    const auto size = form.size_of(form.stored(x, unit));
    const std::uint32_t rank = std::max(form.rank(size), form.rank(form.size_of(form.stored(x, unit + random() % 16))));
    const double norm = std::ldexp(std::hypot(x.re, x.im), unit + 10 - form.ceiling(rank));
    ASSERT_LE(norm * norm, 1.16 * form.square(size, rank)) << x.re << ", " << x.im << " in units of " << unit;
  };
  for (int trial = 0; trial < 100000 && !HasFailure(); ++trial) {
    const Point x{random_part(random), random_part(random)};
    const int unit = static_cast<int>(random() % 2000) - 1074;
    expect_enough(Doubles(), x, unit);
    expect_enough(Packed(), x, unit);
  }
}

/// By the product of a subnormal float that a GPU makes, which is exact in a double.
TEST(FftArithmetic, FloatsFindEveryResidue) {
  each_modulus([](int /*index*/, const Modulus& m) {
    const double reciprocal = 1 / static_cast<float>(m.value);
    std::uint32_t wrong = 0;
    for (std::uint32_t number = 0; number <= (1U << 20U) + m.lap; ++number) {
      const auto quotient = static_cast<std::uint32_t>(std::lrint(number * reciprocal));
      const int residue = static_cast<std::int8_t>(m.reduced(number));  // NOLINT(*-signed-char-misuse)
      wrong += residue != static_cast<std::int8_t>(number - quotient * m.value) ? 1 : 0;
      wrong += (number - residue) % m.value != 0 ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << m.value;
  });
}

TEST(FftShapes, EveryLineFitsItsWarp) {
  for (const bool has_residues : {false, true}) {
    for (int length = 1; length <= longest_line; ++length) {
      for (const Shape& shape : passes_for(length, has_residues)) {
        ASSERT_LE(shape.pitch * shape.warp_lines(), warp_slots) << length;
        for (int r = 0; has_residues && r < shape.round_count; ++r) {
          const Round& round = shape.rounds.at(r);
          ASSERT_LE(shape.warp_lines() * round.in_line, Spot::rows * round.in_row) << length;
        }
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
