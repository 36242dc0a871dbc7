// The warp groups' matrix unit. A product reads its operands only when a wait requires it to be done.

#include <array>
#include <cstring>

#include "sim/machine.hpp"
#include "tegula/formats/half.hpp"
#include "tegula/layout/fragment.hpp"
#include "tegula/layout/matrix_descriptor.hpp"
#include "tegula/layout/swizzle.hpp"
#include "tegula/sim/asynchronous.hpp"

namespace tegula::sim {
namespace {

using Fragment = detail::NvidiaFragment;
constexpr int depth = 16;
constexpr int widest = 256;

/// Rows of an operand, by k and then by row.
using Panel = std::array<std::array<float, widest>, depth>;

/// Finds the elements as the PTX manual's "Shared Memory Matrix Layout" does, from the descriptor alone.
void read_rows(Panel& to, Block& block, const WarpGroupProduct& product, WarpGroupProduct::Operand operand,
               unsigned first, unsigned count) {
  const auto from = detail::MatrixDescriptor::decode(operand.descriptor);
  if (from.swizzle_bytes == 0) Machine::current().fault(product.site, "an operand without a swizzle is not simulated");
  const Swizzle swizzle = Swizzle::for_lines_of(from.swizzle_bytes);
  const unsigned width = from.swizzle_bytes;
  // Eight elements lie together: along the rows if the operand is transposed, else along k.
  for (unsigned row = 0; row < count; row += operand.transposed ? 8 : 1) {
    for (unsigned k = 0; k < depth; k += operand.transposed ? 1 : 8) {
      const unsigned line = operand.transposed ? k : first + row;
      const unsigned byte = 2 * (operand.transposed ? first + row : k);
      const std::uint32_t address = from.address + byte / width * from.leading_bytes + line / 8 * from.stride_bytes +
                                    line % 8 * width + byte % width;
      std::array<std::uint16_t, 8> bits{};
      std::memcpy(bits.data(), shared_bytes(block, swizzle(address), 16, 16, product.site), 16);
      for (unsigned i = 0; i < bits.size(); ++i) {
        (operand.transposed ? to[k][row + i] : to[k + i][row]) = product.dtype == DType::bfloat16
                                                                     ? static_cast<float>(bf16::from_bits(bits[i]))
                                                                     : static_cast<float>(fp16::from_bits(bits[i]));
      }
    }
  }
}

/// Does one warp's 16 rows of the `index`th product in its lanes' oldest group.
void multiply(const Warp& warp, std::size_t index) {
  const Thread& leader = *warp.lanes.front();
  const WarpGroupProduct& product = leader.products.committed.front()[index];
  Panel a;
  Panel b;
  read_rows(a, *leader.block, product, product.a, leader.place.thread / Fragment::lanes % 4 * Fragment::rows,
            Fragment::rows);
  read_rows(b, *leader.block, product, product.b, 0, product.n);

  std::array<std::array<float, widest>, Fragment::rows> result{};
  for (int row = 0; row < Fragment::rows; ++row) {
    for (int k = 0; k < depth; ++k) {
      for (int col = 0; col < product.n; ++col) result[row][col] += a[k][row] * b[k][col];
    }
  }
  for (unsigned lane = 0; lane < Fragment::lanes; ++lane) {
    float* sum = warp.lanes[lane]->products.committed.front().at(index).sum;
    for (int i = 0; i < product.n / 2; ++i) {
      const Position at = Fragment::position(lane, i % Fragment::elements);
      sum[i] = (product.accumulate ? sum[i] : 0) + result[at.row][at.col + i / Fragment::elements * Fragment::cols];
    }
  }
}

}  // namespace

void wgmma(const WarpGroupProduct& product) { Machine::current().thread().products.open.push_back(product); }

void wgmma_commit(Site /*site*/) { Machine::current().thread().products.commit(); }

void wgmma_wait(int pending, Site site) {
  Machine& machine = Machine::current();
  Warp& warp = *machine.thread().warp;
  machine.meet(warp.meeting, warp.lanes.size(), "its warp", site, [&] {
    const auto& groups = warp.lanes.front()->products.committed;
    for (const Thread* lane : warp.lanes) {
      if (lane->products.committed.size() != groups.size())
        machine.fault(site, "the warp's lanes started different products");
    }
    while (std::ssize(groups) > pending) {
      for (std::size_t index = 0; index < groups.front().size(); ++index) multiply(warp, index);
      for (Thread* lane : warp.lanes) lane->products.committed.pop_front();
    }
  });
}

}  // namespace tegula::sim
