#pragma once

#include <cstdint>

#include "plan/matmul_problem.hpp"
#include "plan/planner.hpp"

namespace tegula::kernels {

/// What a row needs of its operands, beyond what every row gets: operands of 8 bits run along k, and one of 8 bits
/// beside one of 16 takes that one's type.
struct OperandNeeds {
  /// What the copy engine can move: k is at least 1, lines are contiguous, begin on 16 bytes and do not overlap,
  /// entries are a multiple of 16 bytes apart and do not run backwards, and the rows of groups run along k. A float32
  /// or float64 operand is left as it is where that would take more than moving its lines.
  bool aligned = false;
  bool whole_chunks = false;  ///< beside that, a line is a multiple of 16 bytes long, or has zeros up to one
  bool along_k = false;       ///< operands of 16 bits run along k too
  bool widens_fp8 = false;    ///< a pair of fp8 operands becomes float16 if the output is, and otherwise bfloat16
  /// How much larger than a, b and out the copies may be. As much again is left for the row's own workspace.
  std::int64_t spare_bytes = 32'000'000;
};

/// Lets a row for well-formed operands take any. One launch first copies those that are not into the
/// workspace, each entry of a batch once. The row is asked only about the problem that results.
///
/// A problem whose copies would be too large is done in slabs. For groups, the row must honour `Batch::first_row`.
plan::Candidate<plan::MatmulProblem> with_prepared_operands(plan::Candidate<plan::MatmulProblem> row,
                                                            OperandNeeds needs);

/// Why the copy engine cannot move a batch of these lines, or null.
const char* flaw_for_copy_engine(const plan::Matrix<const void>& lines, Shifts entries);

}  // namespace tegula::kernels
