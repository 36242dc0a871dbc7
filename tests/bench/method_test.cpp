#include "timing/method.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "matmul/shapes.hpp"
#include "suite.hpp"
#include "timing/product.hpp"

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

class Checking : public testing::Test {
 protected:
  std::shared_ptr<Product> product_of(const ProductShape& shape) { return std::make_shared<Product>(shape, stock_); }

  /// Whether the library's result passes once `spoil` has changed the call.
  bool passes(const ProductShape& shape, const std::function<void(Product::Views&, MatmulOptions&)>& spoil) {
    const auto product = product_of(shape);
    return product->is_right(product->contender("", [&](Product::Views in) {
      MatmulOptions options = product->options();
      spoil(in, options);
      matmul(in.a, in.b, in.out, options);
    }));
  }

 private:
  Stock stock_{Device::cpu(), {}};
};

TEST_F(Checking, PassesTheLibraryInEveryKindOfCase) {
  using enum DType;
  for (const ProductShape& shape :
       std::vector<ProductShape>{{1, 1, 1},
                                 {300, 70, 1000, float16, Order::col_major, Order::row_major},
                                 {90, 80, 70, float64},
                                 {90, 80, 300, float8_e4m3fn},
                                 {90, 80, 300, int8},
                                 {.m = 9, .n = 8, .k = 7, .entries = 30},
                                 {.m = 90, .n = 80, .k = 7, .fused = true}}) {
    const auto product = product_of(shape);
    EXPECT_TRUE(product->is_right(product->by_library())) << shape.label();
    EXPECT_FALSE(product->is_right({"idle", [] {}})) << "the right result of the launch before must not count";
  }
}

TEST_F(Checking, FindsAWrongFactorActivationOrScale) {
  EXPECT_FALSE(passes({40, 50, 60, DType::float32}, [](auto&, auto& options) { options.alpha = 1.001; }));
  EXPECT_FALSE(passes({.m = 40, .n = 50, .k = 7, .fused = true},
                      [](auto&, auto& options) { options.activation = Activation::relu; }));
  EXPECT_FALSE(passes({40, 50, 60, DType::float8_e4m3fn}, [](auto&, auto& options) { options.b_scale.reset(); }));
}

TEST_F(Checking, FindsABatchWhoseEntriesAllTookTheFirstB) {
  EXPECT_FALSE(passes({.m = 9, .n = 8, .k = 7, .entries = 30}, [](auto& in, auto&) { in.b.strides[0] = 0; }));
}

TEST_F(Checking, FindsAFewLostTermsHoweverLongKIs) {
  for (const std::int64_t lost : {0, 16}) {
    EXPECT_EQ(passes({8, 8, 65536}, [&](auto& in, auto&) { in.b.shape[0] = in.a.shape[1] -= lost; }), lost == 0);
  }
}

TEST_F(Checking, FindsAnyOneColumnThatWasNotWritten) {
  const auto product = product_of({2, 200, 8});
  const Contender right = product->by_library();
  for (int col = 0; col < 200; ++col) {
    EXPECT_FALSE(product->is_right({"", [&] {
                                      right.launch();
                                      std::memset(static_cast<std::uint16_t*>(product->views().out.data) + col, 0xff,
                                                  2);
                                    }}));
  }
}

TEST_F(Checking, AColdCaseGoesThrough200MegabytesBeforeItRepeats) {
  const auto product = product_of({.m = 1, .n = 4096, .k = 4096, .cold = true});
  std::set<const void*> seen;
  const Contender noting = product->contender("", [&](const Product::Views& in) { seen.insert(in.b.data); });
  for (int i = 0; i < 2 * noting.period; ++i) noting.launch();
  EXPECT_EQ(std::ssize(seen), noting.period);
  EXPECT_GE(seen.size() * 4096 * 4096 * 2, 200'000'000);
}

TEST(Shapes, NoneThatIsFittedToIsOfTheRandomSuite) {
  std::set<std::string> held_out;
  for (const bool rounded : {true, false}) {
    for (const ProductShape& shape : random_shapes(rounded)) {
      held_out.insert(shape.label());
      EXPECT_TRUE(!rounded || (shape.m | shape.n | shape.k) % 8 == 0);
      EXPECT_LE(std::max({shape.m, shape.n, shape.k}), 16384);
    }
  }
  EXPECT_GT(held_out.size(), 95);
  for (const ProductShape& shape : fitting_shapes(1000, 0, DType::bfloat16))
    EXPECT_FALSE(held_out.contains(shape.label()));
}

}  // namespace
}  // namespace tegula::bench
