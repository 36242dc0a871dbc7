// Operations within registers. The destination comes first, and may be a source too.
#pragma once

#include <concepts>
#include <utility>

#include "tegula/isa/isa.hpp"
#include "tegula/tile/register_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

namespace tile_detail {

template <class A, class B>
inline constexpr bool same_places = A::rows == B::rows && A::cols == B::cols && A::order == B::order &&
                                    std::same_as<typename A::Group, typename B::Group>;

template <class T>
TEGULA_DEVICE float as_float(T value) {
  if constexpr (std::same_as<T, float>) {
    return value;
  } else {
    return isa::widen(value);
  }
}

/// Sets each of a lane's elements to `value(element)`, a float, rounded to the tile's type.
template <class Tile, class Value>
TEGULA_DEVICE void generate(Tile& tile, const Value& value, Site site) {
  TEGULA_UNROLL
  for (int word = 0; word < Tile::elements / Tile::per_word; ++word) {
    if constexpr (Tile::per_word == 1) {
      tile.set_word(word, value(word), site);
    } else {
      tile.set_word(word, isa::narrow_pair<typename Tile::Element>(value(2 * word), value(2 * word + 1)), site);
    }
  }
}

}  // namespace tile_detail

/// to = function(from...), element by element. The function takes and gives floats, and its result is rounded once.
template <AnyRegisterTile To, class Function, AnyRegisterTile From>
TEGULA_DEVICE void map(To& to, const From& from, const Function& function, Site site = {}) {
  static_assert(tile_detail::same_places<To, From>, "map: the tiles must have one shape, order and group");
  tile_detail::generate(to, [&](int i) { return function(tile_detail::as_float(from.get(i, site))); }, site);
}

template <AnyRegisterTile To, class Function, AnyRegisterTile A, AnyRegisterTile B>
TEGULA_DEVICE void map(To& to, const A& a, const B& b, const Function& function, Site site = {}) {
  static_assert(tile_detail::same_places<To, A> && tile_detail::same_places<To, B>,
                "map: the tiles must have one shape, order and group");
  using tile_detail::as_float;
  tile_detail::generate(to, [&](int i) { return function(as_float(a.get(i, site)), as_float(b.get(i, site))); }, site);
}

template <AnyRegisterTile Tile>
TEGULA_DEVICE void fill(Tile& tile, float value, Site site = {}) {
  tile_detail::generate(tile, [&](int /*element*/) { return value; }, site);
}

/// Copies, and rounds to nearest even where the type is narrower.
template <AnyRegisterTile To, AnyRegisterTile From>
TEGULA_DEVICE void convert(To& to, const From& from, Site site = {}) {
  map(to, from, [](float x) { return x; }, site);
}

/// The same elements with rows and columns swapped, and so in the other order. No element changes lane.
template <class T, int Rows, int Cols, class Group, Order order>
TEGULA_DEVICE auto transposed(const RegisterTile<T, Rows, Cols, Group, order>& tile) {
  static_assert(Group::warps == 1, "transposed: a register tile must belong to one warp");
  using Result = RegisterTile<T, Cols, Rows, Warp, tegula::transposed(order)>;
  Result result;
  TEGULA_UNROLL
  for (int i = 0; i < Result::bands * Result::across * Result::fragment_words; ++i) {
    const int fragment = i / Result::fragment_words;
    result.words[i] = tile.fragment(fragment % Result::across, fragment / Result::across)[i % Result::fragment_words];
  }
  return result;
}

/// One warp's share of a tile, cut into pieces one band high and `Cols` wide. A loop over pieces can stay rolled, which
/// keeps an epilogue's code small: only the choice among registers is unrolled.
template <AnyRegisterTile Tile, int Cols>
struct Pieces {
  static_assert(Tile::cols % Cols == 0, "Pieces: they must divide the tile's columns");

  using Piece = RegisterTile<typename Tile::Element, Tile::Fragment::rows, Cols, Warp, Tile::order>;
  static constexpr int count = Tile::bands * (Tile::cols / Cols);

  /// Where a piece begins in the tile.
  static TEGULA_DEVICE Position corner(unsigned index) {
    constexpr unsigned in_band = Tile::cols / Cols;
    return Tile::fragment_corner(index / in_band, index % in_band * Piece::across);
  }

  static TEGULA_DEVICE Piece get(const Tile& tile, int index, Site site = {}) {
    constexpr int words = Piece::elements / Piece::per_word;
    Piece piece{};
    const auto take = [&](int candidate) {
      TEGULA_UNROLL
      for (int i = 0; i < words; ++i) piece.words[i] = tile.word(candidate * words + i, site);
    };
    [&]<int... Index>(std::integer_sequence<int, Index...>) {
      ((index == Index ? take(Index) : void()), ...);
    }(std::make_integer_sequence<int, count>{});
    return piece;
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
