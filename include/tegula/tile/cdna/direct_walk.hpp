#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "tegula/isa/isa.hpp"
#include "tegula/tile/cdna/instructions.hpp"
#include "tegula/tile/global_view.hpp"
#include "tegula/tile/group.hpp"
#include "tegula/tile/shared_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// A view's tiles from left to right, by AMD's loads that pass no register, with zeros past its edges and for as long
/// as it is asked.
///
/// The view's lines are contiguous, do not overlap, and are under `longest_stride` bytes apart. They and the first
/// tile begin on 16 bytes. A line is read up to the next multiple of 16 bytes, and must have zeros there.
template <AnySharedTile Tile, class Group>
class DirectWalk {
  using T = typename Tile::Element;
  static constexpr int size = sizeof(T);
  static constexpr int lane_bytes = isa::is_cdna4 ? 16 : 4;
  static constexpr int round_bytes = Group::threads * lane_bytes;
  /// An offset that is past any tile.
  static constexpr std::uint32_t outside = 1U << 31U;

  static_assert(isa::FactsFor<T>::lanes == 64, "DirectWalk: only AMD's targets have it");
  static_assert(std::has_single_bit(unsigned{Tile::bytes}) && Tile::bytes % round_bytes == 0 &&
                    Tile::layout().panel_bytes == Tile::lines * Tile::layout().line_bytes,
                "DirectWalk: the tile must be a whole one, of a power of two of bytes, with a load for each thread");

 public:
  static constexpr int loads = Tile::bytes / round_bytes;  ///< of each wave, for a tile
  static constexpr std::int64_t longest_stride = outside / Tile::lines;

  TEGULA_DEVICE DirectWalk(const GlobalView<const T>& view, Corner first, Site site = {})
      : next_(view.data + (first.row * view.row_stride + first.col * view.col_stride)),
        left_(detail::oriented({static_cast<int>(view.rows - first.row), static_cast<int>(view.cols - first.col)},
                               Tile::order)),
        wave_(Group::warp(site)) {
    const bool by_rows = Tile::order == Order::row_major;
    // A single line has no stride of its own.
    stride_ = (by_rows ? view.rows : view.cols) == 1 ? Tile::line_length
                                                     : static_cast<int>(by_rows ? view.row_stride : view.col_stride);
  }

  /// The loads of the next tile. It is there after `wait_for_fetches` and `meet_waves`.
  TEGULA_DEVICE auto fetches(const Tile& tile, Site site = {}) {
    const auto bytes = static_cast<std::uint32_t>(std::clamp(left_.row, 0, int{Tile::lines}) * stride_ * size);
    const auto list = instructions<loads>([=, walk = *this]<class Index>(Index /*index*/) {
      // The lanes write one after another, so each reads what the swizzle puts in its place.
      constexpr int within = Index::value * round_bytes % Tile::alignment;
      const Position at = position_of(Tile::layout().swizzle(within + Group::thread() * lane_bytes)) +
                          position_of(Index::value * round_bytes - within);
      const auto offset = static_cast<std::uint32_t>((at.row * walk.stride_ + at.col) * size);
      isa::load_direct<lane_bytes>(tile.address() + Index::value * round_bytes + walk.wave_ * warp_lanes * lane_bytes,
                                   walk.next_, bytes, at.col < walk.left_.col ? offset : outside, site);
    });
    next_ += Tile::order == Order::row_major ? Tile::cols : Tile::cols * stride_;
    left_ = left_ + detail::oriented({0, -Tile::cols}, Tile::order);
    return list;
  }

 private:
  /// From here on, a position is a line and a place in it.
  static constexpr Position position_of(std::uint32_t offset) {
    constexpr unsigned line_bytes = Tile::layout().line_bytes;
    constexpr unsigned panel_bytes = Tile::layout().panel_bytes;
    return {static_cast<int>(offset % panel_bytes / line_bytes),
            static_cast<int>((offset / panel_bytes * line_bytes + offset % line_bytes) / size)};
  }

  const T* next_;
  Position left_;  ///< from the next tile's corner to the view's edges
  int wave_;
  int stride_ = 0;
};

/// Waits until all but the last `Pending` of the wave's loads have landed. A tile takes a walk's `loads`.
template <int Pending = 0>
TEGULA_DEVICE void wait_for_fetches(Site site = {}) {
  isa::direct_wait<Pending>(site);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
