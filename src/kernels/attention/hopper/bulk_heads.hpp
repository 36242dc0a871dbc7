// How Hopper's kernels load queries, keys and values. Another kind of cache needs only another of these.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/attention/work.hpp"
#include "tegula/tile.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

/// Every head of a tensor, for the copy engine. It reads zeros past a head's last row.
template <class Tile>
class BulkHeads {
  using T = typename Tile::Element;

 public:
  BulkHeads() = default;

  BulkHeads(const plan::Heads& heads, int entries, Device device)
      : entry_stride_(heads.entry_stride), head_stride_(heads.head_stride), rows_(heads.rows) {
    // With no rows it is never used.
    if (rows_ == 0) return;
    view_ = {GlobalView<const T>{heads.at<T>(0, 0), rows_, heads.cols, heads.row_stride, 1}, device,
             shifts_of(heads, entries)};
  }

  TEGULA_DEVICE void prefetch_map() const {
    if (rows_ > 0) tegula::prefetch(view_);
  }

  /// Where a head's rows from `start` on begin.
  [[nodiscard]] TEGULA_DEVICE BulkCorner top_of(int entry, int head, int start = 0) const {
    return {start, 0, entry * entry_stride_ + head * head_stride_};
  }

  /// Into L2.
  TEGULA_DEVICE void prefetch(BulkCorner top, int row) const {
    tegula::prefetch(view_, {top.corner.row + row, 0, top.shift});
  }

  TEGULA_DEVICE void load(const Tile& tile, BulkCorner top, int row, Arrival arrival, Site site = {}) const {
    load_async(tile, view_, {top.corner.row + row, 0, top.shift}, arrival, {}, site);
  }

 private:
  BulkView<Tile> view_;
  std::int64_t entry_stride_ = 0;
  std::int64_t head_stride_ = 0;
  int rows_ = 0;
};

/// The engine cannot stop at an entry's last key, and the rest of a cache may hold NaN, which no weight of 0 would
/// hide. So the first `Group` of the block zeroes what lies past it, in tiles that have arrived and begin at key
/// `first`. A map that began before the tensor could be made to end there, but the engine is reported to fault on such
/// a base.
template <class Group, class... Tiles>
TEGULA_DEVICE void clear_unused(const plan::AttentionProblem& problem, plan::UsedKeys used, int first,
                                const Tiles&... tiles) {
  using Tile = std::common_type_t<Tiles...>;
  using Chunks = tile_detail::Chunks<Tile, Group>;
  if (first + Tile::rows <= used.count || used.start + used.count == problem.capacity()) return;
  TEGULA_ROLLED
  for (unsigned chunk = (used.count - first) * Chunks::in_line + isa::thread_index(); chunk < Chunks::count;
       chunk += Group::threads)
    (isa::store_shared(tiles.address_of(Chunks::position_of(chunk)), typename Chunks::Values{}, Site{}), ...);
  publish<Group>();
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
