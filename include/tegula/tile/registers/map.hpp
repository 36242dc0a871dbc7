// What every operation within registers is made from. The destination comes first, and may be a source too.
#pragma once

#include <concepts>
#include <type_traits>

#include "tegula/formats/element.hpp"
#include "tegula/isa/isa.hpp"
#include "tegula/tile/registers/tile.hpp"
#include "tegula/tile/registers/vector.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

template <class T>
concept InRegisters = AnyRegisterTile<T> || AnyRegisterVector<T>;

namespace tile_detail {

template <class A, class B>
inline constexpr bool same_places = A::rows == B::rows && A::cols == B::cols && A::order == B::order &&
                                    std::same_as<typename A::Group, typename B::Group>;

/// The value of `from` that goes with one of a lane's elements of `To`.
template <class To, class From>
TEGULA_DEVICE auto value_for(const From& from, int element, Site site) {
  if constexpr (std::is_arithmetic_v<From>) {
    return static_cast<SumOf<typename To::Element>>(from);
  } else if constexpr (AnyRegisterVector<To>) {
    static_assert(std::same_as<To, From>, "map: a vector is made from numbers and from vectors of its own type");
    return from.get(element);
  } else if constexpr (AnyRegisterVector<From>) {
    static_assert(From::template fits<To>, "map: the vector must have the tile's length, order and group");
    return from.get(From::template slot_of<To>(element));
  } else {
    static_assert(same_places<To, From>, "map: the tiles must have one shape, order and group");
    if constexpr (From::per_word == 1) {
      return from.get(element, site);
    } else {
      return isa::widen(from.get(element, site));
    }
  }
}

/// Sets each of a lane's elements to `value(element)`, rounded to the tile's type.
template <class Tile, class Value>
TEGULA_DEVICE void generate(Tile& tile, const Value& value, Site site) {
  static_assert(std::same_as<decltype(value(0)), SumOf<typename Tile::Element>>,
                "map: a tile of double is computed in double, and any other in float");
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

/// to = function(from), element by element. A source is a tile, a vector, which is broadcast, or a number. The function
/// takes and gives floats (doubles for a tile of double), and its result is rounded once.
template <InRegisters To, class From, class Function>
TEGULA_DEVICE void map(To& to, const From& from, const Function& function, Site site = {}) {
  tile_detail::generate(to, [&](int i) { return function(tile_detail::value_for<To>(from, i, site)); }, site);
}

template <InRegisters To, class A, class B, class Function>
  requires(!std::same_as<Function, Site>)
TEGULA_DEVICE void map(To& to, const A& a, const B& b, const Function& function, Site site = {}) {
  using tile_detail::value_for;
  tile_detail::generate(
      to, [&](int i) { return function(value_for<To>(a, i, site), value_for<To>(b, i, site)); }, site);
}

/// Copies or broadcasts, and rounds to nearest even where the type is narrower.
template <InRegisters To, class From>
TEGULA_DEVICE void convert(To& to, const From& from, Site site = {}) {
  map(to, from, [](auto x) { return x; }, site);
}

template <InRegisters To>
TEGULA_DEVICE void fill(To& to, SumOf<typename To::Element> value, Site site = {}) {
  convert(to, value, site);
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

}  // namespace TEGULA_TARGET
}  // namespace tegula
