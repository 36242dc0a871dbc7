// A register tile for AMD's main loops, whose type may name its registers. See docs/amd.md.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "tegula/formats/element.hpp"
#include "tegula/isa/isa.hpp"
#include "tegula/tile/cdna/instructions.hpp"
#include "tegula/tile/cdna/operands.hpp"
#include "tegula/tile/registers/tile.hpp"
#include "tegula/tile/shared_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

template <class... Tiles>
class WaveTiles;

namespace tile_detail {

/// Only `WaveTiles` makes one, and so a tile.
class Apart {
  template <class... Tiles>
  friend class tegula::WaveTiles;
  explicit Apart() = default;
};

template <class... Tiles>
constexpr bool are_apart() {
  constexpr std::array<Pin, sizeof...(Tiles)> pins{Tiles::pin...};
  constexpr std::array<int, sizeof...(Tiles)> counts{Tiles::registers...};
  for (std::size_t i = 0; i < pins.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (pins[i].file != RegisterFile::any && pins[i].file == pins[j].file &&
          pins[i].first < pins[j].first + counts[j] && pins[j].first < pins[i].first + counts[i])
        return false;
    }
  }
  return true;
}

}  // namespace tile_detail

/// One wave's sum, of float or int32, which begins as zeros; or its operand, of 8 or 16 bits, with k along the columns.
template <class T, int Rows, int Cols, Pin TilePin = Pin{}>
struct WaveTile {
  using Element = T;
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
  static constexpr Pin pin = TilePin;

  /// @internal
  static constexpr bool is_sum = sizeof(T) == 4;
  static constexpr bool is_pinned = pin.file != RegisterFile::any;

  /// @internal
  /// It is a grid of pieces, each 16 rows high and in four registers.
  static constexpr int piece_cols = is_sum ? 16 : tile_detail::quad_depth<T>;
  static constexpr int across = Cols / piece_cols;
  static constexpr int count = Rows / 16 * across;
  static constexpr int registers = 4 * count;

  static_assert(isa::FactsFor<T>::lanes == 64, "WaveTile: only AMD's targets have it");
  static_assert(sizeof(T) <= 4, "WaveTile: it holds float or int32 sums, or operands of 8 or 16 bits");
  static_assert(Rows % 16 == 0 && Cols % piece_cols == 0 && count > 0,
                "WaveTile: a sum's sides must be multiples of 16, and an operand must be a multiple of 64 bytes deep");
  static_assert(!is_pinned || (pin.first >= 0 && pin.first % 4 == 0 && pin.first + registers <= 256),
                "WaveTile: its registers must begin on a multiple of 4, and end within the file's 256");

  /// @internal
  TEGULA_DEVICE explicit WaveTile(tile_detail::Apart /*key*/) {
    if constexpr (is_sum && is_pinned) {
      isa::each_index<count>(
          [&]<class Index>(Index /*index*/) { isa::clear_pinned<pin + 4 * Index::value>(pieces[Index::value]); });
      // A matrix instruction does not wait for the zeros.
      isa::idle<2>();
    }
  }

  WaveTile(const WaveTile&) = delete;
  WaveTile& operator=(const WaveTile&) = delete;
  ~WaveTile() = default;

  /// @internal
  /// What follows uses the values that the registers have at this point.
  TEGULA_DEVICE void hold() {
    isa::each_index<count>(
        [&]<class Index>(Index /*index*/) { isa::hold<pin + 4 * Index::value>(pieces[Index::value]); });
  }

  isa::Registers<std::conditional_t<is_sum, T, std::uint32_t>, 4> pieces[count]{};  // NOLINT(*-avoid-c-arrays)
};

/// All of a kernel's wave tiles that live at one time. Name them by `auto& [a, b] = tiles`.
template <class... Tiles>
class WaveTiles {
  static_assert(tile_detail::are_apart<Tiles...>(), "WaveTiles: two tiles are pinned to the same register");

  template <std::size_t Index, class Tile>
  struct Slot {
    Tile tile{tile_detail::Apart{}};
  };

  template <class Indices>
  struct Slots;
  template <std::size_t... Index>
  struct Slots<std::index_sequence<Index...>> : Slot<Index, Tiles>... {};  // NOLINT(*-multiple-inheritance)

 public:
  template <std::size_t Index>
  TEGULA_DEVICE auto& get() {
    return static_cast<Slot<Index, std::tuple_element_t<Index, std::tuple<Tiles...>>>&>(slots_).tile;
  }

 private:
  Slots<std::index_sequence_for<Tiles...>> slots_;
};

