#pragma once

#include <string_view>

#include "plan/chooser.hpp"
#include "plan/fft_problem.hpp"
#include "tegula/tegula.hpp"

namespace tegula::ops {

plan::Catalogue<plan::FftProblem> fft_catalogue();

// For the front ends. They throw for any other name, and list the right ones.
FftNorm parse_fft_norm(std::string_view name);
FftMethod parse_fft_method(std::string_view name);

}  // namespace tegula::ops
