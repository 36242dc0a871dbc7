// Every exact operation is rows of terms, and each row is summed and rounded once. Kernels take these structs as they
// are. Strides count elements.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "plan/signature.hpp"
#include "tegula/core/dtype.hpp"
#include "tegula/layout/batch.hpp"

namespace tegula::plan {

/// Elements of x, or their products with y's. A row has one line of them for each entry of `lines`. In a batch's
/// offsets, x is `a` and y is `b`.
struct DenseTerms {
  const void* x = nullptr;
  const void* y = nullptr;
  bool has_products = false;
  std::int64_t length = 0;  ///< of a line
  std::int64_t x_step = 0;
  std::int64_t y_step = 0;
  Batch lines{};

  [[nodiscard]] constexpr std::int64_t count() const { return length * lines.size(); }
};

/// The products of a CSR matrix's rows with a vector. Nothing is known of the indices.
struct SparseTerms {
  const void* row_starts = nullptr;
  const void* columns = nullptr;
  const void* values = nullptr;
  int has_wide_starts = 0;  ///< 1 for int64, and 0 for int32
  int has_wide_columns = 0;
  std::int64_t nonzeros = 0;
  const void* x = nullptr;
  std::int64_t x_length = 0;
  std::int64_t x_step = 0;
};

/// The products of weights with the points around each of a grid's. A grid of fewer axes has extents of 1 before them.
struct StencilTerms {
  static constexpr int widest = 5;

  struct Axis {
    std::int64_t extent = 1;
    std::int64_t stride = 0;
    std::int64_t out_stride = 0;
    int width = 1;
    std::int64_t weight_stride = 0;
  };

  const void* grid = nullptr;
  const void* weights = nullptr;
  std::array<Axis, 3> axes{};  ///< the fastest first
  bool is_periodic = false;

  [[nodiscard]] constexpr int weight_count() const { return axes[0].width * axes[1].width * axes[2].width; }
};

/// An accumulator's limbs, which a row finds by its offset `a`. With none, the result's limbs are cleared.
struct LimbTerms {
  const std::int64_t* limbs = nullptr;
};

/// Where the rows' sums go: out = alpha·sum + beta·out + bias, rounded once; or else into an accumulator's limbs.
struct ExactResults {
  Batch rows{};  ///< with limbs, a row's `out` counts accumulators
  void* out = nullptr;
  bool is_limbs = false;
  /// As the bits of the terms' type. Both are finite, and alpha is not zero. With a beta of +0, `out` is not read.
  std::uint64_t alpha = 0;
  std::uint64_t beta = 0;
  const void* bias = nullptr;
  bool is_plain = true;  ///< alpha is 1, and there is no beta and no bias
};

/// A factor rounded to float32 or float64, as its bits. Either zero gives +0.
std::uint64_t bits_of_factor(double factor, DType dtype);

struct ExactProblem {
  DType dtype = DType::float64;
  std::variant<DenseTerms, SparseTerms, StencilTerms, LimbTerms> terms;
  ExactResults results;

  /// Gives the results their finite factors. An alpha of 0 leaves out the terms, whatever they are.
  void scale(double alpha, double beta);

  [[nodiscard]] std::int64_t rows() const { return results.rows.size(); }
  [[nodiscard]] bool is_empty() const { return rows() == 0; }
  /// In all the rows. For a stencil it is the most that there could be.
  [[nodiscard]] double term_count() const;
  /// Whether neighbouring rows' terms are nearer in memory than one row's own.
  [[nodiscard]] bool has_interleaved_rows() const;

  [[nodiscard]] Signature signature() const;
  [[nodiscard]] static std::optional<std::string> tuning_name() { return std::nullopt; }
  [[nodiscard]] double operand_bytes() const { return term_count() * static_cast<double>(size_of(dtype)); }
};

}  // namespace tegula::plan
