// The warp groups' matrix unit. A product reads its operands only when a wait requires it to be done.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

#include "sim/machine.hpp"
#include "sim/units/shared_operand.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/formats/element.hpp"
#include "tegula/layout/fragment.hpp"

namespace tegula::sim {
namespace {

using Fragment = detail::NvidiaFragment;
using Operand = WarpGroupProduct::Operand;
constexpr unsigned depth_bytes = SharedRows::depth_bytes;
constexpr int widest = 256;

/// The rows of an operand that one warp reads.
struct Rows : SharedRows {
  Rows(const Operand& operand, unsigned from, unsigned rows)
      : SharedRows{operand.descriptor, operand.transposed, static_cast<unsigned>(size_of(operand.dtype)), from, rows},
        dtype(operand.dtype) {}

  DType dtype;
};

Rows rows_of_a(const Warp& warp, const WarpGroupProduct& product) {
  return {product.a, warp.index % 4 * Fragment::rows, Fragment::rows};
}
Rows rows_of_b(const WarpGroupProduct& product) { return {product.b, 0, static_cast<unsigned>(product.n)}; }

/// Rows of an operand, by k and then by row.
using Panel = std::array<std::array<float, widest>, depth_bytes>;

template <class T>
void read_as(Panel& to, const Block& block, const Rows& rows, Site site) {
  rows.each_chunk(site, [&](std::uint32_t address, unsigned row, unsigned k) {
    std::array<T, 16 / sizeof(T)> values{};
    std::memcpy(static_cast<void*>(values.data()), &block.shared[address - shared_base], sizeof(values));
    for (unsigned i = 0; i < values.size(); ++i)
      (rows.transposed ? to[k][row + i] : to[k + i][row]) = static_cast<float>(values[i]);
  });
}

void read(Panel& to, const Block& block, const Rows& rows, Site site) {
  switch (rows.dtype) {
    case DType::float16: return read_as<fp16>(to, block, rows, site);
    case DType::float8_e4m3fn: return read_as<fp8_e4m3>(to, block, rows, site);
    case DType::float8_e5m2: return read_as<fp8_e5m2>(to, block, rows, site);
    case DType::int8: return read_as<std::int8_t>(to, block, rows, site);
    default: return read_as<bf16>(to, block, rows, site);
  }
}

/// A warp's fragment of A, from the registers of the `index`th product in its lanes' oldest group.
void read_registers(Panel& to, const Warp& warp, std::size_t index) {
  for (unsigned lane = 0; lane < Fragment::lanes; ++lane) {
    const WarpGroupProduct& product = warp.lanes[lane]->products.committed.front().at(index);
    if (!std::ranges::equal(product.a_as_issued, std::span(product.a_registers, product.a_as_issued.size())))
      Machine::current().fault(product.site, "this product's A is changed before the wait for it");
    const auto halves = std::bit_cast<std::array<std::uint16_t, Fragment::elements>>(product.a_as_issued);
    for (unsigned i = 0; i < halves.size(); ++i) {
      const Position at = Fragment::position(lane, i);
      to[at.col][at.row] = product.a.dtype == DType::float16 ? static_cast<float>(fp16::from_bits(halves[i]))
                                                             : static_cast<float>(bf16::from_bits(halves[i]));
    }
  }
}

/// A sum of fp8 products is cut to 14 significant bits, so a kernel that keeps a long one in the unit goes wrong here
/// too.
float cut_short(float sum) {
  return std::isfinite(sum) ? std::bit_cast<float>(std::bit_cast<std::uint32_t>(sum) & ~0x3ffU) : sum;
}

/// Does one warp's 16 rows of the `index`th product in its lanes' oldest group.
void multiply(const Warp& warp, std::size_t index) {
  const Thread& leader = *warp.lanes.front();
  const WarpGroupProduct& product = leader.products.committed.front()[index];
  Panel a;
  Panel b;
  if (product.a_registers != nullptr) {
    read_registers(a, warp, index);
  } else {
    read(a, *leader.block, rows_of_a(warp, product), product.site);
  }
  read(b, *leader.block, rows_of_b(product), product.site);

  // 32 products of int8 add up exactly in a float.
  const std::size_t size = size_of(product.a.dtype);
  std::array<std::array<float, widest>, Fragment::rows> result{};
  for (int row = 0; row < Fragment::rows; ++row) {
    for (std::size_t k = 0; k < depth_bytes / size; ++k) {
      for (int col = 0; col < product.n; ++col) result[row][col] += a[k][row] * b[k][col];
    }
  }
  for (unsigned lane = 0; lane < Fragment::lanes; ++lane) {
    void* sums = warp.lanes[lane]->products.committed.front().at(index).sum;
    for (int i = 0; i < product.n / 2; ++i) {
      const Position at = Fragment::position(lane, i % Fragment::elements);
      const float term = result[at.row][at.col + i / Fragment::elements * Fragment::cols];
      if (product.a.dtype == DType::int8) {
        std::int32_t& sum = static_cast<std::int32_t*>(sums)[i];
        sum = detail::wrapping_add(product.accumulate ? sum : 0, static_cast<std::int32_t>(term));
      } else {
        float& sum = static_cast<float*>(sums)[i];
        sum = (product.accumulate ? sum : 0) + term;
        if (size == 1) sum = cut_short(sum);
      }
    }
  }
}

/// Whether `one` is among `count` registers from `first` on.
bool is_among(const void* one, const void* first, int count) {
  return std::less_equal<>()(first, one) && std::less<>()(one, static_cast<const std::uint32_t*>(first) + count);
}

/// Holds the running thread's next instruction against that of the first in its warp group to get so far.
void issue(const char* name, Site site, const decltype(WarpGroup::Instruction::operands)& operands = {}) {
  const Machine& machine = Machine::current();
  Thread& thread = machine.thread();
  WarpGroup& group = thread.block->warp_groups[thread.place.thread / WarpGroup::threads];
  const std::size_t index = thread.group_instructions++ - group.finished;
  if (index == group.unfinished.size()) group.unfinished.push_back({name, site, operands, thread.warp->index});
  WarpGroup::Instruction& first = group.unfinished[index];
  if (std::string_view(name) != first.name || site != first.site) {
    machine.fault(site, "a warp group must issue the same instructions, but this is a ", name, " where warp ",
                  first.warp, " has the ", first.name, " at ", first.site.file, ':', first.site.line);
  }
  if (operands != first.operands) {
    machine.fault(site, "a warp group must agree on the operands of this ", name, ", but a thread of warp ", first.warp,
                  " gave others");
  }
  if (++first.issuers < WarpGroup::threads) return;
  group.unfinished.pop_front();
  ++group.finished;
}

/// A product's operands, but for its sum, which is each thread's own.
auto operands_of(const WarpGroupProduct& product) {
  const auto words = [](auto... each) { return std::array{static_cast<std::uint64_t>(each)...}; };
  return words(product.a.descriptor, product.a.transposed, product.b.descriptor, product.b.transposed, product.n,
               16 * static_cast<int>(product.a.dtype) + static_cast<int>(product.b.dtype), product.accumulate);
}

}  // namespace

void touch_sum(const void* sum, Site site) {
  const Machine& machine = Machine::current();
  machine.thread().registers_fenced = false;
  machine.thread().products.each([&](const WarpGroupProduct& product) {
    if (is_among(sum, product.sum, product.n / 2)) {
      machine.fault(site, "this touches a sum before the wait for the product at ", product.site.file, ':',
                    product.site.line);
    }
  });
}

void copy_sum(const void* sum, int count) {
  const Machine& machine = Machine::current();
  machine.thread().registers_fenced = false;
  machine.thread().products.each([&](const WarpGroupProduct& product) {
    // An assignment has no argument that could bring its line.
    if (is_among(product.sum, sum, count))
      machine.fault(product.site, "this product's sum is copied or assigned to before the wait for it");
  });
}

void wgmma_fence(Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("wgmma fence", site)) return;
  issue("wgmma fence", site);
  machine.thread().registers_fenced = true;
}

