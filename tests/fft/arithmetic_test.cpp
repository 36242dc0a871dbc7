#include <gtest/gtest.h>
#include <mpfr.h>

#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "kernels/fft/arithmetic/forms.hpp"
#include "kernels/fft/arithmetic/roots.hpp"
#include "kernels/fft/host/lengths.hpp"
#include "kernels/fft/tiles.hpp"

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
    // Together they take the short way, if all four parts are long enough.
    const auto [first, second] = Doubles(true).stored(std::array{Point{x, x}, Point{-x, -x}}, unit);
    for (const std::int64_t found : {Doubles::nearest(x, unit), first.re, second.im})
      ASSERT_EQ(std::bit_cast<double>(found), nearest) << x << ", " << unit;
    for (const std::int64_t found : {first.im, second.re})
      ASSERT_EQ(std::bit_cast<double>(found), -nearest) << x << ", " << unit;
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

TEST(FftArithmetic, ARoundedPointHas57BitsWithTiesToEven) {
  std::mt19937_64 random(6);
  mpfr_t nearest;
  mpfr_init2(nearest, 57);
  for (int trial = 0; trial < 20000; ++trial) {
    const std::int64_t part = static_cast<std::int64_t>(random()) >> (1 + trial % 9);
    mpfr_set_si(nearest, part, MPFR_RNDN);
    ASSERT_EQ(Packed::rounded({part, 0}).re, mpfr_get_si(nearest, MPFR_RNDN)) << part;
    ASSERT_EQ(Packed::rounded({part / 3, part}).im, mpfr_get_si(nearest, MPFR_RNDN)) << part;
  }
  mpfr_clear(nearest);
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
  each_modulus([](auto m) {
    constexpr double reciprocal = detail::reciprocal_above<m.value>;
    std::uint32_t wrong = 0;
    for (std::uint32_t number = 0; number < 1U << 22U; ++number)
      wrong += static_cast<std::uint32_t>(number * reciprocal) != number / m.value ? 1 : 0;
    EXPECT_EQ(wrong, 0) << m.value;
  });
}

TEST(FftArithmetic, ARebuiltSumIsWithinASixtyFourthOfTheNearest) {
  std::mt19937_64 random(5);
  const mpfr_prec_t precision = 256;
  mpfr_t exact;
  mpfr_t term;
  mpfr_inits2(precision, exact, term, nullptr);
  double total = 0;
  constexpr int trials = 20000;
  for (int trial = 0; trial < trials; ++trial) {
    std::array<std::int32_t, slices> sums{};
    mpfr_set_zero(exact, 1);
    each_modulus([&](auto m) {
      const std::uint32_t residue = trial % 2 == 0 ? random() % m.value : random() % 2 * (m.value - 1);
      for (int slice = 0; slice < slices; ++slice)
        sums.at(slice) +=
            static_cast<int>(residue * (weight_slices.at(slice).at(m.index / 4) >> m.index % 4 * 8 & 255U));
      mpfr_set_ui_2exp(term, residue, 64, MPFR_RNDN);
      mpfr_div_ui(term, term, m.value, MPFR_RNDN);
      mpfr_add(exact, exact, term, MPFR_RNDN);
    });
    mpfr_sub_si(exact, exact, Rebuilding(sums).whole(), MPFR_RNDN);
    mpfr_set_ui_2exp(term, 1, 64, MPFR_RNDN);
    mpfr_remainder(exact, exact, term, MPFR_RNDN);
    const double error = mpfr_get_d(exact, MPFR_RNDN);
    ASSERT_LE(std::abs(error), 0.5 + 1.0 / 64) << trial;
    total += error;
  }
  mpfr_clears(exact, term, nullptr);
  // Four standard deviations of an even error's mean.
  EXPECT_LE(std::abs(total / trials), 4 / std::sqrt(12.0 * trials));
}

TEST(FftShapes, EveryLineFitsItsWarp) {
  for (const bool has_residues : {false, true}) {
    for (int length = 1; length <= longest_line; ++length) {
      for (const Shape& shape : passes_for(length, has_residues)) {
        ASSERT_LE(shape.pitch * shape.warp_lines(), warp_slots) << length;
        for (int r = 0; has_residues && r < shape.round_count; ++r) {
          const Round& round = shape.rounds.at(r);
          ASSERT_LE(shape.warp_lines() * round.in_line, most_tiles * tile_rows * round.in_row) << length;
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
