// The small pieces of Ozaki's product, against plain integer arithmetic.

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "kernels/ozaki/policy.hpp"
#include "kernels/ozaki/stages/convert.hpp"
#include "kernels/ozaki/stages/planes.hpp"
#include "tegula/formats/fp8.hpp"

namespace tegula::ozaki {
namespace {

TEST(OzakiArithmetic, TheModuliAreCoprimeAndTheComplexOnesHaveRoots) {
  for (const int parts : {1, 2}) {
    const auto& moduli = moduli_of(parts, 1);
    for (int i = 0; i < most_moduli; ++i) {
      for (int j = 0; j < i; ++j) EXPECT_EQ(std::gcd(moduli.at(i).value, moduli.at(j).value), 1);
      EXPECT_TRUE(parts == 1 || (moduli.at(i).root * moduli.at(i).root + 1) % moduli.at(i).value == 0);
    }
  }
}

TEST(OzakiArithmetic, ASumOfAnySizeIsReduced) {
  std::mt19937 random(3);
  for (const int parts : {1, 2}) {
    for (const std::uint32_t modulus : moduli_for(parts)) {
      for (int i = 0; i < 3000; ++i) {
        const int sum = i < 300 ? (1 << 30) - i : i < 600 ? i - 300 - (1 << 30) : static_cast<int>(random()) / 2;
        const auto wide = static_cast<std::int64_t>(modulus);
        ASSERT_EQ(Reduction::by(modulus)(sum), (sum % wide + wide) % wide) << sum << " modulo " << modulus;
      }
    }
  }
}

TEST(OzakiArithmetic, AFoldedNumbersQuotientIsExact) {
  for (const int parts : {1, 2}) {
    for (const Modulus& modulus : moduli_of(parts, 3)) {
      // Just under a multiple is where a reciprocal that is too large would show.
      for (std::uint64_t x = modulus.value - 1; x < modulus.lap + (1U << 21U); x += modulus.value)
        ASSERT_EQ(x * modulus.reciprocal >> 32U, x / modulus.value);
    }
  }
}

TEST(OzakiArithmetic, EveryInt8IsThreeDigitsOfAtMostEleven) {
  const auto digits = [](int x) {
    std::array<int, 3> values{};
    for (int i = 0; i < 3; ++i)
      values.at(i) = static_cast<int>(static_cast<float>(fp8_e4m3::from_bits(fp8_digits(x).at(i))));
    return values;
  };
  for (int x = -128; x < 128; ++x) {
    for (const int digit : digits(x)) ASSERT_LE(std::abs(digit), 11) << x;
    for (int y = -128; y < 128; ++y) {
      int product = 0;
      for (int i = 0; i < 3; ++i) product += fp8_factors.at(i) * digits(x).at(i) * digits(y).at(i);
      ASSERT_EQ(product, x * y);
    }
  }
}

TEST(OzakiArithmetic, ABoundsByteIsNeverAboveItsSum) {
  for (std::int64_t sum = 0; sum <= 1 << 30; sum += 1 + sum / 1000) {
    const std::uint32_t code = Bound::code(static_cast<int>(sum));
    ASSERT_LT(code, 256);
    ASSERT_LE(Bound::value(code), static_cast<double>(sum) * (1 + 0x1p-24));
    ASSERT_GE(Bound::value(code), static_cast<double>(sum) * 8 / 9);
  }
}

}  // namespace
}  // namespace tegula::ozaki
