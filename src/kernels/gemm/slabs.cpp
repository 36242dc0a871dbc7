#include "kernels/gemm/slabs.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "tegula/core/integers.hpp"

namespace tegula::kernels {
namespace {

using plan::MatmulProblem;
using Halves = std::array<MatmulProblem, 2>;

Halves halves_of_rows(const MatmulProblem& problem) {
  // Whole tiles where there are enough, and otherwise at least the same alignment.
  const std::int64_t upper = round_up(problem.m() / 2, problem.m() > 1024 ? 256 : problem.m() > 32 ? 16 : 1);
  const auto rows = [&](std::int64_t first, std::int64_t count) {
    MatmulProblem part = problem;
    const auto cut = [&](auto& matrix) {
      if (matrix.rows == 0) return;
      matrix = matrix.shifted(first * matrix.row_stride);
      matrix.rows = count;
    };
    cut(part.a);
    cut(part.out);
    cut(part.bias);
    cut(part.a_scale);
    cut(part.b_scale);
    if (part.a_blocks) part.a_blocks->first_line += first;
    if (part.out_blocks) part.out_blocks->first_line += first;
    return part;
  };
  return {rows(0, upper), rows(upper, problem.m() - upper)};
}

Halves halves_of_axis(const MatmulProblem& problem, int axis) {
  Halves halves{problem, problem};
  Batch along{.axes = {problem.batch.axes.at(axis)}, .rank = 1};
  const std::int64_t first = along.size() / 2;
  halves[1].batch = along;
  halves[1] = halves[1].entry(first);
  halves[1].batch = problem.batch;
  halves[0].batch.axes.at(axis).count = first;
  halves[1].batch.axes.at(axis).count -= first;
  return halves;
}

/// Every way to cut a problem in two. Only the device knows which rows are a group's, so each half has all the groups.
std::vector<Halves> cuts_of(const MatmulProblem& problem) {
  std::vector<Halves> cuts;
  for (int axis = 0; axis < problem.batch.rank && problem.batch.group_ends == nullptr; ++axis) {
    if (problem.batch.axes.at(axis).count > 1) cuts.push_back(halves_of_axis(problem, axis));
  }
  if (problem.m() > 1) {
    auto& [upper, lower] = cuts.emplace_back(halves_of_rows(problem));
    if (problem.batch.group_ends != nullptr) lower.batch.first_row += static_cast<int>(upper.m());
  }
  if (problem.n() > 1 && !problem.out_blocks) {
    const auto [left, right] = halves_of_rows(problem.transposed());
    cuts.push_back({left.transposed(), right.transposed()});
  }
  return cuts;
}

}  // namespace

Batch own_entries(const Batch& batch, std::int64_t BatchOffsets::* stride) {
  Batch own;
  for (const Batch::Axis& axis : std::span(batch.axes).first(batch.rank)) {
    if (axis.count > 1 && axis.stride.*stride != 0) own.axes.at(own.rank++) = {axis.count, {.a = axis.stride.*stride}};
  }
  return own;
}

std::vector<MatmulProblem> slabs_of(const MatmulProblem& problem,
                                    const std::function<std::int64_t(const MatmulProblem&)>& bytes, std::int64_t room) {
  const std::int64_t whole = bytes(problem);
  if (whole <= room) return {problem};
  const auto larger = [&](const Halves& halves) { return std::max(bytes(halves[0]), bytes(halves[1])); };
  const std::vector<Halves> cuts = cuts_of(problem);
  const auto best = std::ranges::min_element(cuts, {}, larger);
  if (best == cuts.end() || larger(*best) >= whole) return {};
  std::vector<MatmulProblem> slabs;
  for (const MatmulProblem& half : *best) {
    const std::vector<MatmulProblem> more = slabs_of(half, bytes, room);
    if (more.empty()) return {};
    slabs.insert(slabs.end(), more.begin(), more.end());
  }
  return slabs;
}

}  // namespace tegula::kernels
