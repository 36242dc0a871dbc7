#include "method.hpp"

#include <gtest/gtest.h>

#include "product.hpp"
#include "suite.hpp"

namespace tegula::bench {
namespace {

/// A card that loses a tenth of its speed in each second of load.
class FadingCard final : public Clock {
 public:
  Contender taking(double seconds) {
    return {"work", [this, seconds] { now_ += seconds * (1 + 0.1 * now_); }};
  }

  std::vector<double> time(std::span<const Sample* const> samples) override {
    std::vector<double> seconds;
    for (const Sample* sample : samples) {
      const double start = now_;
      sample->run();
      seconds.push_back(now_ - start);
    }
    return seconds;
  }

 private:
  double now_ = 0;
};

TEST(Method, FindsTheTrueRatioOnACardThatSlowsDown) {
  FadingCard card;
  const Comparison found = compare(card, card.taking(100e-6), card.taking(125e-6));
  EXPECT_NEAR(found.ratio.median, 1.25, 0.005);
  EXPECT_EQ(found.pairs, 31);
  EXPECT_LT(found.ratio.lower, 1.25);
  EXPECT_GT(found.ratio.upper, 1.25);
}

TEST(Method, TakesFivePairsOfLongLaunches) {
  FadingCard card;
  EXPECT_EQ(compare(card, card.taking(30e-3), card.taking(10e-3)).pairs, 5);
}

TEST(Method, QuartilesAreNumPys) {
  const Quartiles found = quartiles_of({7, 1, 3, 15});
  EXPECT_EQ(found.lower, 2.5);
  EXPECT_EQ(found.median, 5);
  EXPECT_EQ(found.upper, 9);
}

TEST(Method, ARunIsVoidUnlessThePeerIsAsFastAsItself) {
  Results results;
  for (const auto& [ratio, is_void] : {std::pair(0.97, true), {0.99, false}, {1.02, false}, {1.03, true}}) {
    results.peer_against_itself = ratio;
    EXPECT_EQ(results.is_void(), is_void) << ratio;
  }
}

TEST(Method, AWrongResultIsFoundBeforeItIsTimed) {
  Product product({.m = 40, .n = 50, .k = 60, .dtype = DType::float32}, Device::cpu());
  const auto scaled_by = [&](double alpha) {
    return Contender{"", [&product, alpha] { matmul(product.a(), product.b(), product.out(), {.alpha = alpha}); }};
  };
  EXPECT_TRUE(product.is_right(scaled_by(1), {}));
  EXPECT_FALSE(product.is_right({"idle", [] {}}, {})) << "the right result of the launch before must not count";
  EXPECT_FALSE(product.is_right(scaled_by(1.001), {}));
}

TEST(Method, AFewLostTermsAreFoundHoweverLongKIs) {
  Product product({.m = 8, .n = 8, .k = 65536}, Device::cpu());
  for (const std::int64_t lost : {0, 16}) {
    TensorView a = product.a();
    TensorView b = product.b();
    a.shape[1] -= lost;
    b.shape[0] -= lost;
    EXPECT_EQ(product.is_right({"", [&] { matmul(a, b, product.out()); }}, {}), lost == 0);
  }
}

}  // namespace
}  // namespace tegula::bench
