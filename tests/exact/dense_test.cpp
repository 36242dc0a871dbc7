// `sum`, `dot` and the exact `matmul`.

#include <gmock/gmock.h>

#include "exact/support.hpp"
#include "support/errors.hpp"

namespace tegula::test {
namespace {

using testing::HasSubstr;

class ExactDense : public OnExactDevice {
 protected:
  template <class T>
  static void check_sum_and_dot(const std::vector<T>& x, const std::vector<T>& y) {
    MpfrSum total;
    MpfrSum product;
    for (std::size_t i = 0; i < x.size(); ++i) {
      total.add(x[i]);
      product.add(x[i], y[i]);
    }
    Stored<T> left(x, device());
    Stored<T> right(y, device());
    for (const std::string& kernel : able(explain_sum(left.view(), Stored<T>(Extents{}, device()).view()))) {
      Stored<T> out(Extents{}, device());
      sum(left.view(), out.view(), {.kernel = kernel});
      EXPECT_TRUE(same_bits(out.fetched()[0], total.rounded<T>())) << "the sum of " << x.size() << " by " << kernel;
      dot(left.view(), right.view(), out.view(), {.kernel = kernel});
      EXPECT_TRUE(same_bits(out.fetched()[0], product.rounded<T>())) << "the dot of " << x.size() << " by " << kernel;
    }
  }
};

TEST_P(ExactDense, SumAndDotRoundAsMpfrDoes) {
  with_all_data([]<class T>(T /*type*/, Data kind, std::mt19937_64& random) {
    for (const std::int64_t count : {random() % 12, 1000 + random() % 1200})
      check_sum_and_dot(numbers<T>(count, kind, random), factors<T>(count, kind, random));
  });
}

TEST_P(ExactDense, ALongSumIsCutIntoPieces) {
  std::mt19937_64 random(5);
  const std::int64_t count = device().kind() == Device::Kind::sim ? 17001 : 1100001;
  for (const Data kind : {Data::normal, Data::cancelling})
    check_sum_and_dot(numbers<double>(count, kind, random), factors<double>(count, kind, random));
  // Equal terms overflow whatever holds them soonest.
  check_sum_and_dot(std::vector(count, 0x1.fffffffffffffp+3), std::vector(count, -0x1.fffffffffffffp+3));
}

TEST_P(ExactDense, TermsThatFillAWindowToItsTopDoNotOverflowIt) {
  // Each thread's first terms set its unit, and the rest are as large as that allows, with every bit set.
  for (const int rise : {5, 6, 7}) {
    std::vector<double> x(12000, 0x1.fffffffffffffp0);
    std::fill_n(x.begin(), 512, std::ldexp(1.0, -rise));
    check_sum_and_dot(x, std::vector(x.size(), x.back()));
    const std::vector<float> narrow(x.size(), -0x1.fffffep0F);
    std::vector<float> rising = narrow;
    std::fill_n(rising.begin(), 512, std::ldexp(1.0F, -rise));
    check_sum_and_dot(rising, narrow);
  }
}

TEST_P(ExactDense, ManyShortLinesOfFullDigitsDoNotOverflowABin) {
  if (device() == Device::cpu()) GTEST_SKIP() << "the bins are a GPU's";
  // Its digits are all ones at the largest shift. No two axes can be joined, so a line has one side's terms.
  constexpr double full = 0x1.fffffffffffffp+15;
  const std::int64_t side = device().is_gpu() ? 7 : 6;
  const std::int64_t rows = device().is_gpu() ? 8 : 1;
  Stored<double> same(std::vector(64, full), device());
  const TensorView x(same.view().data, DType::float64, {rows, side, side, side, side, side, side, side},
                     {0, 1, 1, 1, 1, 1, 1, 1}, device());
  Stored<double> out(Extents{rows}, device());
  SumOptions options{.axes = {{1, 2, 3, 4, 5, 6, 7}}};
  for (const std::string& kernel : able(explain_sum(x, out.view(), options))) {
    if (kernel.starts_with("exact_pieces")) options.kernel = kernel;
  }
  ASSERT_NE(options.kernel, "");
  sum(x, out.view(), options);
  EXPECT_THAT(out.fetched(), testing::Each(full * std::pow(side, 7)));
}

TEST_P(ExactDense, AMatrixMeetsAVectorOnEitherSideAndInEitherOrder) {
  std::mt19937_64 random(16);
  for (int form = 0; form < 8; ++form) {
    const bool by_rows = form % 2 == 0;
    const bool is_matrix_first = form / 2 % 2 == 0;
    const std::int64_t m = form < 4 ? 3 : 70;
    const std::int64_t k = form < 4 ? 4500 : 200;
    const Data kind = form % 3 == 0 ? Data::near : form % 3 == 1 ? Data::normal : Data::ties;
    const auto a = numbers<double>(m * k, kind, random);
    const auto x = factors<double>(k, kind, random);
    const bool is_reversed = form % 4 == 3 || form == 4;
    Stored<double> stored(is_reversed ? std::vector(a.rbegin(), a.rend()) : a, by_rows ? Extents{m, k} : Extents{k, m},
                          device());
    const TensorView lines = is_reversed ? stored.reversed() : stored.view();
    Stored<double> vector(x, device());
    const TensorView matrix = by_rows == is_matrix_first ? lines : lines.transposed();
    const auto [left, right] = is_matrix_first ? std::array<TensorView, 2>{matrix, vector.view()}
                                               : std::array<TensorView, 2>{vector.view(), matrix};
    std::vector<MpfrSum> wanted(m);
    for (std::int64_t i = 0; i < m * k; ++i) wanted[by_rows ? i / k : i % m].add(a[i], x[by_rows ? i % k : i / m]);

    for (const auto& kernel :
         able(explain_matmul(left, right, Stored<double>(Extents{m}, device()).view(), {.method = Method::exact}))) {
      if (!kernel.starts_with("exact_rows") && !kernel.starts_with("exact_parts") && kernel != "cpu_exact") continue;
      Stored<double> out(Extents{m}, device());
      matmul(left, right, out.view(), {.method = Method::exact, .kernel = kernel});
      const auto got = out.fetched();
      for (std::int64_t i = 0; i < m; ++i)
        ASSERT_TRUE(same_bits(got[i], wanted[i].rounded<double>())) << i << " in form " << form << " by " << kernel;
    }
  }
}

TEST_P(ExactDense, KnownFaultsOfOtherLibrariesAreNotOurs) {
  constexpr double most = std::numeric_limits<double>::max();
  check_sum_and_dot<double>({-1}, {1});
  check_sum_and_dot<double>({0x1p40, 0x1p-40}, {0x1p-40, 0x1p40});
  check_sum_and_dot<double>({most, most, -most}, {most, -most, 0.5});
  check_sum_and_dot<double>({1, 0x1p-53, 0x1p-1074}, {1, 1, 0x1p-1074});
  check_sum_and_dot<double>({std::nan(""), 2, 3, 4}, {1, 1, 1, 1});
}

TEST_P(ExactDense, CountsPastTwoToThe31) {
  if (device().kind() == Device::Kind::sim) GTEST_SKIP() << "it would take the simulator hours";
  Stored<double> one({1}, Extents{}, device());
  Stored<double> out(Extents{}, device());
  constexpr std::int64_t count = (std::int64_t{1} << 31U) + 1;
  sum({one.view().data, DType::float64, {count}, {0}, device()}, out.view());
  EXPECT_EQ(out.fetched()[0], count);
}

TEST_P(ExactDense, SumsAlongAnyAxesOfAnyView) {
  std::mt19937_64 random(6);
  // Every other plane of 6x7x40, backwards, without the last column.
  const Extents shape{3, 7, 39};
  const Extents strides{-560, 40, 1};
  for (int summed = 0; summed < 8; ++summed) {
    const auto values = numbers<double>(1680, summed % 2 == 0 ? Data::ties : Data::cancelling, random);
    Stored<double> whole(values, device());
    const TensorView x(static_cast<double*>(whole.view().data) + 1120, DType::float64, shape, strides, device());
    SumOptions options{.axes = std::vector<std::int64_t>(), .keepdims = true};
    for (int axis = 0; axis < 3; ++axis) {
      if ((summed >> axis & 1) != 0) options.axes->push_back(axis - 3 * (axis % 2));
    }
    const Extents kept = sum_shape(shape, options);
    std::vector<MpfrSum> wanted(element_count(kept));
    for (std::int64_t i = 0; i < element_count(shape); ++i) {
      const std::array at{i / 39 / 7, i / 39 % 7, i % 39};
      wanted[(at[0] % kept[0] * kept[1] + at[1] % kept[1]) * kept[2] + at[2] % kept[2]].add(
          values[1120 - 560 * at[0] + 40 * at[1] + at[2]]);
    }
    options.keepdims = summed % 3 == 0;
    for (const auto& kernel :
         able(explain_sum(x, Stored<double>(sum_shape(shape, options), device()).view(), options))) {
      if (wanted.size() > 50 && kernel.starts_with("exact_pieces") && !device().is_gpu()) continue;
      Stored<double> out(sum_shape(shape, options), device());
      SumOptions forced = options;
      forced.kernel = kernel;
      sum(x, out.view(), forced);
      const auto got = out.fetched();
      for (std::size_t i = 0; i < got.size(); ++i)
        ASSERT_TRUE(same_bits(got[i], wanted[i].rounded<double>())) << i << " of " << kept << " by " << kernel;
    }
  }
}

TEST_P(ExactDense, AProductIsRoundedOnceWithAlphaBetaAndBias) {
  with_all_data([]<class T>(T /*type*/, Data kind, std::mt19937_64& random) {
    const std::int64_t m = 1 + random() % 9;
    const std::int64_t n = 1 + random() % 4 / 3;
    const std::int64_t k = std::array{0, 3, 14, 70}.at(random() % 4);
    const bool by_rows = random() % 2 == 0;
    const auto a = numbers<T>(m * k, kind, random);
    const auto b = factors<T>(k * n, kind, random);
    const auto old = numbers<T>(m * n, kind, random);
    const auto bias = numbers<T>(n, kind, random);
    const auto factor = [&] {
      const T far = std::ldexp(one_number<T>(Data::normal, random),
                               (static_cast<int>(random() % 3) - 1) * (std::numeric_limits<T>::max_exponent - 20));
      return double{std::array<T, 6>{0, 1, 1, -1, 3, far}.at(random() % 6)};
    };
    Stored<T> left(a, by_rows ? Extents{m, k} : Extents{k, m}, device());
    Stored<T> right(b, {k, n}, device());
    Stored<T> row(bias, device());
    const TensorView matrix = by_rows ? left.view() : left.view().transposed();
    MatmulOptions options{.alpha = factor(), .beta = factor(), .method = Method::exact};
    if (random() % 2 == 0) options.bias = row.view();
    for (const auto& kernel :
         able(explain_matmul(matrix, right.view(), Stored<T>(Extents{m, n}, device()).view(), options))) {
      Stored<T> out(old, {m, n}, device());
      options.kernel = kernel;
      matmul(matrix, right.view(), out.view(), options);
      const auto got = out.fetched();
      for (std::int64_t i = 0; i < m * n; ++i) {
        MpfrSum wanted;
        for (std::int64_t j = 0; j < k; ++j) wanted.add(a[by_rows ? i / n * k + j : j * m + i / n], b[j * n + i % n]);
        wanted.end(options.alpha.real(), options.beta.real(), old[i]);
        if (options.bias) wanted.add(bias[i % n]);
        ASSERT_TRUE(same_bits(got[i], wanted.rounded<T>()))
            << i << " of " << m << 'x' << n << 'x' << k << ", " << options.alpha << ", " << options.beta << " by "
            << kernel;
      }
    }
  });
}

TEST_P(ExactDense, AResidualKeepsWhatAnOrdinaryProductLoses) {
  // (1 + 2^-52)² is 1 + 2^-51 + 2^-104.
  const std::vector x{1 + 0x1p-52};
  std::vector out{1 + 0x1p-51};
  matmul({x.data(), DType::float64, {1, 1}}, {x.data(), DType::float64, {1}}, {out.data(), DType::float64, {1}},
         {.alpha = -1, .beta = 1, .method = Method::exact, .device = device()});
  EXPECT_EQ(out[0], -0x1p-104);
}

INSTANTIATE_TEST_SUITE_P(Exact, ExactDense, exact_devices(), device_label);

TEST(ExactOnTheCpu, GivesTheSameBitsOnAnyNumberOfThreads) {
  std::mt19937_64 random(8);
  const auto x = numbers<double>(3 << 20, Data::cancelling, random);
  std::array<double, 3> results{};
  for (const int threads : {1, 2, 3}) {
    const Settings before = configure({.threads = threads});
    sum({x.data(), DType::float64, {std::ssize(x)}}, {&results.at(threads - 1), DType::float64, {}});
    configure(before);
  }
  EXPECT_NE(results[0], 0);
  EXPECT_THAT(results, testing::Each(results[0]));
}

TEST(ExactArguments, AreRefusedWithTheCause) {
  std::array<double, 16> memory{};
  const TensorView x(memory.data(), DType::float64, {2, 3});
  const TensorView line(memory.data(), DType::float64, {3});
  const MutableTensorView one(&memory[8], DType::float64, {});
  const MutableTensorView two(&memory[8], DType::float64, {2});
  EXPECT_EQ(error_of([&] { sum(x, two); }), "sum: out must be a scalar, but it is 2");
  EXPECT_EQ(error_of([&] { sum(x, two, {.axes = {{2}}}); }), "sum: x is 2x3, so it has no axis 2");
  EXPECT_EQ(error_of([&] { sum(x, two, {.axes = {{1, -1}}}); }), "sum: axis 1 is named twice");
  EXPECT_THAT(error_of([&] { sum({memory.data(), DType::float16, {2}}, one); }), HasSubstr("x is float16"));
  EXPECT_THAT(error_of([&] { sum(x, {&memory[8], DType::float32, {}}); }), HasSubstr("they must have one type"));
  EXPECT_THAT(error_of([&] { sum(x, {memory.data(), DType::float64, {}}); }), HasSubstr("out overlaps x"));
  EXPECT_THAT(error_of([&] { sum(x, one, {.device = Device::sim(Target::apple)}); }),
              HasSubstr("no kernel on sim:apple"));
  EXPECT_THAT(error_of([&] { dot(x, x, one); }), HasSubstr("they must be vectors of one length"));
  EXPECT_THAT(error_of([&] { matmul(x, line, two, {.activation = Activation::relu, .method = Method::exact}); }),
              HasSubstr("takes no activation"));
  EXPECT_THAT(error_of([&] { matmul(x, line, two, {.alpha = HUGE_VAL, .method = Method::exact}); }),
              HasSubstr("alpha is inf; for an exact result it must be finite"));
}

}  // namespace
}  // namespace tegula::test
