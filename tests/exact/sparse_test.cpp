#include <gmock/gmock.h>

#include "exact/support.hpp"
#include "support/errors.hpp"

namespace tegula::test {
namespace {

using testing::HasSubstr;

template <class T, class Index>
struct Sparse {
  /// Neighbouring entries come in pairs with one column, so that what cancels in the values cancels in the products.
  Sparse(const std::vector<int>& lengths, Data kind, std::mt19937_64& random) : x(factors<T>(cols, kind, random)) {
    for (const int length : lengths) starts.push_back(starts.back() + length);
    values = numbers<T>(starts.back(), kind, random);
    for (std::size_t i = 0; i < values.size(); ++i) columns.push_back(i % 2 == 1 ? columns.back() : random() % cols);
    old = numbers<T>(std::ssize(lengths), kind, random);
  }

  /// Those that can do it.
  [[nodiscard]] std::vector<std::string> kernels(Device device) const {
    Stored<Index> s(starts, device);
    Stored<Index> c(columns, device);
    Stored<T> v(values, device);
    return able(explain_spmv({std::ssize(old), cols, s.view(), c.view(), v.view()}, Stored<T>(x, device).view(),
                             Stored<T>(old, device).view()));
  }

  [[nodiscard]] std::vector<T> product(Device device, const SpmvOptions& options) const {
    Stored<Index> s(starts, device);
    Stored<Index> c(columns, device);
    Stored<T> v(values, device);
    Stored<T> out(old, device);
    // Half of the tests read x backwards.
    constexpr bool is_reversed = sizeof(Index) == 8;
    Stored<T> vector(is_reversed ? std::vector(x.rbegin(), x.rend()) : x, device);
    spmv({std::ssize(old), cols, s.view(), c.view(), v.view()}, is_reversed ? vector.reversed() : vector.view(),
         out.view(), options);
    return out.fetched();
  }

  [[nodiscard]] T wanted(std::size_t row, const SpmvOptions& options) const {
    MpfrSum sum;
    for (Index i = starts[row]; i < starts[row + 1]; ++i) sum.add(values[i], x[columns[i]]);
    sum.end(options.alpha, options.beta, old[row]);
    return sum.rounded<T>();
  }

  void check(Device device, SpmvOptions options) const {
    std::vector<T> all(old.size());
    for (std::size_t row = 0; row < all.size(); ++row) all[row] = wanted(row, options);
    for (const std::string& kernel : options.alpha != 0 ? kernels(device) : std::vector<std::string>{""}) {
      options.kernel = kernel;
      const auto got = product(device, options);
      for (std::size_t row = 0; row < got.size(); ++row)
        ASSERT_TRUE(same_bits(got[row], all[row])) << "row " << row << " by " << kernel;
    }
  }

