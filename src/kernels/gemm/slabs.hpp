// Cutting a product into parts whose copies fit in the workspace.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "plan/matmul_problem.hpp"

namespace tegula::kernels {

/// The axes along which a matrix is not broadcast, with its strides as `a`.
Batch own_entries(const Batch& batch, std::int64_t BatchOffsets::* stride);

/// Halves a problem wherever that saves most, until the `bytes` of each slab fit. It gives none if they never would.
std::vector<plan::MatmulProblem> slabs_of(const plan::MatmulProblem& problem,
                                          const std::function<std::int64_t(const plan::MatmulProblem&)>& bytes,
                                          std::int64_t room);

}  // namespace tegula::kernels