void wgmma(const WarpGroupProduct& product) {
  Machine& machine = Machine::current();
  Thread& thread = machine.thread();
  if (!thread.registers_fenced)
    machine.fault(product.site, "no wgmma fence lies between this product and the last use of its registers");
  issue("wgmma", product.site, operands_of(product));
  auto& as_issued = thread.products.open.emplace_back(product).a_as_issued;
  if (product.a_registers != nullptr) std::copy_n(product.a_registers, as_issued.size(), as_issued.begin());
  // The warp issues it as one, and its first lane's groups stand for all.
  machine.meet_warp(product.site, [&](const auto& lanes) {
    Clock before(thread.now.cluster);
    for (const Thread* lane : lanes) before.join(lane->clock);
    const Epoch done = machine.open_group(thread.warp->lanes.front()->products);
    const Access access = machine.access(Use::read, Proxy::asynchronous, done, product.site);
    if (product.a_registers == nullptr) rows_of_a(*thread.warp, product).check(access, before);
    rows_of_b(product).check(access, before);
  });
}

void wgmma_commit(Site site) {
  issue("wgmma commit", site);
  Machine::current().thread().products.commit();
}

void wgmma_wait(int pending, Site site) {
  Machine& machine = Machine::current();
  if (machine.drops("wgmma wait", site)) return;
  issue("wgmma wait", site, {static_cast<std::uint64_t>(pending)});
  const Warp& warp = *machine.thread().warp;
  machine.meet_warp(site, [&](const auto& lanes) {
    auto& products = warp.lanes.front()->products;
    for (const Thread* lane : lanes) {
      if (lane->group_instructions != lanes.front()->group_instructions)
        machine.fault(site, "the warp's lanes started different products");
    }
    while (std::ssize(products.committed) > pending) {
      for (std::size_t index = 0; index < products.committed.front().size(); ++index) multiply(warp, index);
      for (Thread* lane : lanes) lane->products.committed.pop_front();
    }
    machine.open_group(products);
    for (Thread* lane : lanes) lane->clock.learn(products.retired());
  });
}

}  // namespace tegula::sim
