/// Packing turns any strides, any element type and a ragged edge into the one form that the micro-kernel reads.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <type_traits>

#include "cpu/elements.hpp"
#include "cpu/gemm/codes.hpp"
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

/// Word `k` of `count` columns from `col`: a word holds `terms` values of k, the first in its low bits.
template <int terms, class In, class Sum>
[[gnu::always_inline]] inline void words_across(Sum* __restrict to, const Strided<const In>& from, std::int64_t k,
                                                std::int64_t col, std::int64_t count) {
  if constexpr (terms == 1) {
    gather(to, from.at(k, col), from.col_stride, count);
  } else {
    constexpr int bits = 32 / terms;
    std::fill_n(to, count, Sum{0});
    for (int term = 0; term < std::min<std::int64_t>(terms, from.rows - (k * terms)); ++term) {
      const In* __restrict row = from.at((k * terms) + term, col);
      for (std::int64_t j = 0; j < count; ++j) {
        to[j] |= (static_cast<Sum>(row[j * from.col_stride]) & ((1U << bits) - 1)) << (term * bits);
      }
    }
  }
}

/// All the words of one column, which has at most `depth`.
template <int terms, int depth, class In, class Sum>
[[gnu::always_inline]] inline void words_down(Sum* to, const Strided<const In>& from, std::int64_t col) {
  if constexpr (terms == 1) {
    gather(to, from.at(0, col), from.row_stride, from.rows);
  } else {
    static_assert(std::endian::native == std::endian::little);
    alignas(64) std::array<std::conditional_t<terms == 2, std::int16_t, std::int8_t>, (depth + 1) * terms> values;
    gather(values.data(), from.at(0, col), from.row_stride, from.rows);
    std::fill_n(&values[from.rows], terms, 0);
    std::memcpy(to, values.data(), ceil_div(from.rows, terms) * sizeof(Sum));
  }
}

template <int terms, int depth>
[[gnu::always_inline]] inline void words_down(float* to, const Coded& from, std::int64_t col) {
  static_assert(terms == 1 && depth <= Coded::most_rows);
  widen_column(to, from, col);
}

/// For a source whose memory runs across the panels: each of its rows is read once, in order.
template <int terms, int width, class In, class Sum>
[[gnu::always_inline]] inline void pack_by_rows(Sum* panels, const Strided<const In>& from) {
  const std::int64_t depth = ceil_div(from.rows, terms);
  const std::int64_t whole = from.cols / width * width;
  for (std::int64_t k = 0; k < depth; ++k) {
    Sum* to = panels + (k * width);
    for (std::int64_t col = 0; col < whole; col += width) {
      // A row is too short for the processor's own prefetcher to get ahead.
      for (int term = 0; term < terms; ++term) {
        const std::int64_t ahead = std::min(((k + 4) * terms) + term, from.rows - 1);
        for (int i = 0; i < width; i += 64 / sizeof(In)) __builtin_prefetch(from.at(ahead, col + i));
      }
      words_across<terms>(to + (col * depth), from, k, col, width);
    }
    if (whole < from.cols) {
      std::fill_n(to + (whole * depth), width, Sum{0});
      words_across<terms>(to + (whole * depth), from, k, whole, from.cols - whole);
    }
  }
}

/// For a source whose memory runs along k: a few columns are converted at a time, and then transposed.
template <class Shape, int terms, int width, class Source, class Sum>
[[gnu::always_inline]] inline void pack_by_cols(Sum* panels, const Source& from) {
  constexpr int side = std::min(Shape::rows, Shape::lanes);
  static_assert(width % side == 0, "pack: a panel must be a whole number of squares wide");
  alignas(64) std::array<Sum, side * Shape::depth> lines;

  const std::int64_t depth = ceil_div(from.rows, terms);
  for (std::int64_t col = 0; col < round_up(from.cols, width); col += side) {
    for (int i = 0; i < side; ++i) {
      Sum* line = &lines[i * Shape::depth];
      if (col + i < from.cols) {
        words_down<terms, Shape::depth>(line, from, col + i);
      } else {
        std::fill_n(line, depth, Sum{0});
      }
    }
    Sum* to = panels + (col / width * width * depth) + (col % width);
    std::int64_t k = 0;
    for (; k + side <= depth; k += side) transpose_square<side>(to + (k * width), width, &lines[k], Shape::depth);
    for (; k < depth; ++k) gather(to + (k * width), &lines[k], Shape::depth, side);
  }
}

template <class Shape, int terms, int width, class In, class Sum>
[[gnu::always_inline]] inline void pack_either_way(Sum* panels, Strided<const In> from) {
  if (from.cols > 1 && std::abs(from.col_stride) <= std::abs(from.row_stride)) {
    pack_by_rows<terms, width>(panels, from);
  } else {
    pack_by_cols<Shape, terms, width>(panels, from);
  }
}

/// Writes a window, at most `Shape::depth` words deep, as one dense row-major panel for every `width` of its columns.
/// The last is filled up with zeros, since stale memory could hold subnormals, which are slow.
template <class Unit, int width, class Sum>
void pack(Sum* panels, const plan::Matrix<const void>& operand, const std::optional<plan::BlockScales>& blocks,
          const Window& window) {
  using Set = typename Unit::Set;
  if constexpr (std::same_as<Sum, float>) {
    constexpr auto pack_codes = pack_by_cols<TileShape<Set, Sum>, 1, width, Coded, Sum>;
    if (blocks) return Set::template run<pack_codes>(panels, Coded(operand, *blocks, window));
  }
  visit_operand<Sum>(operand, window, [&]<class In>(Strided<const In> from) {
    Set::template run<pack_either_way<TileShape<Set, Sum>, Unit::terms, width, In, Sum>>(panels, from);
  });
}

}  // namespace tegula::cpu
