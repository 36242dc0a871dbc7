// Barriers in shared memory, and the copy engine that signals them.

#include <algorithm>
#include <cstring>

#include "sim/machine.hpp"
#include "sim/run.hpp"
#include "tegula/layout/swizzle.hpp"
#include "tegula/sim/asynchronous.hpp"

namespace tegula::sim {
namespace {

using detail::TensorMapSpec;

Barrier& barrier_at(Block& block, std::uint32_t address, Site site) {
  const auto found = block.barriers.find(address);
  if (found == block.barriers.end()) {
    Machine::current().fault(site, "the barrier at offset ", address - shared_base, " has not been initialised");
  }
  return found->second;
}

void end_phase_if_due(Barrier& barrier) {
  if (barrier.pending > 0 || barrier.bytes != 0) return;
  barrier.pending = barrier.arrivals;
  ++barrier.phase;
  Machine::current().wake(barrier.waiting);
}

TensorMapSpec decode(const detail::TensorMap& map) {
  TensorMapSpec spec;
  std::memcpy(static_cast<void*>(&spec), map.bytes.data(), sizeof(spec));
  return spec;
}

/// Calls `move(shared, global, bytes)` for each 16 bytes of a box, with how many of them lie inside the matrix.
/// Gives the box's size.
template <class Move>
int each_chunk(Block& block, const BulkCopy& copy, const Move& move) {
  constexpr int chunk = 16;
  const TensorMapSpec spec = decode(copy.map);
  if (spec.element_bytes == 0) Machine::current().fault(copy.site, "the bulk view was never made from a matrix");
  const std::int64_t first_byte = std::int64_t{copy.element} * spec.element_bytes;
  if (first_byte % chunk != 0) {
    Machine::current().fault(copy.site, "a bulk copy begins at element ", copy.element,
                             " of a line, which is no multiple of 16 bytes");
  }
  const int line_bytes = spec.box_length * spec.element_bytes;
  const int box_bytes = line_bytes * spec.box_lines;
  const Swizzle swizzle = Swizzle::for_lines_of(spec.swizzle_bytes);
  std::byte* box = shared_bytes(block, copy.shared, box_bytes, 128, copy.site);
  for (int offset = 0; offset < box_bytes; offset += chunk) {
    const std::int64_t line = std::int64_t{copy.line} + offset / line_bytes;
    const std::int64_t byte = first_byte + offset % line_bytes;
    const bool inside = line >= 0 && line < spec.lines && byte >= 0;
    const auto bytes = inside ? std::clamp<std::int64_t>(spec.length * spec.element_bytes - byte, 0, chunk) : 0;
    move(box + (swizzle(copy.shared + offset) - copy.shared),
         static_cast<std::byte*>(spec.address) + (bytes > 0 ? line * spec.stride_bytes + byte : 0), bytes);
  }
  return box_bytes;
}

}  // namespace

detail::TensorMap encode(const TensorMapSpec& spec) {
  detail::TensorMap map{};
  static_assert(sizeof(spec) <= sizeof(map));
  std::memcpy(map.bytes.data(), &spec, sizeof(spec));
  return map;
}

void barrier_init(std::uint32_t barrier, int arrivals, Site site) {
  Block& block = *Machine::current().thread().block;
  shared_bytes(block, barrier, 8, 8, site);
  block.barriers[barrier] = {.arrivals = arrivals, .pending = arrivals, .waiting = {}};
}

void barrier_arrive(std::uint32_t barrier, unsigned rank, int expected_bytes, Site site) {
  Machine& machine = Machine::current();
  Barrier& state = barrier_at(machine.block(rank, site), barrier, site);
  if (state.pending == 0) machine.fault(site, "the barrier has had all ", state.arrivals, " arrivals of this phase");
  state.bytes += expected_bytes;
  --state.pending;
  end_phase_if_due(state);
}

void barrier_wait(std::uint32_t barrier, unsigned parity, Site site) {
  Machine& machine = Machine::current();
  Barrier& state = barrier_at(*machine.thread().block, barrier, site);
  while (state.phase % 2 == parity) machine.wait(state.waiting, "a barrier in shared memory", site);
}

void bulk_load(const BulkCopy& copy, std::uint32_t barrier, unsigned blocks) {
  Machine& machine = Machine::current();
  for (unsigned rank = 0; blocks >> rank != 0; ++rank) {
    if ((blocks >> rank & 1U) == 0) continue;
    // From now until it lands, the box holds nothing that a kernel may rely on.
    each_chunk(
        machine.block(rank, copy.site), copy,
        [](std::byte* shared, const std::byte* /*global*/, std::size_t /*bytes*/) { std::memset(shared, 0xff, 16); });
    machine.defer([&machine, copy, barrier, rank] {
      Block& block = machine.block(rank, copy.site);
      Barrier& state = barrier_at(block, barrier, copy.site);
      state.bytes -= each_chunk(block, copy, [](std::byte* shared, const std::byte* global, std::size_t bytes) {
        std::memset(shared, 0, 16);
        std::memcpy(shared, global, bytes);
      });
      end_phase_if_due(state);
    });
  }
}

void bulk_store(const BulkCopy& copy) { Machine::current().thread().stores.open.push_back(copy); }

void bulk_commit(Site /*site*/) { Machine::current().thread().stores.commit(); }

void bulk_wait_read(int pending, Site /*site*/) {
  Thread& thread = Machine::current().thread();
  for (auto& groups = thread.stores.committed; std::ssize(groups) > pending; groups.pop_front()) {
    for (const BulkCopy& copy : groups.front()) {
      each_chunk(*thread.block, copy, [](const std::byte* shared, std::byte* global, std::size_t bytes) {
        // As on an H100, a line that ends within 16 bytes gets all of them.
        if (bytes > 0) std::memcpy(global, shared, 16);
      });
    }
  }
}

}  // namespace tegula::sim
