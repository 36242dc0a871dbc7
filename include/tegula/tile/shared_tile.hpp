#pragma once

#include <cstdint>

#include "tegula/isa/isa.hpp"
#include "tegula/layout/order.hpp"
#include "tegula/layout/swizzle.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

namespace tile_detail {

template <class T>
constexpr SharedLayout widest_layout(int rows, int cols, Order order) {
  const Position shape = oriented({rows, cols}, order);
  return SharedLayout::widest(shape.row, shape.col * static_cast<int>(sizeof(T)));
}

}  // namespace tile_detail

/// A handle to a tile in shared memory. Its order and its swizzle are part of its type.
template <class T, int Rows, int Cols, Order TileOrder = Order::row_major,
          SharedLayout Layout = tile_detail::widest_layout<T>(Rows, Cols, TileOrder)>
class SharedTile {
 public:
  using Element = T;
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
  static constexpr Order order = TileOrder;

  /// A line is a row of a row-major tile, or a column of a column-major one.
  static constexpr int lines = oriented({Rows, Cols}, order).row;
  static constexpr int line_length = oriented({Rows, Cols}, order).col;
  static constexpr int bytes = Rows * Cols * static_cast<int>(sizeof(T));
  static constexpr int alignment = Layout.swizzle.period();

  static_assert(lines > 0 && lines % 8 == 0 && line_length > 0 && line_length * sizeof(T) % 16 == 0,
                "SharedTile: it needs a multiple of 8 lines, each a multiple of 16 bytes long");

  static constexpr SharedLayout layout() {
    return {Layout.line_bytes, Layout.panel_bytes, {Layout.swizzle.bits, Layout.swizzle.base, Layout.swizzle.shift}};
  }

  constexpr explicit SharedTile(isa::SharedAddress address) : address_(address) {}

  /// The `index`th slice of `Count` rows.
  template <int Count>
  [[nodiscard]] constexpr auto row_slice(int index) const {
    static_assert(Rows % Count == 0, "row_slice: the slices must divide the tile's rows");
    return slice<Count, Cols>({index * Count, 0});
  }

  /// The `index`th slice of `Count` columns.
  template <int Count>
  [[nodiscard]] constexpr auto col_slice(int index) const {
    static_assert(Cols % Count == 0, "col_slice: the slices must divide the tile's columns");
    return slice<Rows, Count>({0, index * Count});
  }

  /// Of the first element, before the swizzle.
  [[nodiscard]] constexpr isa::SharedAddress address() const { return address_; }

  /// From the first element to another, before the swizzle.
  static constexpr std::uint32_t offset_of(Position at) {
    const Position in_line = oriented(at, order);
    return layout().offset(in_line.row, in_line.col * sizeof(T));
  }

  [[nodiscard]] constexpr isa::SharedAddress address_of(Position at) const {
    return layout().swizzle(address_ + offset_of(at));
  }

 private:
  template <int SliceRows, int SliceCols>
  [[nodiscard]] constexpr SharedTile<T, SliceRows, SliceCols, order, Layout> slice(Position first) const {
    constexpr int slice_bytes = oriented({SliceRows, SliceCols}, order).col * sizeof(T);
    static_assert(slice_bytes % Layout.line_bytes == 0 || Layout.line_bytes % slice_bytes == 0,
                  "SharedTile: a slice must be whole panels of the swizzle, or lie within one");
    return SharedTile<T, SliceRows, SliceCols, order, Layout>(address_ + offset_of(first));
  }

  isa::SharedAddress address_;
};

/// The same memory, seen with rows and columns swapped. Nothing moves.
template <class T, int Rows, int Cols, Order order, SharedLayout layout>
constexpr auto transposed(const SharedTile<T, Rows, Cols, order, layout>& tile) {
  return SharedTile<T, Cols, Rows, tegula::transposed(order), layout>(tile.address());
}

template <class Tile>
concept AnySharedTile = requires(Tile tile) { tile.address_of(Position{}); };

}  // namespace TEGULA_TARGET
}  // namespace tegula
