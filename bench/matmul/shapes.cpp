#include "matmul/shapes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace tegula::bench {
namespace {

constexpr double longest_side = 16384;

/// The standard fixes this generator's numbers but not a distribution's, so the shapes are the same everywhere.
double log_uniform(std::mt19937_64& random, double least, double most) {
  return least * std::pow(most / least, std::ldexp(static_cast<double>(random()), -64));
}

ProductShape draw(std::mt19937_64& random, double shortest, double longest, double multiple) {
  const auto side = [&] {
    const double length = log_uniform(random, shortest, longest);
    return static_cast<std::int64_t>(std::max(std::round(length / multiple), 1.0) * multiple);
  };
  return {side(), side(), side()};
}

bool is_of_the_random_suite(const ProductShape& shape) {
  const auto same = [&](const ProductShape& one) { return one.m == shape.m && one.n == shape.n && one.k == shape.k; };
  return std::ranges::any_of(random_shapes(true), same) || std::ranges::any_of(random_shapes(false), same);
}

}  // namespace

std::vector<ProductShape> random_shapes(bool in_multiples_of_8) {
  std::mt19937_64 random(in_multiples_of_8 ? 8 : 1);
  std::vector<ProductShape> shapes(50);
  for (ProductShape& shape : shapes) shape = draw(random, 1, longest_side, in_multiples_of_8 ? 8 : 1);
  return shapes;
}

std::vector<ProductShape> fitting_shapes(int count, unsigned seed, DType dtype) {
  // About half a millisecond of an H100.
  const double most_operations = size_of(dtype) <= 2 ? 4e11 : 4e10;
  std::mt19937_64 random(std::uint64_t{1000} + seed);
  std::vector<ProductShape> shapes;
  while (std::ssize(shapes) < count) {
    const std::size_t index = shapes.size();
    const double multiple = index % 4 == 3 || index % 6 == 0 ? 1 : 16.0 / size_of(dtype);
    const bool is_batch = index % 5 == 4;
    const std::array shortest = is_batch ? std::array{1.0, 4.0, 32.0} : std::array{1.0, 32.0, 256.0};
    ProductShape shape = draw(random, shortest[index % 3], is_batch ? 1024 : longest_side, multiple);
    shape.dtype = dtype;
    shape.fused = size_of(dtype) == 2 && index % 7 == 6;
    if (is_batch) shape.entries = std::clamp(std::llround(log_uniform(random, 1e6, 2e8) / shape.bytes()), 2LL, 16384LL);
    if (shape.operations() <= most_operations && !is_of_the_random_suite(shape)) shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace tegula::bench
