#pragma once

#include <algorithm>
#include <cstdint>

#include "plan/matmul_problem.hpp"

namespace tegula::cpu {

/// A `plan::Matrix` whose element type is known.
template <class T>
struct Strided {
  T* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t row_stride;
  std::int64_t col_stride;

  template <class Data>
  static Strided of(const plan::Matrix<Data>& matrix) {
    return {static_cast<T*>(matrix.data), matrix.rows, matrix.cols, matrix.row_stride, matrix.col_stride};
  }

  [[nodiscard]] T* at(std::int64_t row, std::int64_t col) const {
    return data + (row * row_stride) + (col * col_stride);
  }

  [[nodiscard]] Strided transposed() const { return {data, cols, rows, col_stride, row_stride}; }

  /// `count` rows from `first`, or as many as are left.
  [[nodiscard]] Strided some_rows(std::int64_t first, std::int64_t count) const {
    return {at(first, 0), std::min(count, rows - first), cols, row_stride, col_stride};
  }

  [[nodiscard]] Strided some_cols(std::int64_t first, std::int64_t count) const {
    return transposed().some_rows(first, count).transposed();
  }
};

}  // namespace tegula::cpu
