#include "kernels/gemm/preparation/preparation.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "kernels/gemm/preparation/repack.hpp"
#include "kernels/gemm/row.hpp"
#include "kernels/gemm/slabs.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/core/tensor_map.hpp"

namespace tegula::kernels {
namespace {

using plan::MatmulProblem;
using Operand = plan::Matrix<const void>;
using Stride = std::int64_t BatchOffsets::*;

std::int64_t bytes_of(DType dtype) { return static_cast<std::int64_t>(size_of(dtype)); }

/// One operand, with k along its columns: read in place, or from a copy.
class Preparation {
 public:
  Preparation(const Operand& operand, const Batch& batch, Stride stride, DType dtype, const OperandNeeds& needs)
      : stride_(stride) {
    const bool aligned = needs.aligned;
    const bool runs_along_k = operand.runs_along_rows() || operand.cols == 0;
    // A group begins on any row, and the copy engine cannot begin within 16 bytes of a line.
    const bool is_grouped = aligned && stride == &BatchOffsets::a && batch.group_ends != nullptr;
    is_turned_ =
        !runs_along_k && size_of(operand.dtype) > 1 && !is_grouped && !(needs.along_k && size_of(operand.dtype) == 2);
    Repacking copy{.from = by_lines(operand), .to = {}, .entries = {}};
    if (operand.cols > 0) copy.entries = own_entries(batch, stride);
    if (size_of(operand.dtype) > 2 && !can_copy_wide(copy.from)) return;
    const bool is_cut = needs.whole_chunks && copy.from.cols * bytes_of(dtype) % 16 != 0;
    if (dtype == operand.dtype && (runs_along_k || is_turned_) && (!aligned || can_move(copy)) && !is_cut) return;

    // An empty k becomes one column of zeros, which gives the right result with no kernel of its own.
    const std::int64_t length = std::max<std::int64_t>(copy.from.cols, aligned ? 1 : 0);
    // Lines that begin on 128 bytes cost their reader the fewest sectors; short ones would be mostly padding.
    const std::int64_t line_bytes = length * bytes_of(dtype);
    const std::int64_t line_stride = round_up(line_bytes, line_bytes < 1024 ? 16 : 128) / bytes_of(dtype);
    copy.to = {nullptr, dtype, copy.from.rows, length, line_stride, 1};
    std::int64_t elements = copy.to.rows * line_stride;
    for (Batch::Axis& axis : std::span(copy.entries.axes).first(copy.entries.rank)) {
      axis.stride.out = elements;
      elements *= axis.count;
    }
    bytes_ = round_up(elements * bytes_of(dtype), 256);
    copy_ = copy;
  }

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  [[nodiscard]] std::optional<Repacking> copy(std::byte* workspace) const {
    if (!copy_ || bytes_ == 0) return std::nullopt;
    Repacking placed = *copy_;
    placed.to.data = workspace;
    return placed;
  }

  /// Gives the matrix to read, and sets its strides in the batch.
  [[nodiscard]] Operand apply(const Operand& operand, Batch& batch, const std::byte* workspace) const {
    if (!copy_) return operand;
    int own = 0;
    for (Batch::Axis& axis : std::span(batch.axes).first(batch.rank)) {
      const bool is_own = axis.count > 1 && axis.stride.*stride_ != 0 && own < copy_->entries.rank;
      axis.stride.*stride_ = is_own ? copy_->entries.axes.at(own++).stride.out : 0;
    }
    const plan::Matrix<void>& to = copy_->to;
    return by_lines({workspace, to.dtype, to.rows, to.cols, to.row_stride, to.col_stride});
  }

 private:
  [[nodiscard]] Operand by_lines(const Operand& matrix) const { return is_turned_ ? matrix.transposed() : matrix; }

  static bool can_copy_wide(const Operand& lines) {
    return lines.col_stride == 1 && lines.cols > 0 && lines.cols <= Repacking::longest_wide_line;
  }

  static bool can_move(const Repacking& copy) {
    return flaw_for_copy_engine(copy.from, Shifts::of(copy.entries, &BatchOffsets::a)) == nullptr;
  }

  Stride stride_;
  bool is_turned_;  ///< its lines are its columns
  std::optional<Repacking> copy_;
  std::int64_t bytes_ = 0;
};

/// The type in which an operand is multiplied.
DType multiplied_as(DType own, DType other, DType out, const OperandNeeds& needs) {
  if (size_of(own) > 1) return own;
  if (size_of(other) == 2) return other;
  if (is_integer(own) || !needs.widens_fp8) return own;
  return out == DType::float16 ? out : DType::bfloat16;
}

/// A problem, and the copies that it takes.
class Prepared {
 public:
  Prepared(const MatmulProblem& problem, const OperandNeeds& needs)
      : problem_(problem),
        a_(problem.a, problem.batch, &BatchOffsets::a,
           multiplied_as(problem.a.dtype, problem.b.dtype, problem.out.dtype, needs), needs),
        b_(problem.b.transposed(), problem.batch, &BatchOffsets::b,
           multiplied_as(problem.b.dtype, problem.a.dtype, problem.out.dtype, needs), needs) {}

