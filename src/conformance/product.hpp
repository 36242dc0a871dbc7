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
  /// Of a whole m×n matrix, which with a step of 0 is a vector; with groups, of one row for each.
  std::optional<Placement> bias{};
  std::optional<std::int64_t> batch{};
  std::optional<DType> b_dtype{};      ///< where it is not `dtype`
  std::optional<Placement> a_scale{};  ///< of m×1
  std::optional<Placement> b_scale{};  ///< of 1×n
  Activation activation = Activation::none;
  bool batch_invariant = false;
  std::optional<std::vector<std::int32_t>> group_ends{};  ///< in place of a batch; they may be faulty

  [[nodiscard]] DType b_type() const { return b_dtype.value_or(dtype); }
  [[nodiscard]] DType out_type() const;
  /// How many matrices b has, if it has an axis for them.
  [[nodiscard]] std::optional<std::int64_t> b_batch() const { return group_ends ? std::ssize(*group_ends) : batch; }
  [[nodiscard]] bool has_faulty_ends() const;
};

std::ostream& operator<<(std::ostream& stream, const ProductCase& product);

/// What was wrong, if anything.
using Fault = std::optional<std::string>;

/// A case's matrices on a device, with seeded random values. Those that it lacks are empty.
class Product {
 public:
  Product(ProductCase product, Device device);

  /// Makes `out` as it was at first: poison, unless beta reads it or the poison is what it should become.
  void reset();

  /// These take all that the case has from it, and the rest from `options`.
  void run(const MatmulOptions& options = {}) const;
  [[nodiscard]] Explanation explain(const MatmulOptions& options = {}) const;

  /// The names of the kernels that can do it.
  [[nodiscard]] std::vector<std::string> kernels() const;

  /// Compares `out` with a new `Reference`.
  [[nodiscard]] Fault fault();

  ProductCase spec;
  GuardedMatrix a;
  GuardedMatrix b;
  GuardedMatrix out;
  GuardedMatrix old;  ///< what `out` held, if beta reads it
  GuardedMatrix bias;
  GuardedMatrix a_scale;
  GuardedMatrix b_scale;

 private:
  [[nodiscard]] MatmulOptions completed(MatmulOptions options) const;

  Tensor group_ends_;
};

/// The candidates that did not refuse.
std::vector<std::string> able_kernels(const Explanation& explanation);

}  // namespace tegula::conformance
