#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "tegula/formats/half.hpp"
#include "tegula/isa/isa.hpp"
#include "tegula/layout/order.hpp"
#include "tegula/tile/group.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// A tile in the registers of a group of warps, laid out as the target's matrix instruction wants it. `tile{}` is
/// zeros; a tile without an initialiser has no particular value.
///
/// It is a grid of fragments. Its rows are cut into bands one fragment high, which are dealt to the warps in turn.
template <class T, int Rows, int Cols, class Owner = Warp, Order TileOrder = Order::row_major>
struct RegisterTile {
  using Element = T;
  using Group = Owner;
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
  static constexpr Order order = TileOrder;

  using Fragment = isa::FragmentOf<T>;

  static_assert(std::floating_point<T> || std::same_as<T, bf16> || std::same_as<T, fp16> ||
                    std::same_as<T, std::int32_t> || std::same_as<T, std::int8_t>,
                "RegisterTile: the element type must be double, float, bf16, fp16, int32 or int8");
  static_assert(sizeof(T) > 1 || order == Order::row_major, "RegisterTile: a tile of int8 must be row-major");
  static_assert(Rows > 0 && Rows % (Fragment::rows * Group::warps) == 0,
                "RegisterTile: the rows must be a multiple of 16 for each warp that holds it");
  static_assert(Cols > 0 && Cols % Fragment::cols == 0,
                "RegisterTile: the columns must be a multiple of 16, or of 32 for int8");

  /// @internal
  /// The fragments that one warp holds, down and across.
  static constexpr int bands = Rows / (Fragment::rows * Group::warps);
  static constexpr int across = Cols / Fragment::cols;

  /// How many one lane holds.
  static constexpr int elements = bands * across * Fragment::elements;

  /// @internal
  /// How many of a lane's neighbouring elements one access moves: at most 16 bytes.
  static constexpr int run = Fragment::run * sizeof(T) <= 16 ? Fragment::run : 16 / sizeof(T);

  /// @internal
  /// Narrow elements share a register.
  using Word = std::conditional_t<sizeof(T) < 4, std::uint32_t, T>;
  static constexpr int per_word = sizeof(Word) / sizeof(T);  // NOLINT(*-sizeof-expression): Word may be T
  using Bits = std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>;
  static constexpr int fragment_words = Fragment::elements / per_word;

  /// @internal
  /// A warp group's sum is written by the matrix unit while the threads go on.
  static constexpr bool may_be_in_flight = sizeof(T) == 4 && std::same_as<Group, WarpGroup>;
  static constexpr int word_count = elements > 0 ? elements / per_word : 1;

  /// Index these only with numbers that unrolling makes constant, or they leave the registers.
  // NOLINTNEXTLINE(*-avoid-c-arrays)
  std::conditional_t<may_be_in_flight, isa::SumRegisters<Word, word_count>, Word[word_count]> words;

  /// @internal
  constexpr Word* fragment(int band, int col) { return &words[(band * across + col) * fragment_words]; }
  [[nodiscard]] constexpr const Word* fragment(int band, int col) const {
    return &words[(band * across + col) * fragment_words];
  }

  /// @internal
  /// Where one of this warp's fragments begins in the tile.
  static TEGULA_DEVICE Position fragment_corner(int band, int col, Site site = {}) {
    return {(band * Group::warps + Group::warp(site)) * Fragment::rows, col * Fragment::cols};
  }

  /// @internal
  /// Where this lane's first element lies in the tile.
  static TEGULA_DEVICE Position first_position(Site site = {}) {
    return fragment_corner(0, 0, site) + detail::oriented(Fragment::position(Warp::thread(), 0), order);
  }

  /// @internal
  /// From a lane's first element to another. It is the same for every lane.
  static constexpr Position offset_of(int element) {
    const int index = element / Fragment::elements;
    return Position{index / across * Group::warps * Fragment::rows, index % across * Fragment::cols} +
           detail::oriented(Fragment::position(0, element % Fragment::elements), order);
  }

  /// Where one of this lane's elements lies in the tile.
  static TEGULA_DEVICE Position position(int element, Site site = {}) {
    return first_position(site) + offset_of(element);
  }

  /// @internal
  [[nodiscard]] TEGULA_DEVICE Word word(int index, Site site = {}) const {
    if constexpr (may_be_in_flight) {
      return isa::read_sum(words[index], site);
    } else {
      return words[index];
    }
  }

  /// @internal
  TEGULA_DEVICE void set_word(int index, Word value, Site site = {}) {
    if constexpr (may_be_in_flight) {
      isa::write_sum(words[index], value, site);
    } else {
      words[index] = value;
    }
  }

  /// One of this lane's elements.
  [[nodiscard]] TEGULA_DEVICE T get(int element, Site site = {}) const {
    if constexpr (per_word == 1) {
      return word(element, site);
    } else {
      return std::bit_cast<T>(static_cast<Bits>(words[element / per_word] >> (8 * sizeof(T) * (element % per_word))));
    }
  }

  /// @internal
  /// Sets the run of this lane's elements that begins at `element`.
  TEGULA_DEVICE void set_run(int element, const isa::Run<T, run>& neighbours, Site site = {}) {
    TEGULA_UNROLL
    for (int i = 0; i < run; i += per_word) {
      if constexpr (per_word == 1) {
        set_word(element + i, neighbours.values[i], site);
      } else {
        Word packed = 0;
        TEGULA_UNROLL
        for (int j = 0; j < per_word; ++j)
          packed |= Word{std::bit_cast<Bits>(neighbours.values[i + j])} << (8 * sizeof(T) * j);
        words[(element + i) / per_word] = packed;
      }
    }
  }

  [[nodiscard]] TEGULA_DEVICE isa::Run<T, run> get_run(int element, Site site = {}) const {
    isa::Run<T, run> neighbours{};
    TEGULA_UNROLL
    for (int i = 0; i < run; ++i) neighbours.values[i] = get(element + i, site);
    return neighbours;
  }
};

template <class Tile>
concept AnyRegisterTile = requires { Tile::fragment_words; };

}  // namespace TEGULA_TARGET
}  // namespace tegula
