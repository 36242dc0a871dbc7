#include "ops/views.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "support/errors.hpp"

namespace tegula::ops {
namespace {

std::array<float, 4096> memory;

TensorView any_matrix(std::mt19937& random) {
  const auto number = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  return {&memory.at(2048 + number(-30, 30)),
          DType::float32,
          {number(1, 5), number(1, 5)},
          {number(-12, 12), number(-12, 12)}};
}

std::set<const float*> addresses_of(const TensorView& view) {
  std::set<const float*> addresses;
  for (int row = 0; row < view.shape[0]; ++row) {
    for (int col = 0; col < view.shape[1]; ++col) {
      addresses.insert(static_cast<const float*>(view.data) + row * view.strides[0] + col * view.strides[1]);
    }
  }
  return addresses;
}

TEST(Views, NoOverlapOfTwoMatricesIsMissed) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 20000; ++trial) {
    const TensorView a = any_matrix(random);
    const TensorView b = any_matrix(random);
    const auto in_a = addresses_of(a);
    const bool shared =
        std::ranges::any_of(addresses_of(b), [&](const float* address) { return in_a.contains(address); });
    ASSERT_TRUE(may_overlap(a, b) || !shared) << "trial " << trial;
  }
}

TEST(Views, AMatrixIsRefusedAsAnOutputExactlyWhenItOverlapsItself) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 20000; ++trial) {
    const TensorView view = any_matrix(random);
    const bool refused = test::error_of([&] { check_output("test", "out", view); }) != "(no error)";
    ASSERT_EQ(refused, std::ssize(addresses_of(view)) < element_count(view.shape))
        << view.shape << " with strides " << view.strides;
  }
}

}  // namespace
}  // namespace tegula::ops
