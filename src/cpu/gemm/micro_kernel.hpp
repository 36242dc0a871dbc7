#pragma once

#include <array>
#include <cstdint>

#include "cpu/instruction_sets.hpp"
#include "cpu/vector.hpp"

namespace tegula::cpu {

/// sums = earlier + a@b, for one panel of each operand, in the first `vectors` of a tile. `earlier` may be null, or
/// `sums` itself.
template <class Shape, int vectors, class Sum>
[[gnu::always_inline]] inline void micro_kernel(Sum* sums, const Sum* earlier, const Sum* a, const Sum* b,
                                                std::int64_t depth) {
  using Lanes = Vector<Sum, Shape::lanes>;
  constexpr int per_line = 64 / sizeof(Sum);
  std::array<std::array<Lanes, vectors>, Shape::rows> tile{};

  if (earlier != nullptr) {
    for (int i = 0; i < Shape::size; i += per_line) __builtin_prefetch(earlier + i, 0, 2);
  }
#pragma GCC unroll 4
  for (std::int64_t k = 0; k < depth; ++k, a += Shape::rows, b += Shape::cols) {
    // b streams from L2, whose latency is a few steps of this loop.
    for (int j = 0; j < vectors * Shape::lanes; j += per_line) __builtin_prefetch(b + (8 * Shape::cols) + j);
    std::array<Lanes, vectors> row_of_b;
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) row_of_b[j].load(b + (j * Shape::lanes));
#pragma GCC unroll 16
    for (int i = 0; i < Shape::rows; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < vectors; ++j) tile[i][j].values += a[i] * row_of_b[j].values;
    }
  }

#pragma GCC unroll 16
  for (int i = 0; i < Shape::rows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) {
      const int offset = (i * Shape::cols) + (j * Shape::lanes);
      Lanes sum{};
      if (earlier != nullptr) sum.load(earlier + offset);
      sum.values += tile[i][j].values;
      sum.store(sums + offset);
    }
  }
}

/// Runs the narrowest micro-kernel that covers `cols` columns.
template <class Set, class Sum, int vectors = Set::tiling.vectors>
void multiply_panels(Sum* sums, const Sum* earlier, const Sum* a, const Sum* b, std::int64_t depth, std::int64_t cols) {
  using Shape = TileShape<Set, Sum>;
  if constexpr (vectors > 1) {
    if (cols <= (vectors - 1) * Shape::lanes) {
      multiply_panels<Set, Sum, vectors - 1>(sums, earlier, a, b, depth, cols);
      return;
    }
  }
  Set::template run<micro_kernel<Shape, vectors, Sum>>(sums, earlier, a, b, depth);
}

}  // namespace tegula::cpu
