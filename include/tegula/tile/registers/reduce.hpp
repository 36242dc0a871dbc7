// Reductions of each row or each column, as the vector's type says. All the lanes of the warp must call them.
#pragma once

#include <limits>

#include "tegula/tile/registers/map.hpp"
#include "tegula/tile/registers/math.hpp"
#include "tegula/tile/registers/vector.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

namespace tile_detail {

/// Each lane combines its own elements into what it has. The lanes that share a value then hold a part of it each.
template <class Vector, class Tile, class Combine>
TEGULA_DEVICE void reduce_in_lanes(Vector& to, const Tile& tile, const Combine& combine, Site site = {}) {
  TEGULA_UNROLL
  for (int i = 0; i < Tile::elements; ++i) {
    float& value = to.words[Vector::template slot_of<Tile>(i)];
    value = combine(value, value_for<Tile>(tile, i, site));
  }
}

template <class Vector, class Combine>
TEGULA_DEVICE void reduce_across_lanes(Vector& parts, const Combine& combine, Site site = {}) {
  TEGULA_UNROLL
  for (unsigned lanes = 1; lanes < warp_lanes; lanes *= 2) {
    if ((Vector::sharing_lanes & lanes) != 0)
      map(parts, parts, [&](float value) { return combine(value, isa::shuffle_xor(value, lanes, site)); });
  }
}

}  // namespace tile_detail

/// `combine` must be commutative, so that the lanes which share a value all get the same bits.
template <AnyRegisterVector Vector, AnyRegisterTile Tile, class Combine>
TEGULA_DEVICE void reduce(Vector& to, const Tile& tile, float identity, const Combine& combine, Site site = {}) {
  static_assert(Vector::template fits<Tile>, "reduce: the vector must have the tile's length, order and group");
  static_assert(Vector::axis == Per::row || Tile::Group::warps == 1,
                "reduce: a tile's columns must lie within one warp");
  fill(to, identity);
  tile_detail::reduce_in_lanes(to, tile, combine, site);
  tile_detail::reduce_across_lanes(to, combine, site);
}

template <AnyRegisterVector Vector, AnyRegisterTile Tile>
TEGULA_DEVICE void sum(Vector& to, const Tile& tile, Site site = {}) {
  reduce(to, tile, 0, [](float a, float b) { return a + b; }, site);
}

template <AnyRegisterVector Vector, AnyRegisterTile Tile>
TEGULA_DEVICE void amax(Vector& to, const Tile& tile, Site site = {}) {
  reduce(to, tile, -std::numeric_limits<float>::infinity(), [](float a, float b) { return math::maximum(a, b); }, site);
}

template <AnyRegisterVector Vector, AnyRegisterTile Tile>
TEGULA_DEVICE void amin(Vector& to, const Tile& tile, Site site = {}) {
  reduce(to, tile, std::numeric_limits<float>::infinity(), [](float a, float b) { return math::minimum(a, b); }, site);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
