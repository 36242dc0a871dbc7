#pragma once

#include <cstddef>
#include <vector>

#include "kernels/fft/host/route.hpp"
#include "plan/fft_problem.hpp"
#include "plan/planner.hpp"

namespace tegula::fft {

/// Those that are transformed, the last first. An axis of one point counts only if all are such.
std::vector<std::size_t> axes_in_turn(const plan::FftProblem& problem);

/// One axis after another. Its workspace is a few small tables, but for lines that are long or have a large prime
/// factor: those go through room for as many lines as `workspace_cap` and 256 MB allow, and at least one.
plan::Plan plan_for(const plan::FftProblem& problem, const Route& route, runtime::Backend& backend);

}  // namespace tegula::fft
