// Barriers in shared memory, and the copy engine that signals them.

#include <algorithm>
#include <array>
#include <cstring>

#include "sim/machine.hpp"
#include "sim/units/barriers.hpp"
#include "tegula/layout/swizzle.hpp"

namespace tegula::sim {
namespace {

using detail::TensorMapSpec;

constexpr int chunk_bytes = 16;

void end_phase_if_due(Barrier& barrier) {
  if (barrier.pending > 0 || barrier.bytes != 0) return;
  barrier.pending = barrier.arrivals;
  barrier.released = barrier.gathered;
  ++barrier.phase;
  Machine::current().wake(barrier.waiting);
}

/// Sixteen bytes of a box, of which the first `inside` lie in the matrix.
struct Chunk {
  std::uint32_t address;
  std::byte* shared;
  std::byte* global;
  std::size_t inside;
};

/// Gives the box's size.
template <class Visitor>
int each_chunk(Block& block, const BulkCopy& copy, const Visitor& visit) {
  const Machine& machine = Machine::current();
  TensorMapSpec spec;
  std::memcpy(static_cast<void*>(&spec), copy.map.bytes.data(), sizeof(spec));
  if (spec.element_bytes == 0) machine.fault(copy.site, "the bulk view was never made from a matrix");
  const std::int64_t first_byte = std::int64_t{copy.corner.element} * spec.element_bytes;
  if (first_byte % chunk_bytes != 0) {
    machine.fault(copy.site, "a bulk copy begins at element ", copy.corner.element,
                  " of a line, which is no multiple of 16 bytes");
  }
  const std::int64_t layer = copy.corner.layer;
  const int line_bytes = spec.box_length * spec.element_bytes;
  const int box_bytes = line_bytes * spec.box_lines;
  const Swizzle swizzle = Swizzle::for_lines_of(spec.swizzle_bytes);
  std::byte* box = machine.shared_bytes(block, copy.shared, box_bytes, copy.adds_floats ? chunk_bytes : 128, copy.site);
  for (int offset = 0; offset < box_bytes; offset += chunk_bytes) {
    const std::int64_t line = std::int64_t{copy.corner.line} + offset / line_bytes;
    const std::int64_t byte = first_byte + offset % line_bytes;
    const bool in_a_line = line >= 0 && line < spec.lines && byte >= 0 && layer >= 0 && layer < spec.layers;
    const std::size_t inside =
        in_a_line ? std::clamp<std::int64_t>(spec.length * spec.element_bytes - byte, 0, chunk_bytes) : 0;
    const std::uint32_t address = swizzle(copy.shared + offset);
    visit(Chunk{address, box + (address - copy.shared),
                static_cast<std::byte*>(spec.address) +
                    (inside > 0 ? layer * spec.layer_bytes + line * spec.stride_bytes + byte : 0),
                inside});
  }
  return box_bytes;
}

void add_floats(const Chunk& chunk) {
  std::array<float, chunk_bytes / sizeof(float)> terms{};
  std::memcpy(terms.data(), chunk.shared, chunk_bytes);
  auto* const sums = reinterpret_cast<float*>(chunk.global);
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += terms[i];
}

void start_load(const BulkCopy& copy, std::uint32_t address, unsigned rank) {
  Machine& machine = Machine::current();
  Barrier& barrier = barrier_at(machine.thread().block->cluster->blocks[rank], address, copy.site);
  if (barrier.initialiser->fenced_barrier_inits.time < barrier.initialised.time) {
    machine.fault(copy.site, "no fence follows the initialisation of the barrier at offset ", address - shared_base,
                  ", so the copy engine may not see it");
  }
  ++barrier.last_load.time;
  const Access read = machine.access(Use::read, Proxy::asynchronous, barrier.last_load, copy.site);
  const Access write = machine.access(Use::write, Proxy::asynchronous, barrier.last_load, copy.site);
  Block& block = machine.visit(rank, write);
  each_chunk(block, copy, [&](const Chunk& chunk) {
    if (chunk.inside > 0) machine.check_global(chunk.global, chunk.inside, chunk_bytes, read);
    machine.check_shared(block, chunk.address, chunk_bytes, write, machine.thread().clock);
  });
  machine.defer([&block, &barrier, copy, done = write.done] {
    barrier.bytes -= each_chunk(block, copy, [](const Chunk& chunk) {
      std::memset(chunk.shared, 0, chunk_bytes);
      std::memcpy(chunk.shared, chunk.global, chunk.inside);
    });
    barrier.gathered.learn(done);
    end_phase_if_due(barrier);
  });
}

}  // namespace

Barrier& barrier_at(Block& block, std::uint32_t address, Site site) {
  const Machine& machine = Machine::current();
  const auto found = block.barriers.find(address);
  if (found == block.barriers.end() || !machine.thread().clock.knows(found->second.initialised)) {
    machine.fault(site, "nothing orders this use of the barrier at offset ", address - shared_base,
                  " after its initialisation");
  }
  return found->second;
}

void arrive_at(Barrier& barrier, const Clock& clock, int expected_bytes, Site site) {
  if (barrier.pending == 0)
    Machine::current().fault(site, "the barrier has had all ", barrier.arrivals, " arrivals of this phase");
  barrier.gathered.join(clock);
  barrier.bytes += expected_bytes;
  --barrier.pending;
  end_phase_if_due(barrier);
}

detail::TensorMap encode(const TensorMapSpec& spec) {
  detail::TensorMap map{};
  static_assert(sizeof(spec) <= sizeof(map));
  std::memcpy(map.bytes.data(), &spec, sizeof(spec));
  return map;
}

void barrier_init(std::uint32_t barrier, int arrivals, Site site) {
  const Machine& machine = Machine::current();
  Thread& thread = machine.thread();
  Cluster& cluster = *thread.block->cluster;
  machine.shared_bytes(*thread.block, barrier, 8, 8, site);
  if (thread.barrier_inits.time == 0) thread.barrier_inits = cluster.new_agent(0);
  ++thread.barrier_inits.time;
  thread.clock.learn(thread.barrier_inits);
  thread.block->barriers[barrier] = {.arrivals = arrivals,
                                     .pending = arrivals,
                                     .waiting = {},
                                     .initialiser = &thread,
                                     .initialised = thread.barrier_inits,
                                     .last_load = cluster.new_agent(0),
                                     .gathered = Clock(cluster.index),
                                     .released = Clock(cluster.index)};
}

void fence_barrier_init(Site site) {
  Machine& machine = Machine::current();
  if (!machine.drops("barrier fence", site)) machine.thread().fenced_barrier_inits = machine.thread().barrier_inits;
}

void fence_async_proxy(Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("proxy fence", site)) return;
  machine.thread().clock.fence();
  machine.thread().tick();
}

