#pragma once

#include <cstdint>

#include "tegula/isa/opaque.hpp"
#include "tegula/isa/streaming.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// How code that the CPU shares reaches a GPU. `cpu::HostMemory` is the other.
struct GlobalMemory {
  using Fragment = isa::Facts::Fragment;

  template <class T>
  static TEGULA_DEVICE T load(const T* address, Site site = {}) {
    return isa::load_global(address, site);
  }

  template <class Word>
  static TEGULA_DEVICE Word load_once(const Word* address, Site site = {}) {
    return isa::load_once(address, site);
  }

  template <class Word>
  static TEGULA_DEVICE void prefetch(const Word* address, Site site = {}) {
    isa::prefetch(address, site);
  }

  template <class T>
  static TEGULA_DEVICE void store(T* address, const T& value, Site site = {}) {
    isa::store_global(address, value, site);
  }

  template <class T>
  static TEGULA_DEVICE float widen(T value) {
    return isa::widen(value);
  }

  /// Atomic. It gives what the counter held.
  static TEGULA_DEVICE int count(int* counter, int more, Site site = {}) { return atomic_add(counter, more, site); }

  static TEGULA_DEVICE std::uint32_t dot_bytes(std::uint32_t a, std::uint32_t b, std::uint32_t sum) {
    return isa::dot_bytes(a, b, sum);
  }

  /// Calls `visit(index)` from one copy of the code.
  template <class Visitor>
  static TEGULA_DEVICE void rolled(int count, const Visitor& visit) {
    TEGULA_ROLLED
    for (int i = 0; i < count; ++i) visit(i);
  }

  template <class Word>
  static TEGULA_DEVICE Word opaque(Word word) {
    return isa::opaque(word);
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
