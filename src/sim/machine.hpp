// The state of the simulated machine. It runs one cluster at a time, each thread on a fiber.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sim/fiber.hpp"
#include "tegula/core/error.hpp"
#include "tegula/core/launch.hpp"
#include "tegula/sim/asynchronous.hpp"
#include "tegula/sim/thread.hpp"

namespace tegula::sim {

struct Block;
struct Thread;
struct Warp;

/// Asynchronous work, in the groups that it was committed in.
template <class Work>
struct Groups {
  std::deque<std::vector<Work>> committed;
  std::vector<Work> open;

  void commit() { committed.push_back(std::exchange(open, {})); }
  [[nodiscard]] bool empty() const { return committed.empty() && open.empty(); }
};

/// A place where threads wait until enough of them have come.
struct Meeting {
  std::vector<Thread*> waiting;
};

struct Thread {
  Place place;
  Block* block = nullptr;
  Warp* warp = nullptr;
  Fiber* fiber = nullptr;
  bool ended = false;
  const char* waits_for = nullptr;
  Site waits_at;
  unsigned exchanges = 0;
  Groups<BulkCopy> stores;
  Groups<WarpGroupProduct> products;
};

struct Warp {
  std::vector<Thread*> lanes;
  Meeting meeting;
  /// Two, so that a quick lane can begin the next exchange while a slow one still reads the last.
  std::array<std::vector<std::max_align_t>, 2> exchanged;
};

struct Barrier {
  int arrivals = 0;
  int pending = 0;
  std::int64_t bytes = 0;  ///< announced, less landed
  unsigned phase = 0;
  std::vector<Thread*> waiting;
};

struct Block {
  std::vector<std::byte> shared;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::array<Meeting, 16> meetings;
  std::map<std::uint32_t, Barrier> barriers;
  int running = 0;  ///< threads that have not ended
};

class Machine {
 public:
  explicit Machine(const Launch& launch);

  /// The machine that is running on this host thread.
  static Machine& current();

  void run();

  [[nodiscard]] Thread& thread() const { return *thread_; }
  [[nodiscard]] std::vector<Block>& blocks() { return blocks_; }

  /// A block of the running cluster, which must not have ended.
  Block& block(unsigned rank, Site site);

  /// Suspends the running thread until another wakes it.
  void wait(std::vector<Thread*>& queue, const char* what, Site site);
  void wake(std::vector<Thread*>& queue);

  /// Waits until `count` threads have come. The last of them calls `when_all` first.
  void meet(Meeting& meeting, std::size_t count, const char* what, Site site,
            const std::function<void()>& when_all = {});
  Meeting& cluster_meeting() { return cluster_meeting_; }

  /// Keeps work of the running thread for when no thread can go on without it.
  void defer(std::function<void()> work) { deferred_.emplace_back(thread_, std::move(work)); }

  /// Ends the launch with a report that names the kernel's line and the running thread.
  template <class... Parts>
  [[noreturn]] void fault(Site site, const Parts&... what) const {
    detail::fail(Error::Kind::device, site.file, ':', site.line, ": ", what..., " (", name_of_thread(*thread_), ")");
  }

 private:
  void start_cluster(Grid first_block);
  void run_cluster();
  void run_thread();
  void resume(Thread& thread);
  [[noreturn]] void report_deadlock() const;
  [[nodiscard]] std::string name_of_thread(const Thread& thread) const;

  const Launch& launch_;
  std::vector<Fiber> fibers_;
  std::vector<Block> blocks_;
  Meeting cluster_meeting_;
  std::deque<Thread*> ready_;
  std::deque<std::pair<Thread*, std::function<void()>>> deferred_;
  Thread* thread_ = nullptr;
  std::exception_ptr failure_;
};

/// The bytes of a block's shared memory at `address`, once they are known to be inside it and aligned.
std::byte* shared_bytes(Block& block, std::uint32_t address, std::size_t bytes, std::size_t alignment, Site site);

}  // namespace tegula::sim
