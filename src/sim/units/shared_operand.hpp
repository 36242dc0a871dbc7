// How a matrix unit finds an operand in shared memory.
#pragma once

#include <cstdint>

#include "sim/machine.hpp"
#include "tegula/layout/matrix_descriptor.hpp"
#include "tegula/layout/swizzle.hpp"

namespace tegula::sim {

/// Some rows of an operand, as deep as one instruction.
struct SharedRows {
  static constexpr unsigned depth_bytes = 32;

  std::uint64_t descriptor;
  bool transposed;
  unsigned element_bytes;
  unsigned first;
  unsigned count;

  /// Calls `visit(address, row, k)` for each 16 bytes that lie together: along the rows if the operand is
  /// transposed, else along k. It finds them as the PTX manual's "Shared Memory Matrix Layout" does.
  template <class Visitor>
  void each_chunk(Site site, const Visitor& visit) const {
    const auto from = detail::MatrixDescriptor::decode(descriptor);
    if (from.swizzle_bytes == 0) Machine::current().fault(site, "an operand without a swizzle is not simulated");
    const Swizzle swizzle = Swizzle::for_lines_of(from.swizzle_bytes);
    const unsigned width = from.swizzle_bytes;
    for (unsigned row = 0; row < count; row += transposed ? 16 / element_bytes : 1) {
      for (unsigned k = 0; k < depth_bytes / element_bytes; k += transposed ? 1 : 16 / element_bytes) {
        const unsigned line = transposed ? k : first + row;
        const unsigned byte = element_bytes * (transposed ? first + row : k);
        visit(swizzle(from.address + byte / width * from.leading_bytes + line / 8 * from.stride_bytes +
                      line % 8 * width + byte % width),
              row, k);
      }
    }
  }

  /// Ends the launch unless the running thread's block can read them.
  void check(const Access& read, const Clock& before) const {
    const Machine& machine = Machine::current();
    Block& block = *machine.thread().block;
    each_chunk(read.site, [&](std::uint32_t address, unsigned /*row*/, unsigned /*k*/) {
      machine.shared_bytes(block, address, 16, 16, read.site);
      machine.check_shared(block, address, 16, read, before);
    });
  }
};

}  // namespace tegula::sim
