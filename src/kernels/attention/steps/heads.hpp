// Moving tiles of queries and of results, whose rows need not be evenly spaced.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/attention/work.hpp"
#include "kernels/global_memory.hpp"
#include "tegula/tile.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

using Memory = kernels::GlobalMemory;

/// A row of some `Heads`.
struct Query {
  int entry;
  int head;
  int index;
};

/// The queries of all the heads that share a key head, as one matrix: the heads take turns. A tile of it is full even
/// in decoding, and reads the keys once for them all.
struct PackedQueries {
  tegula::detail::Divisor group;
  int entry;
  int key_head;
  int first;  ///< row

  static TEGULA_DEVICE PackedQueries at(tegula::detail::Divisor group, const Query& query) {
    const auto heads = static_cast<int>(unsigned{group});
    const auto key_head = static_cast<int>(static_cast<unsigned>(query.head) / group);
    return {group, query.entry, key_head, (query.index - key_head) * heads + query.head};
  }

  [[nodiscard]] TEGULA_DEVICE int index_of(int row) const {
    return static_cast<int>(static_cast<unsigned>(first + row) / group);
  }
  [[nodiscard]] TEGULA_DEVICE plan::Range indices_of(int rows) const { return {index_of(0), index_of(rows - 1) + 1}; }
  [[nodiscard]] TEGULA_DEVICE PackedQueries from(int row) const { return {group, entry, key_head, first + row}; }

  TEGULA_DEVICE Query operator()(int row) const {
    const auto heads = static_cast<int>(unsigned{group});
    return {entry, key_head * heads + (first + row - index_of(row) * heads), index_of(row)};
  }
};

/// A block's packed queries in the forward pass. After its loop a kernel finds them again, which spares the registers.
template <int Rows, int WarpRows, bool CanSlice = false>
struct ForwardTile {
  PackedQueries all;
  PackedQueries mine;  ///< this warp's
  plan::UsedKeys used;
  int slice;

  static TEGULA_DEVICE ForwardTile of(const Work& in) {
    const auto [entry, key_head, rank] = in.order(uniform(block_index().x));
    const int slices = CanSlice ? in.slices : 1;
    const PackedQueries all{in.group, entry, key_head, (in.tiles - 1 - rank / slices) * Rows};
    return {all, all.from(Warp::index() * WarpRows), in.problem.used_keys<Memory>(entry), rank % slices};
  }

  /// The tiles of so many keys that it takes.
  [[nodiscard]] TEGULA_DEVICE plan::Range steps(const Work& in, int step) const {
    const plan::Range seen = in.problem.mask(used.count).keys_of(all.indices_of(Rows)).in_tiles(step);
    return CanSlice ? seen.slice(slice, in.slices) : seen;
  }
};

/// Starts to load a tile whose rows are `query_of(row)`, with zeros past the edges. The rows begin on 16 bytes.
template <class Group, class Tile, class QueryOf>
TEGULA_DEVICE void load_rows_async(const Tile& tile, const plan::Heads& from, const QueryOf& query_of, Site site = {}) {
  tile_detail::Chunks<Tile, Group>::template each<1>([&](int /*round*/, Position near, Position far) {
    const Position at = near + far;
    const Query query = query_of(at.row);
    const bool is_inside = query.index < from.rows && at.col < from.cols;
    const std::int64_t offset = is_inside ? from.offset(query.entry, query.head, query.index) + at.col : 0;
    isa::copy_async_if(is_inside, tile.address_of(at), static_cast<const typename Tile::Element*>(from.data) + offset,
                       site);
  });
}

/// Where a warp turns 16 rows of its registers into whole lines of the cache.
template <class T>
using Staging = SharedTile<T, 16, 64>;

/// One warp rounds its part of a tile, and stores it at any strides. The rows are `query_of(row)`, and the columns
/// begin at `first_col`. No other warp uses `staging`.
template <class Tile, class Stage, class QueryOf>
TEGULA_DEVICE void store_rows(const plan::Heads& to, const Tile& tile, const Stage& staging, const QueryOf& query_of,
                              int first_col = 0) {
  using T = typename Stage::Element;
  using Chunks = tile_detail::Chunks<Stage, Warp>;
  using Rounded = RegisterTile<T, Tile::rows, Tile::cols, typename Tile::Group>;
  using Cut = Pieces<Rounded, Stage::cols>;
  using Words = isa::Run<std::uint32_t, 4>;
  Rounded rounded;
  convert(rounded, tile);
  const Position mine = Cut::corner(0) + Position{0, first_col};
  // Calls `put(first, from, is_inside)` for each of this lane's chunks of a piece.
  const auto store_piece = [&](int piece, std::int64_t col_stride, const auto& put) {
    Warp::sync();
    Cut::visit(rounded, piece, [&](const auto& one) { store(staging, one); });
    Warp::sync();
    const Position corner = Rounded::offset_of(piece * Cut::Piece::elements);
    Chunks::each([&](int /*round*/, Position near, Position far) {
      const Query query = query_of(mine.row + corner.row + near.row + far.row);
      // Hidden from the compiler, the column is not kept from before the main loop, and the line is found once for all
      // of a band's pieces.
      const int col = isa::opaque(mine.col + near.col);
      const std::int64_t line = to.offset(query.entry, query.head, query.index) + col * col_stride;
      T* const first = static_cast<T*>(to.data) + isa::opaque(line);
      put(first + corner.col * col_stride, staging.address_of(near, far),
          query.index < to.rows && col + corner.col < to.cols);
    });
  };
  const std::uintptr_t origin = reinterpret_cast<std::uintptr_t>(to.data) / sizeof(T);
  if (to.col_stride == 1 && (origin | to.entry_stride | to.head_stride | to.row_stride) % Chunks::length == 0) {
    TEGULA_UNROLL
    for (int piece = 0; piece < Cut::count; ++piece) {
      store_piece(piece, 1, [](T* first, isa::SharedAddress from, bool is_inside) {
        const auto words = isa::load_shared<Words>(from, Site{});
        if (is_inside) Memory::store(reinterpret_cast<Words*>(first), words);
      });
    }
    return;
  }
  TEGULA_ROLLED
  for (int piece = 0; piece < Cut::count; ++piece) {
    store_piece(piece, to.col_stride, [&](T* first, isa::SharedAddress from, bool is_inside) {
      TEGULA_ROLLED
      for (int i = 0; is_inside && i < Chunks::length; ++i)
        Memory::store(first + i * to.col_stride, isa::load_shared<T>(from + i * sizeof(T), Site{}));
    });
  }
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
