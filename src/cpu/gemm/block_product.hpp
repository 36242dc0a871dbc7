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

/// One thread's part of the workspace, in words, for a block of `rows`×`cols`. Each piece is whole cache lines.
template <class Shape>
struct Scratch {
  std::int64_t depth;  ///< of a step along k. It depends on k alone, and so does the order of the additions.
  std::int64_t packed_a;
  std::int64_t packed_b;
  std::int64_t sums;  ///< carried from one step to the next, tile after tile; `out` would round them

  Scratch(std::int64_t rows, std::int64_t cols, std::int64_t words)
      : depth(ceil_div(words, ceil_div(words, Shape::depth))),
        packed_a(in_lines(round_up(rows, Shape::rows) * depth)),
        packed_b(in_lines(std::min<std::int64_t>(round_up(cols, Shape::cols), Shape::cached_cols) * depth)),
        sums(words > depth ? in_lines(round_up(rows, Shape::rows) * round_up(cols, Shape::cols)) : 0) {}

  [[nodiscard]] std::int64_t size() const { return packed_a + packed_b + sums; }

 private:
  static std::int64_t in_lines(std::int64_t elements) { return round_up(elements, 16); }
};

/// Makes a block of the output, with k > 0. A panel of a stays in L1 while it meets all of packed b, which stays in L2.
template <class Unit, class Sum>
void block_product(const plan::MatmulProblem& problem, const Window& block, Sum* workspace) {
  using Set = typename Unit::Set;
  using Shape = TileShape<Set, Sum>;
  const Scratch<Shape> scratch(block.rows, block.cols, ceil_div(problem.k(), Unit::terms));
  Sum* const packed_a = workspace;
  Sum* const packed_b = packed_a + scratch.packed_a;
  alignas(64) std::array<Sum, Shape::size> total{};
  alignas(64) std::array<Sum, Shape::cached_cols> excess;

  for (std::int64_t k = 0; k < problem.k(); k += scratch.depth * Unit::terms) {
    const std::int64_t length = std::min(scratch.depth * Unit::terms, problem.k() - k);
    const std::int64_t depth = ceil_div(length, Unit::terms);
    const bool last = k + length == problem.k();
    Sum* carried = packed_b + scratch.packed_b;
    pack<Unit, Shape::rows>(packed_a, problem.a.transposed(), problem.a_blocks, {k, block.row, length, block.rows});
    if constexpr (Unit::a_flips != 0)
      Set::template run<flip<Unit, Sum>>(packed_a, round_up(block.rows, Shape::rows) * depth);

    for (std::int64_t col = 0; col < block.cols; col += Shape::cached_cols) {
      const Window strip = block.some_cols(col, Shape::cached_cols);
      pack<Unit, Shape::cols>(packed_b, problem.b, problem.b_blocks, {k, strip.col, length, strip.cols});
      if constexpr (Unit::a_flips != 0)
        Unit::template run<find_excess<Unit, Sum>>(excess.data(), packed_b, depth, strip.cols);

      for (std::int64_t i = 0; i < strip.rows; i += Shape::rows) {
        for (std::int64_t j = 0; j < strip.cols; j += Shape::cols) {
          const Window tile = strip.some_rows(i, Shape::rows).some_cols(j, Shape::cols);
          if (last) prefetch(problem.out, tile);
          multiply_panels<Unit, Sum>(last ? total.data() : carried, k > 0 ? carried : nullptr,
                                     {packed_a + (i * depth), packed_b + (j * depth), depth, &excess[j]}, tile.cols);
          if (last) finish<Set, Shape::size>(problem, tile, total.data(), Shape::cols);
          if (scratch.sums > 0) carried += Shape::size;
        }
      }
    }
  }
}

}  // namespace tegula::cpu