  static constexpr int cols = 50;
  std::vector<Index> starts{0};
  std::vector<Index> columns;
  std::vector<T> values;
  std::vector<T> x;
  std::vector<T> old;
};

using ExactSparse = OnExactDevice;

TEST_P(ExactSparse, RoundsEachRowAsMpfrDoes) {
  with_all_data([]<class T>(T /*type*/, Data kind, std::mt19937_64& random) {
    std::vector<int> lengths(37);
    const int longest = random() % 2 == 0 ? 8 : 60;
    for (int& length : lengths) length = static_cast<int>(random() % longest);
    lengths[20] = 300;
    Sparse<T, std::int32_t>(lengths, kind, random).check(device(), {});
    lengths.resize(9);
    Sparse<T, std::int64_t>(lengths, kind, random).check(device(), {.alpha = -0.375, .beta = 3});
  });
}

TEST_P(ExactSparse, TakesRowsFromEmptyToVeryLong) {
  std::mt19937_64 random(9);
  const int longest = device().kind() == Device::Kind::sim ? 9001 : 2200001;
  Sparse<double, std::int32_t>({0, 4097, 3, 0, longest, 4096, 1, 0}, Data::cancelling, random)
      .check(device(), {.beta = 1});
  Sparse<float, std::int64_t>({5000, 2}, Data::normal, random).check(device(), {.alpha = 2});
  Sparse<double, std::int32_t>({0, 0}, Data::normal, random).check(device(), {});
  Sparse<double, std::int32_t>({2, 2}, Data::special, random).check(device(), {.alpha = 0, .beta = 2});
}

TEST_P(ExactSparse, ARowKeepsItsOwnScaleAmongOthers) {
  std::mt19937_64 random(14);
  const auto check_type = [&]<class T>(T /*type*/) {
    // Some rows end with a warp's tile, some span several, and the last warp has few.
    std::vector lengths{288, 0, 288, 1, 575, 1300, 0, 0};
    while (lengths.size() < 70) lengths.push_back(static_cast<int>(random() % 30));
    for (const int orders : {8, 50, 100}) {
      Sparse<T, std::int32_t> matrix(lengths, Data::normal, random);
      for (int i = 0, scale = 0; i < std::ssize(matrix.values); ++i) {
        if (random() % 150 == 0) scale = -static_cast<int>(random() % orders);
        const bool is_odd = random() % 40 == 0;
        matrix.values[i] =
            is_odd ? one_number<T>(i % 2 == 0 ? Data::zeros : Data::tiny, random) : std::ldexp(matrix.values[i], scale);
      }
      matrix.check(device(), {.beta = orders == 8 ? -1.0 : 0.0});
    }
  };
  check_type(double{});
  check_type(float{});
}

TEST_P(ExactSparse, BitsFarBelowARowsLargestTermsDecideATie) {
  std::mt19937_64 random(15);
  Sparse<double, std::int32_t> matrix(std::vector(60, 4), Data::normal, random);
  std::ranges::fill(matrix.x, 1 + 0x1p-52);
  matrix.x[0] = 1;
  for (std::size_t row = 0; row < 60; ++row) {
    // Half of a last place, and two terms that differ only in the second factor's last bit.
    const double sign = row % 2 == 0 ? 1 : -1;
    const double small = std::ldexp(sign, -20 - static_cast<int>(row));
    std::ranges::copy(std::array{1 + (row % 3 == 0 ? 0x1p-52 : 0), 0x1p-53, small, -small}, &matrix.values[4 * row]);
    std::ranges::copy(std::array{0, 0, 1, 0}, &matrix.columns[4 * row]);
  }
  matrix.check(device(), {});
}

TEST_P(ExactSparse, NamesAFaultyIndexOrElseSpoilsItsRow) {
  std::mt19937_64 random(10);
  const Sparse<double, std::int64_t> sound({2, 2, 2, 2}, Data::normal, random);
  const auto try_with = [&](bool in_starts, std::int64_t index, const char* message, const std::vector<int>& spoiled) {
    auto faulty = sound;
    (in_starts ? faulty.starts : faulty.columns)[2] = index;
    EXPECT_EQ(error_of([&] { static_cast<void>(faulty.product(device(), {.validate = device() != Device::cpu()})); }),
              message);
    if (device() == Device::cpu()) return;
    for (const std::string& kernel : sound.kernels(device())) {
      const auto got = faulty.product(device(), {.kernel = kernel});
      for (const int row : spoiled) EXPECT_TRUE(std::isnan(got[row])) << message << " by " << kernel;
      for (const int row : {0, 3})
        EXPECT_TRUE(same_bits(got[row], sound.wanted(row, {}))) << message << " by " << kernel;
    }
  };
  try_with(true, -1, "spmv: row_starts[2] is -1, which is negative", {1, 2});
  try_with(true, 9, "spmv: row_starts[2] is 9, past the matrix's 8 entries", {1, 2});
  try_with(true, 1, "spmv: row_starts[2] is 1, less than the 2 before it", {1});
  try_with(false, 50, "spmv: col_indices[2] is 50, outside the matrix's 50 columns", {1});
  try_with(false, -(std::int64_t{1} << 32U), "spmv: col_indices[2] is -4294967296, outside the matrix's 50 columns",
           {1});
}

TEST_P(ExactSparse, AFaultSpoilsNoOtherWarpsRows) {
  if (device() == Device::cpu()) GTEST_SKIP() << "indices on the CPU are always checked";
  std::mt19937_64 random(19);
  const Sparse<double, std::int32_t> sound(std::vector(200, 3), Data::normal, random);
  auto faulty = sound;
  faulty.starts[64] = INT32_MIN;
  faulty.columns[400] = INT32_MAX;
  for (const std::string& kernel : sound.kernels(device())) {
    const auto got = faulty.product(device(), {.beta = 1, .kernel = kernel});
    for (std::size_t row = 0; row < got.size(); ++row) {
      const bool is_spoiled = row == 63 || row == 64 || row == 133;
      ASSERT_TRUE(same_bits(got[row], is_spoiled ? std::nan("") : sound.wanted(row, {.beta = 1})))
          << row << " by " << kernel;
    }
  }
}

TEST_P(ExactSparse, LongRowsThatOverlapDoNotShareTheirSums) {
  if (device() == Device::cpu()) GTEST_SKIP() << "indices on the CPU are always checked";
  std::mt19937_64 random(11);
  Sparse<float, std::int32_t> matrix({4100, 0, 0, 0, 0, 0, 0}, Data::normal, random);
  matrix.starts = {0, 4100, 1, 4100, 2, 4100, 3, 4100};
  for (const std::string& kernel : matrix.kernels(device())) {
    const auto got = matrix.product(device(), {.kernel = kernel});
    for (int row = 0; row < 7; ++row)
      EXPECT_TRUE(same_bits(got[row], row % 2 == 0 ? matrix.wanted(row, {}) : std::nanf("")))
          << row << " by " << kernel;
  }
}

INSTANTIATE_TEST_SUITE_P(Exact, ExactSparse, exact_devices(), device_label);

TEST(ExactArguments, OfASparseMatrixAreRefusedWithTheCause) {
  std::array<double, 16> memory{};
  const auto vector = [&](std::int64_t length, DType dtype = DType::float64) {
    return TensorView(memory.data(), dtype, {length});
  };
  const MutableTensorView out(&memory[8], DType::float64, {2});
  const auto sparse = [&](const TensorView& starts, const TensorView& columns, std::int64_t length) {
    return error_of([&] { spmv({2, 3, starts, columns, vector(4)}, vector(length), out); });
  };
  const auto indices = [&](std::int64_t length) { return vector(length, DType::int32); };
  EXPECT_EQ(sparse(indices(3), indices(4), 3), "(no error)");
  EXPECT_THAT(sparse(indices(2), indices(4), 3), HasSubstr("row_starts must have 3 elements"));
  EXPECT_THAT(sparse(indices(3), indices(3), 3), HasSubstr("there are 3 col_indices for 4 values"));
  EXPECT_THAT(sparse(indices(3), vector(4), 3), HasSubstr("col_indices is float64; it must be int32 or int64"));
  EXPECT_THAT(sparse(indices(3), indices(4), 2), HasSubstr("x must be a vector of 3"));
}

}  // namespace
}  // namespace tegula::test
