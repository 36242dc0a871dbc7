#pragma once

#include <vector>

#include "tegula/layout/batch.hpp"

namespace tegula::plan {

/// Drops the axes of one element, puts the nearest steps first, and joins what continues.
std::vector<Batch::Axis> simplified(std::vector<Batch::Axis> axes);

}  // namespace tegula::plan
