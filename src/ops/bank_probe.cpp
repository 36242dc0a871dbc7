#include "ops/bank_probe.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

#include "kernels/probe/bank_timer.hpp"
#include "runtime/backend.hpp"
#include "tegula/launch.hpp"
#include "tegula/tegula.hpp"

namespace tegula::ops {
namespace {

using detail::SharedUse;

Launch launch_for(Target target, const kernels::BankTrials& trials) {
  if (target == Target::gfx950) return kernels::time_banks<Target::gfx950>(trials);
  return target == Target::gfx942 ? kernels::time_banks<Target::gfx942>(trials)
                                  : kernels::time_banks<Target::sm80>(trials);
}

/// The cycles of one warp's instruction, and a constant: the least of a few runs, which leaves out any disturbance.
std::vector<double> times_of(const std::vector<model::LanePattern>& patterns, SharedUse use, int bytes,
                             const DeviceInfo& device) {
  Tensor offsets(DType::int32, {std::ssize(patterns) * std::ssize(patterns.front())}, device.device);
  Tensor cycles(DType::int32, {std::ssize(patterns)}, device.device);

  const bool is_simulated = device.device.kind() == Device::Kind::sim;
  const kernels::BankTrials trials{use,
                                   bytes,
                                   static_cast<const std::uint32_t*>(offsets.view().data),
                                   static_cast<std::uint32_t*>(cycles.view().data),
                                   static_cast<int>(patterns.size()),
                                   is_simulated ? 1 : 256};
  const std::ptrdiff_t instructions = kernels::BankTrials::threads / std::ssize(patterns.front()) * trials.repeats;
  std::vector least(patterns.size(), std::numeric_limits<double>::infinity());
  std::vector<std::size_t> order(patterns.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, *-msc32-c, *-msc51-cpp): a probe should repeat
  for (int run = 0; run < (is_simulated ? 1 : 9); ++run) {
    // Another process's turn on the GPU would interrupt each run at the same place.
    std::ranges::shuffle(order, random);
    std::vector<std::uint32_t> words;
    for (const std::size_t i : order) words.insert(words.end(), patterns[i].begin(), patterns[i].end());
    copy({words.data(), DType::int32, offsets.view().shape}, offsets.view());
    launch(launch_for(device.target, trials), device.device);
    copy(cycles.view(), {words.data(), DType::int32, cycles.view().shape});
    for (std::size_t i = 0; i < least.size(); ++i)
      least[order[i]] = std::min(least[order[i]], static_cast<double>(words[i]) / static_cast<double>(instructions));
  }
  return least;
}

}  // namespace

std::vector<ProbedInstruction> probe_banks(Device device) {
  const DeviceInfo& info = runtime::backend_of(device).info();
  if (!detail::is_cdna(info.target) && !detail::runs(info.target, Target::sm80))
    detail::fail(Error::Kind::unsupported, "there is no probe of shared memory for ", device, " (", info.architecture,
                 ")");
  std::vector<std::pair<SharedUse, int>> instructions;
  for (const SharedUse use : {SharedUse::read, SharedUse::write}) {
    for (const int bytes : {4, 8, 16}) instructions.emplace_back(use, bytes);
  }
  if (info.target == Target::gfx950) instructions.emplace_back(SharedUse::transposing_read, 8);

  std::vector<ProbedInstruction> all;
  all.reserve(instructions.size());
  for (const auto& [use, bytes] : instructions) {
    const auto timer = [&, how = use, width = bytes](const auto& patterns) {
      return times_of(patterns, how, width, info);
    };
    all.push_back({sim::bank_rule(info.target, use, bytes),
                   model::infer_banks(detail::is_cdna(info.target) ? 64 : 32, bytes, timer)});
  }
  return all;
}

}  // namespace tegula::ops
