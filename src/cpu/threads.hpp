#pragma once

#include <algorithm>
#include <cstdint>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace tegula::cpu {

/// How many of the `available` threads are worth waking for work that takes one thread `cycles`.
inline int threads_for(double cycles, int available) {
  // About 40 µs: several times what it takes to wake a sleeping thread.
  constexpr double cycles_per_thread = 1e5;
  return static_cast<int>(std::clamp<double>(cycles / cycles_per_thread, 1, std::max(available, 1)));
}

/// OpenMP's threads do not survive a fork, and a child that asked for them would wait for ever.
bool is_forked_child();

/// Calls `work(task, worker)` for each task below `tasks`. Calls that run at the same time have different workers, all
/// below `threads`. No task waits for another, so it does not matter how many threads OpenMP really grants.
template <class Work>
void for_each_task(std::int64_t tasks, [[maybe_unused]] int threads, const Work& work) {
#ifdef _OPENMP
  if (threads > 1 && !is_forked_child()) {
#pragma omp parallel for num_threads(threads) schedule(guided)
    for (std::int64_t task = 0; task < tasks; ++task) work(task, omp_get_thread_num());
    return;
  }
#endif
  for (std::int64_t task = 0; task < tasks; ++task) work(task, 0);
}

}  // namespace tegula::cpu
