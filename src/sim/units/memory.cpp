// A simulated thread's own accesses to memory: loads, stores, small asynchronous ones and atomics.

#include <algorithm>
#include <array>
#include <cstring>

#include "sim/machine.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/sim/counted_element.hpp"

namespace tegula::sim {
namespace {

Access own(Use use, Site site) {
  Machine& machine = Machine::current();
  // A thread that spins on a load never comes back to the scheduler.
  machine.thread().last_seen = site;
  machine.step();
  return machine.access(use, Proxy::generic, machine.thread().now, site);
}

std::byte* reach_shared(std::uint32_t address, std::size_t bytes, const Access& access, SharedUse use) {
  const Machine& machine = Machine::current();
  Thread& thread = machine.thread();
  std::byte* memory = machine.shared_bytes(*thread.block, address, bytes, bytes, access.site);
  machine.check_shared(*thread.block, address, bytes, access, thread.clock);
  thread.warp->banks.add(access.site, thread.place.thread % thread.warp->lanes.size(), address, bytes, use);
  return memory;
}

void read_as(SharedUse use, void* to, std::uint32_t address, const Access& access) {
  if (use == SharedUse::read) {
    std::memcpy(to, reach_shared(address, 16, access, use), 16);
    return;
  }
  std::array<std::uint16_t, 4> run{};
  std::memcpy(run.data(), reach_shared(address, sizeof(run), access, use), sizeof(run));
  const auto* const lanes = sim::exchange(run, access.site);
  const unsigned lane = place().thread % 64;
  for (unsigned row = 0; row < 4; ++row) run.at(row) = lanes[lane / 16 * 16 + 4 * row + lane % 16 / 4].at(lane % 4);
  std::memcpy(to, run.data(), sizeof(run));
}

void start(Groups<SmallCopy>& copies, const SmallCopy& copy) {
  Machine& machine = Machine::current();
  const Epoch done = machine.open_group(copies);
  if (copy.bytes > 0)
    machine.check_global(copy.from, copy.bytes, copy.width, machine.access(Use::read, Proxy::generic, done, copy.site));
  reach_shared(copy.to, copy.width, machine.access(Use::write, Proxy::generic, done, copy.site), SharedUse::write);
  copies.open.push_back(copy);
}

/// Ends all but the last `pending` groups, with `end(work)` for each piece of them.
template <class Work, class End>
void retire(Groups<Work>& groups, int pending, const End& end) {
  const Machine& machine = Machine::current();
  for (; std::ssize(groups.committed) > pending; groups.committed.pop_front())
    std::ranges::for_each(groups.committed.front(), end);
  machine.open_group(groups);
  machine.thread().clock.learn(groups.retired());
}

void land(const SmallCopy& copy) {
  const Machine& machine = Machine::current();
  std::byte* to = machine.shared_bytes(*machine.thread().block, copy.to, copy.width, copy.width, copy.site);
  std::memset(to, 0, copy.width);
  if (copy.bytes > 0) std::memcpy(to, copy.from, copy.bytes);
}

/// A waiter could have gone on as soon as the counter reached its value, so it learns nothing that came later.
const Clock& released_on_reaching(Counter& counter, int value) {
  // From the end, as a counter may have been set back and used again.
  const auto rise = std::ranges::find_if(counter.rises.rbegin(), counter.rises.rend(),
                                         [&](const Counter::Rise& one) { return one.from < value && value <= one.to; });
  const std::size_t releases = rise == counter.rises.rend() ? 0 : rise->releases;
  if (releases < counter.joined) {
    counter.released = Clock();
    counter.joined = 0;
  }
  while (counter.joined < releases) counter.released.join(counter.releases[counter.joined++]);
  return counter.released;
}

}  // namespace

const Place& place() { return Machine::current().thread().place; }

void read_shared(void* to, std::uint32_t address, std::size_t bytes, Site site) {
  std::memcpy(to, reach_shared(address, bytes, own(Use::read, site), SharedUse::read), bytes);
}

void write_shared(std::uint32_t address, const void* from, std::size_t bytes, Site site) {
  std::memcpy(reach_shared(address, bytes, own(Use::write, site), SharedUse::write), from, bytes);
}

void read_transposing(void* to, std::uint32_t address, Site site) {
  read_as(SharedUse::transposing_read, to, address, own(Use::read, site));
}

void touch_shared(std::uint32_t address, std::size_t bytes, SharedUse use, Site site) {
  const Machine& machine = Machine::current();
  const Thread& thread = machine.thread();
  machine.shared_bytes(*thread.block, address, bytes, bytes, site);
  thread.warp->banks.add(site, thread.place.thread % thread.warp->lanes.size(), address, bytes, use);
}

std::uint32_t shared_cycles() {
  std::uint32_t cycles = 0;
  for (const Warp& warp : Machine::current().thread().block->warps) cycles += warp.banks.cycles();
  return cycles;
}

void read_global(void* to, const void* address, std::size_t bytes, Site site) {
  Machine::current().check_global(address, bytes, bytes, own(Use::read, site));
  std::memcpy(to, address, bytes);
}

void write_global(void* address, const void* from, std::size_t bytes, Site site) {
  Machine::current().check_global(address, bytes, bytes, own(Use::write, site));
  std::memcpy(address, from, bytes);
}

void refuse_slice(const char* name, int index, int count, Site site) {
  Machine::current().fault(site, name, ": the index is ", index, ", but the tile's slices are 0 to ", count - 1);
}

void refuse_corner(std::int64_t row, std::int64_t col, Site site) {
  Machine::current().fault(site, "the corner is {", row, ", ", col, "}, but a tile cannot begin before its view");
}

void copy_async(const SmallCopy& copy) { start(Machine::current().thread().copies, copy); }

void copy_commit(Site /*site*/) { Machine::current().thread().copies.commit(); }

void copy_wait(int pending, Site site) {
  Machine& machine = Machine::current();
  if (!machine.drops("copy wait", site)) retire(machine.thread().copies, pending, land);
}

void load_direct(const DirectLoad& load) {
  // The hardware takes these from scalar registers.
  agree(load.to ^ load.size * 0x9e3779b9U ^ static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(load.base)),
        load.site);
  Thread& thread = Machine::current().thread();
  const auto inside = static_cast<int>(std::clamp<std::int64_t>(std::int64_t{load.size} - load.offset, 0, load.bytes));
  const void* from = inside > 0 ? static_cast<const std::byte*>(load.base) + load.offset : nullptr;
  // It checks the range word by word.
  start(thread.direct_loads,
        {load.to + thread.place.thread % 64 * load.bytes, from, inside / 4 * 4, load.site, load.bytes});
  thread.direct_loads.commit();
}

