#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "plan/block_scales.hpp"
#include "plan/signature.hpp"
#include "tegula/core/activation.hpp"
#include "tegula/core/dtype.hpp"
#include "tegula/core/method.hpp"
#include "tegula/layout/batch.hpp"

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
  bool is_conjugated = false;  ///< never a real one, or a problem's `out`

  [[nodiscard]] Matrix transposed() const { return {data, dtype, cols, rows, col_stride, row_stride, is_conjugated}; }

  /// The matrix of the same layout that begins `elements` later. One that has no address yet stays so.
  [[nodiscard]] Matrix shifted(std::int64_t elements) const {
    using Byte = std::conditional_t<std::is_const_v<Data>, const std::byte, std::byte>;
    Matrix result = *this;
    if (data != nullptr) result.data = static_cast<Byte*>(data) + elements * static_cast<std::int64_t>(size_of(dtype));
    return result;
  }

  /// Whether memory is walked in shorter steps along a row than down a column. An axis of one element has no steps:
  /// a single row or column is taken to run along its length only if it is contiguous.
  [[nodiscard]] bool runs_along_rows() const {
    if (rows == 1 && cols > 1) return std::abs(col_stride) == 1;
    if (cols == 1 && rows > 1) return std::abs(row_stride) != 1;
    return std::abs(col_stride) <= std::abs(row_stride);
  }
};

/// out = activation(alpha·a_scale·b_scale·a@b + beta·out + bias) for each entry of a batch, checked: the shapes and
/// types match, and `out` overlaps neither another matrix nor itself. A problem that is launched is not empty, but k
/// may be 0. With beta = 0, `out` must not be read.
///
/// With groups, the rows past the last end become zero; and if an end is faulty, all of `out` becomes NaN or INT32_MIN.
struct MatmulProblem {
  Matrix<const void> a;  ///< m×k
  Matrix<const void> b;  ///< k×n
  Matrix<void> out;      ///< m×n
  double alpha = 1;
  double beta = 0;
  Matrix<const void> bias{};  ///< m×n in out's type, usually with a stride of 0; or 0×0 for none
  Batch batch{};
  Matrix<const void> a_scale{};  ///< m×n in float32 with a column stride of 0; or 0×0 for none
  Matrix<const void> b_scale{};  ///< likewise, with a row stride of 0
  Activation activation = Activation::none;
  /// An element's bits must not depend on m, on the batch or on the groups.
  bool batch_invariant = false;
  Method method = Method::automatic;
  double imaginary_alpha = 0;
  double imaginary_beta = 0;
  /// There is one group, and the rows past its end are left alone. So an earlier launch can call the product off.
  bool is_gated = false;
  /// With these, the matrix is codes: uint8, with strides in bytes, and a shape that still counts elements. The blocks
  /// run along k, or along out's rows. An operand's tensor scale has become `a_scale` or `b_scale`.
  std::optional<BlockScales> a_blocks{};
  std::optional<BlockScales> b_blocks{};
  std::optional<BlockScales> out_blocks{};  ///< the bias is then bfloat16, float16 or float32, and beta is 0

  [[nodiscard]] std::int64_t m() const { return out.rows; }
  [[nodiscard]] std::int64_t n() const { return out.cols; }
  [[nodiscard]] std::int64_t k() const { return a.cols; }
  [[nodiscard]] bool is_empty() const { return m() == 0 || n() == 0 || batch.size() == 0; }

  [[nodiscard]] bool reads_out() const { return beta != 0 || imaginary_beta != 0; }

  /// Whether it is for the rows of `kernels/quantized/`. They alone give float16 from bfloat16 operands, too.
  [[nodiscard]] bool is_quantized() const {
    return a_blocks || b_blocks || out_blocks || (a.dtype == DType::bfloat16 && out.dtype == DType::float16);
  }

  /// Groups and a quantised result keep to their rows.
  [[nodiscard]] bool can_turn() const { return batch.group_ends == nullptr && !out_blocks; }

  /// The same work, as outᵀ = bᵀ@aᵀ, if it `can_turn`.
  [[nodiscard]] MatmulProblem transposed() const;

  /// One product of the batch.
  [[nodiscard]] MatmulProblem entry(std::int64_t index) const;

  /// The same work if `*end`, on the device, is m; and none if it is 0. It must have no batch.
  [[nodiscard]] MatmulProblem gated_by(const std::int32_t* end) const;

  /// The same work, with each axis of the batch that only continues the rows or the columns made part of them. So a
  /// linear layer over [batch, length, features] is one product.
  [[nodiscard]] MatmulProblem folded() const;

  /// All that a choice of kernel may depend on.
  [[nodiscard]] Signature signature() const;

  /// What the tuning file calls it, such as "matmul 512x4096x4096 bf16 to bf16, a by rows, b by columns, out by rows".
  /// Nothing for a batch, or with `batch_invariant`: a choice for one m must not change a row's bits. Nor
  /// with an activation or a beta, which change the order of the kernels, and which the tuner does not time.
  [[nodiscard]] std::optional<std::string> tuning_name() const;

  /// Of a and b. A matrix that the entries of a batch share counts once.
  [[nodiscard]] double operand_bytes() const;
};

/// The first of the groups' ends that is negative, less than the one before it, or past the rows.
std::optional<std::size_t> first_faulty_end(std::span<const std::int32_t> ends, std::int64_t rows);

}  // namespace tegula::plan
