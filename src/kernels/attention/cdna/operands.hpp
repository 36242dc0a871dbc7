// How AMD's schedules fetch and multiply attention's operands.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/attention/portable/keys.hpp"
#include "kernels/attention/steps/heads.hpp"
#include "tegula/isa/counted_element.hpp"
#include "tegula/tile.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

/// As `Descent`, by the loads that pass no register.
template <class Tile, class Group>
class DirectDescent {
  using Turned = DirectWalk<decltype(transposed(Tile(0))), Group>;

 public:
  static constexpr int loads = Turned::loads;

  TEGULA_DEVICE DirectDescent(const GlobalView<const typename Tile::Element>& view, int first)
      : walk_(transposed(from_row(view, first)), {}) {}

  TEGULA_DEVICE auto fetches(const Tile& tile, Site site = {}) { return walk_.fetches(transposed(tile), site); }

 private:
  /// A load takes its base from scalar registers. Unless the compiler is told that the lanes agree, it loops over them.
  template <class View>
  static TEGULA_DEVICE View from_row(View view, int first) {
    const auto address = reinterpret_cast<std::uintptr_t>(view.data + first * view.row_stride);
    const std::uintptr_t agreed =
        std::uintptr_t{uniform(address >> 32U)} << 32U | uniform(static_cast<unsigned>(address));
    view.data = reinterpret_cast<decltype(view.data)>(agreed);  // NOLINT(*-no-int-to-ptr)
    view.rows = static_cast<int>(uniform(static_cast<unsigned>(view.rows - first)));
    return view;
  }

  Turned walk_;
};

/// Fills an operand whose rows are `query_of(row)` from global memory, with zeros past the edges.
template <class Tile, class QueryOf>
TEGULA_DEVICE void load_rows(Tile& tile, const plan::Heads& from, const QueryOf& query_of) {
  using T = typename Tile::Element;
  const auto lane = static_cast<int>(Warp::thread());
  TEGULA_UNROLL
  for (int piece = 0; piece < Tile::count; ++piece) {
    const Query query = query_of(piece / Tile::across * 16 + lane % 16);
    const int col = piece % Tile::across * Tile::piece_cols + lane / 16 * (Tile::piece_cols / 4);
    // With a branch, each load would be waited for before the next was issued.
    const bool is_inside = query.index < from.rows && col < from.cols;
    const std::int64_t offset = is_inside ? from.offset(query.entry, query.head, query.index) + col : 0;
    const isa::Quad quad = Memory::load(reinterpret_cast<const isa::Quad*>(static_cast<const T*>(from.data) + offset));
    tile.pieces[piece] = is_inside ? quad : isa::Quad{};
  }
}

// A sum's columns lie in the lanes in another order than `reads` gives k. These two make operands in the sum's order,
// so that no weight changes lane.

/// As `reads` of the transpose of a row-major tile.
template <class Tile, class From>
TEGULA_DEVICE auto reads_across(Tile& to, const From& from, Site site = {}) {
  return instructions<Tile::count>([&to, from, site]<class Index>(Index /*index*/) {
    constexpr int piece = Index::value;
    constexpr Position corner{piece % Tile::across * 32, piece / Tile::across * 16};
    constexpr int offset = From::offset_of(corner) / From::alignment * From::alignment;
    const auto lane = static_cast<int>(Warp::thread());
    if constexpr (isa::is_cdna4) {
      isa::read_transposing_async<Tile::pin + 4 * piece, offset, offset + From::offset_of({16, 0})>(
          to.pieces[piece], from.address_of({lane / 4, lane % 4 * 4}, corner) - offset, site);
    } else {
      isa::Run<typename Tile::Element, 8> run;
      TEGULA_UNROLL
      for (int k = 0; k < 8; ++k)
        run.values[k] = isa::read_counted<typename Tile::Element>(
            from.address_of({lane / 16 * 4, lane % 16}, corner + Position{k / 4 * 16 + k % 4, 0}), site);
      to.pieces[piece] = std::bit_cast<isa::Quad>(run);
    }
  });
}

template <class Tile, class Scores>
TEGULA_DEVICE void round_into(Tile& to, const Scores& from) {
  RegisterTile<typename Tile::Element, Tile::rows, Tile::cols> rounded;
  convert(rounded, from);
  TEGULA_UNROLL
  for (int i = 0; i < Tile::registers; ++i) to.pieces[i / 4][i % 4] = rounded.words[i];
  to.hold();
}

/// Calls `change` with a sum as a register tile, and keeps what it makes of it.
template <class Sum, class Change>
TEGULA_DEVICE void change_sum(Sum& sum, const Change& change) {
  auto tile = result_of(sum);
  change(tile);
  TEGULA_UNROLL
  for (int i = 0; i < Sum::registers; ++i) sum.pieces[i / 4][i % 4] = tile.words[i];
  sum.hold();
}

/// As `result_of` for a sum in the vector registers, which need no copy.
template <class Sum>
TEGULA_DEVICE auto in_place(Sum& sum) {
  // Nothing but another matrix instruction waits for a pinned one's result.
  if constexpr (Sum::is_pinned) isa::idle<20>();
  sum.hold();
  RegisterTile<float, Sum::rows, Sum::cols> tile;
  TEGULA_UNROLL
  for (int i = 0; i < Sum::registers; ++i) tile.words[i] = sum.pieces[i / 4][i % 4];
  return tile;
}

/// What has been computed of it is done by now. The compiler would put it off until its use, among the products.
template <class Tile>
TEGULA_DEVICE void have_ready(Tile& tile) {
  TEGULA_UNROLL
  for (auto& word : tile.words) isa::hold<Pin{}>(word);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
