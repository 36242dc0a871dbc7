// What the CPU's attention is made from. A thread keeps some queries, or some keys, one to a lane of its vectors, and
// tiles of the other side pass by. So a softmax never crosses lanes, and a row's bits do not depend on its neighbours.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "cpu/elements.hpp"
#include "cpu/gemm/micro_kernel.hpp"
#include "cpu/gemm/pack.hpp"
#include "cpu/gemm/units.hpp"
#include "cpu/host_memory.hpp"
#include "plan/attention_problem.hpp"

namespace tegula::cpu::attending {

using Memory = HostMemory;

/// A row of some `Heads`.
struct Line {
  int entry;
  int head;
  int index;
};

/// Calls `visit(first)` with a row's first element, as its own type.
template <class Visitor>
void visit_line(const plan::Heads& heads, DType dtype, Line line, const Visitor& visit) {
  if (dtype == DType::float32) return visit(heads.at<float>(line.entry, line.head, line.index));
  if (dtype == DType::float16) return visit(heads.at<fp16>(line.entry, line.head, line.index));
  visit(heads.at<bf16>(line.entry, line.head, line.index));
}

template <class Set>
struct Panels {
  using Unit = MultiplyAdd<Set, float>;
  using Shape = TileShape<Set, float>;
  /// A panel has a line of so many floats for each feature, or for each passing row. It is the micro-kernel's B, and
  /// also a column of its tiles of sums.
  static constexpr int lanes = Shape::cols;
  /// The panels that share the packing of a tile.
  static constexpr int together = 192 / lanes;
  static constexpr int step = 64;

  static constexpr std::int64_t padded(std::int64_t lines) { return round_up(lines, 16); }

  /// The lanes that the micro-kernel writes, for so many that are used.
  static constexpr int width_of(int count) { return round_up(count, Shape::lanes); }

  /// Sets the first `count` lanes to the rows `line_of(lane)`, and the rest to zeros.
  template <class LineOf>
  static void gather(float* panel, const plan::Heads& from, DType dtype, int count, const LineOf& line_of) {
    std::fill_n(panel, std::int64_t{from.cols} * lanes, 0.0F);
    for (int lane = 0; lane < count; ++lane) {
      visit_line(from, dtype, line_of(lane), [&](const auto* row) {
        for (std::int64_t i = 0; i < from.cols; ++i)
          panel[i * lanes + lane] = element_cast<float>(row[i * from.col_stride]);
      });
    }
  }

  static void scatter(const plan::Heads& to, DType dtype, Line line, const float* lane, float factor) {
    visit_line(to, dtype, line, [&]<class T>(T* row) {
      for (std::int64_t i = 0; i < to.cols; ++i) row[i * to.col_stride] = element_cast<T>(lane[i * lanes] * factor);
    });
  }

  /// A matrix of `rows` by `depth`, packed as the micro-kernel's A.
  class Passing {
   public:
    /// `memory` has room for `floats`.
    explicit Passing(float* memory) : memory_(memory) {}
    static constexpr std::int64_t floats(int size) { return padded(size) * step; }

    /// `count` rows of a head from `first` on; or with `turns`, their transpose.
    void take(const plan::Heads& from, DType dtype, Line first, int count, bool turns) {
      const auto tile =
          plan::Matrix<const void>{from.data, dtype, count, from.cols, from.row_stride, from.col_stride}.shifted(
              from.offset(first.entry, first.head, first.index));
      const auto by_depth = turns ? tile : tile.transposed();
      rows_ = by_depth.cols;
      depth_ = by_depth.rows;
      for (std::int64_t k = 0; k < depth_; k += Shape::depth)
        pack<Unit, Shape::rows>(slab(k), by_depth, std::nullopt, {k, 0, depth_at(k), rows_});
    }

    /// sums = this·panel, or with `adds` that is added, in the first `count` lanes.
    void multiply(float* sums, const float* panel, int count, bool adds) const {
      for (std::int64_t k = 0; k < depth_; k += Shape::depth) {
        for (std::int64_t row = 0; row < rows_; row += Shape::rows) {
          float* const tile = sums + row * lanes;
          multiply_panels<Unit, float>(tile, adds || k > 0 ? tile : nullptr,
                                       {slab(k) + row * depth_at(k), panel + k * lanes, depth_at(k), nullptr}, count);
        }
      }
    }

   private:
    [[nodiscard]] float* slab(std::int64_t k) const { return memory_ + k * round_up(rows_, Shape::rows); }
    [[nodiscard]] std::int64_t depth_at(std::int64_t k) const {
      return std::min<std::int64_t>(Shape::depth, depth_ - k);
    }

    float* memory_;
    std::int64_t rows_ = 0;
    std::int64_t depth_ = 0;
  };
};

}  // namespace tegula::cpu::attending
