#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tegula/core/integers.hpp"
#include "tegula/isa/isa.hpp"
#include "tegula/tile/global_view.hpp"
#include "tegula/tile/group.hpp"
#include "tegula/tile/shared_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

namespace tile_detail {

using Chunk = isa::Run<std::uint32_t, 4>;

/// The 16 bytes that begin `bytes` into `first` and go on in `second`.
TEGULA_DEVICE Chunk chunk_between(const Chunk& first, const Chunk& second, unsigned bytes) {
  std::uint32_t words[8];  // NOLINT(*-avoid-c-arrays)
  TEGULA_UNROLL
  for (int i = 0; i < 8; ++i) words[i] = i < 4 ? first.values[i] : second.values[i - 4];
  // Registers cannot be indexed at run time, so whole words move by one bit of the count at a time. Clang
  // would make an index of a choice between two elements of the array itself.
  const auto either = [](bool is_first, std::uint32_t a, std::uint32_t b) { return is_first ? a : b; };
  TEGULA_UNROLL
  for (int i = 0; i < 6; ++i) words[i] = either((bytes & 8U) != 0, words[i + 2], words[i]);
  TEGULA_UNROLL
  for (int i = 0; i < 5; ++i) words[i] = either((bytes & 4U) != 0, words[i + 1], words[i]);
  Chunk result{};
  TEGULA_UNROLL
  for (int i = 0; i < 4; ++i)
    result.values[i] = static_cast<std::uint32_t>((std::uint64_t{words[i + 1]} << 32U | words[i]) >> (bytes % 4 * 8));
  return result;
}

}  // namespace tile_detail

/// `load_async` for a main loop: a view's tiles from left to right, at any strides, with zeros past its edges. The view
/// has fewer than 2³¹ rows and columns.
///
/// The hardware copies only aligned chunks of 16 bytes. A walk that `Shifts` copies those around a line wherever it
/// begins, and moves the line into place once they have landed. Any other waits for the elements of an unaligned line.
template <AnySharedTile Tile, class Group, bool Shifts = true>
class Walk {
  using T = typename Tile::Element;
  static constexpr int chunk = 16 / sizeof(T);

  // A round of the group's threads covers some lines of one panel. The other panels then cost no address of their own,
  // and a line stays with one warp.
  static constexpr int panel_length = Tile::layout().line_bytes / sizeof(T);
  static constexpr int panels = Tile::line_length / panel_length;
  static constexpr int threads_in_line = panel_length / chunk;
  static constexpr int lines_in_round = Group::threads / threads_in_line;
  static constexpr int passes = ceil_div(Tile::lines, lines_in_round);
  static constexpr int rounds = passes * panels;
  static_assert(panels > 0, "Walk: the tile must be whole panels of its swizzle");
  static_assert(!Shifts || ((passes == 1 || lines_in_round % chunk == 0) && Tile::cols % chunk == 0),
                "Walk: to be shifted, all of a thread's lines must be aligned alike; give the tile more threads");

  struct Plain {
    Tile tile;
  };

  struct WithOverhangs {
    Tile tile;
    SharedTile<T, Tile::lines, chunk> overhangs;  ///< the last chunk of each line that is not aligned
  };

 public:
  /// The shared memory for one tile.
  using Buffer = std::conditional_t<Shifts, WithOverhangs, Plain>;

  TEGULA_DEVICE Walk(const GlobalView<const T>& view, Corner first)
      : step_(Tile::order == Order::row_major ? view.col_stride : view.row_stride),
        line_stride_(Tile::order == Order::row_major ? view.row_stride : view.col_stride),
        is_aligned_(tile_detail::GlobalRuns<const T, chunk, Tile::order>(view, first).is_aligned()),
        left_(detail::oriented({static_cast<int>(view.rows - first.row), static_cast<int>(view.cols - first.col)},
                               Tile::order)) {
    const Corner mine = first + detail::oriented(near(), Tile::order);
    next_ = view.data + (mine.row * view.row_stride + mine.col * view.col_stride);
    if (!is_shifted()) return;
    shift_ = static_cast<int>(reinterpret_cast<std::uintptr_t>(next_) / sizeof(T) % chunk);
    next_ -= shift_;
  }

