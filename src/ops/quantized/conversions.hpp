#pragma once

#include "plan/chooser.hpp"
#include "plan/conversion_problem.hpp"

namespace tegula::ops {

plan::Chooser<plan::ConversionProblem>& conversion_chooser();

}  // namespace tegula::ops