/// The reads that fill an operand. Until `wait_for_reads`, it must not be used and `from` must not be written.
template <class T, int Rows, int Cols, Pin pin, AnySharedTile From>
TEGULA_DEVICE auto reads(WaveTile<T, Rows, Cols, pin>& to, const From& from, Site site = {}) {
  using To = WaveTile<T, Rows, Cols, pin>;
  static_assert(!To::is_sum && std::same_as<T, typename From::Element> && Rows == From::rows && Cols == From::cols,
                "reads: the operand and the shared tile must have one shape and type; take a slice");
  static_assert(From::order == Order::row_major ||
                    (tile_detail::is_read_transposing<From> && From::layout().swizzle == Swizzle{1, 5, 4}),
                "reads: the shared tile's lines must run along k, unless it is an OperandTile of 16 bits on CDNA4");
  return instructions<To::count>([&to, from, site]<class Index>(Index /*index*/) {
    constexpr int piece = Index::value;
    constexpr Position corner{piece / To::across * 16, piece % To::across * To::piece_cols};
    // Whole periods of the swizzle go into the instruction, which has 16 bits for them.
    constexpr int offset = From::offset_of(corner) % 65536 / From::alignment * From::alignment;
    const isa::SharedAddress address = from.address_of(tile_detail::quad_position<From>(), corner) - offset;
    if constexpr (From::order == Order::row_major) {
      isa::read_async<pin + 4 * piece, offset>(to.pieces[piece], address, site);
    } else {
      isa::read_transposing_async<pin + 4 * piece, offset, offset + From::offset_of({0, 4})>(to.pieces[piece], address,
                                                                                             site);
    }
  });
}

/// Waits for all of the wave's reads. Name the tiles that they fill, so that the compiler uses them no sooner.
template <class T, int Rows, int Cols, Pin pin>
TEGULA_DEVICE void wait_for_reads(WaveTile<T, Rows, Cols, pin>& tile, Site site = {}) {
  isa::read_wait<0>(site);
  tile.hold();
}

template <class First, class T, int Rows, int Cols, Pin pin>
TEGULA_DEVICE void wait_for_reads(First& first, WaveTile<T, Rows, Cols, pin>& second, Site site = {}) {
  wait_for_reads(first, site);
  second.hold();
}

/// The matrix instructions of sum += a·bᵀ. One that adds to a piece comes as long as it can after the one before.
template <class Sum, class A, class B>
TEGULA_DEVICE auto products(Sum& sum, const A& a, const B& b, Site site = {}) {
  using T = typename A::Element;
  using U = typename B::Element;
  static_assert(Sum::is_sum && !A::is_sum && std::same_as<typename Sum::Element, SumOf<T>> &&
                    (std::same_as<T, U> || (sizeof(T) + sizeof(U) == 2 && !std::integral<T> && !std::integral<U>)),
                "products: the operands must have one type, or both be fp8, and the sum theirs");
  static_assert(Sum::rows == A::rows && Sum::cols == B::rows && A::cols == B::cols,
                "products: for a of m x k and b of n x k, the sum must be m x n");
  static_assert(Sum::is_pinned == A::is_pinned && A::is_pinned == B::is_pinned,
                "products: all three tiles must be pinned, or none");
  static_assert(tile_detail::are_apart<Sum, A, B>() || (std::same_as<A, B> && tile_detail::are_apart<Sum, A>()),
                "products: two tiles are pinned to the same register");
  constexpr int words = isa::mfma_words<T>;
  static_assert(4 * A::across % words == 0, "products: on CDNA4, fp8 must be a multiple of 128 deep");
  return instructions<Sum::count * (4 * A::across / words)>([&sum, &a, &b, site]<class Index>(Index /*index*/) {
    constexpr int piece = Index::value % Sum::count;
    constexpr int word = Index::value / Sum::count * words;
    constexpr int of_a = piece / Sum::across * A::across + word / 4;
    constexpr int of_b = piece % Sum::across * A::across + word / 4;
    constexpr tegula::detail::MfmaForm form{
        16, words, word % 4, Sum::pin + 4 * piece, A::pin + 4 * of_a, B::pin + 4 * of_b};
    isa::mfma_by_rows<form, T, U>(sum.pieces[piece], &a.pieces[of_a], &b.pieces[of_b], site);
  });
}

/// A copy of a sum, on which all the other operations work.
template <class T, int Rows, int Cols, Pin pin>
TEGULA_DEVICE RegisterTile<T, Rows, Cols> result_of(const WaveTile<T, Rows, Cols, pin>& sum) {
  RegisterTile<T, Rows, Cols> result;
  if constexpr (pin.file == RegisterFile::any) {
    TEGULA_UNROLL
    for (int i = 0; i < result.elements; ++i) result.words[i] = sum.pieces[i / 4][i % 4];
  } else {
    // Nothing but another matrix instruction waits for one's result, which may take this long.
    isa::idle<20>();
    isa::each_index<Rows * Cols / 64>([&]<class Index>(Index /*index*/) {
      constexpr int i = Index::value;
      result.words[i] = isa::copy_pinned<pin + i / 4 * 4, i % 4, T>(sum.pieces[i / 4]);
    });
  }
  return result;
}

}  // namespace TEGULA_TARGET
}  // namespace tegula

// NOLINTBEGIN(*-std-namespace-modification, *-dcl58-cpp, readability-identifier-naming): a structured binding asks
// these
template <class... Tiles>
struct std::tuple_size<tegula::WaveTiles<Tiles...>> : std::tuple_size<std::tuple<Tiles...>> {};
template <std::size_t Index, class... Tiles>
struct std::tuple_element<Index, tegula::WaveTiles<Tiles...>> : std::tuple_element<Index, std::tuple<Tiles...>> {};
// NOLINTEND(*-std-namespace-modification, *-dcl58-cpp, readability-identifier-naming)
