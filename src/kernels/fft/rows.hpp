#pragma once

#include <string>

#include "kernels/fft/host/route.hpp"
#include "plan/fft_problem.hpp"
#include "plan/planner.hpp"

namespace tegula::fft {

plan::Candidate<plan::FftProblem> row_of(std::string name, Target target, const Route& route);
plan::Catalogue<plan::FftProblem> gpu_rows();

}  // namespace tegula::fft
