#pragma once

#include <cstdint>

#include "cpu/instruction_sets.hpp"
#include "plan/matmul_problem.hpp"

namespace tegula::cpu {

/// The output cut into blocks of whole tiles. One thread makes a block from start to end, over all of k, so threads
/// share nothing and the result does not depend on how many there are.
struct Partition {
  std::int64_t block_rows = 0;
  std::int64_t block_cols = 0;
  int threads = 1;
};

/// An estimate.
double cycles_on_one_thread(const plan::MatmulProblem& problem, const Tiling& tiling);

/// The quickest partition of a problem with m, n > 0 among at most `available` threads.
Partition partition(const plan::MatmulProblem& problem, const Tiling& tiling, int available);

}  // namespace tegula::cpu
