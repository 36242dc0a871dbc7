#pragma once

#include "plan/attention_problem.hpp"
#include "plan/planner.hpp"

namespace tegula::attending {

/// The rows of attention's catalogue, for every GPU.
plan::Catalogue<plan::AttentionProblem> gpu_candidates();

}  // namespace tegula::attending
