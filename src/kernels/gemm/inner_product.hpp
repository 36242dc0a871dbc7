#pragma once

#include <string_view>

#include "plan/chooser.hpp"
#include "plan/matmul_problem.hpp"

namespace tegula::kernels {

/// Gives the chooser of the whole catalogue, which the row that asks is part of.
using InnerChooser = plan::Chooser<plan::MatmulProblem>& (*)();

/// A product that a row leaves to the device's own arithmetic, and the kernel for it.
class InnerProduct {
 public:
  InnerProduct(InnerChooser chooser, const plan::MatmulProblem& problem, runtime::Backend& backend,
               std::string_view kernel = {})
      : problem_(problem), backend_(&backend) {
    problem_.method = Method::native;
    choice_ = chooser().choose("matmul", problem_, backend, kernel);
  }

  [[nodiscard]] double seconds() const { return choice_.seconds; }
  [[nodiscard]] plan::Plan plan() const { return choice_.candidate->plan(problem_, *backend_); }

 private:
  plan::MatmulProblem problem_;
  runtime::Backend* backend_;
  plan::Chooser<plan::MatmulProblem>::Choice choice_{};
};

}  // namespace tegula::kernels
