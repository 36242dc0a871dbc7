#pragma once

#include "plan/matmul_problem.hpp"
#include "plan/planner.hpp"

namespace tegula::cpu {

/// The CPU's rows of the catalogue: one for each instruction set that this build has a micro-kernel for.
plan::Catalogue<plan::MatmulProblem> matmul_candidates();

}  // namespace tegula::cpu
