// A simulated thread's ordinary accesses to memory, and its barriers.

#include "tegula/sim/thread.hpp"

#include <cstring>

#include "sim/machine.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::sim {
namespace {

void check_global(const void* address, std::size_t bytes, Site site) {
  if (reinterpret_cast<std::uintptr_t>(address) % bytes != 0) {
    Machine::current().fault(site, "a global access of ", bytes, " bytes at ", address, " is misaligned");
  }
}

}  // namespace

const Place& place() { return Machine::current().thread().place; }

std::byte* shared_bytes(Block& block, std::uint32_t address, std::size_t bytes, std::size_t alignment, Site site) {
  const std::int64_t offset = std::int64_t{address} - shared_base;
  if (offset < 0 || offset + bytes > block.shared.size()) {
    Machine::current().fault(site, "an access of ", bytes, " bytes at offset ", offset, " is outside the block's ",
                             block.shared.size(), " bytes of shared memory");
  }
  if (address % alignment != 0) {
    Machine::current().fault(site, "a shared access at offset ", offset, " is not aligned to ", alignment, " bytes");
  }
  return block.shared.data() + offset;
}

void read_shared(void* to, std::uint32_t address, std::size_t bytes, Site site) {
  std::memcpy(to, shared_bytes(*Machine::current().thread().block, address, bytes, bytes, site), bytes);
}

void write_shared(std::uint32_t address, const void* from, std::size_t bytes, Site site) {
  std::memcpy(shared_bytes(*Machine::current().thread().block, address, bytes, bytes, site), from, bytes);
}

void read_global(void* to, const void* address, std::size_t bytes, Site site) {
  check_global(address, bytes, site);
  std::memcpy(to, address, bytes);
}

void write_global(void* address, const void* from, std::size_t bytes, Site site) {
  check_global(address, bytes, site);
  std::memcpy(address, from, bytes);
}

void sync_warp(Site site) {
  Machine& machine = Machine::current();
  Warp& warp = *machine.thread().warp;
  machine.meet(warp.meeting, warp.lanes.size(), "its warp", site);
}

void sync_block(Site site) {
  Machine& machine = Machine::current();
  Block& block = *machine.thread().block;
  machine.meet(block.meetings[0], block.threads.size(), "its block", site);
}

void sync_named(int barrier, int threads, Site site) {
  Machine& machine = Machine::current();
  auto& meetings = machine.thread().block->meetings;
  if (barrier < 1 || barrier >= std::ssize(meetings)) machine.fault(site, "there is no named barrier ", barrier);
  machine.meet(meetings.at(barrier), threads, "its group of warps", site);
}

void sync_cluster(Site site) {
  Machine& machine = Machine::current();
  const std::size_t threads = machine.blocks().size() * machine.thread().block->threads.size();
  machine.meet(machine.cluster_meeting(), threads, "its cluster", site);
}

const void* exchange_bytes(const void* mine, std::size_t bytes, Site site) {
  Thread& thread = Machine::current().thread();
  const std::size_t lanes = thread.warp->lanes.size();
  auto& values = thread.warp->exchanged.at(thread.exchanges++ % 2);
  values.resize(std::max(values.size(), ceil_div(lanes * bytes, sizeof(std::max_align_t))));
  std::memcpy(reinterpret_cast<std::byte*>(values.data()) + thread.place.thread % lanes * bytes, mine, bytes);
  sync_warp(site);
  return values.data();
}

}  // namespace tegula::sim
