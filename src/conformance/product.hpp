#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "conformance/guarded_matrix.hpp"

namespace tegula::conformance {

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
  std::optional<Placement> bias{};  ///< of a whole m×n matrix; with a step of 0 it is a vector
  std::optional<std::int64_t> batch{};
};

std::ostream& operator<<(std::ostream& stream, const ProductCase& product);

/// What was wrong, if anything.
using Fault = std::optional<std::string>;

/// A case's matrices on a device, with seeded random values. `out` is NaN unless beta reads it.
class Product {
 public:
  Product(const ProductCase& product, Device device);

  /// Takes alpha, beta and the bias from the case.
  void run(MatmulOptions options = {}) const;

  /// Compares `out` with a sum in long double, within the bound of the arithmetic, and checks that nothing else was
  /// written. Of a large product it checks a seeded sample, and that no element is NaN.
  [[nodiscard]] Fault fault();

  GuardedMatrix a;
  GuardedMatrix b;
  GuardedMatrix out;

 private:
  [[nodiscard]] Fault fault_at(std::int64_t row, std::int64_t col, std::int64_t entry) const;

  ProductCase case_;
  GuardedMatrix old_;
  GuardedMatrix bias_;
};

/// The names of the device's kernels that take this type.
std::vector<std::string> kernels_for(DType dtype, Device device);

/// Runs a case with every kernel that the device has for its type.
Fault fault_of_any_kernel(const ProductCase& product, Device device);

}  // namespace tegula::conformance
