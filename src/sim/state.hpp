// What the simulated machine is made of.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "sim/checks/banks.hpp"
#include "sim/checks/clock.hpp"
#include "sim/checks/history.hpp"
#include "sim/fiber.hpp"
#include "tegula/sim/asynchronous.hpp"
#include "tegula/sim/tensor_memory.hpp"
#include "tegula/sim/thread.hpp"

namespace tegula::sim {

struct Block;
struct Cluster;
struct Thread;
struct Warp;

/// Asynchronous work, in the groups that it was committed in. It is an agent of its own, whose time is the group's
/// number.
template <class Work>
struct Groups {
  std::deque<std::vector<Work>> committed;
  std::vector<Work> open;
  Epoch open_group{.agent = Epoch::never, .time = 1};  ///< it gets an agent with its first work

  void commit() {
    committed.push_back(std::exchange(open, {}));
    ++open_group.time;
  }

  /// The last group that is done.
  [[nodiscard]] Epoch retired() const {
    return {open_group.cluster, open_group.agent, open_group.time - static_cast<std::uint32_t>(committed.size()) - 1};
  }

  /// Calls `visit` on all that is not done.
  template <class Visitor>
  void each(const Visitor& visit) const {
    for (const auto& group : committed) {
      for (const Work& work : group) visit(work);
    }
    for (const Work& work : open) visit(work);
  }
};

/// A place where threads wait until enough of them have come.
struct Meeting {
  std::vector<Thread*> waiting;
};

/// One of a block's barriers 1 to 15. It only counts threads, so it cannot tell one group's from another's.
struct NamedBarrier {
  struct Round {
    int threads = 0;  ///< that it takes
    int count = 0;    ///< that have come
    bool paces = false;
    const Thread* first = nullptr;
    Site site;                ///< of the first
    std::bitset<1024> come;   ///< by thread
    std::vector<Epoch> over;  ///< whoever knows one of these comes after its end
  };

  Meeting meeting;
  Round open;
  Round last;
};

/// Registers that a read of shared memory has yet to fill.
struct PendingRead {
  const std::byte* registers = nullptr;
  std::size_t bytes = 0;
  Site site;
};

/// What a thread has started in tensor memory.
struct TensorWork {
  Clock fenced;  ///< all that it is ordered after
  Epoch last_product;
  Epoch last_copy;
  std::vector<std::function<void()>> unfinished;  ///< products and copies, since the last commit
  Groups<Site> loads;                             ///< these two only count
  Groups<Site> stores;
  std::vector<Epoch> waited_for;  ///< of those, but not yet fenced
};

struct Thread {
  Place place;
  Block* block = nullptr;
  Warp* warp = nullptr;
  std::unique_ptr<Fiber> fiber;
  bool ended = false;
  const char* waits_for = nullptr;  ///< null while it can go on
  std::size_t waits_among = 0;      ///< at a meeting, the size of the group that must come
  Site last_seen{nullptr, 0};       ///< where it last waited or reached into memory
  unsigned exchanges = 0;

  Epoch now;
  Clock clock;
  Epoch barrier_inits;         ///< an agent of their own, since a fence can release them alone
  Epoch fenced_barrier_inits;  ///< the last that a fence has released
  bool registers_fenced = false;
  std::size_t group_instructions = 0;  ///< of its warp group's, those that it has issued

  Groups<SmallCopy> copies;
  Groups<SmallCopy> direct_loads;  ///< AMD counts instructions, so each of these is a group
  Groups<PendingRead> reads;       ///< likewise
  Groups<BulkCopy> stores;
  Groups<WarpGroupProduct> products;
  TensorWork tensor;

  /// Others have just been told of all that this thread has done, so what it does next is new to them.
  void tick() {
    ++now.time;
    clock.learn(now);
  }
};

struct Warp {
  std::uint32_t index = 0;
  std::vector<Thread*> lanes;
  Meeting meeting;
  /// Two, so that a quick lane can begin the next exchange while a slow one still reads the last.
  std::array<std::vector<std::max_align_t>, 2> exchanged;
  BankCounter banks;

  /// Where the lanes meet to agree on a value, and what the first of them brought.
  struct {
    Meeting meeting;
    unsigned value = 0;
    Site site;
  } agreement;
};

/// The four warps that issue each instruction of the matrix unit together.
struct WarpGroup {
  static constexpr int threads = 128;

  struct Instruction {
    const char* name = nullptr;
    Site site;
    std::array<std::uint64_t, 7> operands{};
    std::uint32_t warp = 0;  ///< the first to issue it
    int issuers = 0;         ///< threads
  };

  std::deque<Instruction> unfinished;  ///< issued by some of the threads, and not yet by all
  std::size_t finished = 0;
};

struct Barrier {
  int arrivals = 0;
  int pending = 0;
  std::int64_t bytes = 0;  ///< announced, less landed
  unsigned phase = 0;
  std::vector<Thread*> waiting;

  const Thread* initialiser = nullptr;
  Epoch initialised;
  Epoch last_load;  ///< the bulk loads that signal it are an agent
  Clock gathered;   ///< from the arrivals and landings so far
  Clock released;   ///< by the last phase that ended
};

/// An integer in global memory that blocks signal each other by.
struct Counter {
  struct Rise {
    int from = 0;
    int to = 0;
    std::size_t releases = 0;  ///< up to it, and with it
  };

  std::vector<Rise> rises;
  std::vector<Clock> releases;
  std::vector<Thread*> waiting;
  /// The first `joined` releases together. Most waits ask for as many as the one before, or more.
  Clock released;
  std::size_t joined = 0;
};

struct TensorMemory {
  int first = 0;  ///< of the columns that are allocated
  int columns = 0;
  Access allocation;
  std::vector<std::uint32_t> words;  ///< none, until then
  /// An address counts the columns of each 16 lanes.
  History history{true};

  std::uint32_t& operator[](TensorAddress at) { return words[at.lane() * TensorAddress::columns + at.column()]; }
};

struct Block {
  Cluster* cluster = nullptr;
  std::uint32_t index = 0;  ///< within the launch
  std::vector<std::byte> shared;
  History history{true};
  TensorMemory tensor;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::map<unsigned, WarpGroup> warp_groups;
  Meeting meeting;
  std::map<int, NamedBarrier> named_barriers;
  std::map<std::uint32_t, Barrier> barriers;
  /// Each agent's last reach into this block that no thread of its own made. The block must outlive them.
  std::map<std::uint32_t, Access> visits;
  int running = 0;  ///< threads that have not ended
};

struct Cluster {
  std::uint32_t index = 0;
  std::vector<Block> blocks;
  Meeting meeting;
  std::uint32_t agents = 0;
  Epoch earlier_launches;  ///< their end

  Epoch new_agent(std::uint32_t time) { return {index, agents++, time}; }
};

}  // namespace tegula::sim
