#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

namespace tegula::cpu {

/// The compiler's own vector type. It goes between functions only by reference, because how it is passed by value
/// depends on the instruction set.
template <class T, int lanes>
struct Vector {
  using Lanes [[gnu::vector_size(lanes * sizeof(T))]] = T;
  Lanes values;

  [[gnu::always_inline]] void load(const T* from) {
    Lanes loaded;
    std::memcpy(&loaded, from, sizeof loaded);
    values = loaded;
  }

  [[gnu::always_inline]] void store(T* to) const {
    const Lanes stored = values;
    std::memcpy(to, &stored, sizeof stored);
  }

  /// Becomes x[first], y[first], x[first + 1], y[first + 1], ...
  template <int first>
  [[gnu::always_inline]] void interleave(const Vector& x, const Vector& y) {
    interleave<first>(x.values, y.values, std::make_index_sequence<lanes>{});
  }

 private:
  template <int first, std::size_t... lane>
  [[gnu::always_inline]] void interleave(const Lanes& x, const Lanes& y, std::index_sequence<lane...> /*lanes*/) {
#if __has_builtin(__builtin_shufflevector)
    values = __builtin_shufflevector(x, y, (first + (lane / 2) + (lane % 2 * lanes))...);
#else
    values = Lanes{(lane % 2 == 0 ? x : y)[first + (lane / 2)]...};
#endif
  }
};

}  // namespace tegula::cpu
