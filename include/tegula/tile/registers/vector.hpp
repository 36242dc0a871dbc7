#pragma once

#include <concepts>
#include <cstdint>

#include "tegula/isa/isa.hpp"
#include "tegula/layout/order.hpp"
#include "tegula/tile/group.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

enum class Per : bool { row, col };

/// A float for each row, or each column, of register tiles with this group and order. Every lane that holds an element
/// of a row holds that row's value too, so broadcasting it moves nothing.
template <Per Axis, int Length, class Owner = Warp, Order TileOrder = Order::row_major>
struct RegisterVector {
 private:
  using Fragment = isa::Facts::Fragment;
  static constexpr int fragment_length = Axis == Per::row ? Fragment::rows : Fragment::cols;
  static constexpr int fragments = Length / fragment_length / (Axis == Per::row ? Owner::warps : 1);

  static constexpr int coordinate(unsigned lane, unsigned element) {
    const Position at = detail::oriented(Fragment::position(lane, element), TileOrder);
    return Axis == Per::row ? at.row : at.col;
  }

  /// The bits of a number below `count` that move `place` along the vector. A fragment's map is a sum over such bits.
  template <class Place>
  static constexpr unsigned moving_bits(unsigned count, Place place) {
    unsigned bits = 0;
    for (unsigned bit = 1; bit < count; bit *= 2) bits |= place(bit) != 0 ? bit : 0;
    return bits;
  }
  static constexpr unsigned element_bits = moving_bits(Fragment::elements, [](unsigned e) { return coordinate(0, e); });

  /// The bits of `element` that choose a value, packed together.
  static constexpr int slot_in_fragment(unsigned element) {
    int slot = 0;
    TEGULA_UNROLL
    for (unsigned bit = Fragment::elements / 2; bit > 0; bit /= 2) {
      if ((element_bits & bit) != 0) slot = 2 * slot + ((element & bit) != 0 ? 1 : 0);
    }
    return slot;
  }
  static constexpr int in_fragment = slot_in_fragment(Fragment::elements - 1) + 1;

 public:
  using Element = float;
  using Group = Owner;
  static constexpr Per axis = Axis;

  /// @internal
  static constexpr int elements = fragments * in_fragment;
  static constexpr int per_word = 1;

  /// @internal
  /// Lanes that differ only in these bits hold the same values.
  static constexpr unsigned sharing_lanes =
      ~moving_bits(warp_lanes, [](unsigned lane) { return coordinate(lane, 0); }) & (warp_lanes - 1);

  /// @internal
  template <class Tile>
  static constexpr bool fits = (Axis == Per::row ? Tile::rows : Tile::cols) == Length && Tile::order == TileOrder &&
                               std::same_as<typename Tile::Group, Owner>;

  /// @internal
  /// Which of this lane's values belongs to one of its elements of a tile.
  template <class Tile>
  static constexpr int slot_of(int element) {
    const int fragment = element / Fragment::elements;
    return (Axis == Per::row ? fragment / Tile::across : fragment % Tile::across) * in_fragment +
           slot_in_fragment(element % Fragment::elements);
  }

  /// @internal
  float words[elements];  // NOLINT(*-avoid-c-arrays)

  /// @internal
  [[nodiscard]] TEGULA_DEVICE float get(int slot, Site /*site*/ = {}) const { return words[slot]; }
  TEGULA_DEVICE void set_word(int slot, float value, Site /*site*/ = {}) { words[slot] = value; }
};

template <class Tile>
using PerRow = RegisterVector<Per::row, Tile::rows, typename Tile::Group, Tile::order>;

template <class Tile>
using PerCol = RegisterVector<Per::col, Tile::cols, typename Tile::Group, Tile::order>;

template <class Vector>
concept AnyRegisterVector = requires { Vector::sharing_lanes; };

}  // namespace TEGULA_TARGET
}  // namespace tegula
