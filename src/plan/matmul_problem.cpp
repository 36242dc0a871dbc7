#include "plan/matmul_problem.hpp"

#include <algorithm>
#include <utility>

namespace tegula::plan {
namespace {

/// Makes one axis of the batch part of the rows, if any can be.
bool fold_into_rows(MatmulProblem& problem) {
  // Every kernel can count this many.
  constexpr std::int64_t most_rows = std::int64_t{1} << 30;
  const std::int64_t m = problem.m();
  const auto continues_rows = [&](const Batch::Axis& axis) {
    const BatchOffsets& stride = axis.stride;
    return stride.b == 0 && m * axis.count <= most_rows &&
           (m == 1 || (stride.a == m * problem.a.row_stride && stride.out == m * problem.out.row_stride &&
                       stride.bias == m * problem.bias.row_stride));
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
  std::shift_left(axis, end, 1);
  --problem.batch.rank;
  return true;
}

}  // namespace

MatmulProblem MatmulProblem::transposed() const {
  MatmulProblem result{b.transposed(), a.transposed(), out.transposed(), alpha, beta, bias.transposed(), batch};
  for (Batch::Axis& axis : result.batch.axes) std::swap(axis.stride.a, axis.stride.b);
  return result;
}

MatmulProblem MatmulProblem::entry(std::int64_t index) const {
  const BatchOffsets at = batch(index);
  return {a.shifted(at.a), b.shifted(at.b), out.shifted(at.out), alpha, beta, bias.shifted(at.bias)};
}

MatmulProblem MatmulProblem::folded() const {
  MatmulProblem result = *this;
  if (batch.rank == 0 || is_empty()) return result;
  for (int side = 0; side < 2; ++side) {
    while (fold_into_rows(result)) {
    }
    result = result.transposed();
  }
  return result;
}

}  // namespace tegula::plan
