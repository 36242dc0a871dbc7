#include "kernels/complex/rows.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <vector>

#include "kernels/complex/rewrite.hpp"
#include "kernels/gemm/slabs.hpp"
#include "model/sheet.hpp"
#include "runtime/settings.hpp"

namespace tegula::kernels {
namespace {

using plan::MatmulProblem;
using Stride = std::int64_t BatchOffsets::*;

Rewriting::Lines lines_of(const plan::Matrix<const void>& matrix) {
  return {matrix.rows > 0 ? matrix.data : nullptr, 2 * matrix.row_stride, 2 * matrix.col_stride, matrix.is_conjugated};
}

/// One slab, as rewritings and then real products.
class RealForm {
 public:
  /// Before there is a workspace, the copies have no address.
  RealForm(const MatmulProblem& problem, std::byte* workspace) : workspace_(workspace), real_(problem) {
    const DType part = part_of(problem.out.dtype);
    const std::int64_t k = problem.k();
    real_.a = {problem.a.data, part, problem.m(), 2 * k, 2 * problem.a.row_stride, 1};
    real_.b = {nullptr, part, 2 * k, 2 * problem.n(), 1, line_stride(problem)};
    real_.out = {problem.out.data, part, problem.m(), 2 * problem.n(), 2 * problem.out.row_stride, 1};
    real_.bias = {};
    real_.imaginary_alpha = real_.imaginary_beta = 0;
    for (Batch::Axis& axis : real_.batch.axes) axis.stride = {2 * axis.stride.a, 0, 2 * axis.stride.out};
    if (problem.n() > 1 && problem.out.col_stride != 1) out_step_ = 2 * problem.out.col_stride;

    if (problem.imaginary_beta != 0 || problem.bias.rows > 0) add_to_out(problem);
    if (k == 0) return;
    Rewriting& b = copy(problem, problem.b.transposed(), &BatchOffsets::b, 2);
    real_.b.data = b.to;
    b.twin = line_stride(problem);
    b.meets_conjugates = problem.a.is_conjugated;
    if (problem.imaginary_alpha != 0) {
      b.factor = {problem.alpha, problem.imaginary_alpha};
      real_.alpha = 1;
    }
    if (k == 1 || problem.a.col_stride == 1) return;
    Rewriting& a = copy(problem, problem.a, &BatchOffsets::a, 1);
    a.from.is_conjugated = false;
    real_.a.data = a.to;
    real_.a.row_stride = a.line_stride;
  }

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  [[nodiscard]] const std::vector<Rewriting>& rewritings() const { return rewritings_; }

  /// Where out's rows are not contiguous, each part of it is a product of its own.
  [[nodiscard]] std::vector<MatmulProblem> products() const {
    if (out_step_ == 0) return {real_};
    std::vector both(2, real_);
    for (int part = 0; part < 2; ++part) {
      MatmulProblem& half = both.at(part);
      half.b = half.b.shifted(part * half.b.col_stride);
      half.out = half.out.shifted(part);
      half.b.cols = half.out.cols /= 2;
      half.b.col_stride *= 2;
      half.out.col_stride = out_step_;
    }
    return both;
  }

 private:
  static std::int64_t line_stride(const MatmulProblem& problem) { return round_up(2 * problem.k(), 4); }

  Rewriting& add(const MatmulProblem& problem, const plan::Matrix<const void>& from, const Batch& entries) {
    Rewriting& one = rewritings_.emplace_back(Rewriting{.from = lines_of(from),
                                                        .runs_along_lines = from.runs_along_rows(),
                                                        .lines = from.rows,
                                                        .length = from.cols,
                                                        .entries = entries,
                                                        .gate = problem.batch.group_ends});
    one.count =
        entries.size() * ceil_div(from.rows, Patch::lines) * ceil_div(from.cols, Patch::length) * Patch::threads;
    return one;
  }

  /// out = beta·out + bias, which the real products then add to.
  void add_to_out(const MatmulProblem& problem) {
    const auto& [data, dtype, rows, cols, row_stride, col_stride, is_conjugated] = problem.out;
    Batch entries = problem.batch;
    for (Batch::Axis& axis : entries.axes)
      axis.stride = {.a = 2 * axis.stride.out, .out = 2 * axis.stride.out, .bias = 2 * axis.stride.bias};
    Rewriting& sum =
        add(problem, {problem.reads_out() ? data : nullptr, dtype, rows, cols, row_stride, col_stride}, entries);
    sum.bias = lines_of(problem.bias);
    sum.factor = {problem.beta, problem.imaginary_beta};
    sum.to = data;
    sum.line_stride = 2 * row_stride;
    sum.step = 2 * col_stride;
    real_.beta = 1;
  }

  /// Each line becomes `height` lines in the workspace.
  Rewriting& copy(const MatmulProblem& problem, const plan::Matrix<const void>& lines, Stride stride, int height) {
    Batch entries = own_entries(problem.batch, stride);
    std::int64_t elements = lines.rows * height * line_stride(problem);
    for (int axis = 0, own = 0; axis < problem.batch.rank; ++axis) {
      const Batch::Axis& given = problem.batch.axes.at(axis);
      const bool is_own = given.count > 1 && given.stride.*stride != 0;
      real_.batch.axes.at(axis).stride.*stride = is_own ? elements : 0;
      if (!is_own) continue;
      entries.axes.at(own++).stride = {.a = 2 * (given.stride.*stride), .out = elements};
      elements *= given.count;
    }
    Rewriting& one = add(problem, lines, entries);
    one.to = workspace_ != nullptr ? workspace_ + bytes_ : nullptr;
    one.line_stride = height * line_stride(problem);
    bytes_ += round_up(elements * static_cast<std::int64_t>(size_of(real_.a.dtype)), 256);
    return one;
  }

  std::byte* workspace_;
  MatmulProblem real_;
  std::int64_t out_step_ = 0;
  std::vector<Rewriting> rewritings_;
  std::int64_t bytes_ = 0;
};

/// A vector is the operand to rewrite, and otherwise out should run along its rows. Turning changes the order of terms.
MatmulProblem facing(const MatmulProblem& problem) {
  if (problem.batch_invariant || problem.is_gated || problem.n() == 1) return problem;
  return problem.m() == 1 ? problem.transposed() : with_output_in_rows(problem);
}

/// Half of the workspace is left to the real products.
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
      for (const MatmulProblem& real : form.products())
        seconds += InnerProduct(chooser, real, runtime::backend_of(device.device)).seconds();
    }
    return seconds;
  };
  const auto plan_of_slab = [=](const MatmulProblem& slab, runtime::Backend& backend) {
    const auto products = [chooser, &backend](const RealForm& form) {
      std::vector<plan::Plan> plans;
      for (const MatmulProblem& real : form.products()) plans.push_back(InnerProduct(chooser, real, backend).plan());
      return plan::in_sequence(std::move(plans));
    };
    const RealForm sized(slab, nullptr);
    return plan::Plan{sized.bytes() + products(sized).workspace_bytes, [=, &backend](std::byte* workspace) {
                        const RealForm form(slab, workspace);
                        std::vector<Launch> launches;
                        for (const Rewriting& one : form.rewritings())
                          launches.emplace_back(rewriter(slab.out.dtype), Patch::grid(one.count, backend.info()), one);
                        std::ranges::move(products(form).launches(workspace + form.bytes()),
                                          std::back_inserter(launches));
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
