#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "support/guarded_matrix.hpp"

namespace tegula::test {

/// One product to try.
struct ProductCase {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  DType dtype = DType::bfloat16;
  std::optional<DType> out_dtype{};
  Placement a{};
  Placement b{};
  Placement out{};
  double alpha = 1;
  double beta = 0;
};

std::ostream& operator<<(std::ostream& stream, const ProductCase& product);

/// A case's matrices on a device, with seeded random values. `out` is NaN unless beta reads it.
class Product {
 public:
  Product(const ProductCase& product, Device device);

  /// Takes alpha and beta from the case.
  void run(MatmulOptions options = {}) const;

  /// Compares `out` with a sum in long double, within the bound of the arithmetic, and checks that nothing else was
  /// written. Of a large product it checks a seeded sample, and that no element is NaN.
  testing::AssertionResult is_right();

  GuardedMatrix a;
  GuardedMatrix b;
  GuardedMatrix out;

 private:
  [[nodiscard]] testing::AssertionResult element_is_right(std::int64_t row, std::int64_t col) const;

  ProductCase case_;
  GuardedMatrix old_;
};

/// The names of the device's kernels that take this type.
std::vector<std::string> kernels_for(DType dtype, Device device);

/// Runs a case with every kernel that the device has for its type.
testing::AssertionResult every_kernel_is_right(const ProductCase& product, Device device);

}  // namespace tegula::test
