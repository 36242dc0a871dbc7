#pragma once

#include <bit>
#include <cstdint>

#include "tegula/isa/isa.hpp"
#include "tegula/layout/order.hpp"
#include "tegula/layout/swizzle.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

namespace tile_detail {

template <class T>
constexpr SharedLayout widest_layout(int rows, int cols, Order order) {
  const Position shape = detail::oriented({rows, cols}, order);
  return SharedLayout::widest(shape.row, shape.col * static_cast<int>(sizeof(T)));
}

/// The hardware's swizzles move 16 bytes, which suits `ldmatrix`, and the lanes that each read four floats of a line.
template <class T>
constexpr SharedLayout operand_layout(int rows, int cols, Order order) {
  SharedLayout layout = widest_layout<T>(rows, cols, order);
  if (isa::is_cdna && layout.line_bytes >= tegula::detail::cdna_slice_bytes)
    return tegula::detail::cdna_operand_layout(isa::is_cdna4, sizeof(T), detail::oriented({rows, cols}, order), order);
  const int line_bits = std::countr_zero(static_cast<unsigned>(layout.line_bytes));
  // Lanes that read floats across lines are all in the same one.
  if (sizeof(T) == 4 && order == Order::col_major) layout.swizzle = {};
  if (sizeof(T) < 8 || line_bits < 6) return layout;
  // Along a line four lanes read 8 doubles, in neighbouring lines. Across lines they read 32 bytes of every other one.
  const int base = std::countr_zero(8 * sizeof(T));
  layout.swizzle = order == Order::row_major ? Swizzle{line_bits - base, base, 7 - base} : Swizzle{2, 5, line_bits - 4};
  return layout;
}

#if TEGULA_ON_GPU
constexpr void check_slice(const char* /*name*/, int /*index*/, int /*count*/, Site /*site*/) {}
#else
constexpr void check_slice(const char* name, int index, int count, Site site) {
  if (index < 0 || index >= count) sim::refuse_slice(name, index, count, site);
}
#endif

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
  static constexpr int lines = detail::oriented({Rows, Cols}, order).row;
  static constexpr int line_length = detail::oriented({Rows, Cols}, order).col;
  static constexpr int bytes = Rows * Cols * static_cast<int>(sizeof(T));
  static constexpr int alignment = Layout.swizzle.period();

  static_assert(lines > 0 && lines % 8 == 0 && line_length > 0 && line_length * sizeof(T) % 16 == 0,
                "SharedTile: it needs a multiple of 8 lines, each a multiple of 16 bytes long");

  static constexpr SharedLayout layout() {
    return {Layout.line_bytes, Layout.panel_bytes, {Layout.swizzle.bits, Layout.swizzle.base, Layout.swizzle.shift}};
  }

  /// `origin` is a multiple of the alignment. Kept apart, it passes the swizzle by, and so a lane's swizzled offsets
  /// are the same in every stage of a loop. So is `periods`, and so they are the same in many slices too.
  constexpr explicit SharedTile(isa::SharedAddress origin, std::uint32_t offset = 0, std::uint32_t periods = 0)
      : origin_(origin), offset_(offset), periods_(periods) {}

  /// The same memory, seen with rows and columns swapped. Nothing moves.
  friend constexpr auto transposed(const SharedTile& tile) {
    return SharedTile<T, Cols, Rows, tegula::transposed(order), Layout>(tile.origin_, tile.offset_, tile.periods_);
  }

  /// The `index`th slice of `Count` rows.
  template <int Count>
  [[nodiscard]] constexpr auto row_slice(int index, Site site = {}) const {
    static_assert(Rows % Count == 0, "row_slice: the slices must divide the tile's rows");
    tile_detail::check_slice("row_slice", index, Rows / Count, site);
    return slice<Count, Cols>({index * Count, 0});
  }

  /// The `index`th slice of `Count` columns.
  template <int Count>
  [[nodiscard]] constexpr auto col_slice(int index, Site site = {}) const {
    static_assert(Cols % Count == 0, "col_slice: the slices must divide the tile's columns");
    tile_detail::check_slice("col_slice", index, Cols / Count, site);
    return slice<Rows, Count>({0, index * Count});
  }

  /// Of the first element, before the swizzle.
  [[nodiscard]] constexpr isa::SharedAddress address() const { return origin_ + offset_ + periods_; }

  /// @internal
  /// From the first element to another, before the swizzle.
  static constexpr std::uint32_t offset_of(Position at) {
    const Position in_line = detail::oriented(at, order);
    return layout().offset(in_line.row, in_line.col * sizeof(T));
  }

  /// Of the element at `at + further`. Whole periods of `further` pass the swizzle by, so where it is a constant, they
  /// become the instruction's own offset. The two must not carry from one panel into the next.
  [[nodiscard]] constexpr isa::SharedAddress address_of(Position at, Position further = {}) const {
    const std::uint32_t within = offset_of(further) % alignment;
    return origin_ + (layout().swizzle(offset_ + offset_of(at) + within) + periods_) + (offset_of(further) - within);
  }

 private:
  template <int SliceRows, int SliceCols>
  [[nodiscard]] constexpr SharedTile<T, SliceRows, SliceCols, order, Layout> slice(Position first) const {
    constexpr int slice_bytes = detail::oriented({SliceRows, SliceCols}, order).col * sizeof(T);
    static_assert(slice_bytes % Layout.line_bytes == 0 || Layout.line_bytes % slice_bytes == 0,
                  "SharedTile: a slice must be whole panels of the swizzle, or lie within one");
    const std::uint32_t within = offset_of(first) % alignment;
    return SharedTile<T, SliceRows, SliceCols, order, Layout>(origin_, offset_ + within,
                                                              periods_ + (offset_of(first) - within));
  }

  isa::SharedAddress origin_;
  std::uint32_t offset_;
  std::uint32_t periods_;
};

/// A shared tile that a warp multiplies with no bank conflict, whatever its type. The copy engine takes it only for one
/// of 8 or 16 bits.
template <class T, int Rows, int Cols, Order order = Order::row_major>
using OperandTile = SharedTile<T, Rows, Cols, order, tile_detail::operand_layout<T>(Rows, Cols, order)>;

template <class Tile>
concept AnySharedTile = requires(Tile tile) { tile.address_of(Position{}); };

}  // namespace TEGULA_TARGET
}  // namespace tegula
