#include "plan/matmul_problem.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tegula/core/error.hpp"

namespace tegula::plan {
namespace {

/// Makes one axis of the batch part of the rows, if any can be.
bool fold_into_rows(MatmulProblem& problem) {
  // Every kernel can count this many.
  constexpr std::int64_t most_rows = std::int64_t{1} << 30;
  const std::int64_t m = problem.m();
  const auto continues = [&](const std::optional<BlockScales>& scales, std::int64_t stride) {
    return !scales || (scales->map.layout == ScaleLayout::rows &&
                       (m == 1 || scales->shift_for(stride) == m * scales->map.line_stride));
  };
  const auto continues_rows = [&](const Batch::Axis& axis) {
    const BatchOffsets& stride = axis.stride;
    return stride.b == 0 && stride.b_scale == 0 && m * axis.count <= most_rows &&
           continues(problem.a_blocks, stride.a) && continues(problem.out_blocks, stride.out) &&
           (m == 1 || (stride.a == m * problem.a.row_stride && stride.out == m * problem.out.row_stride &&
                       stride.bias == m * problem.bias.row_stride && stride.a_scale == m * problem.a_scale.row_stride));
  };
  auto* const end = problem.batch.axes.begin() + problem.batch.rank;
  auto* const axis = std::find_if(problem.batch.axes.begin(), end, continues_rows);
  if (axis == end) return false;

  const auto extend = [&](auto& matrix, std::int64_t stride) {
    matrix.rows *= axis->count;
    matrix.row_stride = stride / m;
  };
  extend(problem.a, axis->stride.a);
  extend(problem.out, axis->stride.out);
  extend(problem.bias, axis->stride.bias);
  extend(problem.a_scale, axis->stride.a_scale);
  extend(problem.b_scale, 0);
  const auto extend_scales = [&](std::optional<BlockScales>& scales, std::int64_t stride) {
    if (!scales) return;
    scales->map.line_stride = scales->shift_for(stride) / m;
    scales->lines = scales->map.lines = problem.m();
  };
  extend_scales(problem.a_blocks, axis->stride.a);
  extend_scales(problem.out_blocks, axis->stride.out);
  std::shift_left(axis, end, 1);
  --problem.batch.rank;
  return true;
}

template <class Data>
std::string layout_of(const Matrix<Data>& matrix) {
  const bool by_rows = matrix.runs_along_rows();
  const Matrix<Data> lines = by_rows ? matrix : matrix.transposed();
  const auto line_bytes = lines.rows > 1 ? lines.row_stride * static_cast<std::int64_t>(size_of(lines.dtype)) : 0;
  const bool aligned = (lines.col_stride == 1 || lines.cols == 1) && line_bytes % 16 == 0 &&
                       reinterpret_cast<std::uintptr_t>(lines.data) % 16 == 0;
  return detail::concat("by ", aligned ? "" : "unaligned ", by_rows ? "rows" : "columns");
}

}  // namespace

MatmulProblem MatmulProblem::transposed() const {
  MatmulProblem result = *this;
  result.a = b.transposed();
  result.b = a.transposed();
  result.out = out.transposed();
  result.bias = bias.transposed();
  result.a_scale = b_scale.transposed();
  result.b_scale = a_scale.transposed();
  std::swap(result.a_blocks, result.b_blocks);
  for (Batch::Axis& axis : result.batch.axes) {
    std::swap(axis.stride.a, axis.stride.b);
    std::swap(axis.stride.a_scale, axis.stride.b_scale);
  }
  return result;
}

MatmulProblem MatmulProblem::entry(std::int64_t index) const {
  const BatchOffsets at = batch(index);
  MatmulProblem result = *this;
  result.a = a.shifted(at.a);
  result.b = b.shifted(at.b);
  result.out = out.shifted(at.out);
  result.bias = bias.shifted(at.bias);
  result.a_scale = a_scale.shifted(at.a_scale);
  result.b_scale = b_scale.shifted(at.b_scale);
  const auto shift = [](std::optional<BlockScales>& scales, std::int64_t codes) {
    if (scales && scales->data != nullptr) scales->data += scales->shift_for(codes);
  };
  shift(result.a_blocks, at.a);
  shift(result.b_blocks, at.b);
  shift(result.out_blocks, at.out);
  result.batch = {};
  return result;
}

MatmulProblem MatmulProblem::gated_by(const std::int32_t* end) const {
  MatmulProblem result = *this;
  result.batch = {.rank = 1, .group_ends = end};
  result.is_gated = true;
  return result;
}

MatmulProblem MatmulProblem::folded() const {
  MatmulProblem result = *this;
  if (batch.rank == 0 || batch.group_ends != nullptr || is_empty()) return result;
  for (int side = 0; side < 2; ++side) {
    while ((side == 0 || can_turn()) && fold_into_rows(result)) {
    }
    result = result.transposed();
  }
  return result;
}

Signature MatmulProblem::signature() const {
  Signature result;
  result.add(m(), n(), k(), alpha == 1, beta == 0, activation, batch_invariant, batch.group_ends != nullptr,
             batch.rank);
  result.add(
      method, imaginary_alpha == 0, imaginary_beta == 0, is_gated,
      std::isfinite(alpha) && std::isfinite(beta) && std::isfinite(imaginary_alpha) && std::isfinite(imaginary_beta));
  const auto add_matrix = [&](const auto& matrix) {
    result.add(matrix.rows > 0);
    if (matrix.rows == 0) return;
    const auto misalignment = static_cast<std::uint8_t>(reinterpret_cast<std::uintptr_t>(matrix.data));
    result.add(matrix.dtype, misalignment, matrix.row_stride, matrix.col_stride, matrix.is_conjugated);
  };
  result.add(a.dtype, b.dtype, out.dtype);
  for (const auto* matrix : {&a, &b, &bias, &a_scale, &b_scale}) add_matrix(*matrix);
  add_matrix(out);
  for (const auto* scales : {&a_blocks, &b_blocks, &out_blocks}) {
    result.add(scales->has_value());
    if (!*scales) continue;
    const BlockScales& one = **scales;
    result.add(one.format, one.map.layout, one.map.lines, one.map.blocks, one.first_line, one.entry_codes, one.groups);
    result.add(reinterpret_cast<std::uintptr_t>(one.data) % 16, one.entry_scales, one.map.line_stride,
               one.group_ends == batch.group_ends);
  }
  for (int axis = 0; axis < batch.rank; ++axis) result.add(batch.axes[axis]);
  return result;
}

std::optional<std::string> MatmulProblem::tuning_name() const {
  if (batch.size() != 1 || batch.group_ends != nullptr || batch_invariant || is_quantized()) return std::nullopt;
  if (activation != Activation::none || reads_out() || method == Method::exact) return std::nullopt;
  const auto name = [](DType dtype) { return std::string(detail::facts_of(dtype).short_name); };
  const std::string types = a.dtype == b.dtype ? name(a.dtype) : name(a.dtype) + " by " + name(b.dtype);
  return detail::concat("matmul ", m(), 'x', n(), 'x', k(), ' ', types, " to ", name(out.dtype), ", a ", layout_of(a),
                        ", b ", layout_of(b), ", out ", layout_of(out));
}

double MatmulProblem::operand_bytes() const {
  const auto bytes_of = [&](const auto& matrix, std::int64_t BatchOffsets::* stride) {
    double bytes = static_cast<double>(matrix.rows) * static_cast<double>(matrix.cols) * size_of(matrix.dtype);
    for (int axis = 0; axis < batch.rank; ++axis) {
      if (batch.axes[axis].stride.*stride != 0) bytes *= static_cast<double>(batch.axes[axis].count);
    }
    return bytes;
  };
  return bytes_of(a, &BatchOffsets::a) + bytes_of(b, &BatchOffsets::b);
}

std::optional<std::size_t> first_faulty_end(std::span<const std::int32_t> ends, std::int64_t rows) {
  for (std::size_t group = 0; group < ends.size(); ++group) {
    if (ends[group] < (group == 0 ? 0 : ends[group - 1]) || ends[group] > rows) return group;
  }
  return std::nullopt;
}

}  // namespace tegula::plan
