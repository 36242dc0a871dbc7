#include <gmock/gmock.h>

#include "exact/support.hpp"
#include "support/errors.hpp"

namespace tegula::test {
namespace {

using testing::HasSubstr;
using Three = std::array<std::int64_t, 3>;

template <class T>
struct Grid {
  std::size_t rank;
  Three extents;  ///< after as many ones as the rank leaves out
  Three widths;
  std::vector<T> points{};
  std::vector<T> weights{};
  bool wraps = false;
  bool turns = false;  ///< transposing all three arrays gives the same, by other strides
  bool flips = false;  ///< and so does reversing them

  [[nodiscard]] Extents shape() const { return Extents{std::span(extents).last(rank)}; }
  [[nodiscard]] Extents window() const { return Extents{std::span(widths).last(rank)}; }

  void fill(Data kind, std::mt19937_64& random) {
    points = numbers<T>(element_count(shape()), kind, random);
    weights = factors<T>(element_count(window()), kind, random);
    for (T& weight : weights) weight = random() % 3 == 0 ? 0 : weight;
  }

  [[nodiscard]] T wanted(std::int64_t point) const {
    MpfrSum sum;
    for (std::int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      std::int64_t other = 0;
      bool is_inside = true;
      for (std::int64_t axis = 2, points_in = 1, taps_in = 1; axis >= 0; --axis) {
        const std::int64_t extent = extents.at(axis);
        const std::int64_t at = point / points_in % extent + tap / taps_in % widths.at(axis) - widths.at(axis) / 2;
        is_inside = is_inside && at >= 0 && at < extent;
        other += (at + 2 * extent) % extent * points_in;
        points_in *= extent;
        taps_in *= widths.at(axis);
      }
      if (weights[tap] != 0) sum.add(weights[tap], is_inside || wraps ? points[other] : 0);
    }
    return sum.rounded<T>();
  }
};

class ExactStencil : public OnExactDevice {
 protected:
  template <class T>
  static void check(const Grid<T>& grid) {
    const auto view = [&](Stored<T>& stored) {
      const MutableTensorView plain = grid.flips ? stored.reversed() : stored.view();
      return grid.turns ? plain.transposed() : plain;
    };
    Stored<T> points(grid.points, grid.shape(), device());
    Stored<T> weights(grid.weights, grid.window(), device());
    Stored<T> unused(grid.shape(), device());
    std::vector<T> wanted(grid.points.size());
    for (std::int64_t point = 0; point < std::ssize(wanted); ++point) wanted[point] = grid.wanted(point);

    for (const std::string& kernel : able(explain_stencil(view(points), view(weights), view(unused)))) {
      Stored<T> out(grid.shape(), device());
      stencil(view(points), view(weights), view(out),
              {.boundary = grid.wraps ? Boundary::periodic : Boundary::zero, .kernel = kernel});
      const auto got = out.fetched();
      for (std::size_t point = 0; point < got.size(); ++point) {
        ASSERT_TRUE(same_bits(got[point], wanted[point]))
            << point << " of " << grid.shape() << " under " << grid.window() << " by " << kernel;
      }
    }
  }
};

TEST_P(ExactStencil, RoundsEachPointAsMpfrDoes) {
  with_all_data([]<class T>(T /*type*/, Data kind, std::mt19937_64& random) {
    Grid<T> grid{1 + random() % 3, {1, 1, 1}, {1, 1, 1}};
    for (std::size_t axis = 3 - grid.rank; axis < 3; ++axis) {
      grid.extents.at(axis) = 1 + random() % std::array{70, 9, 5}.at(grid.rank - 1);
      grid.widths.at(axis) = 1 + random() % 3 * 2;
    }
    grid.fill(kind, random);
    grid.wraps = random() % 2 == 0;
    grid.turns = random() % 2 == 0;
    grid.flips = random() % 2 == 0;
    check(grid);
  });
}

TEST_P(ExactStencil, CoversGridsOfManyBlocksWhereAFewPointsAreOutOfTheOrdinary) {
  std::mt19937_64 random(12);
  const auto check_with_outliers = [&]<class T>(Grid<T> grid) {
    grid.fill(Data::normal, random);
    for (const Data kind : {Data::tiny, Data::zeros})
      grid.points[random() % grid.points.size()] = one_number<T>(kind, random);
    grid.points.back() = std::numeric_limits<T>::infinity();
    check(grid);
  };
  check_with_outliers(Grid<double>{.rank = 3, .extents = {23, 15, 16}, .widths = {3, 1, 3}, .wraps = true});
  check_with_outliers(Grid<float>{.rank = 3, .extents = {9, 14, 13}, .widths = {5, 5, 1}, .turns = true});
  check_with_outliers(Grid<float>{.rank = 2, .extents = {1, 12, 270}, .widths = {1, 3, 3}});
  check_with_outliers(Grid<double>{.rank = 1, .extents = {1, 1, 17000}, .widths = {1, 1, 3}, .wraps = true});
}

TEST_P(ExactStencil, TakesAGridFromTheHost) {
  // The second difference of i² is 2.
  std::vector<double> squares(17000);
  for (std::size_t i = 0; i < squares.size(); ++i) squares[i] = static_cast<double>(i * i);
  std::vector<double> out(squares.size());
  const std::array weights{1.0, -2.0, 1.0};
  stencil({squares.data(), DType::float64, {17000}}, {weights.data(), DType::float64, {3}},
          {out.data(), DType::float64, {17000}}, {.device = device()});
  EXPECT_EQ(std::count(out.begin() + 1, out.end() - 1, 2), 16998);
}

TEST_P(ExactStencil, TakesTheLargestSumsAndNumbersAtTheEndOfItsReach) {
  const auto check_type = []<class T>(T full) {
    Grid<T> grid{3, {5, 5, 5}, {5, 5, 5}, std::vector(125, full), std::vector(125, -full)};
    check(grid);
    // The weights' last digit narrows as they grow in number, and their other digits are at most half of the radix.
    for (const int taps : {28, 29, 51, 52, 85, 86, 125}) {
      const auto halves = static_cast<T>(2 - std::ldexp(1.0, -26) - std::ldexp(1.0, -29));
      grid.weights.assign(taps, taps % 2 == 0 ? full : halves);
      grid.weights.resize(125);
      grid.wraps = true;
      check(grid);
    }
    for (int below = 27; below < 38; ++below) {
      const T small = std::ldexp(full, -below);
      check(Grid<T>{1, {1, 1, 4}, {1, 1, 3}, {full, small, full, small}, {1, full, -1}});
      check(Grid<T>{1, {1, 1, 4}, {1, 1, 3}, {1, 1, 1, 1}, {full, small, -full}});
    }
  };
  check_type(std::nextafter(2.0, 0.0));
  check_type(std::nextafter(2.0F, 0.0F));
}

TEST_P(ExactStencil, RoundsTiesAndWhatIsJustBesideThem) {
  std::mt19937_64 random(17);
  const auto check_type = [&]<class T>(T /*type*/, int scale) {
    // Sums of a few powers of two often end in exactly half of a last place, or in that and one far lower bit.
    constexpr int digits = std::numeric_limits<T>::digits;
    const auto few_bits = [&](int reach) {
      const T last = std::ldexp(static_cast<T>(random() % 3), 1 - digits + static_cast<int>(random() % 2));
      return std::ldexp(random() % 2 == 0 ? 1 + last : -1 - last,
                        -static_cast<int>(random() % 4 == 0 ? random() % reach : 0));
    };
    Grid<T> grid{
        1, {1, 1, 600}, {1, 1, 3}, {}, {1, few_bits(2), std::ldexp(few_bits(1), -static_cast<int>(random() % 30))}};
    if (random() % 2 == 0) grid.weights[2] = 0;
    for (int i = 0; i < 600; ++i) grid.points.push_back(std::ldexp(few_bits(27), scale / 2));
    for (T& weight : grid.weights) weight = std::ldexp(weight, scale - scale / 2);
    check(grid);
  };
  // On both sides of where results stop being normal.
  for (const int scale : {0, 0, 0, 0, -1030, -1022, -1003, -1002, -1001, 1014, 1015, 1016, 1023})
    check_type(double{}, scale);
  for (const int scale : {0, 0, 0, -130, -126, -104, -103, -102, 120, 121, 122, 127}) check_type(float{}, scale);
}

TEST_P(ExactStencil, ABlockTakesSeveralBricksInTurn) {
  std::mt19937_64 random(18);
  const std::int64_t planes = device().is_gpu() ? 70001 : 2060;
  Grid<double> grid{.rank = 3, .extents = {planes, 2, 2}, .widths = {3, 1, 1}, .wraps = true};
  grid.points = numbers<double>(4 * planes, Data::normal, random);
  grid.weights = numbers<double>(3, Data::normal, random);
  for (std::int64_t i = 0; i < 4 * planes; ++i)
    grid.points[i] = std::ldexp(grid.points[i], static_cast<int>(i / 20 % 9));
  grid.points[50] = 0x1p-90;
  check(grid);

  // Likewise for a single line, which is long enough only on the simulator's few processors.
  if (device() != Device::sim(Target::sm80)) return;
  Grid<float> line{.rank = 1, .extents = {1, 1, 525001}, .widths = {1, 1, 1}, .flips = true};
  line.points = numbers<float>(line.extents[2], Data::normal, random);
  line.weights = {0.3F};
  Stored<float> out(line.shape(), device());
  stencil(Stored<float>(line.points, device()).reversed(), Stored<float>(line.weights, device()).view(), out.reversed(),
          {.kernel = "exact_bricks"});
  for (float& point : line.points) point *= line.weights[0];
  EXPECT_TRUE(out.fetched() == line.points);
}

TEST_P(ExactStencil, GivesAZeroTheSignOfItsTerms) {
  check(Grid<double>{1, {1, 1, 7}, {1, 1, 3}, {-0.0, -0.0, -0.0, 0.0, 2, 2, 0.0}, {1, 1, -1}});
  check(Grid<double>{1, {1, 1, 3}, {1, 1, 3}, {-1, -1, -1}, {-0.0, 0.0, 0.0}});
  check(Grid<double>{1, {1, 1, 2}, {1, 1, 1}, {0x1p-600, -0x1p-600}, {0x1p-600}});
}

INSTANTIATE_TEST_SUITE_P(Exact, ExactStencil, exact_devices(), device_label);

TEST(ExactArguments, OfAStencilAreRefusedWithTheCause) {
  std::array<double, 16> memory{};
  const auto vector = [&](std::int64_t length) { return TensorView(memory.data(), DType::float64, {length}); };
  const MutableTensorView out(&memory[8], DType::float64, {2});
  for (const std::int64_t width : {0, 2, 7})
    EXPECT_THAT(error_of([&] { stencil(vector(2), vector(width), out); }), HasSubstr("each width must be 1, 3 or 5"));
}

}  // namespace
}  // namespace tegula::test
