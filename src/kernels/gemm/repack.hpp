#pragma once

#include "plan/matmul_problem.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Copies 16-bit elements from any strides into rows that are contiguous and aligned. Where `to` is the larger, the
/// rest of it gets zeros.
Launch repack(const plan::Matrix<const void>& from, const plan::Matrix<void>& to);

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
