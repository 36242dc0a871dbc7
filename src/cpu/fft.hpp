#pragma once

#include "plan/fft_problem.hpp"
#include "plan/planner.hpp"

namespace tegula::cpu {

plan::Catalogue<plan::FftProblem> fft_rows();

}  // namespace tegula::cpu