  /// Starts to load the next tile, which must begin inside the view. After the `load_wait` for it comes `settle`.
  TEGULA_DEVICE void load_async(const Buffer& buffer, Site site = {}) {
    if (!is_aligned_ && !is_shifted()) {
      gather_elements(buffer, site);
    } else if (left_.col >= Tile::line_length + chunk || (is_aligned_ && left_.col % chunk == 0)) {
      copy_chunks<Fit::whole>(buffer, site);
    } else {
      copy_chunks<Fit::any>(buffer, site);
    }
    next_ += Tile::cols * (Tile::order == Order::row_major ? step_ : line_stride_);
    left_ = left_ + detail::oriented({0, -Tile::cols}, Tile::order);
  }

  /// How many of the next tiles are copied in chunks that each lie wholly inside the view or wholly outside it.
  [[nodiscard]] TEGULA_DEVICE int whole_tiles() const {
    constexpr int all = std::numeric_limits<int>::max();
    if (!is_aligned_ && !is_shifted()) return 0;
    if (is_aligned_ && left_.col % chunk == 0) return all;
    const int length = is_aligned_ ? left_.col : left_.col - chunk;
    if (Tile::order == Order::row_major) return length / Tile::cols;
    return length >= Tile::rows ? all : 0;
  }

  /// Goes on through a walk's `whole_tiles` in few registers and with no branch, so that the copies can lie between
  /// other instructions.
  class Sprint {
   public:
    TEGULA_DEVICE explicit Sprint(const Walk& walk)
        : line_stride_(walk.line_stride_),
          left_{walk.left_.row - near().row, walk.left_.col - near().col},
          next_(walk.next_),
          is_shifted_(walk.is_shifted()) {}

    /// Starts to load one of `Parts` parts of the next tile, which may lie past the view. Each must be asked for, in
    /// order.
    template <int Parts>
    TEGULA_DEVICE void load_async(const Buffer& buffer, int part, Site site = {}) {
      // With a stride that never changed, the compiler would keep each of its multiples in registers.
      const std::int64_t stride = detail::oriented(left_, Tile::order).col > 0 ? line_stride_ : 0;
      each_chunk([&](int round, Position far) {
        if (round * Parts / rounds != part) return;
        if (far.col == 0) line_ = round == 0 ? next_ : line_ + lines_in_round * stride;
        isa::copy_async_if(far.row < left_.row && far.col < left_.col, address(buffer, far), line_ + far.col, site);
        if constexpr (Shifts) {
          if (ends_line(far) && is_shifted_)
            isa::copy_async_if(far.row < left_.row, overhang(buffer, far), line_ + far.col + chunk, overhang_site());
        }
      });
      if (part < Parts - 1) return;
      next_ += Tile::cols * (Tile::order == Order::row_major ? 1 : stride);
      left_ = left_ + detail::oriented({0, -Tile::cols}, Tile::order);
    }

   private:
    std::int64_t line_stride_;
    Position left_;  ///< from this thread's first chunk
    const T* next_;
    bool is_shifted_;
    const T* line_ = nullptr;
  };

  /// Moves the lines of a tile into place, once this thread's copies have landed. A barrier follows.
  TEGULA_DEVICE void settle(const Buffer& buffer, Site site = {}) const {
    if constexpr (Shifts) {
      using tile_detail::Chunk;
      if (!is_shifted()) return;
      Chunk chunks[rounds];  // NOLINT(*-avoid-c-arrays)
      Warp::sync(Site{});
      each_chunk([&](int round, Position far) {
        const Position after{near().row, (near().col + far.col + chunk) % Tile::line_length};
        auto second = isa::load_shared<Chunk>(address(buffer, {far.row, 0}, after), site);
        if (ends_line(far)) second = isa::load_shared<Chunk>(overhang(buffer, far), overhang_site());
        const auto first = isa::load_shared<Chunk>(address(buffer, far), site);
        chunks[round] = tile_detail::chunk_between(first, second, shift_ * sizeof(T));
      });
      Warp::sync(Site{});
      each_chunk([&](int round, Position far) { isa::store_shared(address(buffer, far), chunks[round], site); });
    }
  }

