/// One thread's product: Goto's loops around the micro-kernel.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/gemm/epilogue.hpp"
#include "cpu/gemm/micro_kernel.hpp"
#include "cpu/gemm/pack.hpp"
#include "cpu/gemm/strided.hpp"
#include "cpu/instruction_sets.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::cpu {

/// One thread's part of the workspace, in elements, for a block of `rows`×`cols`. Each piece is whole cache lines.
template <class Shape>
struct Scratch {
  std::int64_t depth;  ///< of a step along k. It depends on k alone, and so does the order of the additions.
  std::int64_t packed_a;
  std::int64_t packed_b;
  std::int64_t sums;  ///< carried from one step to the next, tile after tile; `out` would round them

  Scratch(std::int64_t rows, std::int64_t cols, std::int64_t k)
      : depth(ceil_div(k, ceil_div(k, Shape::depth))),
        packed_a(in_lines(round_up(rows, Shape::rows) * depth)),
        packed_b(in_lines(std::min<std::int64_t>(round_up(cols, Shape::cols), Shape::cached_cols) * depth)),
        sums(k > depth ? in_lines(round_up(rows, Shape::rows) * round_up(cols, Shape::cols)) : 0) {}

  [[nodiscard]] std::int64_t size() const { return packed_a + packed_b + sums; }

 private:
  static std::int64_t in_lines(std::int64_t elements) { return round_up(elements, 16); }
};

/// Gives `out` the sums of a@b, with k > 0. A panel of a stays in L1 while it meets all of packed b, which stays in L2.
template <class Set, class In, class Out, class Sum>
void block_product(const Output<Out, Sum>& out, Strided<const In> a, Strided<const In> b, Sum* workspace) {
  using Shape = TileShape<Set, Sum>;
  const Scratch<Shape> scratch(out.rows, out.cols, a.cols);
  Sum* const packed_a = workspace;
  Sum* const packed_b = packed_a + scratch.packed_a;
  alignas(64) std::array<Sum, Shape::size> total;

  for (std::int64_t k = 0; k < a.cols; k += scratch.depth) {
    const std::int64_t depth = std::min(scratch.depth, a.cols - k);
    const bool last = k + depth == a.cols;
    Sum* carried = packed_b + scratch.packed_b;
    Set::template run<pack<Shape, Shape::rows, In, Sum>>(packed_a, a.some_cols(k, depth).transposed());

    for (std::int64_t col = 0; col < out.cols; col += Shape::cached_cols) {
      const auto strip = out.some_cols(col, Shape::cached_cols);
      Set::template run<pack<Shape, Shape::cols, In, Sum>>(packed_b, b.some_rows(k, depth).some_cols(col, strip.cols));

      for (std::int64_t i = 0; i < strip.rows; i += Shape::rows) {
        for (std::int64_t j = 0; j < strip.cols; j += Shape::cols) {
          const auto tile = strip.some_rows(i, Shape::rows).some_cols(j, Shape::cols);
          if (last) prefetch(tile);
          multiply_panels<Set, Sum>(last ? total.data() : carried, k > 0 ? carried : nullptr, packed_a + (i * depth),
                                    packed_b + (j * depth), depth, tile.cols);
          if (last) Set::template run<finish<Shape::cols, Out, Sum>>(tile, total.data());
          if (scratch.sums > 0) carried += Shape::size;
        }
      }
    }
  }
}

}  // namespace tegula::cpu
