/// Packing turns any strides, any element type and a ragged edge into the one form that the micro-kernel reads.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "cpu/elements.hpp"
#include "cpu/gemm/strided.hpp"
#include "cpu/instruction_sets.hpp"
#include "cpu/vector.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::cpu {

/// Transposes a square in registers: log2(side) perfect shuffles of its rows.
template <int side, class Sum>
[[gnu::always_inline]] inline void transpose_square(Sum* to, int to_stride, const Sum* from, int from_stride) {
  std::array<Vector<Sum, side>, side> rows;
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) rows[i].load(from + (i * from_stride));
#pragma GCC unroll 4
  for (int round = 1; round < side; round *= 2) {
    std::array<Vector<Sum, side>, side> shuffled;
#pragma GCC unroll 8
    for (int i = 0; i < side / 2; ++i) {
      shuffled[2 * i].template interleave<0>(rows[i], rows[i + (side / 2)]);
      shuffled[(2 * i) + 1].template interleave<side / 2>(rows[i], rows[i + (side / 2)]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) rows[i].values = shuffled[i].values;
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) rows[i].store(to + (i * to_stride));
}

/// For a source whose memory runs across the panels: each of its rows is read once, in order.
template <int width, class In, class Sum>
[[gnu::always_inline]] inline void pack_by_rows(Sum* panels, const Strided<const In>& from) {
  const std::int64_t whole = from.cols / width * width;
  for (std::int64_t k = 0; k < from.rows; ++k) {
    Sum* to = panels + (k * width);
    // A row is too short for the processor's own prefetcher to get ahead.
    const std::int64_t ahead = std::min(k + 4, from.rows - 1);
    for (std::int64_t col = 0; col < whole; col += width) {
      for (int i = 0; i < width; i += 64 / sizeof(In)) __builtin_prefetch(from.at(ahead, col + i));
      gather(to + (col * from.rows), from.at(k, col), from.col_stride, width);
    }
    if (whole < from.cols) {
      std::fill_n(to + (whole * from.rows), width, Sum{0});
      gather(to + (whole * from.rows), from.at(k, whole), from.col_stride, from.cols - whole);
    }
  }
}

/// For a source whose memory runs along k: a few columns are converted at a time, and then transposed.
template <class Shape, int width, class In, class Sum>
[[gnu::always_inline]] inline void pack_by_cols(Sum* panels, const Strided<const In>& from) {
  constexpr int side = std::min(Shape::rows, Shape::lanes);
  static_assert(width % side == 0, "pack: a panel must be a whole number of squares wide");
  alignas(64) std::array<Sum, side * Shape::depth> lines;

  for (std::int64_t col = 0; col < round_up(from.cols, width); col += side) {
    for (int i = 0; i < side; ++i) {
      Sum* line = &lines[i * Shape::depth];
      if (col + i < from.cols) {
        gather(line, from.at(0, col + i), from.row_stride, from.rows);
      } else {
        std::fill_n(line, from.rows, Sum{0});
      }
    }
    Sum* to = panels + (col / width * width * from.rows) + (col % width);
    std::int64_t k = 0;
    for (; k + side <= from.rows; k += side) transpose_square<side>(to + (k * width), width, &lines[k], Shape::depth);
    for (; k < from.rows; ++k) gather(to + (k * width), &lines[k], Shape::depth, side);
  }
}

/// Writes `from`, which has at most `Shape::depth` rows, as one dense row-major panel for every `width` of its columns.
/// The last is filled up with zeros, since stale memory could hold subnormals, which are slow.
template <class Shape, int width, class In, class Sum>
[[gnu::always_inline]] inline void pack(Sum* panels, Strided<const In> from) {
  if (from.cols > 1 && std::abs(from.col_stride) <= std::abs(from.row_stride)) {
    pack_by_rows<width>(panels, from);
  } else {
    pack_by_cols<Shape, width>(panels, from);
  }
}

}  // namespace tegula::cpu
