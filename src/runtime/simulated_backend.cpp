#include "runtime/simulated_backend.hpp"

#include <cmath>
#include <utility>

#include "runtime/settings.hpp"
#include "tegula/core/error.hpp"
#include "tegula/launch.hpp"

namespace tegula {
namespace {

thread_local Simulation* innermost_simulation = nullptr;

}  // namespace

Simulation::Simulation(SimulatorOptions with)
    : options(std::move(with)), outer_(std::exchange(innermost_simulation, this)) {}
Simulation::~Simulation() { innermost_simulation = outer_; }

namespace runtime {

std::uint64_t sim_seconds() { return number_in("TEGULA_SIM_SECONDS", 60); }

SimulatedBackend::SimulatedBackend(Target target)
    : HostBackend({.device = Device::sim(target),
                   .target = target,
                   .name = detail::concat("simulated ", name_of(target)),
                   .architecture = std::string(name_of(target)),
                   // Few, so that a small problem already takes a persistent kernel through several tiles.
                   .processors = 4,
                   .memory_bytes = describe_cpu().memory_bytes}),
      chip_{info().processors, {}} {}

void* SimulatedBackend::reserve(std::size_t bytes) {
  void* memory = HostBackend::reserve(bytes);
  const std::scoped_lock lock(mutex_);
  chip_.allocations[reinterpret_cast<std::uintptr_t>(memory)] = bytes;
  return memory;
}

void SimulatedBackend::release(void* memory) noexcept {
  const std::scoped_lock lock(mutex_);
  chip_.allocations.erase(reinterpret_cast<std::uintptr_t>(memory));
  HostBackend::release(memory);
}

void SimulatedBackend::launch(const Launch& launch, Stream /*stream*/) {
  sim::Chip chip = [&] {
    const std::scoped_lock lock(mutex_);
    return chip_;
  }();
  // What `check_affordable` has let through must end in time on a slow or busy machine too, and under a sanitiser.
  constexpr double margin = 30;
  chip.deadline_seconds = margin * static_cast<double>(sim_seconds());
  if (innermost_simulation != nullptr)
    return sim::run(launch, chip, innermost_simulation->options, innermost_simulation->report);
  SimulatorReport unread;
  sim::run(launch, chip, {.seed = sim_seed()}, unread);
}

void SimulatedBackend::check_affordable(double seconds) const {
  // A core of 2.6 GHz takes about this many times as long over each processor's work.
  constexpr double slowdown = 8000;
  const double expected = seconds * slowdown * info().processors;
  if (const std::uint64_t limit = sim_seconds(); expected > static_cast<double>(limit)) {
    detail::fail(Error::Kind::unsupported, "this would take about ", std::llround(expected), " s on ", info().device,
                 ", past the limit of ", limit, " s; set TEGULA_SIM_SECONDS to raise it");
  }
}

}  // namespace runtime
}  // namespace tegula
