#include "kernels/complex/rows.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/complex/rewrite.hpp"
#include "kernels/gemm/slabs.hpp"
#include "model/sheet.hpp"
#include "plan/room.hpp"
#include "runtime/settings.hpp"

namespace tegula::kernels {
namespace {

using plan::MatmulProblem;
using Stride = std::int64_t BatchOffsets::*;

Rewriting::Lines lines_of(const plan::Matrix<const void>& matrix) {
  return {matrix.rows > 0 ? matrix.data : nullptr, 2 * matrix.row_stride, 2 * matrix.col_stride, matrix.is_conjugated};
}

/// One slab, as a real product and the rewritings around it.
class RealForm {
 public:
  /// Before there is a workspace, the copies have no address.
  RealForm(const MatmulProblem& problem, std::byte* workspace) : room_(workspace), real_(problem) {
    const DType part = part_of(problem.out.dtype);
    const std::int64_t k = problem.k();
    real_.a = {problem.a.data, part, problem.m(), 2 * k, 2 * problem.a.row_stride, 1};
    real_.b = {nullptr, part, 2 * k, 2 * problem.n(), 1, line_stride(k)};
    real_.out = {problem.out.data, part, problem.m(), 2 * problem.n(), 2 * problem.out.row_stride, 1};
    real_.bias = {};
    real_.imaginary_alpha = real_.imaginary_beta = 0;
    for (Batch::Axis& axis : real_.batch.axes) axis.stride = {2 * axis.stride.a, 0, 2 * axis.stride.out};

    if (k > 0) {
      Rewriting& b = copy(problem, problem.b.transposed(), &BatchOffsets::b, 2);
      b.twin = line_stride(k);
      b.meets_conjugates = problem.a.is_conjugated;
      real_.b.data = b.to;
    }
    if (k > 1 && problem.a.col_stride != 1) {
      Rewriting& a = copy(problem, problem.a, &BatchOffsets::a, 1);
      a.from.is_conjugated = false;
      real_.a.data = a.to;
      real_.a.row_stride = a.line_stride;
    }
    const bool has_rows = problem.n() == 1 || problem.out.col_stride == 1;
    if (!has_rows || problem.imaginary_alpha != 0 || problem.imaginary_beta != 0 || problem.bias.rows > 0)
      end_apart(problem);
  }

  [[nodiscard]] std::int64_t bytes() const { return room_.used(); }
  [[nodiscard]] const std::vector<Rewriting>& copies() const { return copies_; }
  [[nodiscard]] const MatmulProblem& product() const { return real_; }
  [[nodiscard]] const std::optional<Rewriting>& ending() const { return ending_; }

 private:
  /// Of real numbers, so that each line begins on 16 bytes.
  static std::int64_t line_stride(std::int64_t length) { return round_up(2 * length, 4); }

  static Rewriting rewriting(const MatmulProblem& problem, const plan::Matrix<const void>& from, const Batch& entries) {
    return {.from = lines_of(from),
            .runs_along_lines = from.runs_along_rows(),
            .lines = from.rows,
            .length = from.cols,
            .entries = entries,
            .gate = problem.batch.group_ends,
            .count = entries.size() * ceil_div(from.rows, Patch::lines) * ceil_div(from.cols, Patch::length) *
                     Patch::threads};
  }

  void* take(std::int64_t elements) { return room_.take(elements * static_cast<std::int64_t>(size_of(real_.a.dtype))); }

  /// Each line becomes `height` lines in the workspace.
  Rewriting& copy(const MatmulProblem& problem, const plan::Matrix<const void>& lines, Stride stride, int height) {
    Batch entries = own_entries(problem.batch, stride);
    std::int64_t elements = lines.rows * height * line_stride(lines.cols);
    for (int axis = 0, own = 0; axis < problem.batch.rank; ++axis) {
      const Batch::Axis& given = problem.batch.axes.at(axis);
      const bool is_own = given.count > 1 && given.stride.*stride != 0;
      real_.batch.axes.at(axis).stride.*stride = is_own ? elements : 0;
      if (!is_own) continue;
      entries.axes.at(own++).stride = {.a = 2 * (given.stride.*stride), .out = elements};
      elements *= given.count;
    }
    Rewriting& one = copies_.emplace_back(rewriting(problem, lines, entries));
    one.to = take(elements);
    one.line_stride = height * line_stride(lines.cols);
    return one;
  }

