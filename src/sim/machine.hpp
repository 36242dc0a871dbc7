// The simulated machine. Each thread is a fiber, and as many clusters run at once as the chip has processors for,
// but at least two.
#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <functional>
#include <list>
#include <random>
#include <string>
#include <tuple>

#include "sim/run.hpp"
#include "sim/state.hpp"
#include "tegula/core/error.hpp"

namespace tegula::sim {

class Machine {
 public:
  Machine(const Launch& launch, const Chip& chip, const SimulatorOptions& options, SimulatorReport& report);

  /// The machine that is running on this host thread.
  static Machine& current();

  void run();

  [[nodiscard]] Thread& thread() const { return *thread_; }
  [[nodiscard]] const Kernel& kernel() const { return launch_.kernel(); }

  /// Suspends the running thread until another wakes it.
  void wait(std::vector<Thread*>& queue, const char* what, Site site);
  void wake(std::vector<Thread*>& queue);
  /// Lets the seed choose who goes on.
  void yield(Site site);

  /// Waits until `count` threads have come. The last of them first calls `when_all` with all of them.
  void meet(Meeting& meeting, std::size_t count, const char* what, Site site,
            const std::function<void(const std::vector<Thread*>&)>& when_all = {});
  void meet_warp(Site site, const std::function<void(const std::vector<Thread*>&)>& when_all = {});

  /// Keeps work of the running thread for when no thread can go on without it.
  void defer(std::function<void()> work) { deferred_.emplace_back(thread_, std::move(work)); }

  /// Counts a step of the launch, and ends it if it is past its deadline. Reading the time costs more than a step.
  void step() {
    if (++steps_ % 65536 == 0) check_deadline();
  }

  /// Notes a barrier, wait or fence for the report. Gives whether it is the one to leave out.
  [[nodiscard]] bool drops(const char* kind, Site site);

  /// The running thread's access, which is done at `done`.
  [[nodiscard]] Access access(Use use, Proxy proxy, Epoch done, Site site) const {
    return {done, use, proxy, thread_->block->index, thread_->warp->index, site};
  }

  /// The epoch of the running thread's open group of some work.
  template <class Work>
  Epoch open_group(Groups<Work>& groups) const {
    if (groups.open_group.agent == Epoch::never)
      groups.open_group = thread_->block->cluster->new_agent(groups.open_group.time);
    return groups.open_group;
  }

  // These are in checks/accesses.cpp. Each ends the launch unless all is well.
  std::byte* shared_bytes(Block& block, std::uint32_t address, std::size_t bytes, std::size_t alignment,
                          Site site) const;
  void check_shared(Block& block, std::uint32_t address, std::size_t bytes, const Access& access,
                    const Clock& before) const;
  void check_global(const void* address, std::size_t bytes, std::size_t alignment, const Access& access);
  /// Of the running thread's block, in whole bands of 16 lanes.
  void check_tensor(TensorAddress first, int lanes, int columns, const Access& access, const Clock& before) const;
  /// A block of the running thread's cluster, which `visit` reaches into.
  Block& visit(unsigned rank, const Access& visit) const;

  /// Ends the launch with a report that names the kernel's line and the running thread.
  template <class... Parts>
  [[noreturn]] void fault(Site site, const Parts&... what) const {
    fault(access(Use::read, Proxy::generic, {}, site), what...);
  }

  template <class... Parts>
  [[noreturn]] void fault(const Access& by, const Parts&... what) const {
    detail::fail(Error::Kind::device, by.site.file, ':', by.site.line, ": ", what..., " (", kernel().name, ", ",
                 who(by), ")");
  }

  Counter& counter(const void* address) { return counters_[address]; }

 private:
  void start_cluster(std::uint32_t index);
  void schedule();
  void run_thread();
  void resume(Thread& thread);
  void check_ended(const Block& block) const;
  void abandon();
  // These two are in checks/progress.cpp.
  void check_deadline() const;
  [[nodiscard]] std::string whereabouts() const;
  [[noreturn]] void report_hazard(const Hazard& hazard, const std::string& place, const Access& access) const;
  [[nodiscard]] Grid place_of(std::uint32_t block) const;
  [[nodiscard]] std::string who(const Access& access) const;

  const Launch& launch_;
  const Chip& chip_;
  const SimulatorOptions& options_;
  SimulatorReport& report_;
  std::mt19937_64 random_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::uint64_t steps_ = 0;

  std::list<Cluster> clusters_;
  std::vector<Thread*> ready_;
  std::deque<std::pair<Thread*, std::function<void()>>> deferred_;
  Thread* thread_ = nullptr;
  std::exception_ptr failure_;

  History global_history_{false};
  std::map<const void*, Counter> counters_;
  std::map<std::tuple<const char*, int, const char*>, bool> dropped_;  ///< by file, line and kind
};

}  // namespace tegula::sim
