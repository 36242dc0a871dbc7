#include "ops/exact/call.hpp"

#include <algorithm>

#include "cpu/exact/sums.hpp"
#include "kernels/exact/rows.hpp"

namespace tegula::ops {

std::string too_many_axes(std::size_t count) {
  return detail::concat("the strides leave ", count, " axes that cannot be joined, and at most ", Batch{}.axes.size(),
                        " are taken; make the arrays contiguous");
}

plan::Catalogue<plan::ExactProblem> exact_catalogue(bool only_dense) {
  auto all = kernels::exact_candidates(only_dense);
  std::ranges::copy(cpu::exact_candidates(), std::back_inserter(all));
  return all;
}

plan::Chooser<plan::ExactProblem>& exact_chooser() {
  // Never destroyed, so that a user's static destructor can still sum.
  static auto& chooser = *new plan::Chooser(exact_catalogue(), plan::Tuning{});
  return chooser;
}

void ExactCall::check_types(std::size_t count, bool and_out) const {
  const auto& [first_name, first] = given_.front();
  if (first.dtype != DType::float32 && first.dtype != DType::float64)
    refuse(Error::Kind::type, first_name, " is ", first.dtype, "; exact results are for float32 and float64");
  const auto check = [&, &model_name = first_name, dtype = first.dtype](std::string_view name, DType other) {
    if (other != dtype)
      refuse(Error::Kind::type, model_name, " is ", dtype, " and ", name, " is ", other, "; they must have one type");
  };
  for (const auto& [name, view] : std::span(given_).first(count)) check(name, view.dtype);
  if (and_out) check("out", out_->dtype);
}

void ExactCall::check_out_shape(const Extents& shape) const {
  if (out_->shape != shape) refuse(Error::Kind::value, "out must be ", shape, ", but it is ", out_->shape);
}

void ExactCall::scale(plan::ExactProblem& problem, double alpha, double beta) const {
  check_finite_factor(operation(), "alpha", alpha, problem.dtype, Method::exact);
  check_finite_factor(operation(), "beta", beta, problem.dtype, Method::exact);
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

plan::ExactProblem ExactCall::laid_out() const {
  std::vector<TensorView> views(given_.size());
  std::ranges::transform(given_, views.begin(), &Input::view);
  return layout(*this, views, *out_);
}

void ExactCall::run() {
  Arrays::run(exact_chooser(), [&] { return laid_out(); }, options_);
}

Explanation ExactCall::explain() {
  return Arrays::explain(exact_chooser(), [&] { return laid_out(); }, options_.kernel);
}

}  // namespace tegula::ops
