// Tensor memory's allocation, and the threads' own loads, stores and fences.

#include <bit>

#include "sim/machine.hpp"
#include "tegula/layout/fragment.hpp"

namespace tegula::sim {
namespace {

/// The running warp's access to some of its own lanes.
void start(Groups<Site> TensorWork::* stream, Use use, TensorAddress first, int lanes, int columns, Site site) {
  Machine& machine = Machine::current();
  agree(first.bits, site);
  const Warp& warp = *machine.thread().warp;
  const int own = static_cast<int>(warp.index % 4) * 32;
  if (first.lane() < own || first.lane() + lanes > own + 32) {
    machine.fault(site, "this reaches tensor memory's lanes ", first.lane(), " to ", first.lane() + lanes - 1,
                  ", but the warp has only ", own, " to ", own + 31);
  }
  // The warp issues it as one, and its first lane's groups stand for all.
  machine.meet_warp(site, [&](const auto& threads) {
    Clock before(machine.thread().now.cluster);
    for (const Thread* lane : threads) before.join(lane->tensor.fenced);
    const Epoch done = machine.open_group(warp.lanes.front()->tensor.*stream);
    machine.check_tensor(first, lanes, columns, machine.access(use, Proxy::asynchronous, done, site), before);
  });
}

void wait_for(Groups<Site> TensorWork::* stream, const char* kind, Site site) {
  Machine& machine = Machine::current();
  if (machine.drops(kind, site)) return;
  Groups<Site>& groups = machine.thread().warp->lanes.front()->tensor.*stream;
  machine.meet_warp(site, [&](const auto& lanes) {
    const Epoch done = machine.open_group(groups);
    ++groups.open_group.time;
    for (Thread* lane : lanes) {
      lane->tensor.waited_for.push_back(done);
      lane->tensor.fenced.learn(done);
    }
  });
}

}  // namespace

void tensor_allocate(std::uint32_t slot, int columns, Site site) {
  Machine& machine = Machine::current();
  agree(slot ^ static_cast<unsigned>(columns) << 20U, site);
  machine.meet_warp(site, [&](const auto& /*lanes*/) {
    TensorMemory& memory = machine.thread().block->tensor;
    if (!memory.words.empty()) machine.fault(site, "a block can allocate tensor memory only once");
    if (columns < 32 || columns > TensorAddress::columns || !std::has_single_bit(static_cast<unsigned>(columns)))
      machine.fault(site, "tensor memory comes in a power of two of columns from 32 to 512, and not in ", columns);
    // The last columns, so that an address which forgot its base is caught.
    memory.first = TensorAddress::columns - columns;
    memory.columns = columns;
    memory.allocation = machine.access(Use::write, Proxy::generic, {}, site);
    memory.words.resize(std::size_t{TensorAddress::lanes} * TensorAddress::columns);
    write_shared(slot, &memory.first, sizeof(memory.first), site);
  });
}

void tensor_free(TensorAddress first, int columns, Site site) {
  Machine& machine = Machine::current();
  agree(first.bits, site);
  machine.meet_warp(site, [&](const auto& lanes) {
    TensorMemory& memory = machine.thread().block->tensor;
    if (memory.columns == 0 || first.lane() != 0 || first.column() != memory.first || columns != memory.columns) {
      machine.fault(site, "this frees ", columns, " columns of tensor memory from ", first.column(),
                    ", which is not what the block has allocated");
    }
    Clock before(machine.thread().now.cluster);
    for (const Thread* lane : lanes) before.join(lane->clock);
    machine.check_tensor(first, TensorAddress::lanes, columns, machine.access(Use::write, Proxy::generic, {}, site),
                         before);
    memory.columns = 0;
  });
}

void tensor_fence_after_waits(Site site) {
  Machine& machine = Machine::current();
  if (!machine.drops("tensor fence after waits", site)) machine.thread().tensor.fenced.join(machine.thread().clock);
}

void tensor_fence_before_arrivals(Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("tensor fence before arrivals", site)) return;
  Thread& thread = machine.thread();
  for (const Epoch done : std::exchange(thread.tensor.waited_for, {})) thread.clock.learn(done);
}

void tensor_load(std::array<std::uint32_t, 32>& words, TensorAddress from, Site site) {
  using Fragment = detail::NvidiaFragment;
  start(&TensorWork::loads, Use::read, from, Fragment::rows, 64, site);
  const Thread& thread = Machine::current().thread();
  for (unsigned i = 0; i < words.size(); ++i) {
    const Position at = Fragment::position(thread.place.thread % Fragment::lanes, i % Fragment::elements);
    words.at(i) = thread.block->tensor[from.moved(at.row, at.col + static_cast<int>(i / Fragment::elements) * 16)];
  }
}

void tensor_store(TensorAddress to, const std::array<std::uint32_t, 4>& words, Site site) {
  start(&TensorWork::stores, Use::write, to, 32, 4, site);
  const Thread& thread = Machine::current().thread();
  for (int i = 0; i < 4; ++i)
    thread.block->tensor[to.moved(static_cast<int>(thread.place.thread % 32), i)] = words.at(i);
}

void tensor_load_wait(Site site) { wait_for(&TensorWork::loads, "tensor load wait", site); }
void tensor_store_wait(Site site) { wait_for(&TensorWork::stores, "tensor store wait", site); }

}  // namespace tegula::sim
