// Stages whose threads never meet, written once for the GPUs and the CPU. A stage is
//
//   struct Stage {
//     using Arguments = ...;
//     explicit Stage(const Arguments&);
//     std::int64_t count() const;  // of its indices, which an earlier launch may have decided
//     void operator()(std::int64_t index);
//   };
//
// and reaches memory only through its parameter `Memory`. `cpu/each.hpp` runs it on the host.
#pragma once

#include <cstdint>

#include "kernels/global_memory.hpp"
#include "kernels/patch.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Any grid of under 2³² threads will do. A multiprocessor is to have the registers for `Blocks`.
template <class Stage, int Blocks = 2>
struct Each {
  using Arguments = typename Stage::Arguments;
  struct Shared {};
  static constexpr int threads = Patch::threads;
  static constexpr int blocks = Blocks;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    const std::int64_t count = Stage{in}.count();
    const unsigned stride = grid_size().x * threads;
    TEGULA_ROLLED
    for (std::int64_t index = block_index().x * threads + isa::thread_index(); index < count; index += stride)
      Stage{isa::afresh(in)}(index);
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
