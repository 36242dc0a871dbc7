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

template <class T>
constexpr GlobalView<T> transposed(const GlobalView<T>& view) {
  return {view.data, view.cols, view.rows, view.col_stride, view.row_stride};
}

namespace tile_detail {

/// `Count` elements of a view that follow each other in the given order.
template <class T, int Count, Order order>
class GlobalRun {
 public:
  using Values = isa::Run<std::remove_const_t<T>, Count>;

  TEGULA_DEVICE GlobalRun(const GlobalView<T>& view, Corner at)
      : data_(view.data),
        first_(at.row * view.row_stride + at.col * view.col_stride),
        step_(order == Order::row_major ? view.col_stride : view.row_stride) {
    const std::int64_t rows_left = view.rows - at.row;
    const std::int64_t cols_left = view.cols - at.col;
    const std::int64_t left = order == Order::row_major ? cols_left : rows_left;
    if (rows_left > 0 && cols_left > 0) inside_ = left < Count ? static_cast<int>(left) : Count;
  }

  [[nodiscard]] TEGULA_DEVICE Values load(Site site) const {
    if (is_one_access()) return isa::load_global(reinterpret_cast<const Values*>(data_ + first_), site);
    Values run{};
    TEGULA_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (i < inside_) run.values[i] = isa::load_global(data_ + first_ + i * step_, site);
    }
    return run;
  }

  TEGULA_DEVICE void store(const Values& run, Site site) const {
    if (is_one_access()) return isa::store_global(reinterpret_cast<Values*>(data_ + first_), run, site);
    TEGULA_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (i < inside_) isa::store_global(data_ + first_ + i * step_, run.values[i], site);
    }
  }

 private:
  [[nodiscard]] TEGULA_DEVICE bool is_one_access() const {
    return inside_ == Count && step_ == 1 && reinterpret_cast<std::uintptr_t>(data_ + first_) % sizeof(Values) == 0;
  }

  T* data_;
  std::int64_t first_;
  std::int64_t step_;
  int inside_ = 0;
};

}  // namespace tile_detail

}  // namespace TEGULA_TARGET
}  // namespace tegula
