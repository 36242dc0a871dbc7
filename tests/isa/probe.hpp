// A probe is a small kernel that calls `isa` functions directly and writes what it sees to global memory.
#pragma once

#include <cstdint>

#include "tegula/tile/kernel.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace twins {

using Word = std::uint32_t;
using Chunk = isa::Run<Word, 4>;

struct Buffers {
  Word* in;
  Word* out;
};

template <int Threads, int SharedBytes = 0>
struct Probe {
  using Arguments = Buffers;

  struct Shared {
    static constexpr int bytes = SharedBytes;
    static constexpr int alignment = 1024;
    constexpr explicit Shared(isa::SharedAddress /*address*/) {}
  };

  static constexpr int threads = Threads;

  static TEGULA_DEVICE isa::SharedAddress at(unsigned byte) { return isa::shared_base() + byte; }

  template <class T = Word>
  static TEGULA_DEVICE T get(const Word* buffer, unsigned index, Site site = {}) {
    return isa::load_global(reinterpret_cast<const T*>(buffer) + index, site);
  }

  template <class T>
  static TEGULA_DEVICE void put(Word* buffer, unsigned index, const T& value, Site site = {}) {
    isa::store_global(reinterpret_cast<T*>(buffer) + index, value, site);
  }

  /// The thread's place in the whole grid.
  static TEGULA_DEVICE unsigned place() {
    const Grid block = isa::block_index();
    const Grid grid = isa::grid_size();
    return ((block.z * grid.y + block.y) * grid.x + block.x) * Threads + isa::thread_index();
  }

  /// Writes this thread's word in a section of the output, which has one for each thread of the grid.
  static TEGULA_DEVICE void record(const Buffers& io, unsigned section, Word value, Site site = {}) {
    const Grid grid = isa::grid_size();
    put(io.out, section * grid.x * grid.y * grid.z * Threads + place(), value, site);
  }

  /// Fills the start of shared memory, for any instruction of the block to read.
  static TEGULA_DEVICE void fill_shared(const Word* from, unsigned bytes, Site site = {}) {
    for (unsigned i = isa::thread_index(); i < bytes / 16; i += Threads)
      isa::store_shared(at(16 * i), get<Chunk>(from, i, site), site);
    isa::fence_async_proxy(site);
    isa::sync_block(site);
  }

  static TEGULA_DEVICE void dump_shared(Word* to, unsigned bytes, Site site = {}) {
    for (unsigned i = isa::thread_index(); i < bytes / 16; i += Threads)
      put(to, i, isa::load_shared<Chunk>(at(16 * i), site), site);
  }
};

}  // namespace twins
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
