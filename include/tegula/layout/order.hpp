#pragma once

#include <cstdint>

namespace tegula {

/// Which neighbours of an element lie next to it: those in its row, or those in its column.
enum class Order : std::uint8_t { row_major, col_major };

constexpr Order transposed(Order order) { return order == Order::row_major ? Order::col_major : Order::row_major; }

/// An element's place within a tile, or a tile's within a grid.
struct Position {
  int row = 0;
  int col = 0;

  friend constexpr Position operator+(Position a, Position b) { return {a.row + b.row, a.col + b.col}; }
  friend constexpr bool operator==(Position, Position) = default;
};

namespace detail {

/// Turns a place in a row-major layout into the place that it has in the same layout of the given order, and back.
constexpr Position oriented(Position at, Order order) {
  return order == Order::row_major ? at : Position{at.col, at.row};
}

}  // namespace detail

}  // namespace tegula