 private:
  // From here on, a position is a line and a place in it. A thread's chunks lie at `near() + far`.
  static TEGULA_DEVICE Position near() {
    return {static_cast<int>(Group::thread() / threads_in_line),
            static_cast<int>(Group::thread() % threads_in_line * chunk)};
  }

  static constexpr Position far_of(int round) {
    return {round / panels * lines_in_round, round % panels * panel_length};
  }

  static TEGULA_DEVICE bool is_in_tile(Position far) {
    return Tile::lines % lines_in_round == 0 || near().row + far.row < Tile::lines;
  }

  static TEGULA_DEVICE bool ends_line(Position far) {
    return far.col + panel_length == Tile::line_length && near().col + chunk == panel_length;
  }

  template <class Visitor>
  static TEGULA_DEVICE void each_chunk(const Visitor& visit) {
    TEGULA_UNROLL
    for (int round = 0; round < rounds; ++round) {
      if (is_in_tile(far_of(round))) visit(round, far_of(round));
    }
  }

  static TEGULA_DEVICE isa::SharedAddress address(const Buffer& buffer, Position far, Position from = near()) {
    return buffer.tile.address_of(detail::oriented(from, Tile::order), detail::oriented(far, Tile::order));
  }

  static TEGULA_DEVICE isa::SharedAddress overhang(const WithOverhangs& buffer, Position far) {
    return buffer.overhangs.address_of({near().row, 0}, {far.row, 0});
  }

  /// The simulator counts bank conflicts among the lanes that pass one line of source, and only some have overhangs.
  static TEGULA_DEVICE Site overhang_site() {
    if (Tile::order == Order::row_major) return {};
    return {};
  }

  [[nodiscard]] TEGULA_DEVICE bool is_shifted() const { return Shifts && !is_aligned_ && step_ == 1; }

  [[nodiscard]] TEGULA_DEVICE bool is_inside(Position far) const {
    return far.row < left_.row - near().row && far.col < left_.col - near().col;
  }

  /// It reads nothing past the end of a line. What it reads before the beginning shares a chunk with the line, and so a
  /// page, and is dropped.
  template <Fit fit>
  TEGULA_DEVICE void copy_chunks(const Buffer& buffer, Site site) const {
    each_chunk([&](int /*round*/, Position far) {
      const auto copy = [&](isa::SharedAddress to, int further, Site where) {
        const T* from = next_ + (far.row * line_stride_ + far.col + further);
        if constexpr (fit == Fit::whole) {
          isa::copy_async_if(is_inside(far), to, from, where);
        } else {
          const int left = far.row < left_.row - near().row ? left_.col - near().col - far.col - further + shift_ : 0;
          isa::copy_async(to, from, (left < 0 ? 0 : left < chunk ? left : chunk) * static_cast<int>(sizeof(T)), where);
        }
      };
      copy(address(buffer, far), 0, site);
      if constexpr (Shifts) {
        if (ends_line(far) && !is_aligned_) copy(overhang(buffer, far), chunk, overhang_site());
      }
    });
  }

  TEGULA_DEVICE void gather_elements(const Buffer& buffer, Site site) const {
    TEGULA_ROLLED
    for (int round = 0; round < rounds; ++round) {
      const Position far = far_of(round);
      if (!is_in_tile(far)) break;
      const T* from = next_ + (far.row * line_stride_ + far.col * step_);
      const int count = is_inside(far) ? left_.col - near().col - far.col : 0;
      isa::Run<T, chunk> run{};
      TEGULA_UNROLL
      for (int i = 0; i < chunk; ++i, from += step_) {
        if (i < count) run.values[i] = isa::load_global(from, site);
      }
      isa::store_shared(address(buffer, far), run, site);
    }
  }

  std::int64_t step_;
  std::int64_t line_stride_;
  bool is_aligned_;
  Position left_;  ///< from the next tile's corner to the view's edges
  const T* next_;  ///< this thread's first chunk
  int shift_ = 0;  ///< of each of this thread's lines, past the beginning of a chunk
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
