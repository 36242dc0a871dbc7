#include "cpu/attention/rows.hpp"

#include <cmath>
#include <cstddef>

#include "cpu/attention/backward.hpp"
#include "cpu/attention/forward.hpp"
#include "cpu/each.hpp"

namespace tegula::cpu {
namespace {

using namespace attending;
using plan::AttentionProblem;

struct Arguments {
  AttentionProblem problem;
  int threads;
  std::int64_t bytes_per_thread;
  std::byte* scratch;
  Statistic* statistics;
};

/// Gives each tile of `rows` of `heads` to a `Task`. Tiles of one head follow each other, so their work is mixed.
template <class Task, class... More>
void for_each_tile(const Arguments& in, int heads, int rows, const More&... more) {
  const std::int64_t tiles = ceil_div(rows, Task::rows);
  for_each_task(tiles * heads * in.problem.entries, in.threads, [&](std::int64_t task, int worker) {
    plan::Room room(in.scratch + worker * in.bytes_per_thread);
    // Under a causal mask the tiles grow, so they are taken from both ends in turn.
    const std::int64_t place = task % tiles;
    const std::int64_t tile = place % 2 == 0 ? place / 2 : tiles - 1 - place / 2;
    const std::int64_t head = task / tiles;
    Task(in.problem, room, more...)
        .run(static_cast<int>(head / heads), static_cast<int>(head % heads), static_cast<int>(tile * Task::rows));
  });
}

void find_statistics(const Arguments& in) {
  const AttentionProblem& problem = in.problem;
  const std::int64_t count = std::int64_t{problem.entries} * problem.q.heads * problem.queries();
  for_each_index(count, 4.0 * problem.out.cols, [&](std::int64_t index) {
    const std::int64_t head = index / problem.queries();
    in.statistics[index] =
        Statistic::of(problem, {static_cast<int>(head / problem.q.heads), static_cast<int>(head % problem.q.heads),
                                static_cast<int>(index % problem.queries())});
  });
}

/// A sink is a key whose value is zero.
void find_sink_gradients(const Arguments& in) {
  const AttentionProblem& problem = in.problem;
  for_each_index(problem.grad_sinks.heads, 20.0 * problem.entries * problem.queries(), [&](std::int64_t index) {
    const auto head = static_cast<int>(index);
    const double sink = problem.sinks.real<Memory>(head, 0);
    double sum = 0;
    for (int entry = 0; entry < problem.entries; ++entry) {
      for (int query = 0; query < problem.queries(); ++query) {
        const auto [lse, mean] = in.statistics[Statistic::index_of(problem, {entry, head, query})];
        sum -= std::exp(sink - lse) * mean;
      }
    }
    *problem.grad_sinks.at<float>(0, head) = static_cast<float>(sum);
  });
}

template <class Set>
void entry(const void* arguments) {
  const auto& in = *static_cast<const Arguments*>(arguments);
  const AttentionProblem& problem = in.problem;
  if (!problem.is_backward)
    return for_each_tile<Forward<Set>>(in, problem.k.heads, problem.queries() * problem.group());
  find_statistics(in);
  for_each_tile<Backward<Set, false>>(in, problem.q.heads, problem.queries(), in.statistics);
  for_each_tile<Backward<Set, true>>(in, problem.k.heads, problem.capacity(), in.statistics);
  find_sink_gradients(in);
}

template <class Set>
constexpr Kernel kernel{.name = Set::kernel_name, .host_entry = entry<Set>};

/// The same for every shape but for a factor, so that the choice of a set, and with it the bits, is too.
template <class Set>
double cycles_of(const AttentionProblem& problem) {
  const double products = problem.is_backward ? 7 : 2;
  return (1 + products * problem.entries * problem.q.heads * problem.pairs() * problem.size()) /
         TileShape<Set, float>::lanes;
}

template <class Set>
plan::Plan plan_for(const AttentionProblem& problem, runtime::Backend& backend) {
  plan::Room scratch(nullptr);
  if (problem.is_backward) {
    const Backward<Set, true> measured(problem, scratch);
  } else {
    const Forward<Set> measured(problem, scratch);
  }
  const int threads = threads_for(cycles_of<Generic>(problem), backend.info().processors);
  const std::int64_t each = scratch.used();
  const std::int64_t queries =
      problem.is_backward ? std::int64_t{problem.entries} * problem.q.heads * problem.queries() : 0;
  return {threads * each + queries * sizeof(Statistic), [=](std::byte* workspace) {
            const Arguments arguments{problem, threads, each, workspace,
                                      reinterpret_cast<Statistic*>(workspace + threads * each)};
            return std::vector{Launch(kernel<Set>, {}, arguments)};
          }};
}

}  // namespace

plan::Catalogue<AttentionProblem> attention_candidates() {
  plan::Catalogue<AttentionProblem> rows;
  for_each_instruction_set([&]<class Set>(Set) {
    const auto refusal = [](const AttentionProblem& /*problem*/,
                            const DeviceInfo& /*device*/) -> std::optional<std::string> {
      if (Set::present()) return std::nullopt;
      return detail::concat("it needs ", Set::needs, ", which this processor lacks");
    };
    const auto estimate = [](const AttentionProblem& problem, const DeviceInfo& device) {
      constexpr double cycles_per_second = 3e9;
      return cycles_of<Set>(problem) / threads_for(cycles_of<Generic>(problem), device.processors) / cycles_per_second;
    };
    rows.push_back({Set::kernel_name, Target::host, refusal, estimate, plan_for<Set>});
  });
  return rows;
}

}  // namespace tegula::cpu
