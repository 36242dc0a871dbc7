#include "sim/machine.hpp"

#include <set>
#include <utility>

#include "sim/run.hpp"

namespace tegula::sim {
namespace {

thread_local Machine* running_machine = nullptr;

/// Unwinds a waiting thread once another has failed.
struct Abandoned {};

}  // namespace

Machine::Machine(const Launch& launch)
    : launch_(launch), fibers_(static_cast<std::size_t>(launch.kernel().threads) * launch.kernel().cluster) {}

Machine& Machine::current() {
  if (running_machine == nullptr) detail::fail(Error::Kind::value, "device code was called outside a launch");
  return *running_machine;
}

void Machine::run() {
  const auto restore = [](Machine* /*self*/) { running_machine = nullptr; };
  const std::unique_ptr<Machine, decltype(restore)> while_running(running_machine = this, restore);
  const Grid grid = launch_.grid();
  for (unsigned z = 0; z < grid.z; ++z) {
    for (unsigned y = 0; y < grid.y; ++y) {
      for (unsigned x = 0; x < grid.x; x += launch_.kernel().cluster) {
        start_cluster({x, y, z});
        run_cluster();
      }
    }
  }
}

void Machine::start_cluster(Grid first_block) {
  const Kernel& kernel = launch_.kernel();
  const int lanes = kernel.target == Target::gfx942 ? 64 : 32;
  blocks_ = std::vector<Block>(kernel.cluster);
  for (unsigned rank = 0; rank < blocks_.size(); ++rank) {
    Block& block = blocks_[rank];
    // All ones is a NaN in every floating-point type, so a read of memory that was never written shows.
    block.shared.assign(kernel.shared_bytes, std::byte{0xff});
    block.threads.resize(kernel.threads);
    block.warps.resize(kernel.threads / lanes);
    block.running = kernel.threads;
    for (unsigned index = 0; index < block.threads.size(); ++index) {
      Thread& thread = block.threads[index];
      thread.place = {index, rank, {first_block.x + rank, first_block.y, first_block.z}, launch_.grid()};
      thread.block = &block;
      thread.warp = &block.warps[index / lanes];
      thread.warp->lanes.push_back(&thread);
      thread.fiber = &fibers_[rank * block.threads.size() + index];
      thread.fiber->start([this] { run_thread(); });
      ready_.push_back(&thread);
    }
  }
}

void Machine::run_thread() {
  try {
    if (!failure_) launch_.kernel().host_entry(launch_.arguments());
    for (const auto& group : thread_->stores.committed) {
      if (!group.empty()) fault(group.front().site, "the thread ended while this store still read shared memory");
    }
  } catch (const Abandoned&) {  // NOLINT(*-empty-catch): the failure that caused it is kept
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
}

void Machine::resume(Thread& thread) {
  thread_ = &thread;
  thread.ended = thread.fiber->resume();
  if (thread.ended) --thread.block->running;
}

void Machine::run_cluster() {
  try {
    while (!failure_ && (!ready_.empty() || !deferred_.empty())) {
      if (!ready_.empty()) {
        Thread* next = ready_.front();
        ready_.pop_front();
        resume(*next);
      } else {
        const auto [owner, work] = std::move(deferred_.front());
        deferred_.pop_front();
        thread_ = owner;
        work();
      }
    }
    for (const Block& block : blocks_) {
      if (!failure_ && block.running > 0) report_deadlock();
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
  if (!failure_) return;
  for (Block& block : blocks_) {
    for (Thread& thread : block.threads) {
      if (!thread.ended) resume(thread);
    }
  }
  std::rethrow_exception(failure_);
}

Block& Machine::block(unsigned rank, Site site) {
  if (rank >= blocks_.size()) fault(site, "there is no block ", rank, " in a cluster of ", blocks_.size());
  if (blocks_[rank].running == 0) fault(site, "this reaches into block ", rank, " of the cluster, which has ended");
  return blocks_[rank];
}

void Machine::wait(std::vector<Thread*>& queue, const char* what, Site site) {
  Thread& self = *thread_;
  self.waits_for = what;
  self.waits_at = site;
  queue.push_back(&self);
  self.fiber->suspend();
  if (failure_) throw Abandoned{};  // NOLINT(*-exception-baseclass): a kernel must not catch it
}

void Machine::wake(std::vector<Thread*>& queue) {
  ready_.insert(ready_.end(), queue.begin(), queue.end());
  queue.clear();
}

void Machine::meet(Meeting& meeting, std::size_t count, const char* what, Site site,
                   const std::function<void()>& when_all) {
  if (meeting.waiting.size() + 1 < count) {
    wait(meeting.waiting, what, site);
    return;
  }
  if (when_all) when_all();
  wake(meeting.waiting);
}

std::string Machine::name_of_thread(const Thread& thread) const {
  const Grid block = thread.place.block;
  return detail::concat(launch_.kernel().name, ", block ", block.x, ',', block.y, ',', block.z, ", warp ",
                        thread.warp - thread.block->warps.data());
}

void Machine::report_deadlock() const {
  std::set<std::string> told;
  std::string report = "deadlock:";
  for (const Block& block : blocks_) {
    for (const Thread& thread : block.threads) {
      if (thread.ended) continue;
      const std::string wait =
          detail::concat(thread.waits_at.file, ':', thread.waits_at.line, ": waits for ", thread.waits_for);
      if (told.insert(wait).second) report += detail::concat("\n  ", wait, " (", name_of_thread(thread), ")");
    }
  }
  throw Error(Error::Kind::device, report);
}

void run(const Launch& launch) { Machine(launch).run(); }

}  // namespace tegula::sim
