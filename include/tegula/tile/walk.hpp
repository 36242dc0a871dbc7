#pragma once

#include <cstdint>

#include "tegula/core/integers.hpp"
#include "tegula/isa/isa.hpp"
#include "tegula/tile/global_view.hpp"
#include "tegula/tile/shared_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// `load_async` for a main loop: whole tiles of a view, from left to right. It tests no edge, so an address takes two
/// instructions.
template <AnySharedTile Tile, class Group>
class Walk {
  using T = typename Tile::Element;
  static constexpr int chunk = 16 / sizeof(T);

  // A round of the group's threads covers some lines of one panel. The other panels then cost no address of their own.
  static constexpr int panel_length = Tile::layout().line_bytes / sizeof(T);
  static constexpr int panels = Tile::line_length / panel_length;
  static constexpr int threads_in_line = panel_length / chunk;
  static constexpr int lines_in_round = Group::threads / threads_in_line;
  static constexpr int rounds = ceil_div(Tile::lines, lines_in_round) * panels;
  static_assert(panels > 0, "Walk: the tile must be whole panels of its swizzle");

 public:
  /// The tiles begin at the first column of `row`.
  TEGULA_DEVICE Walk(const GlobalView<const T>& view, std::int64_t row)
      : line_bytes_(static_cast<std::uint32_t>(line_stride(view) * sizeof(T))) {
    const tile_detail::GlobalRuns<const T, chunk, Tile::order> runs(view, {row, 0});
    const bool is_near = static_cast<std::uint64_t>(line_stride(view)) < (std::uint64_t{1} << 32U) / sizeof(T);
    if (runs.is_aligned() && is_near && row + Tile::rows <= view.rows) left_ = static_cast<int>(view.cols / Tile::cols);
    const Corner first = Corner{row, 0} + oriented(near(), Tile::order);
    next_ = reinterpret_cast<const char*>(view.data + (first.row * view.row_stride + first.col * view.col_stride));
  }

  /// How many tiles there are still. There are none unless they have all their rows, and their lines begin on 16 bytes,
  /// in rising order and under 4 GB apart.
  [[nodiscard]] TEGULA_DEVICE int left() const { return left_; }

  /// Starts to load one of `Parts` parts of the next tile. Each must be asked for, in order. Past the last tile it
  /// loads zeros.
  template <int Parts = 1>
  TEGULA_DEVICE void load_async(const Tile& tile, int part = 0, Site site = {}) {
    TEGULA_UNROLL
    for (int round = 0; round < rounds; ++round) {
      const Position far{round / panels * lines_in_round, round % panels * panel_length};
      const bool is_inside = Tile::lines % lines_in_round == 0 || near().row + far.row < Tile::lines;
      if (round * Parts / rounds != part || !is_inside) continue;
      isa::copy_async(tile.address_of(oriented(near(), Tile::order), oriented(far, Tile::order)),
                      after(far.row) + far.col * sizeof(T), left_ > 0 ? 16 : 0, site);
    }
    if (part < Parts - 1) return;
    next_ = Tile::order == Order::row_major ? next_ + Tile::cols * sizeof(T) : after(Tile::cols);
    --left_;
  }

 private:
  /// The line of this thread's first chunk, and its place in it.
  static TEGULA_DEVICE Position near() {
    return {static_cast<int>(Group::thread() / threads_in_line),
            static_cast<int>(Group::thread() % threads_in_line * chunk)};
  }

  static constexpr std::int64_t line_stride(const GlobalView<const T>& view) {
    return Tile::order == Order::row_major ? view.row_stride : view.col_stride;
  }

  [[nodiscard]] TEGULA_DEVICE const char* after(std::uint32_t lines) const {
    // With a stride that never changed, the compiler would keep every line's address in registers of its own.
    const std::uint32_t stride = left_ > 0 ? line_bytes_ : 0;
    return next_ + std::uint64_t{stride} * lines;
  }

  const char* next_;
  std::uint32_t line_bytes_;
  int left_ = 0;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
