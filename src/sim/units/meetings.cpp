// The barriers that threads wait at together.

#include <algorithm>
#include <cstring>
#include <utility>

#include "sim/machine.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::sim {
namespace {

/// Each thread learns all that any of them knew.
void share_clocks(const std::vector<Thread*>& threads) {
  Clock all(threads.front()->now.cluster);
  for (const Thread* thread : threads) all.join(thread->clock);
  for (Thread* thread : threads) {
    thread->clock = all;
    thread->tick();
  }
}

/// Counts the running thread at a named barrier, unless another group could be there at the same time.
NamedBarrier& arrive(int id, int threads, bool paces, Site site) {
  const Machine& machine = Machine::current();
  const Thread& thread = machine.thread();
  if (id < 1 || id > 15) machine.fault(site, "there is no named barrier ", id);
  NamedBarrier& barrier = thread.block->named_barriers[id];
  const auto is_of_my_group = [&](const NamedBarrier::Round& round) {
    if (round.threads != threads || round.paces != paces) return false;
    // Pacing joins any two neighbouring groups, so its threads are known only once they have come.
    if (paces) return &round == &barrier.open || round.come[thread.place.thread];
    return round.first->place.thread / threads == thread.place.thread / threads;
  };
  const auto has_ended = [&](Epoch over) { return thread.clock.knows(over); };
  for (const NamedBarrier::Round* round : {&barrier.open, &barrier.last}) {
    if (round->first == nullptr || is_of_my_group(*round) || std::ranges::any_of(round->over, has_ended)) continue;
    machine.fault(site, "two groups share named barrier ", id, ": nothing orders this use by ", threads,
                  " threads after the use by ", round->threads, " threads at ", round->site.file, ':', round->site.line,
                  ", among them warp ", round->first->warp->index);
  }
  if (barrier.open.first == nullptr)
    barrier.open = {.threads = threads, .paces = paces, .first = &thread, .site = site, .come = {}, .over = {}};
  barrier.open.come.set(thread.place.thread);
  ++barrier.open.count;
  return barrier;
}

void end_round(NamedBarrier& barrier, const std::vector<Thread*>& waiters) {
  barrier.last = std::exchange(barrier.open, {});
  for (const Thread* thread : waiters) barrier.last.over.push_back(thread->now);
}

}  // namespace

void sync_warp(Site site) {
  Machine& machine = Machine::current();
  if (!machine.drops("warp barrier", site)) machine.meet_warp(site, share_clocks);
}

void sync_block(Site site) {
  Machine& machine = Machine::current();
  Block& block = *machine.thread().block;
  if (!machine.drops("block barrier", site))
    machine.meet(block.meeting, block.threads.size(), "its block", site, share_clocks);
}

void meet_waves(Site site) {
  Machine& machine = Machine::current();
  Block& block = *machine.thread().block;
  if (machine.drops("wave barrier", site)) return;
  machine.meet(block.meeting, block.threads.size(), "its block", site, [&](const auto& threads) {
    Clock waited_for(block.cluster->index);
    for (const Thread* thread : threads) {
      for (const Epoch done : {thread->direct_loads.retired(), thread->reads.retired()}) {
        if (done.agent != Epoch::never) waited_for.learn(done);
      }
    }
    for (Thread* thread : threads) thread->clock.join(waited_for);
  });
}

void sync_named(int barrier, int threads, Site site) {
  Machine& machine = Machine::current();
  if (detail::is_cdna(machine.kernel().target)) {
    if (threads == machine.kernel().threads) return sync_block(site);
    machine.fault(site, "a group of ", threads, " threads cannot wait apart from its block of ",
                  machine.kernel().threads, ", because AMD's blocks have one barrier");
  }
  if (machine.drops("named barrier", site)) return;
  NamedBarrier& state = arrive(barrier, threads, false, site);
  machine.meet(state.meeting, threads, "its group of warps", site, [&](const auto& group) {
    share_clocks(group);
    end_round(state, group);
  });
}

void pace(int barrier, int threads, bool waits, Site site) {
  Machine& machine = Machine::current();
  if (detail::is_cdna(machine.kernel().target) || machine.drops(Synchronisation::pacing, site)) return;
  NamedBarrier& state = arrive(barrier, threads, true, site);
  if (state.open.count == threads) {
    end_round(state, state.meeting.waiting);
    if (waits) state.last.over.push_back(machine.thread().now);
    machine.wake(state.meeting.waiting);
  } else if (waits) {
    machine.wait(state.meeting.waiting, "its turn", site);
  }
}

void sync_cluster(Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("cluster barrier", site)) return;
  Cluster& cluster = *machine.thread().block->cluster;
  machine.meet(cluster.meeting, cluster.blocks.size() * machine.kernel().threads, "its cluster", site,
               [](const auto& threads) {
                 // The arrival is relaxed: it passes on nothing but barriers that were initialised and fenced.
                 for (const Thread* from : threads) {
                   if (from->fenced_barrier_inits.time == 0) continue;
                   for (Thread* to : threads) to->clock.learn(from->fenced_barrier_inits);
                 }
               });
}

void wait_for_earlier_launches(Site site) {
  Machine& machine = Machine::current();
  if (!machine.drops("launch wait", site))
    machine.thread().clock.learn(machine.thread().block->cluster->earlier_launches);
}

void agree(unsigned value, Site site) {
  Machine& machine = Machine::current();
  const Thread& thread = machine.thread();
  const std::size_t lanes = thread.warp->lanes.size();
  auto& first = thread.warp->agreement;
  if (first.meeting.waiting.empty()) {
    first.value = value;
    first.site = site;
  } else if (site != first.site || value != first.value) {
    const std::size_t lane = thread.place.thread % lanes;
    const std::size_t other = first.meeting.waiting.front()->place.thread % lanes;
    if (site != first.site) {
      machine.fault(site, "all of a warp's lanes must come here together, but lane ", lane, " is here and lane ", other,
                    " is at ", first.site.file, ':', first.site.line);
    }
    machine.fault(site, "this value must be uniform, but it is ", value, " in lane ", lane, " and ", first.value,
                  " in lane ", other);
  }
  machine.meet(first.meeting, lanes, "all the lanes of its warp", site);
}

const void* exchange_bytes(const void* mine, std::size_t bytes, Site site) {
  Machine& machine = Machine::current();
  Thread& thread = machine.thread();
  const std::size_t lanes = thread.warp->lanes.size();
  auto& values = thread.warp->exchanged.at(thread.exchanges++ % 2);
  values.resize(std::max(values.size(), ceil_div(lanes * bytes, sizeof(std::max_align_t))));
  std::memcpy(reinterpret_cast<std::byte*>(values.data()) + thread.place.thread % lanes * bytes, mine, bytes);
  machine.meet_warp(site);
  return values.data();
}

}  // namespace tegula::sim
