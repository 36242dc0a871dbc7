#pragma once

#include <cstdint>
#include <cstdlib>

#include "tegula/core/dtype.hpp"

namespace tegula::plan {

/// A checked two-dimensional view. Strides count elements, and may be zero or negative.
template <class Data>
struct Matrix {
  Data* data = nullptr;
  DType dtype = DType::float32;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t row_stride = 0;
  std::int64_t col_stride = 0;

  [[nodiscard]] Matrix transposed() const { return {data, dtype, cols, rows, col_stride, row_stride}; }

  /// Whether memory is walked in shorter steps along a row than down a column. An axis of one element has no steps:
  /// a single row or column is taken to run along its length only if it is contiguous.
  [[nodiscard]] bool runs_along_rows() const {
    if (rows == 1 && cols > 1) return std::abs(col_stride) == 1;
    if (cols == 1 && rows > 1) return std::abs(row_stride) != 1;
    return std::abs(col_stride) <= std::abs(row_stride);
  }
};

/// out = alpha·a@b + beta·out, checked: the shapes and types match, and `out` overlaps neither an operand nor itself.
/// A problem that is launched has m, n > 0, but k may be 0. With beta = 0, `out` must not be read.
struct MatmulProblem {
  Matrix<const void> a;  ///< m×k
  Matrix<const void> b;  ///< k×n
  Matrix<void> out;      ///< m×n
  double alpha = 1;
  double beta = 0;

  [[nodiscard]] std::int64_t m() const { return out.rows; }
  [[nodiscard]] std::int64_t n() const { return out.cols; }
  [[nodiscard]] std::int64_t k() const { return a.cols; }

  /// The same work, as outᵀ = bᵀ@aᵀ.
  [[nodiscard]] MatmulProblem transposed() const {
    return {b.transposed(), a.transposed(), out.transposed(), alpha, beta};
  }
};

}  // namespace tegula::plan