  /// The sums go into the workspace, for what a real epilogue cannot do. A complex alpha could go into the copy of b
  /// instead, but that might overflow where the result does not.
  void end_apart(const MatmulProblem& problem) {
    Batch entries = problem.batch;
    std::int64_t elements = problem.m() * line_stride(problem.n());
    for (int axis = 0; axis < entries.rank; ++axis) {
      auto& [count, stride] = entries.axes.at(axis);
      real_.batch.axes.at(axis).stride.out = count > 1 ? elements : 0;
      stride = {.a = elements, .out = 2 * stride.out, .bias = 2 * stride.bias};
      elements *= count;
    }
    real_.out.data = take(elements);
    real_.out.row_stride = line_stride(problem.n());
    real_.alpha = 1;
    real_.beta = 0;
    Rewriting& end = ending_.emplace(rewriting(
        problem, {real_.out.data, problem.out.dtype, problem.m(), problem.n(), real_.out.row_stride / 2, 1}, entries));
    end.factor = {problem.alpha, problem.imaginary_alpha};
    end.old_factor = {problem.beta, problem.imaginary_beta};
    end.bias = lines_of(problem.bias);
    end.to = problem.out.data;
    end.line_stride = 2 * problem.out.row_stride;
    end.step = 2 * problem.out.col_stride;
  }

  plan::Room room_;
  MatmulProblem real_;
  std::vector<Rewriting> copies_;
  std::optional<Rewriting> ending_;
};

/// A vector is the operand to rewrite, and otherwise out should run along its rows. Turning changes the order of terms.
MatmulProblem facing(const MatmulProblem& problem) {
  if (problem.batch_invariant || problem.is_gated || problem.n() == 1) return problem;
  return problem.m() == 1 ? problem.transposed() : with_output_in_rows(problem);
}

/// Half of the workspace is left to the real product.
std::vector<MatmulProblem> slabs(const MatmulProblem& problem, const DeviceInfo& device) {
  const auto room = static_cast<std::int64_t>(runtime::workspace_cap(device) / 2);
  return slabs_of(facing(problem), [](const MatmulProblem& part) { return RealForm(part, nullptr).bytes(); }, room);
}

Refusal refusal_of(const MatmulProblem& problem, const DeviceInfo& device) {
  if (problem.is_empty() || !slabs(problem, device).empty()) return std::nullopt;
  return detail::concat("no part of it fits in ", runtime::workspace_cap(device), " bytes of workspace");
}

}  // namespace

Row complex_row(const std::string& name, Target target, const Kernel& (*rewriter)(DType), InnerChooser chooser) {
  const auto estimate = [=](const MatmulProblem& problem, const DeviceInfo& device) {
    if (problem.is_empty()) return 0.0;
    const double rate = target == Target::host ? 5e9 : model::sheet_of(device).dram_rate;
    double seconds = 0;
    for (const MatmulProblem& slab : slabs(problem, device)) {
      const RealForm form(slab, nullptr);
      seconds += 3e-6 + 2 * static_cast<double>(form.bytes()) / rate;
      seconds += InnerProduct(chooser, form.product(), runtime::backend_of(device.device)).seconds();
    }
    return seconds;
  };
  const auto plan_of_slab = [=](const MatmulProblem& slab, runtime::Backend& backend) {
    const RealForm sized(slab, nullptr);
    return plan::Plan{sized.bytes() + InnerProduct(chooser, sized.product(), backend).plan().workspace_bytes,
                      [=, &backend](std::byte* workspace) {
                        const RealForm form(slab, workspace);
                        std::vector<Launch> launches;
                        const auto add = [&](const Rewriting& one) {
                          launches.emplace_back(rewriter(slab.out.dtype), Patch::grid(one.count, backend.info()), one);
                        };
                        std::ranges::for_each(form.copies(), add);
                        const plan::Plan product = InnerProduct(chooser, form.product(), backend).plan();
                        std::ranges::move(product.launches(workspace + form.bytes()), std::back_inserter(launches));
                        if (form.ending()) add(*form.ending());
                        return launches;
                      }};
  };
  const auto plan = [=](const MatmulProblem& problem, runtime::Backend& backend) {
    std::vector<plan::Plan> plans;
    for (const MatmulProblem& slab : slabs(problem, backend.info())) plans.push_back(plan_of_slab(slab, backend));
    return plan::in_sequence(std::move(plans));
  };
  return {name, target, refusal_of, estimate, plan, true, [](const MatmulProblem& problem) {
            return unless_native(problem, true);
          }};
}

plan::Catalogue<MatmulProblem> complex_candidates(InnerChooser chooser) {
  return {complex_row("complex", Target::sm80, rewriting_kernel<Target::sm80>, chooser),
          complex_row("complex_gfx942", Target::gfx942, rewriting_kernel<Target::gfx942>, chooser),
          complex_row("complex_gfx950", Target::gfx950, rewriting_kernel<Target::gfx950>, chooser)};
}

}  // namespace tegula::kernels
