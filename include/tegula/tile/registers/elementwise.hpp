// PyTorch's elementwise operations, as `map`s: `exp2(to, x)`, `sub(to, a, b)`. And its masks.
#pragma once

#include "tegula/tile/registers/map.hpp"
#include "tegula/tile/registers/math.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

#define TEGULA_UNARY(name)                                           \
  template <InRegisters To, class X>                                 \
  TEGULA_DEVICE void name(To& to, const X& x, Site site = {}) {      \
    map(to, x, [](float value) { return math::name(value); }, site); \
  }

#define TEGULA_BINARY(name, result)                                         \
  template <InRegisters To, class A, class B>                               \
  TEGULA_DEVICE void name(To& to, const A& a, const B& b, Site site = {}) { \
    map(to, a, b, [](float x, float y) { return result; }, site);           \
  }

TEGULA_UNARY(abs)
TEGULA_UNARY(erf)
TEGULA_UNARY(exp)
TEGULA_UNARY(exp2)
TEGULA_UNARY(gelu)
TEGULA_UNARY(log2)
TEGULA_UNARY(reciprocal)
TEGULA_UNARY(relu)
TEGULA_UNARY(rsqrt)
TEGULA_UNARY(sigmoid)
TEGULA_UNARY(silu)
TEGULA_UNARY(sqrt)
TEGULA_UNARY(tanh)

TEGULA_BINARY(add, x + y)
TEGULA_BINARY(sub, x - y)
TEGULA_BINARY(mul, (x * y))
TEGULA_BINARY(div, (x * math::reciprocal(y)))
TEGULA_BINARY(maximum, math::maximum(x, y))
TEGULA_BINARY(minimum, math::minimum(x, y))

#undef TEGULA_UNARY
#undef TEGULA_BINARY

/// Puts `value` wherever `is_masked(position)` is true.
template <AnyRegisterTile Tile, class Mask>
TEGULA_DEVICE void masked_fill(Tile& tile, const Mask& is_masked, float value, Site site = {}) {
  const Position first = Tile::first_position(site);
  tile_detail::generate(
      tile,
      [&](int i) {
        return is_masked(first + Tile::offset_of(i)) ? value : tile_detail::value_for<Tile>(tile, i, site);
      },
      site);
}

/// Keeps what lies on and below a diagonal; 0 is the main one, and 1 the one above it.
template <AnyRegisterTile Tile>
TEGULA_DEVICE void tril(Tile& tile, int diagonal = 0, float value = 0, Site site = {}) {
  masked_fill(tile, [=](Position at) { return at.col - at.row > diagonal; }, value, site);
}

/// Keeps what lies on and above a diagonal.
template <AnyRegisterTile Tile>
TEGULA_DEVICE void triu(Tile& tile, int diagonal = 0, float value = 0, Site site = {}) {
  masked_fill(tile, [=](Position at) { return at.col - at.row < diagonal; }, value, site);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
