#pragma once

#include "plan/attention_problem.hpp"
#include "plan/planner.hpp"

namespace tegula::cpu {

/// One for each instruction set.
plan::Catalogue<plan::AttentionProblem> attention_candidates();

}  // namespace tegula::cpu
