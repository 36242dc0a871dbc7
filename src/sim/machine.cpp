#include "sim/machine.hpp"

#include <algorithm>
#include <utility>

namespace tegula::sim {
namespace {

thread_local Machine* running_machine = nullptr;

/// Mapping a stack costs more than most threads' work, so fibers are kept for the next launch.
thread_local std::vector<std::unique_ptr<Fiber>> idle_fibers;

std::unique_ptr<Fiber> take_fiber() {
  if (idle_fibers.empty()) return std::make_unique<Fiber>();
  std::unique_ptr<Fiber> fiber = std::move(idle_fibers.back());
  idle_fibers.pop_back();
  return fiber;
}

/// Unwinds a waiting thread once another has failed.
struct Abandoned {};

}  // namespace

Machine::Machine(const Launch& launch, const Chip& chip, const SimulatorOptions& options, SimulatorReport& report)
    : launch_(launch), chip_(chip), options_(options), report_(report), random_(options.seed) {}

Machine& Machine::current() {
  if (running_machine == nullptr) detail::fail(Error::Kind::value, "device code was called outside a launch");
  return *running_machine;
}

void Machine::run() {
  running_machine = this;
  try {
    schedule();
  } catch (...) {
    failure_ = std::current_exception();
  }
  if (failure_) abandon();
  running_machine = nullptr;
  if (failure_) std::rethrow_exception(failure_);
}

void Machine::schedule() {
  const Grid grid = launch_.grid();
  const std::uint64_t count = std::uint64_t{grid.x} / kernel().cluster * grid.y * grid.z;
  const std::size_t resident = std::max(chip_.processors / kernel().cluster, 2);
  for (std::uint64_t started = 0; !failure_;) {
    step();
    if (started < count && clusters_.size() < resident) {
      start_cluster(started++);
    } else if (!ready_.empty()) {
      std::swap(ready_[random_() % ready_.size()], ready_.back());
      Thread& next = *ready_.back();
      ready_.pop_back();
      resume(next);
      if (failure_ || next.block->running > 0) continue;
      check_ended(*next.block);
      for (Warp& warp : next.block->warps) warp.banks.settle(report_);
      clusters_.remove_if([](const Cluster& cluster) {
        return std::ranges::all_of(cluster.blocks, [](const Block& block) { return block.running == 0; });
      });
    } else if (!deferred_.empty()) {
      const auto [owner, work] = std::move(deferred_.front());
      deferred_.pop_front();
      thread_ = owner;
      work();
    } else if (clusters_.empty()) {
      return;
    } else {
      detail::fail(Error::Kind::device, "deadlock in ", kernel().name, ':', whereabouts());
    }
  }
}

void Machine::start_cluster(std::uint32_t index) {
  const int lanes = detail::is_cdna(kernel().target) ? 64 : 32;
  Cluster& cluster = clusters_.emplace_back();
  cluster.index = index;
  cluster.earlier_launches = cluster.new_agent(1);
  cluster.blocks.resize(kernel().cluster);
  for (unsigned rank = 0; rank < cluster.blocks.size(); ++rank) {
    Block& block = cluster.blocks[rank];
    block.cluster = &cluster;
    block.index = index * kernel().cluster + rank;
    block.shared.resize(kernel().shared_bytes);
    block.threads.resize(kernel().threads);
    block.warps.resize(kernel().threads / lanes);
    for (Warp& warp : block.warps) warp.banks = BankCounter(kernel().target);
    block.running = kernel().threads;
    for (unsigned number = 0; number < block.threads.size(); ++number) {
      Thread& thread = block.threads[number];
      thread.place = {number, rank, place_of(block.index), launch_.grid()};
      thread.block = &block;
      thread.warp = &block.warps[number / lanes];
      thread.warp->index = number / lanes;
      thread.warp->lanes.push_back(&thread);
      thread.now = cluster.new_agent(0);
      thread.clock = thread.tensor.fenced = Clock(index);
      thread.tick();
      if (!kernel().starts_early) thread.clock.learn(cluster.earlier_launches);
      thread.fiber = take_fiber();
      thread.fiber->start([this] { run_thread(); });
      ready_.push_back(&thread);
    }
  }
}

void Machine::run_thread() {
  try {
    if (failure_) return;
    kernel().host_entry(launch_.arguments());
    thread_->stores.each([&](const BulkCopy& store) {
      fault(store.site, "the thread ended while this store still read shared memory");
    });
    thread_->direct_loads.each(
        [&](const SmallCopy& load) { fault(load.site, "the thread ended before this load was waited for"); });
    thread_->products.each([&](const WarpGroupProduct& product) {
      fault(product.site, "the thread ended before this product was waited for");
    });
  } catch (const Abandoned&) {  // NOLINT(*-empty-catch): the failure that caused it is kept
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
}

void Machine::resume(Thread& thread) {
  thread_ = &thread;
  thread.ended = thread.fiber->resume();
  if (!thread.ended) return;
  --thread.block->running;
  idle_fibers.push_back(std::move(thread.fiber));
}

void Machine::abandon() {
  for (Cluster& cluster : clusters_) {
    for (Block& block : cluster.blocks) {
      for (Thread& thread : block.threads) {
        if (thread.fiber) resume(thread);
      }
    }
  }
}

void Machine::wait(std::vector<Thread*>& queue, const char* what, Site site) {
  Thread& self = *thread_;
  self.waits_for = what;
  self.last_seen = site;
  queue.push_back(&self);
  self.fiber->suspend();
  if (failure_) throw Abandoned{};  // NOLINT(*-exception-baseclass): a kernel must not catch it
}

void Machine::wake(std::vector<Thread*>& queue) {
  for (Thread* thread : queue) {
    thread->waits_for = nullptr;
    thread->waits_among = 0;
  }
  ready_.insert(ready_.end(), queue.begin(), queue.end());
  queue.clear();
}

void Machine::yield(Site site) { wait(ready_, nullptr, site); }

void Machine::meet(Meeting& meeting, std::size_t count, const char* what, Site site,
                   const std::function<void(const std::vector<Thread*>&)>& when_all) {
  if (meeting.waiting.size() + 1 < count) {
    thread_->waits_among = count;
    return wait(meeting.waiting, what, site);
  }
  meeting.waiting.push_back(thread_);
  for (Thread* thread : meeting.waiting) thread->warp->banks.settle(report_);
  if (when_all) when_all(meeting.waiting);
  meeting.waiting.pop_back();
  wake(meeting.waiting);
}

void Machine::meet_warp(Site site, const std::function<void(const std::vector<Thread*>&)>& when_all) {
  meet(thread_->warp->meeting, thread_->warp->lanes.size(), "its warp", site, when_all);
}

bool Machine::drops(const char* kind, Site site) {
  const auto [entry, is_new] = dropped_.try_emplace({site.file, site.line, kind});
  if (is_new) {
    const Synchronisation reached{{site.file, site.line}, kind};
    report_.synchronisations.insert(reached);
    // Turns that go round count on each other, so pacing is left out as a whole.
    const bool paces = reached.kind == Synchronisation::pacing && options_.drop && options_.drop->kind == reached.kind;
    entry->second = paces || reached == options_.drop;
  }
  return entry->second;
}

Grid Machine::place_of(std::uint32_t block) const {
  const Grid grid = launch_.grid();
  return {block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y};
}

std::string Machine::who(const Access& access) const {
  const Grid block = place_of(access.block);
  return detail::concat("block ", block.x, ',', block.y, ',', block.z, ", warp ", access.warp);
}

void run(const Launch& launch, const Chip& chip, const SimulatorOptions& options, SimulatorReport& report) {
  Machine(launch, chip, options, report).run();
}

}  // namespace tegula::sim
