#pragma once

#include "plan/matmul_problem.hpp"
#include "plan/planner.hpp"

namespace tegula::kernels {

plan::Catalogue<plan::MatmulProblem> persistent_candidates();
plan::Catalogue<plan::MatmulProblem> pyramid_candidates();

}  // namespace tegula::kernels