void allow_unwritten(std::uint32_t first, int bytes) {
  const Machine& machine = Machine::current();
  Block& block = *machine.thread().block;
  std::memset(machine.shared_bytes(block, first, bytes, chunk_bytes, {}), 0xff, bytes);
  block.history.allow_unwritten(first, bytes);
}

void barrier_arrive(std::uint32_t barrier, unsigned rank, int expected_bytes, Site site) {
  const Machine& machine = Machine::current();
  Thread& thread = machine.thread();
  Barrier& state =
      barrier_at(machine.visit(rank, machine.access(Use::atomic, Proxy::generic, thread.now, site)), barrier, site);
  arrive_at(state, thread.clock, expected_bytes, site);
  thread.tick();
}

void barrier_wait(std::uint32_t barrier, unsigned parity, Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("mbarrier wait", site)) return;
  Barrier& state = barrier_at(*machine.thread().block, barrier, site);
  while (state.phase % 2 == parity) machine.wait(state.waiting, "a barrier in shared memory", site);
  machine.thread().clock.join(state.released);
}

void bulk_load(const BulkCopy& copy, std::uint32_t barrier, unsigned blocks) {
  const Machine& machine = Machine::current();
  if (blocks >> machine.kernel().cluster != 0)
    machine.fault(copy.site, "this multicast names a block outside the cluster");
  for (unsigned rank = 0; blocks >> rank != 0; ++rank) {
    if ((blocks >> rank & 1U) != 0) start_load(copy, barrier, rank);
  }
}

void bulk_store(const BulkCopy& copy) {
  Machine& machine = Machine::current();
  // Only a load's corner may be negative: the CUDA programming guide, "Negative indices and out of bounds".
  if (copy.corner.element < 0 || copy.corner.line < 0)
    machine.fault(copy.site, "a bulk store begins before the matrix, at element ", copy.corner.element, " of line ",
                  copy.corner.line);
  Thread& thread = machine.thread();
  const Access read = machine.access(Use::read, Proxy::asynchronous, machine.open_group(thread.stores), copy.site);
  Access write = machine.access(copy.adds_floats ? Use::atomic : Use::write, Proxy::asynchronous, read.done, copy.site);
  // A kernel waits only until a store has read its tile.
  write.done.time = Epoch::never;
  each_chunk(*thread.block, copy, [&](const Chunk& chunk) {
    if (chunk.inside == 0) return;
    machine.check_shared(*thread.block, chunk.address, chunk_bytes, read, thread.clock);
    machine.check_global(chunk.global, chunk_bytes, chunk_bytes, write);
  });
  thread.stores.open.push_back(copy);
}

void bulk_add(float* to, std::uint32_t from, int bytes, Site site) {
  if (bytes <= 0 || bytes % chunk_bytes != 0)
    Machine::current().fault(site, "a bulk addition has ", bytes, " bytes, which is no positive multiple of 16");
  const int count = bytes / 4;
  const TensorMapSpec run{
      .address = to, .length = count, .lines = 1, .element_bytes = 4, .box_length = count, .box_lines = 1};
  bulk_store({from, encode(run), {}, site, true});
}

void bulk_commit(Site /*site*/) { Machine::current().thread().stores.commit(); }

void bulk_wait_read(int pending, Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("store wait", site)) return;
  Thread& thread = machine.thread();
  for (auto& groups = thread.stores.committed; std::ssize(groups) > pending; groups.pop_front()) {
    for (const BulkCopy& copy : groups.front()) {
      // As on an H100, a line that ends within 16 bytes gets all of them.
      each_chunk(*thread.block, copy, [&](const Chunk& chunk) {
        if (copy.adds_floats) return add_floats(chunk);
        std::memcpy(chunk.global, chunk.shared, chunk.inside > 0 ? chunk_bytes : 0);
      });
    }
  }
  machine.open_group(thread.stores);
  thread.clock.learn(thread.stores.retired());
}

}  // namespace tegula::sim
