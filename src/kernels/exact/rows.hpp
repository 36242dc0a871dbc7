#pragma once

#include "plan/exact_problem.hpp"
#include "plan/planner.hpp"

namespace tegula::kernels {

plan::Catalogue<plan::ExactProblem> exact_candidates(bool only_dense);

}  // namespace tegula::kernels
