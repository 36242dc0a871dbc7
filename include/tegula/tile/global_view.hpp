#pragma once

#include <cstdint>
#include <type_traits>

#include "tegula/isa/isa.hpp"
#include "tegula/layout/order.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// The place in a global view where a tile begins, in elements. Neither is negative.
struct Corner {
  std::int64_t row = 0;
  std::int64_t col = 0;

  friend constexpr Corner operator+(Corner corner, Position offset) {
    return {corner.row + offset.row, corner.col + offset.col};
  }
};

/// A matrix in global memory, with any strides. A tile may reach past its edges: there it reads zeros and writes
/// nothing.
template <class T>
struct GlobalView {
  using Element = std::remove_const_t<T>;

  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t row_stride = 0;
  std::int64_t col_stride = 0;
};

/// The view of the same layout that begins `elements` later.
template <class T>
constexpr GlobalView<T> shifted(const GlobalView<T>& view, std::int64_t elements) {
  return {view.data + elements, view.rows, view.cols, view.row_stride, view.col_stride};
}

template <class T>
constexpr GlobalView<T> transposed(const GlobalView<T>& view) {
  return {view.data, view.cols, view.rows, view.col_stride, view.row_stride};
}

/// What a caller knows of a register tile's place in a view. `is_whole` tells.
enum class Fit : bool { any, whole };

namespace tile_detail {

#if TEGULA_ON_GPU
constexpr void check_corner(Corner /*at*/, Site /*site*/) {}
#else
constexpr void check_corner(Corner at, Site site) {
  if (at.row < 0 || at.col < 0) sim::refuse_corner(at.row, at.col, site);
}
#endif

template <class T>
constexpr bool is_inside(const GlobalView<T>& view, Corner at) {
  return at.row >= 0 && at.row < view.rows && at.col >= 0 && at.col < view.cols;
}

template <class T>
constexpr T* address_of(const GlobalView<T>& view, Corner at) {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8 || sizeof(T) == 16,
                "load_element, store_element: an element must be 2, 4, 8 or 16 bytes");
  return view.data + (at.row * view.row_stride + at.col * view.col_stride);
}

/// One thread's way into a view, from its first element on. It moves runs of `Count` elements that follow each other
/// in the given order, each of which begins a whole number of runs along its line.
template <class T, int Count, Order order>
class GlobalRuns {
 public:
  using Run = isa::Run<std::remove_const_t<T>, Count>;

  TEGULA_DEVICE GlobalRuns(const GlobalView<T>& view, Corner first)
      : data_(view.data),
        first_(first.row * view.row_stride + first.col * view.col_stride),
        step_(order == Order::row_major ? view.col_stride : view.row_stride),
        line_stride_(order == Order::row_major ? view.row_stride : view.col_stride),
        left_(detail::oriented({up_to_edge(view.rows - first.row), up_to_edge(view.cols - first.col)}, order)) {}

  [[nodiscard]] TEGULA_DEVICE bool is_aligned() const {
    const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(data_) / sizeof(T) + first_;
    return step_ == 1 && (first | line_stride_) % Count == 0;
  }

  /// Whether this run, and so each before it, lies inside the view and can be moved by one instruction.
  [[nodiscard]] TEGULA_DEVICE bool is_whole(Position run) const {
    const Position at = detail::oriented(run, order);
    return is_aligned() && at.row < left_.row && at.col + Count <= left_.col;
  }

  /// Starts to copy a run of 16 bytes into shared memory. It must be aligned.
  TEGULA_DEVICE void copy_async(isa::SharedAddress to, Position run, Site site) const {
    const Position at = detail::oriented(run, order);
    const int left = left_.col - at.col;
    const int inside = !is_inside(at) ? 0 : left < Count ? left : Count;
    isa::copy_async(to, address(at, 1), inside * static_cast<int>(sizeof(T)), site);
  }

  [[nodiscard]] TEGULA_DEVICE Run load(Position run, bool whole, Site site) const {
    const Position at = detail::oriented(run, order);
    if (whole) return isa::load_global(reinterpret_cast<const Run*>(address(at, 1)), site);
    Run values{};
    TEGULA_UNROLL
    for (int i = 0; i < Count; ++i) {
      const Position element = at + Position{0, i};
      if (is_inside(element)) values.values[i] = isa::load_global(address(element, step_), site);
    }
    return values;
  }

  TEGULA_DEVICE void store(Position run, bool whole, const Run& values, Site site) const {
    const Position at = detail::oriented(run, order);
    if (whole) return isa::store_global(reinterpret_cast<Run*>(address(at, 1)), values, site);
    TEGULA_UNROLL
    for (int i = 0; i < Count; ++i) {
      const Position element = at + Position{0, i};
      if (is_inside(element)) isa::store_global(address(element, step_), values.values[i], site);
    }
  }

 private:
  /// No tile is so large that it could tell the difference.
  static constexpr int up_to_edge(std::int64_t count) {
    constexpr int far = 1 << 20;
    return count <= 0 ? 0 : static_cast<int>(count < far ? count : far);
  }

  // From here on, a position is a line and a place in it.
  [[nodiscard]] constexpr bool is_inside(Position at) const { return at.row < left_.row && at.col < left_.col; }
  [[nodiscard]] constexpr T* address(Position at, std::int64_t step) const {
    return data_ + (first_ + at.row * line_stride_ + at.col * step);
  }

  T* data_;
  std::int64_t first_;
  std::int64_t step_;
  std::int64_t line_stride_;
  Position left_;
};

}  // namespace tile_detail

}  // namespace TEGULA_TARGET
}  // namespace tegula
