#pragma once

#include <cstdint>
#include <cstring>

#include "cpu/elements.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/layout/fragment.hpp"

namespace tegula::cpu {

/// What `kernels::GlobalMemory` is to a GPU. Numbers are read and written as their bits.
struct HostMemory {
  /// Its runs are the longest.
  using Fragment = detail::CdnaFragment;

  template <class T>
  static T load(const T* address) {
    T value;
    std::memcpy(&value, address, sizeof(T));
    return value;
  }

  template <class Word>
  static Word load_once(const Word* address) {
    return load(address);
  }

  template <class T>
  static void store(T* address, const T& value) {
    std::memcpy(address, &value, sizeof(T));
  }

  template <class T>
  static float widen(T value) {
    return cpu::widen(value);
  }

  // NOLINTNEXTLINE(*-non-const-parameter, *-vararg): the builtin writes it
  static int count(int* counter, int more) { return __atomic_fetch_add(counter, more, __ATOMIC_RELAXED); }

  static std::uint32_t dot_bytes(std::uint32_t a, std::uint32_t b, std::uint32_t sum) {
    return detail::dot_bytes(a, b, sum);
  }

  template <class Visitor>
  static void rolled(int count, const Visitor& visit) {
    for (int i = 0; i < count; ++i) visit(i);
  }

  template <class Word>
  static Word opaque(Word word) {
    return word;
  }
};

}  // namespace tegula::cpu
