// How Hopper's kernels load queries, keys and values. Another kind of cache needs only another of these.
#pragma once

#include <cstdint>

#include "kernels/attention/work.hpp"
#include "tegula/tile.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

/// Every head of a tensor, for the copy engine. Past the rows that an entry uses it reads zeros, since the rest of a
/// cache may hold NaN, which no weight of 0 would hide.
///
/// The engine clips only at the map's last row. So a ragged map begins a whole head earlier, and each load shifts it
/// until its last row is the entry's. Nothing is read before the entry's first.
template <class Tile>
class BulkHeads {
  using T = typename Tile::Element;

 public:
  BulkHeads() = default;

  BulkHeads(const plan::Heads& heads, int entries, bool is_ragged, Device device)
      : entry_stride_(heads.entry_stride),
        head_stride_(heads.head_stride),
        slide_(is_ragged ? row_stride_of(heads) : 0),
        rows_(heads.rows) {
    // With no rows it is never used.
    if (rows_ == 0) return;
    const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(heads.data) - rows_ * slide_ * sizeof(T);
    const GlobalView<const T> view{reinterpret_cast<const T*>(first), rows_, heads.cols, heads.row_stride,
                                   1};  // NOLINT(*-no-int-to-ptr)
    view_ = {view, device, shifts_of(heads, entries, is_ragged)};
  }

  TEGULA_DEVICE void prefetch_map() const {
    if (rows_ > 0) prefetch(view_);
  }

  /// Where a head's used rows begin.
  [[nodiscard]] TEGULA_DEVICE BulkCorner top_of(int entry, int head, plan::UsedKeys used) const {
    return {rows_ - used.count, 0, entry * entry_stride_ + head * head_stride_ + (used.start + used.count) * slide_};
  }
  [[nodiscard]] TEGULA_DEVICE BulkCorner top_of(int entry, int head) const {
    return top_of(entry, head, {.count = rows_});
  }

  TEGULA_DEVICE void load(const Tile& tile, BulkCorner top, int row, Arrival arrival, Site site = {}) const {
    load_async(tile, view_, {top.corner.row + row, 0, top.shift}, arrival, {}, site);
  }

 private:
  BulkView<Tile> view_;
  std::int64_t entry_stride_ = 0;
  std::int64_t head_stride_ = 0;
  std::int64_t slide_ = 0;
  int rows_ = 0;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
