#pragma once

#include "tegula/layout/order.hpp"

namespace tegula::detail {

/// An order of a grid's tiles in which any run of them is compact, so that the tiles in work at one time share their
/// operands in L2. It walks windows of `window` rows column by column, and every other window backwards, so that a run
/// which crosses from one window into the next stays in the same columns.
struct WindowOrder {
  int rows = 0;
  int cols = 0;
  int window = 1;

  [[nodiscard]] constexpr int size() const { return rows * cols; }

  constexpr Position operator()(unsigned index) const {
    const unsigned window_tiles = window * cols;
    const unsigned pass = index / window_tiles;
    const unsigned within = index % window_tiles;
    const int top = static_cast<int>(pass) * window;
    const unsigned height = rows - top < window ? rows - top : window;
    const int col = static_cast<int>(within / height);
    return {top + static_cast<int>(within % height), pass % 2 == 0 ? col : cols - 1 - col};
  }
};

}  // namespace tegula::detail