  [[nodiscard]] std::int64_t bytes() const { return a_.bytes() + b_.bytes(); }

  /// What the row sees. Before there is a workspace, the copies have no address.
  [[nodiscard]] MatmulProblem problem(const std::byte* workspace = nullptr) const {
    MatmulProblem result = problem_;
    result.a = a_.apply(problem_.a, result.batch, workspace);
    result.b = b_.apply(problem_.b.transposed(), result.batch, workspace == nullptr ? nullptr : workspace + a_.bytes())
                   .transposed();
    return result;
  }

  [[nodiscard]] Launch launch(Target target, std::byte* workspace) const {
    std::vector<Repacking> copies;
    if (const auto copy = a_.copy(workspace)) copies.push_back(*copy);
    if (const auto copy = b_.copy(workspace + a_.bytes())) copies.push_back(*copy);
    return visit_target(target, [&]<Target one>() { return repack<one>(copies); });
  }

 private:
  MatmulProblem problem_;
  Preparation a_;
  Preparation b_;
};

std::int64_t own_bytes(const MatmulProblem& problem) {
  const auto bytes = [&](const auto& matrix, Stride stride) {
    return matrix.rows * matrix.cols * bytes_of(matrix.dtype) * own_entries(problem.batch, stride).size();
  };
  return bytes(problem.a, &BatchOffsets::a) + bytes(problem.b, &BatchOffsets::b);
}

std::vector<Prepared> prepared_slabs(const MatmulProblem& problem, const OperandNeeds& needs) {
  const std::int64_t room = own_bytes(problem) + needs.spare_bytes;
  if (const Prepared whole(problem, needs); whole.bytes() <= room) return {whole};
  std::vector<Prepared> slabs;
  for (const MatmulProblem& slab :
       slabs_of(problem, [&](const MatmulProblem& part) { return Prepared(part, needs).bytes(); }, room))
    slabs.emplace_back(slab, needs);
  return slabs;
}

}  // namespace

plan::Candidate<MatmulProblem> with_prepared_operands(plan::Candidate<MatmulProblem> row, OperandNeeds needs) {
  const auto slabs = [needs](const MatmulProblem& problem) { return prepared_slabs(problem, needs); };
  row.refusal = [=, own = row.refusal](const MatmulProblem& problem,
                                       const DeviceInfo& device) -> std::optional<std::string> {
    if (auto why = own(Prepared(problem, needs).problem(), device)) return why;
    const std::vector<Prepared> all = slabs(problem);
    if (all.empty()) return "the copies that it needs of the operands would pass the bound on workspace";
    if (all.size() == 1) return std::nullopt;
    for (const Prepared& slab : all) {
      if (auto why = own(slab.problem(), device)) return why;
    }
    return std::nullopt;
  };
  row.estimate = [=, own = row.estimate](const MatmulProblem& problem, const DeviceInfo& device) {
    const auto of_slab = [&](const Prepared& slab) {
      model::Estimate estimate = own(slab.problem(), device);
      if (slab.bytes() == 0 || !estimate.kernel) return estimate;
      estimate.work.repacked_bytes = static_cast<double>(slab.bytes());
      return model::Estimate(*estimate.kernel, estimate.work, device);
    };
    const std::vector<Prepared> all = slabs(problem);
    if (all.size() == 1) return of_slab(all.front());
    double seconds = 0;
    for (const Prepared& slab : all) seconds += of_slab(slab).seconds;
    return model::Estimate(seconds);
  };
  row.plan = [=, own = row.plan, target = row.target](const MatmulProblem& problem, runtime::Backend& backend) {
    std::vector<plan::Plan> plans;
    for (const Prepared& slab : slabs(problem)) {
      plan::Plan plan = own(slab.problem(), backend);
      if (slab.bytes() > 0) {
        plan.workspace_bytes += slab.bytes();
        plan.launches = [=, &backend](std::byte* workspace) {
          std::vector<Launch> launches = own(slab.problem(workspace), backend).launches(workspace + slab.bytes());
          launches.insert(launches.begin(), slab.launch(target, workspace));
          return launches;
        };
      }
      plans.push_back(std::move(plan));
    }
    return plans.size() == 1 ? std::move(plans.front()) : plan::in_sequence(std::move(plans));
  };
  return row;
}

const char* flaw_for_copy_engine(const plan::Matrix<const void>& lines, Shifts entries) {
  if (lines.col_stride != 1 && lines.cols > 1) return "its lines are not contiguous";
  const std::int64_t size = bytes_of(lines.dtype);
  // A single line has no stride of its own.
  const detail::TensorMapSpec spec{
      .address = const_cast<void*>(lines.data),  // NOLINT(*-const-cast): it is only looked at
      .length = lines.cols,
      .lines = lines.rows,
      .stride_bytes = lines.rows == 1 ? round_up(lines.cols * size, 16) : lines.row_stride * size,
      .element_bytes = static_cast<int>(size),
      .layers = entries.steps(),
      .layer_bytes = size << entries.step_bits()};
  return spec.flaw();
}

}  // namespace tegula::kernels
