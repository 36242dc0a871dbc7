// The stages of kernels/each.hpp, on the host's cores.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/host_memory.hpp"
#include "cpu/threads.hpp"
#include "runtime/host_backend.hpp"
#include "tegula/core/launch.hpp"

namespace tegula::cpu {

/// Calls `work(index)` for each index below `count`, of which one takes about `cycles`.
template <class Work>
void for_each_index(std::int64_t count, double cycles, const Work& work) {
  const int threads = threads_for(static_cast<double>(count) * cycles, runtime::cpu_backend().info().processors);
  const std::int64_t together = std::clamp<std::int64_t>(count / threads / 16, 1, 256);
  for_each_task(ceil_div(count, together), threads, [&](std::int64_t task, int /*worker*/) {
    for (std::int64_t i = task * together; i < std::min((task + 1) * together, count); ++i) work(i);
  });
}

template <class Stage>
void run_each(const void* arguments) {
  const auto& in = *static_cast<const typename Stage::Arguments*>(arguments);
  constexpr double cycles = 200;
  for_each_index(Stage{in}.count(), cycles, [&](std::int64_t index) { Stage{in}(index); });
}

template <class Stage>
inline constexpr Kernel each{.name = "cpu_each", .host_entry = run_each<Stage>};

}  // namespace tegula::cpu
