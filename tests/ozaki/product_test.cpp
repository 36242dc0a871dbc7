// Ozaki's, exact and complex products against MPFR.

#include <gmock/gmock.h>

#include <functional>
#include <limits>

#include "ozaki/support.hpp"
#include "support/errors.hpp"

namespace tegula::test {
namespace {

using testing::HasSubstr;

constexpr double infinity = std::numeric_limits<double>::infinity();

using Spoiler = std::function<void(Trial&, Maker&)>;

template <class Change>
void change(Numbers& numbers, const Change& how) {
  numbers = {numbers.rows, numbers.cols,
             [&](std::int64_t row, std::int64_t col) -> Complex { return how(numbers(row, col), row, col); }};
}

template <class Change>
void change_both(Trial& trial, const Change& how) {
  change(trial.a, how);
  change(trial.b, how);
}

/// Each makes normal data into something harder.
std::vector<std::pair<const char*, Spoiler>> spoilers() {
  const auto range = [](const Trial& trial) { return -detail::facts_of(trial.dtype).min_exponent / 3; };
  return {{"normal", [](Trial&, Maker&) {}},
          {"badly scaled",
           [=](Trial& trial, Maker&) {
             const auto scale = [&](std::int64_t line) {
               return std::ldexp(1.3, static_cast<int>(line * 37 % (2 * range(trial))) - range(trial));
             };
             change(trial.a, [&](Complex x, auto row, auto) { return x * scale(row); });
             change(trial.b, [&](Complex x, auto, auto col) { return x * scale(col + 3); });
           }},
          {"graded along k",
           [=](Trial& trial, Maker&) {
             const auto scale = [&, k = trial.a.cols](std::int64_t at) {
               return std::exp2(static_cast<double>(range(trial) * at) / static_cast<double>(k));
             };
             change(trial.a, [&](Complex x, auto, auto col) { return x * scale(col); });
             change(trial.b, [&](Complex x, auto row, auto) { return x / scale(row); });
           }},
          {"log-normal",
           [](Trial& trial, Maker& make) {
             change_both(trial, [&](Complex x, auto, auto) { return x * std::exp(2 * make.normal().real()); });
           }},
          {"triangular",
           [](Trial& trial, Maker&) {
             change_both(trial, [](Complex x, auto row, auto col) { return col <= row ? x : 0; });
           }},
          {"sparse",
           [](Trial& trial, Maker& make) {
             change_both(trial, [&](Complex x, auto, auto) { return make.between(0, 7) == 0 ? x : 0; });
           }},
          {"cancelling",
           [](Trial& trial, Maker& make) {
             change_both(trial, [&](Complex x, auto, auto) { return make.between(0, 40) == 0 ? x * 1e-7 : x; });
             for (std::int64_t i = 1; i < trial.a.cols; i += 2) {
               for (std::int64_t row = 0; row < trial.a.rows; ++row) trial.a(row, i) = trial.a(row, i - 1);
               for (std::int64_t col = 1; col < trial.b.cols; ++col) trial.b(i, col) = -trial.b(i - 1, col);
             }
           }},
          {"integers",
           [](Trial& trial, Maker& make) {
             change_both(trial, [&](Complex, auto, auto) { return Complex(make.between(-2, 2), make.between(-2, 2)); });
           }},
          // Each sum is as large as its lines' norms allow.
          {"constant",
           [](Trial& trial, Maker& make) {
             const double x = std::exp2(make.normal().real());
             change(trial.a,
                    [=](Complex, auto row, auto) { return Complex(x, x) * std::exp2(static_cast<double>(row) / 16); });
             change(trial.b,
                    [=](Complex, auto, auto col) { return Complex(-x, x) * std::exp2(static_cast<double>(col) / 16); });
           }},
          {"a few not finite", [](Trial& trial, Maker& make) {
             for (const double odd : {infinity, -infinity, double{NAN}, 0.0}) {
               trial.a.values[make.random() % trial.a.values.size()].real(odd);
               trial.b.values[make.random() % trial.b.values.size()].real(odd);
             }
           }}};
}

/// The simulator takes a second for each product, so it has a test of its own.
class EmulatedProducts : public OnOzakiDevice {};

TEST_P(EmulatedProducts, KeepTheirPromisesOnHardMatrices) {
  for (const auto& [name, spoil] : spoilers()) {
    SCOPED_TRACE(name);
    for (const DType dtype : emulated_types) {
      for (int round = 0; round < 4 && !HasFailure(); ++round) {
        Trial trial =
            make.trial(dtype, make.between(1, 24), make.between(1, 24), round == 1 ? 600 : make.between(1, 140));
        if (round > 1) make.vary(trial);
        spoil(trial, make);
        expect_both_promises(trial);
      }
    }
  }
}

TEST_P(EmulatedProducts, AreExactAtTiesCarriesAndTheEdgesOfTheRange) {
  for (int round = 0; round < 8 * kinds_of_data && !HasFailure(); ++round) {
    const auto kind = static_cast<Data>(round / 8);
    SCOPED_TRACE(detail::concat("data of kind ", round / 8));
    Trial trial =
        make.trial(emulated_types.at(round % 4), make.between(1, 18), make.between(1, 18), make.between(1, 40));
    if (round % 8 >= 4) make.vary(trial);
    const auto number = [&] {
      return part_of(trial.dtype) == DType::float32 ? one_number<float>(kind, make.random)
                                                    : one_number<double>(kind, make.random);
    };
    change(trial.a, [&](Complex, auto, auto) { return Complex(number(), number()); });
    if (round % 3 > 0) change(trial.b, [&](Complex, auto, auto) { return Complex(number(), number()); });
    if (trial.old && round % 3 == 1)
      change(*trial.old, [&](Complex, auto, auto) { return Complex(number(), number()); });
    for (const std::string& kernel : {ozaki_kernels(device()).front(), std::string()})
      EXPECT_TRUE(trial.is_exact(trial.run(device(), Method::exact, kernel))) << kernel;
    // An ordinary product may overflow on the way, and then has no bound.
    if (kind == Data::huge || kind == Data::anywhere || kind == Data::special) continue;
    EXPECT_TRUE(trial.is_within_bound(trial.run(device(), Method::ozaki, "")));
  }
}

TEST_P(EmulatedProducts, GetRightWhatOtherLibrariesGotWrong) {
  const auto dot = [](std::vector<double> x, std::vector<double> y, Complex alpha = 1) {
    const auto k = std::ssize(x);
    Trial trial{
        DType::float64, {1, k, [&](auto, auto i) { return x[i]; }}, {k, 1, [&](auto i, auto) { return y[i]; }}, alpha};
    return trial.run(device(), Method::ozaki, "")(0, 0).real();
  };
  EXPECT_TRUE(std::isnan(dot({NAN, 2, 3, 4}, {1, 1, 1, 1})));
  EXPECT_EQ(dot({infinity, 2, 3, 4}, {1, 1, 1, 1}), infinity);
  EXPECT_EQ(dot({0x1p40, 0x1p-40}, {0x1p-40, 0x1p40}), 2);
  EXPECT_EQ(dot({1e200}, {1e-200}), 1e200 * 1e-200);
  EXPECT_EQ(dot({NAN}, {1}, 0), 0);

  for (const double size : {1e200, 1e-200}) {
    Trial trial{DType::complex128,
                {1, 1, [=](auto, auto) { return 1 / size; }},
                {1, 1, [=](auto, auto) { return size; }},
                {0, size}};
    for (const Method method : {Method::native, Method::ozaki})
      EXPECT_TRUE(trial.is_within_bound(trial.run(device(), method, "")));
  }

  const Numbers flat(256, 256, [](auto, auto) { return 1.1 * 0x1p-10; });
  const Numbers got = Trial{DType::float64, flat, flat}.run(device(), Method::ozaki, "");
  for (const Complex x : got.values) ASSERT_NEAR(x.real(), 1.21 * 0x1p-12, 258 * 0x1p-53 * 1.21 * 0x1p-12);
}

TEST_P(EmulatedProducts, TakeAKOfMoreThanOneRun) {
  expect_both_promises(make.trial(DType::float64, 3, 2, 70001));
  // Every residue is the same, so the int32 sums are as large as they can be.
  const Numbers ones(2, 140000, [](auto, auto) { return 128; });
  expect_both_promises({DType::complex64, ones, {ones.cols, 1, [](auto, auto) { return Complex(-128, 128); }}});
}

TEST_P(EmulatedProducts, GoInBlocksUnderTheCapOnWorkspace) {
  constexpr std::size_t cap = 600'000;
  for (const DType dtype : {DType::float64, DType::complex64}) {
    Trial trial = make.trial(dtype, 150, 130, 12);
    make.vary(trial);
    for (const Method method : {Method::ozaki, Method::exact}) {
      Witness witness(device());
      trial.run(device(), method, ozaki_kernels(device()).front(), &witness);
      ASSERT_GT(witness.bytes, cap);
      const Settings before = configure({.workspace_limit = cap});
      const Numbers got = trial.run(device(), method, ozaki_kernels(device()).front(), &witness);
      configure(before);
      EXPECT_TRUE(method == Method::exact ? trial.is_exact(got) : trial.is_within_bound(got));
      // The CPU's threads have their packing buffers beside it.
      EXPECT_LE(witness.bytes, cap + (device() == Device::cpu() ? 200'000 : 0));
    }
  }
  const Settings before = configure({.workspace_limit = 1000});
  EXPECT_THAT(error_of([&] { make.trial(DType::float64, 9, 9, 9).run(device(), Method::ozaki, ""); }),
              HasSubstr("no block of it fits in 1000 bytes"));
  configure(before);
}

TEST_P(EmulatedProducts, TakeBatchesThatShareAnOperand) {
  for (const Method method : {Method::native, Method::ozaki, Method::exact}) {
    // Three entries of a lie one below another, and b's two side by side.
    Trial trial = make.trial(DType::complex128, 15, 14, 9);
    trial.bias = make.normal(15, 14);
    trial.old = make.normal(15, 14);
    trial.beta = {0.5, 2};
    const auto batch = [](MutableTensorView view, std::int64_t down, std::int64_t across) {
      const std::int64_t rows = view.shape[0] / down;
      const std::int64_t cols = view.shape[1] / across;
      view.strides = {rows * view.strides[0], cols * view.strides[1], view.strides[0], view.strides[1]};
      view.shape = {down, across, rows, cols};
      return view;
    };
    Placed out(*trial.old, trial.dtype, {.by_columns = true}, device());
    // The gaps between the entries' lines keep them from being joined.
    const Placed a(trial.a, trial.dtype, {.step = 2}, device());
    const Placed b(trial.b, trial.dtype, {}, device());
    const Placed bias(*trial.bias, trial.dtype, {.is_conjugated = true}, device());
    const auto reversed = [](MutableTensorView view) {
      view.data = static_cast<Complex*>(view.data) + (view.shape[0] - 1) * view.strides[0] +
                  (view.shape[1] - 1) * view.strides[1];
      view.strides = {-view.strides[0], -view.strides[1], view.strides[2], view.strides[3]};
      return view;
    };
    matmul(reversed(batch(a.view(), 3, 1)), reversed(batch(b.view(), 1, 2)), reversed(batch(out.view(), 3, 2)),
           {.beta = trial.beta, .bias = reversed(batch(bias.view(), 3, 2)), .method = method});
    EXPECT_TRUE(method == Method::exact ? trial.is_exact(out.fetched()) : trial.is_within_bound(out.fetched()));
  }
}

INSTANTIATE_TEST_SUITE_P(Ozaki, EmulatedProducts, testing::Values(Device::cpu(), Device::cuda(), Device::hip()),
                         device_label);

class SimulatedOzaki : public OnOzakiDevice {};

TEST_P(SimulatedOzaki, KeepsItsPromisesInEachType) {
  const auto all = spoilers();
  // Hopper's other stages are Ampere's, and AMD's two chips have one source.
  const bool is_a_twin = device() == Device::sim(Target::sm90) || device() == Device::sim(Target::gfx950);
  for (int round = 0; round < (is_a_twin ? 1 : 4); ++round) {
    Trial trial = make.trial(emulated_types.at(round), 19, 35 - 7 * round, round == 1 ? 520 : 70);
    if (round > 0) make.vary(trial);
    all.at(std::array{6, 3, 9, 6}.at(round)).second(trial, make);
    expect_both_promises(trial);
  }
}

INSTANTIATE_TEST_SUITE_P(Ozaki, SimulatedOzaki,
                         testing::Values(Device::sim(Target::sm80), Device::sim(Target::sm90),
                                         Device::sim(Target::sm100), Device::sim(Target::gfx942),
                                         Device::sim(Target::gfx950)),
                         device_label);

class Fp8Route : public OnOzakiDevice {};

TEST_P(Fp8Route, IsExactWhereEveryDigitIsTheLargest) {
  if (runtime::backend_of(device()).info().target != Target::sm90) GTEST_SKIP() << "only Hopper has this route";
  // Constant lines make every product in a run of k the same, and between them they have every residue.
  const std::int64_t side = is_simulated() ? 16 : 1024;
  const auto line = [](std::int64_t at) { return static_cast<double>(at * 83 % 4099 - 2000); };
  Trial trial{DType::float32,
              {side, 256, [&](auto row, auto at) { return line(row) + (at == 5 ? 1 : 0); }},
              {256, 32, [&](auto at, auto col) { return line(col + 9) + (at == 5 ? 1 : 0); }}};
  EXPECT_TRUE(trial.is_exact(trial.run(device(), Method::exact, "ozaki_fp8_sm90")));
}

INSTANTIATE_TEST_SUITE_P(Ozaki, Fp8Route, testing::Values(Device::sim(Target::sm90), Device::cuda()), device_label);

class ComplexProducts : public OnOzakiDevice {};

TEST_P(ComplexProducts, AreRightInAnyLayoutNativelyAndByDotProducts) {
  for (int round = 0; round < (is_simulated() ? 12 : 200) && !HasFailure(); ++round) {
    const auto size = [&] { return make.between(0, 4) == 0 ? 1 : make.between(0, is_simulated() ? 9 : 35); };
    Trial trial =
        make.trial(round % 2 == 0 ? DType::complex128 : DType::complex64, size(), size(), round == 3 ? 150 : size());
    make.vary(trial);
    EXPECT_TRUE(trial.is_within_bound(trial.run(device(), Method::native, ""))) << round;
    EXPECT_TRUE(trial.is_exact(trial.run(device(), Method::exact, ""))) << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Ozaki, ComplexProducts, exact_devices(), device_label);

TEST(EmulatedArguments, WhatAMethodCannotPromiseIsRefused) {
  Tensor x(DType::float32, {2, 2});
  Tensor z(DType::complex64, {2, 2});
  Tensor half(DType::float16, {2, 2});
  const auto error = [](Tensor& in, const MatmulOptions& options) {
    return error_of([&] { matmul(in.view(), in.view(), Tensor(in.view().dtype, {2, 2}).view(), options); });
  };
  EXPECT_THAT(error(half, {.method = Method::ozaki}), HasSubstr("is for float32, float64 and complex numbers"));
  EXPECT_THAT(error(x, {.method = Method::ozaki, .batch_invariant = true}), HasSubstr("is not batch_invariant"));
  EXPECT_THAT(error(x, {.beta = infinity, .method = Method::ozaki}), HasSubstr("beta is inf"));
  EXPECT_THAT(error(x, {.alpha = Complex(1, 2)}), HasSubstr("alpha has an imaginary part"));
  EXPECT_THAT(error(x, {.method = Method::native, .kernel = "cpu_ozaki"}), HasSubstr("the method is native"));
  EXPECT_THAT(error(z, {.activation = Activation::relu}), HasSubstr("complex64 operands take no activation"));
  EXPECT_THAT(error(z, {.alpha = Complex(1, 1e60)}), HasSubstr("outside the range of float32"));
  EXPECT_THAT(error(z, {.device = Device::sim(Target::apple)}), HasSubstr("Metal has no kernel for complex64"));
  EXPECT_THAT(error_of([&] { copy(z.view(), x.view()); }), HasSubstr("imaginary parts would be lost"));
}

}  // namespace
}  // namespace tegula::test
