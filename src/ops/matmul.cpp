#include <cmath>
#include <iomanip>
#include <limits>
#include <vector>

#include "cpu/matmul.hpp"
#include "kernels/gemm/catalogue.hpp"
#include "ops/staging.hpp"
#include "ops/views.hpp"
#include "plan/matmul_problem.hpp"
#include "plan/planner.hpp"
#include "tegula/tegula.hpp"

namespace tegula {
namespace {

using Candidate = plan::Candidate<plan::MatmulProblem>;

const plan::Catalogue<plan::MatmulProblem>& catalogue() {
  // Never destroyed, so that a user's static destructor can still multiply.
  static const auto& rows = []() -> auto& {
    auto& all = *new plan::Catalogue<plan::MatmulProblem>;
    for (const auto& some : {kernels::hopper_candidates(), kernels::pyramid_candidates(), cpu::matmul_candidates()}) {
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }();
  return rows;
}

template <class... Parts>
[[noreturn]] void refuse(Error::Kind kind, const Parts&... why) {
  detail::fail(kind, "matmul: ", why...);
}

void check_types(DType a, DType b, DType out) {
  if (a != b) refuse(Error::Kind::type, "a is ", a, " and b is ", b, "; they must have one type");
  const bool widens = size_of(a) == 2;
  if (out != a && !(widens && out == DType::float32)) {
    refuse(Error::Kind::type, a, " operands give ", a, widens ? " or float32" : "", ", but out is ", out);
  }
}

/// Below float64, alpha and beta are applied in float32, where they must not turn into 0 or infinity.
void check_scale(std::string_view name, double scale, DType dtype) {
  const double size = std::abs(scale);
  const bool fits = size >= std::numeric_limits<float>::min() && size <= std::numeric_limits<float>::max();
  if (dtype != DType::float64 && size != 0 && std::isfinite(size) && !fits) {
    refuse(Error::Kind::value, name, " is ", scale, ", outside the range of float32, in which it is applied");
  }
}

/// Checks all the arguments, and gives the device that the product runs on.
Device check(const TensorView& a, const TensorView& b, const TensorView& out, const MatmulOptions& options) {
  ops::check_view("matmul", "a", a);
  ops::check_view("matmul", "b", b);
  ops::check_output("matmul", "out", out);
  if (const Extents shape = matmul_shape(a.shape, b.shape); out.shape != shape) {
    refuse(Error::Kind::value, "a is ", a.shape, " and b is ", b.shape, ", so out must be ", shape, ", but it is ",
           out.shape);
  }
  check_types(a.dtype, b.dtype, out.dtype);
  check_scale("alpha", options.alpha, a.dtype);
  check_scale("beta", options.beta, a.dtype);
  if (a.device != b.device || a.device != out.device) {
    refuse(Error::Kind::value, "a is on ", a.device, ", b on ", b.device, " and out on ", out.device,
           "; they must be on one device");
  }
  if (ops::may_overlap(out, a)) refuse(Error::Kind::value, "out overlaps a; give it memory of its own");
  if (ops::may_overlap(out, b)) refuse(Error::Kind::value, "out overlaps b; give it memory of its own");
  const Device device = options.device.value_or(a.device);
  if (device != a.device && a.device != Device::cpu()) {
    refuse(Error::Kind::value, "the operands are on ", a.device, " and cannot be sent to ", device,
           "; only operands on the cpu can");
  }
  return device;
}

/// A view as a matrix, with an axis of one element in the place of each that it lacks. Such an axis gets the stride 0,
/// whatever it had, so that no kernel computes with a stride that was never checked.
template <class Data>
plan::Matrix<Data> as_matrix(const BasicTensorView<Data>& view, bool has_rows, bool has_cols) {
  const std::size_t last = view.rank() - 1;
  const std::int64_t rows = has_rows ? view.shape[0] : 1;
  const std::int64_t cols = has_cols ? view.shape[last] : 1;
  const bool empty = rows == 0 || cols == 0;
  return {view.data,
          view.dtype,
          rows,
          cols,
          rows == 1 || empty ? 0 : view.strides[0],
          cols == 1 || empty ? 0 : view.strides[last]};
}

plan::MatmulProblem problem_of(const TensorView& a, const TensorView& b, const MutableTensorView& out,
                               const MatmulOptions& options) {
  const bool has_m = a.rank() == 2;
  const bool has_n = b.rank() == 2;
  // An empty sum is not scaled, so that an infinite alpha gives no NaN.
  const double alpha = b.shape[0] == 0 ? 0 : options.alpha;
  return {as_matrix(a, has_m, true), as_matrix(b, true, has_n), as_matrix(out, has_m, has_n), alpha, options.beta};
}

/// The problem as `device` will see it, for planning: host operands that are to be sent have no address yet.
plan::MatmulProblem problem_on(Device device, const TensorView& a, const TensorView& b, const TensorView& out,
                               const MatmulOptions& options) {
  if (device != a.device) {
    return problem_of(ops::staged_layout(a, device), ops::staged_layout(b, device), ops::staged_layout(out, device),
                      options);
  }
  // NOLINTNEXTLINE(*-const-cast): only `matmul` launches the problem, and its `out` is mutable
  return problem_of(a, b, {const_cast<void*>(out.data), out.dtype, out.shape, out.strides, device}, options);
}

}  // namespace

Extents matmul_shape(const Extents& a, const Extents& b) {
  for (const auto& [name, shape] : {std::pair('a', a), std::pair('b', b)}) {
    if (shape.size() == 0) refuse(Error::Kind::value, name, " is a scalar; it must be a matrix or a vector");
    if (shape.size() > 2) refuse(Error::Kind::unsupported, name, " is ", shape, "; batches are not supported");
  }
  if (a[a.size() - 1] != b[0]) {
    refuse(Error::Kind::value, "a is ", a, " and b is ", b, "; a's ", a.size() == 2 ? "columns" : "length",
           " must equal b's ", b.size() == 2 ? "rows" : "length");
  }
  if (a.size() == 2) return b.size() == 2 ? Extents{a[0], b[1]} : Extents{a[0]};
  return b.size() == 2 ? Extents{b[1]} : Extents{};
}

void matmul(const TensorView& a, const TensorView& b, const MutableTensorView& out, const MatmulOptions& options) {
  const Device device = check(a, b, out, options);
  runtime::Backend& backend = runtime::backend_of(device);
  const plan::MatmulProblem problem = problem_on(device, a, b, out, options);
  const Candidate& chosen = plan::choose("matmul", catalogue(), problem, backend.info(), options.kernel);
  if (problem.m() == 0 || problem.n() == 0) return;
  backend.check_affordable(chosen.estimate(problem, backend.info()));
  if (device == a.device) {
    plan::run(chosen.plan(problem, backend), backend, options.stream, options.allocator);
    return;
  }
  const ops::Staged sent_a(a, device);
  const ops::Staged sent_b(b, device);
  const ops::Staged sent_out(out, device);
  sent_a.upload(a, options.stream);
  sent_b.upload(b, options.stream);
  if (options.beta != 0) sent_out.upload(out, options.stream);
  plan::run(chosen.plan(problem_of(sent_a.view(), sent_b.view(), sent_out.view(), options), backend), backend,
            options.stream, options.allocator);
  sent_out.download(out, options.stream);
}

Explanation explain_matmul(const TensorView& a, const TensorView& b, const TensorView& out,
                           const MatmulOptions& options) {
  const Device device = check(a, b, out, options);
  runtime::Backend& backend = runtime::backend_of(device);
  const DeviceInfo& info = backend.info();
  const plan::MatmulProblem problem = problem_on(device, a, b, out, options);
  const Candidate& chosen = plan::choose("matmul", catalogue(), problem, info, options.kernel);

  backend.check_affordable(chosen.estimate(problem, info));

  Explanation explanation{.device = device, .kernel = chosen.name, .candidates = {}};
  if (problem.m() > 0 && problem.n() > 0) explanation.workspace_bytes = chosen.plan(problem, backend).workspace_bytes;
  for (const Candidate& candidate : catalogue()) {
    if (candidate.target != info.target) continue;
    const auto refusal = candidate.refusal(problem, info);
    explanation.candidates.push_back(
        {candidate.name, refusal ? *refusal
                                 : detail::concat("estimated at ", std::fixed, std::setprecision(1),
                                                  candidate.estimate(problem, info) * 1e6, " us")});
  }
  return explanation;
}

}  // namespace tegula
