#pragma once

#include "plan/matmul_problem.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The host's checked matrix, as a kernel's view.
template <class T, class Data>
GlobalView<T> view_of(const plan::Matrix<Data>& matrix) {
  return {static_cast<T*>(matrix.data), matrix.rows, matrix.cols, matrix.row_stride, matrix.col_stride};
}

/// Copies 16-bit elements from any strides into rows that are contiguous and aligned. Where `to` is the larger, the
/// rest of it gets zeros.
Launch repack(const plan::Matrix<const void>& from, const plan::Matrix<void>& to);

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
