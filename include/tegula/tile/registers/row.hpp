// Broadcasts a row of global memory down a tile. The warp loads the row once, a pair of neighbours to a lane, and
// passes it round, so that one trip to memory takes few registers.
#pragma once

#include <bit>
#include <cstdint>

#include "tegula/isa/isa.hpp"
#include "tegula/tile/global_view.hpp"
#include "tegula/tile/registers/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace tile_detail {

template <class T>
using PairOf = std::conditional_t<sizeof(T) == 2, std::uint32_t, std::uint64_t>;

/// The columns that a warp's pairs cover.
constexpr int pair_span = 2 * Warp::threads;

/// This lane's pair in the span that begins at the column `first`. The row is contiguous, begins on a multiple of two
/// elements, and has negative zeros past its end, which change no sum.
template <class T>
TEGULA_DEVICE PairOf<T> load_pair(const GlobalView<const T>& row, std::int64_t first, int span, Site site = {}) {
  using Pair = PairOf<T>;
  using Half = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  constexpr Pair sign = Pair{1} << (8 * sizeof(T) - 1);
  const int col = static_cast<int>(first) + 2 * static_cast<int>(Warp::thread());
  const int left = static_cast<int>(row.cols) - col;
  const int at = span * pair_span;
  Pair bits = sign | sign << (8 * sizeof(T));
  if (at + 1 == left) bits = isa::load_global(reinterpret_cast<const Half*>(row.data + col + at), site);
  if (at + 1 < left) bits = isa::load_global(reinterpret_cast<const Pair*>(row.data + col + at), site);
  return bits;
}

/// Calls `visit(element, above, next)` for each of a lane's pairs of neighbours, with the row's values as floats.
/// `pair_in(span)` gives this lane's pair of each span. The columns from `cols` on may be left out. All lanes call it.
template <AnyRegisterTile Tile, class T, class Pairs, class Visitor>
TEGULA_DEVICE void each_pair_below(const Pairs& pair_in, int cols, const Visitor& visit, Site site = {}) {
  static_assert(Tile::run == 2 && Tile::order == Order::row_major && Tile::cols % pair_span == 0,
                "each_pair_below: the tile's runs must be pairs in a row, and as many as whole warps");
  const auto widened = [](PairOf<T> bits) {
    if constexpr (sizeof(T) == 2) {
      return isa::widen(T::from_bits(static_cast<std::uint16_t>(bits)));
    } else {
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    }
  };
  const unsigned lane = Warp::thread();
  const unsigned to_first = lane ^ Tile::Fragment::position(lane, 0).col / 2;
  PairOf<T> pair = 0;
  TEGULA_UNROLL
  for (int top = 0; top < Tile::elements; top += 2) {
    const Position at = Tile::offset_of(top);
    if (at.row != 0) continue;
    if (at.col > 0 && at.col % (sizeof(T) == 2 ? 128 : 32) == 0 && at.col >= cols) break;
    if (at.col % pair_span == 0) pair = pair_in(at.col / pair_span);
    const PairOf<T> bits = isa::shuffle_xor(pair, to_first ^ at.col % pair_span / 2, site);
    // The pair eight rows down follows it in the fragment.
    visit(top, widened(bits), widened(bits >> (8 * sizeof(T))));
    visit(top + 2, widened(bits), widened(bits >> (8 * sizeof(T))));
  }
}

/// The same for a row of floats, which it loads as it goes. Without a branch at the row's end, the compiler would fetch
/// all at once, and spill.
template <AnyRegisterTile Tile, class Visitor>
TEGULA_DEVICE void each_pair_below(const GlobalView<const float>& row, std::int64_t first, const Visitor& visit,
                                   Site site = {}) {
  each_pair_below<Tile, float>([&](int span) { return load_pair(row, first, span, site); },
                               static_cast<int>(row.cols) - static_cast<int>(first), visit, site);
}

}  // namespace tile_detail
}  // namespace TEGULA_TARGET
}  // namespace tegula
