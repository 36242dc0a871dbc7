// What the products' rows of the catalogue share, whatever their target.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "model/pipeline.hpp"
#include "plan/matmul_problem.hpp"
#include "plan/planner.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/core/tensor_map.hpp"
#include "tegula/layout/order.hpp"

namespace tegula::kernels {

using Row = plan::Candidate<plan::MatmulProblem>;
using plan::Refusal;

/// Gives `visit.operator()<target>()`, for one of NVIDIA's or AMD's targets.
template <class Visitor>
auto visit_target(Target target, const Visitor& visit) {
  switch (target) {
    case Target::sm90: return visit.template operator()<Target::sm90>();
    case Target::gfx942: return visit.template operator()<Target::gfx942>();
    case Target::gfx950: return visit.template operator()<Target::gfx950>();
    default: return visit.template operator()<Target::sm80>();
  }
}

/// The order in which to read an operand that has k along its columns.
inline Order order_of(const plan::Matrix<const void>& operand) {
  return operand.runs_along_rows() || operand.cols == 0 ? Order::row_major : Order::col_major;
}

/// Epilogues store rows, so an output that runs down its columns is computed as its transpose, where it can be.
inline plan::MatmulProblem with_output_in_rows(const plan::MatmulProblem& problem) {
  return problem.out.runs_along_rows() || !problem.can_turn() ? problem : problem.transposed();
}

inline plan::MatmulProblem with_short_side_in_cols(const plan::MatmulProblem& problem) {
  return problem.n() <= problem.m() || !problem.can_turn() ? problem : problem.transposed();
}

/// For a tile of few rows, which serves few columns as well.
inline plan::MatmulProblem with_short_side_in_rows(const plan::MatmulProblem& problem) {
  return problem.n() < problem.m() && problem.can_turn() ? problem.transposed() : problem;
}

/// Gives a row each problem as `turn` makes it: the same, or its transpose.
inline Row turned(Row row, plan::MatmulProblem (*turn)(const plan::MatmulProblem&)) {
  const auto after = [turn](const auto& inner) {
    return [turn, inner](const plan::MatmulProblem& problem, auto& device) { return inner(turn(problem), device); };
  };
  row.refusal = after(row.refusal);
  row.estimate = after(row.estimate);
  row.plan = after(row.plan);
  return row;
}

inline Row with_output_in_rows(const Row& row) { return turned(row, with_output_in_rows); }

/// The mismatch of a row that is only for real numbers, or only for complex ones.
inline Refusal unless_of_kind(const plan::MatmulProblem& problem, bool takes_complex) {
  if (is_complex(problem.a.dtype) == takes_complex) return std::nullopt;
  return detail::concat("it does not take ", problem.a.dtype);
}

inline Refusal unless_native(const plan::MatmulProblem& problem, bool takes_complex) {
  if (problem.method == Method::automatic || problem.method == Method::native)
    return unless_of_kind(problem, takes_complex);
  return detail::concat("the method is ", name_of(problem.method));
}

inline Refusal unless_exact(const plan::MatmulProblem& problem, bool takes_complex) {
  return problem.method == Method::exact ? unless_of_kind(problem, takes_complex) : "it is only for the exact method";
}

/// The main loops count rows, columns and k in 32 bits, as the copy engine does.
inline Refusal too_long(const plan::MatmulProblem& problem) {
  constexpr std::int64_t limit = detail::TensorMapSpec::max_extent;
  const std::int64_t longest = std::max({problem.m(), problem.n(), problem.k()});
  if (longest <= limit) return std::nullopt;
  return detail::concat("m, n and k must be at most ", limit, ", and one is ", longest);
}

/// The output's tiles of this shape. With groups, each of which may end within a tile, it is the most that there could
/// be.
inline std::int64_t tiles_of(const plan::MatmulProblem& problem, int rows, int cols) {
  const std::int64_t down = ceil_div(problem.m(), rows);
  const std::int64_t entries = problem.batch.size();
  return (problem.batch.group_ends != nullptr ? down + entries : down * entries) * ceil_div(problem.n(), cols);
}

/// The power of two, up to 128, on which each of a matrix's lines begins. Scattered elements are lines of their own.
template <class Data>
int alignment_of(const plan::Matrix<Data>& lines) {
  const std::int64_t stride = lines.col_stride != 1 && lines.cols > 1 ? 1 : lines.rows > 1 ? lines.row_stride : 0;
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(lines.data) | stride * size_of(lines.dtype) | 128U;
  return 1 << std::countr_zero(bits);
}

/// A problem as the pipeline model takes it. Groups count as a batch of their mean size, each with half of a tile of
/// `height` rows wasted.
inline model::Work work_of(const plan::MatmulProblem& problem, int height) {
  const auto lines_of = [](const auto& one) { return order_of(one) == Order::row_major ? one : one.transposed(); };
  model::Work work{
      .m = problem.m(),
      .n = problem.n(),
      .k = problem.k(),
      .entries = problem.batch.size() / problem.batch.slices,
      .out_bytes = static_cast<int>(size_of(problem.out.dtype)),
      .slices = problem.batch.slices,
      .alignment = std::min(alignment_of(lines_of(problem.a)), alignment_of(lines_of(problem.b.transposed()))),
      .out_alignment = alignment_of(problem.out),
      .activates = problem.activation != Activation::none};
  if (problem.batch.group_ends != nullptr && work.entries > 0) {
    const std::int64_t used = std::min(work.entries, work.m);
    work.entries = std::max(used, (work.m + used * height / 2) / height);
    work.entries_a_b = used > 0 ? static_cast<double>(work.entries) / static_cast<double>(used) : 1;
    work.m = std::min<std::int64_t>(height, work.m / std::max<std::int64_t>(used, 1));
  }
  return work;
}

}  // namespace tegula::kernels