void direct_wait(int pending, Site site) {
  Machine& machine = Machine::current();
  if (!machine.drops("load count wait", site)) retire(machine.thread().direct_loads, pending, land);
}

void read_async(void* registers, std::uint32_t address, SharedUse use, Site site) {
  const Machine& machine = Machine::current();
  auto& reads = machine.thread().reads;
  read_as(use, registers, address, machine.access(Use::read, Proxy::generic, machine.open_group(reads), site));
  reads.open.push_back({static_cast<const std::byte*>(registers), use == SharedUse::read ? 16U : 8U, site});
  reads.commit();
}

void read_counted(void* to, std::uint32_t address, std::size_t bytes, Site site) {
  const Machine& machine = Machine::current();
  auto& reads = machine.thread().reads;
  const Access access = machine.access(Use::read, Proxy::generic, machine.open_group(reads), site);
  std::memcpy(to, reach_shared(address, bytes, access, SharedUse::read), bytes);
  reads.commit();
}

void read_wait(int pending, Site site) {
  Machine& machine = Machine::current();
  if (!machine.drops("read count wait", site)) retire(machine.thread().reads, pending, [](const PendingRead&) {});
}

void touch_registers(const void* first, std::size_t bytes, Site site) {
  const Machine& machine = Machine::current();
  const auto* const begin = static_cast<const std::byte*>(first);
  machine.thread().reads.each([&](const PendingRead& read) {
    if (std::less{}(begin, read.registers + read.bytes) && std::less{}(read.registers, begin + bytes))
      machine.fault(site, "this uses registers before the wait for the read at ", read.site.file, ':', read.site.line);
  });
}

int atomic_add(int* address, int value, Ordering ordering, Site site) {
  Machine& machine = Machine::current();
  machine.yield(site);
  machine.check_global(address, sizeof(int), sizeof(int), own(Use::atomic, site));
  Counter& counter = machine.counter(address);
  if (ordering == Ordering::release) {
    counter.releases.push_back(machine.thread().clock);
    machine.thread().tick();
  }
  machine.wake(counter.waiting);
  const int held = std::exchange(*address, static_cast<int>(static_cast<unsigned>(*address) + value));
  if (*address > held) counter.rises.push_back({held, *address, counter.releases.size()});
  return held;
}

std::int64_t atomic_add(std::int64_t* address, std::int64_t value, Site site) {
  Machine& machine = Machine::current();
  machine.yield(site);
  machine.check_global(address, sizeof(value), sizeof(value), own(Use::atomic, site));
  return std::exchange(*address, detail::wrapping_add(*address, value));
}

std::uint32_t atomic_add_shared(std::uint32_t address, std::uint32_t value, Site site) {
  Machine& machine = Machine::current();
  machine.yield(site);
  const Access access = own(Use::atomic, site);
  Thread& thread = machine.thread();
  std::byte* memory = machine.shared_bytes(*thread.block, address, sizeof(value), sizeof(value), site);
  machine.check_shared(*thread.block, address, sizeof(value), access, thread.clock);
  std::uint32_t held = 0;
  std::memcpy(&held, memory, sizeof(held));
  value += held;
  std::memcpy(memory, &value, sizeof(value));
  return held;
}

void wait_until(const int* address, int value, Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("signal wait", site)) return;
  machine.check_global(address, sizeof(int), sizeof(int), own(Use::atomic, site));
  Counter& counter = machine.counter(address);
  while (*address < value) machine.wait(counter.waiting, "a counter in global memory", site);
  machine.thread().clock.join(released_on_reaching(counter, value));
}

void release_store(std::uint64_t* address, std::uint64_t value, Site site) {
  Machine& machine = Machine::current();
  machine.yield(site);
  machine.check_global(address, sizeof(value), sizeof(value), own(Use::atomic, site));
  Counter& word = machine.counter(address);
  word.releases.push_back(machine.thread().clock);
  machine.thread().tick();
  *address = value;
  machine.wake(word.waiting);
}

void wait_until_equal(const std::uint64_t* address, std::uint64_t value, Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("signal wait", site)) return;
  machine.check_global(address, sizeof(value), sizeof(value), own(Use::atomic, site));
  Counter& word = machine.counter(address);
  while (*address != value) machine.wait(word.waiting, "a word in global memory", site);
  if (!word.releases.empty()) machine.thread().clock.join(word.releases.back());
}

}  // namespace tegula::sim
