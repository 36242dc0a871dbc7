// The machine's checks on each access to memory, and their reports.

#include <algorithm>
#include <array>

#include "sim/machine.hpp"

namespace tegula::sim {
namespace {

const char* name_of(const Access& access) {
  constexpr std::array plain{"read", "write", "atomic"};
  constexpr std::array asynchronous{"asynchronous read", "asynchronous write", "asynchronous atomic"};
  return (access.proxy == Proxy::generic ? plain : asynchronous).at(static_cast<std::size_t>(access.use));
}

}  // namespace

std::byte* Machine::shared_bytes(Block& block, std::uint32_t address, std::size_t bytes, std::size_t alignment,
                                 Site site) const {
  const std::int64_t offset = std::int64_t{address} - shared_base;
  if (offset < 0 || offset + bytes > block.shared.size()) {
    fault(site, "an access of ", bytes, " bytes at offset ", offset, " is outside the block's ", block.shared.size(),
          " bytes of shared memory");
  }
  if (address % alignment != 0)
    fault(site, "a shared access at offset ", offset, " is not aligned to ", alignment, " bytes");
  return block.shared.data() + offset;
}

void Machine::check_shared(Block& block, std::uint32_t address, std::size_t bytes, const Access& access,
                           const Clock& before) const {
  if (const auto hazard = block.history.add(address, bytes, access, before)) {
    report_hazard(*hazard, detail::concat("shared memory at offset ", hazard->address - shared_base), access);
  }
}

void Machine::check_global(const void* address, std::size_t bytes, std::size_t alignment, const Access& access) {
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  if (first % alignment != 0)
    fault(access, "a global ", name_of(access), " at ", address, " is not aligned to ", alignment, " bytes");
  const auto next = chip_.allocations.upper_bound(first);
  if (next == chip_.allocations.begin() || first + bytes > std::prev(next)->first + std::prev(next)->second) {
    fault(access, "a global ", name_of(access), " of ", bytes, " bytes at ", address,
          " is outside every allocation on the device");
  }
  if (!thread_->clock.knows(thread_->block->cluster->earlier_launches)) {
    fault(access, "this ", name_of(access), " at ", address, " can come before the earlier launches have ended");
  }
  if (const auto hazard = global_history_.add(first, bytes, access, thread_->clock)) {
    report_hazard(*hazard, detail::concat("global memory at 0x", std::hex, hazard->address), access);
  }
}

void Machine::check_tensor(TensorAddress first, int lanes, int columns, const Access& access,
                           const Clock& before) const {
  TensorMemory& memory = thread_->block->tensor;
  if (first.lane() % 16 != 0 || first.lane() + lanes > TensorAddress::lanes)
    fault(access, "this ", name_of(access), " of ", lanes, " lanes of tensor memory begins at lane ", first.lane());
  if (first.column() < memory.first || first.column() + columns > memory.first + memory.columns) {
    fault(access, "this ", name_of(access), " is of tensor memory's columns ", first.column(), " to ",
          first.column() + columns - 1, ", which are not allocated");
  }
  for (int band = first.lane() / 16; band < (first.lane() + lanes) / 16; ++band) {
    if (const auto hazard =
            memory.history.add(band * TensorAddress::columns + first.column(), columns, access, before)) {
      report_hazard(
          *hazard,
          detail::concat("tensor memory at lane ", 16 * band, ", column ", hazard->address % TensorAddress::columns),
          access);
    }
  }
}

void Machine::report_hazard(const Hazard& hazard, const std::string& place, const Access& access) const {
  const Access& earlier = hazard.earlier;
  const std::string other =
      detail::concat("the ", name_of(earlier), " at ", earlier.site.file, ':', earlier.site.line, " by ", who(earlier));
  switch (hazard.kind) {
    case Hazard::Kind::race:
      fault(access, "race: nothing orders this ", name_of(access), " of ", place, " after ", other);
    case Hazard::Kind::unfenced:
      fault(access, "no proxy fence lies between this ", name_of(access), " of ", place, " and ", other);
    case Hazard::Kind::unfenceable:
      fault(access, "no proxy fence lies between this ", name_of(access), " of ", place, " and ", other,
            "; there is none for global memory, so the two must be in different launches");
    case Hazard::Kind::never_written: break;
  }
  fault(access, "this reads ", place, ", which was never written");
}

Block& Machine::visit(unsigned rank, const Access& visit) const {
  auto& blocks = thread_->block->cluster->blocks;
  if (rank >= blocks.size()) fault(visit, "there is no block ", rank, " in a cluster of ", blocks.size());
  if (blocks[rank].running == 0) fault(visit, "this reaches into block ", rank, " of the cluster, which has ended");
  blocks[rank].visits.insert_or_assign(visit.done.agent, visit);
  return blocks[rank];
}

void Machine::check_ended(const Block& block) const {
  if (block.tensor.columns > 0) fault(block.tensor.allocation, "this tensor memory is never freed");
  for (const auto& [index, group] : block.warp_groups) {
    if (group.unfinished.empty()) continue;
    const WarpGroup::Instruction& first = group.unfinished.front();
    fault(Access{.done = {}, .block = block.index, .warp = first.warp, .site = first.site},
          "all four warps of a warp group must issue this ", first.name, ", but only ", first.issuers, " threads did");
  }
  for (const auto& [agent, visit] : block.visits) {
    const auto waited = [done = visit.done](const Thread& thread) { return thread.clock.knows(done); };
    if (std::ranges::none_of(block.threads, waited)) {
      fault(visit, "this reaches into block ", block.threads.front().place.rank,
            " of the cluster, which ends without waiting for it");
    }
  }
}

}  // namespace tegula::sim
