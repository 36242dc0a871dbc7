#include "ops/exact/call.hpp"

#include <algorithm>

#include "cpu/exact/sums.hpp"
#include "kernels/exact/rows.hpp"
#include "ops/explanation.hpp"
#include "ops/staging.hpp"
#include "ops/views.hpp"

namespace tegula::ops {

std::string too_many_axes(std::size_t count) {
  return detail::concat("the strides leave ", count, " axes that cannot be joined, and at most ", Batch{}.axes.size(),
                        " are taken; make the arrays contiguous");
}

plan::Catalogue<plan::ExactProblem> exact_catalogue() {
  auto all = kernels::exact_candidates();
  std::ranges::copy(cpu::exact_candidates(), std::back_inserter(all));
  return all;
}

plan::Chooser<plan::ExactProblem>& exact_chooser() {
  // Never destroyed, so that a user's static destructor can still sum.
  static auto& chooser = *new plan::Chooser(exact_catalogue(), plan::Tuning{});
  return chooser;
}

void ExactCall::check_views() const {
  for (const auto& [name, view] : inputs_) check_view(operation_, name, view);
  check_output(operation_, "out", out_);
  for (const auto& [name, view] : inputs_) {
    if (view.device != out_.device)
      refuse(Error::Kind::value, name, " is on ", view.device, " and out on ", out_.device,
             "; they must be on one device");
    if (may_overlap(out_, view)) refuse(Error::Kind::value, "out overlaps ", name, "; give it memory of its own");
  }
  check_sendable(operation_, out_.device, *options_.device);
}

void ExactCall::check_types(std::size_t count, bool and_out) const {
  const auto& [first_name, first] = inputs_.front();
  if (first.dtype != DType::float32 && first.dtype != DType::float64)
    refuse(Error::Kind::type, first_name, " is ", first.dtype, "; exact results are for float32 and float64");
  const auto check = [&, &model_name = first_name, dtype = first.dtype](std::string_view name, DType other) {
    if (other != dtype)
      refuse(Error::Kind::type, model_name, " is ", dtype, " and ", name, " is ", other, "; they must have one type");
  };
  for (const auto& [name, view] : std::span(inputs_).first(count)) check(name, view.dtype);
  if (and_out) check("out", out_.dtype);
}

void ExactCall::check_out_shape(const Extents& shape) const {
  if (out_.shape != shape) refuse(Error::Kind::value, "out must be ", shape, ", but it is ", out_.shape);
}

void ExactCall::scale(plan::ExactProblem& problem, double alpha, double beta) const {
  check_finite_factor(operation_, "alpha", alpha, problem.dtype, Method::exact);
  check_finite_factor(operation_, "beta", beta, problem.dtype, Method::exact);
  problem.scale(alpha, beta);
}

Batch ExactCall::batch_of(std::vector<Batch::Axis> axes) const {
  axes = plan::simplified(std::move(axes));
  if (axes.size() > Batch{}.axes.size()) refuse(Error::Kind::unsupported, too_many_axes(axes.size()));
  return plan::batch_of(axes);
}

void ExactCall::lay_lines(plan::DenseTerms& terms, std::vector<Batch::Axis> axes) const {
  axes = plan::simplified(std::move(axes));
  if (axes.empty()) axes.emplace_back();
  // Threads share a line, so a short one would leave most of them idle.
  constexpr std::int64_t long_enough = 256;
  const auto line =
      std::ranges::max_element(axes, {}, [](const auto& one) { return std::min(one.count, +long_enough); });
  terms.length = line->count;
  terms.x_step = line->stride.a;
  terms.y_step = line->stride.b;
  axes.erase(line);
  terms.lines = batch_of(std::move(axes));
}

plan::ExactProblem ExactCall::planned() const {
  const Device device = *options_.device;
  const bool is_sent = device != out_.device;
  std::vector<TensorView> views;
  views.reserve(inputs_.size());
  for (const auto& [name, view] : inputs_) views.push_back(is_sent ? TensorView(staged_layout(view, device)) : view);
  return layout(*this, views, is_sent ? staged_layout(out_, device) : out_);
}

void ExactCall::run() const {
  runtime::Backend& backend = runtime::backend_of(*options_.device);
  plan::ExactProblem problem = planned();
  const auto [candidate, seconds] = exact_chooser().choose(operation_, problem, backend, options_.kernel);
  backend.check_affordable(seconds);
  const auto launch = [&, chosen = candidate] {
    plan::run(chosen->plan(problem, backend), backend, options_.stream, options_.allocator);
  };
  if (problem.is_empty()) return;
  if (*options_.device == out_.device) return launch();

  Staging there(*options_.device, options_.stream);
  std::vector<TensorView> views;
  views.reserve(inputs_.size());
  for (const auto& [name, view] : inputs_) views.emplace_back(there.send(view));
  const MutableTensorView out = reads_out ? there.send(out_) : there.room_for(out_);
  problem = layout(*this, views, out);
  launch();
  there.fetch(out, out_);
}

Explanation ExactCall::explain() const {
  runtime::Backend& backend = runtime::backend_of(*options_.device);
  const plan::ExactProblem problem = planned();
  const auto choice = exact_chooser().choose(operation_, problem, backend, options_.kernel);
  return explanation_of(exact_chooser(), *choice.candidate, problem, backend);
}

}  // namespace tegula::ops
