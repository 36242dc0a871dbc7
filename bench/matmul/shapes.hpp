#pragma once

#include <vector>

#include "timing/shape.hpp"

namespace tegula::bench {

using timing::ProductShape;

/// Half of the `random` suite: 50 shapes, each side log-uniform from 1 to 16384.
std::vector<ProductShape> random_shapes(bool in_multiples_of_8);

/// For fitting the model: none is of the `random` suite. Most are drawn from longer sides, since the rest are mostly
/// too small to tell kernels apart. One in five is a batch.
std::vector<ProductShape> fitting_shapes(int count, unsigned seed, DType dtype);

}  // namespace tegula::bench
