// The asynchronous forms of load and store: one thread hands a whole tile to the copy engine.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numeric>
#include <type_traits>

#include "tegula/core/device.hpp"
#include "tegula/core/error.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/core/tensor_map.hpp"
#include "tegula/isa/isa.hpp"
#include "tegula/layout/batch.hpp"
#include "tegula/tile/cluster.hpp"
#include "tegula/tile/global_view.hpp"
#include "tegula/tile/shared_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// What a load signals when its bytes have landed. A `Ring` hands them out.
struct Arrival {
  isa::SharedAddress barrier = 0;
};

/// Which way a bulk view's tiles go.
enum class Bulk : bool { loads, stores };

/// A corner of a bulk view, or of the view that begins `shift` elements later.
struct BulkCorner {
  Corner corner;
  std::int64_t shift = 0;

  constexpr BulkCorner(Corner at = {}, std::int64_t later = 0)
      : corner(at), shift(later) {}  // NOLINT(*-explicit-constructor)
  constexpr BulkCorner(std::int64_t row, std::int64_t col, std::int64_t later = 0) : corner{row, col}, shift(later) {}
};

/// A global view that the copy engine moves as tiles of type `Tile`, each fetched in `Parts` by as many blocks. It is
/// made on the host, and must reach the kernel among its arguments and be used there by reference.
template <AnySharedTile Tile, Bulk direction = Bulk::loads, int Parts = 1>
class BulkView {
  static constexpr int element_bytes = sizeof(typename Tile::Element);
  static constexpr int line_bytes = Tile::layout().line_bytes;

  // One copy moves a box: a panel, or some of a panel's lines where there are too few panels to go round.
  static constexpr int box_length = line_bytes / element_bytes;
  static constexpr int panels = Tile::line_length / box_length;
  static constexpr int boxes_in_panel = panels > 0 ? Parts / std::gcd(panels, Parts) : 1;
  static constexpr int box_lines = Tile::lines / boxes_in_panel;

  static_assert(isa::FactsFor<Tile>::is_asynchronous, "BulkView: this target has no bulk copy engine");
  static_assert(panels > 0 && Tile::layout().swizzle == Swizzle::for_lines_of(line_bytes),
                "BulkView: the tile must be whole panels, under the hardware's own swizzle");
  static_assert(Tile::lines % (8 * boxes_in_panel) == 0 && box_lines <= 256,
                "BulkView: each block's part of the tile must be a multiple of 8 lines, and at most 256");

 public:
  /// @internal
  static constexpr int boxes_in_part = panels * boxes_in_panel / Parts;

  /// A hint that L2 should give these lines up before any others. A multicast ignores it.
  bool is_read_once = false;

  /// A view that is never used.
  BulkView() = default;

  /// Throws unless `can_move(view)`.
  template <class T>
  BulkView(const GlobalView<T>& view, Device device, Shifts shifts = {}) : layer_bits_(shifts.step_bits()) {
    if (const char* flaw = flaw_of(view, shifts)) {
      tegula::detail::fail(Error::Kind::unsupported, "BulkView: the copy engine cannot move this matrix: ", flaw);
    }
    map_ = tegula::detail::encode(spec_of(view, shifts), device);
  }

  /// The engine needs lines that are contiguous and begin on multiples of 16 bytes, and fewer than 2³¹ of them. To be
  /// stored, they must end on multiples of 16 bytes too.
  template <class T>
  static bool can_move(const GlobalView<T>& view, Shifts shifts = {}) {
    return flaw_of(view, shifts) == nullptr;
  }

  /// From now on a load leaves alone the rows of a row-major tile that lie past the view's last. The engine would fill
  /// them with zeros, which takes it longer than to fetch them. Tiles must then begin on multiples of their rows.
  template <class T>
  void skip_missing_rows(const GlobalView<T>& view, Device device, Shifts shifts = {}) {
    if (Tile::order != Order::row_major) return;
    rows_ = static_cast<int>(view.rows);
    tegula::detail::TensorMapSpec spec = spec_of(view, shifts);
    spec.box_lines = rows_ % box_lines;
    if (spec.box_lines > 0) last_ = tegula::detail::encode(spec, device);
  }

  /// How many bytes the loads of a tile that begins at `row` bring, all its parts together.
  [[nodiscard]] constexpr int bytes_at(int row) const {
    return std::clamp(rows_ - row, 0, int{Tile::rows}) * (Tile::bytes / Tile::rows);
  }

  /// @internal
  TEGULA_DEVICE void prefetch_maps() const {
    if (rows_ >= box_lines) isa::prefetch_tensor_map(map_);
    if (rows_ != all_rows && rows_ % box_lines != 0) isa::prefetch_tensor_map(last_);
  }

  /// @internal
  /// Calls `visit(address, map, corner)` for each box of one part of a tile.
  template <class Visitor>
  TEGULA_DEVICE void each_box(const Tile& tile, BulkCorner at, int part, const Visitor& visit) const {
    const Position corner =
        detail::oriented({static_cast<int>(at.corner.row), static_cast<int>(at.corner.col)}, Tile::order);
    const auto layer = static_cast<int>(at.shift >> layer_bits_);
    TEGULA_UNROLL
    for (int i = 0; i < boxes_in_part; ++i) {
      const unsigned box = part * boxes_in_part + i;
      const Position first{static_cast<int>(box % boxes_in_panel * box_lines),
                           static_cast<int>(box / boxes_in_panel * box_length)};
      const isa::BoxCorner from{corner.col + first.col, corner.row + first.row, layer};
      const int lines =
          direction == Bulk::loads && Tile::order == Order::row_major ? rows_ - std::max(from.line, 0) : all_rows;
      if (lines > 0)
        visit(tile.address() + Tile::offset_of(detail::oriented(first, Tile::order)), lines < box_lines ? last_ : map_,
              from);
    }
  }

 private:
  template <class T>
  static GlobalView<T> by_lines(const GlobalView<T>& view) {
    static_assert(std::same_as<std::remove_const_t<T>, typename Tile::Element>,
                  "BulkView: the view and the tile must have one element type");
    return Tile::order == Order::row_major ? view : transposed(view);
  }

  template <class T>
  static const char* flaw_of(const GlobalView<T>& view, Shifts shifts) {
    const GlobalView<T> lines = by_lines(view);
    if (lines.col_stride != 1 && lines.cols != 1) return "it is not contiguous along the tile's lines";
    // An H100 clips a load to the element, but a store only to the next 16 bytes.
    if (direction == Bulk::stores && lines.cols * element_bytes % 16 != 0) return "its lines do not end on 16 bytes";
    return spec_of(view, shifts).flaw();
  }

  template <class T>
  static tegula::detail::TensorMapSpec spec_of(const GlobalView<T>& view, Shifts shifts) {
    const GlobalView<T> lines = by_lines(view);
    return {
        .address = const_cast<typename Tile::Element*>(view.data),  // NOLINT(*-const-cast): maps have no const
        .length = lines.cols,
        .lines = lines.rows,
        // A single line has no stride of its own.
        .stride_bytes = lines.rows == 1 ? round_up(lines.cols * element_bytes, 16) : lines.row_stride * element_bytes,
        .element_bytes = element_bytes,
        .box_length = box_length,
        .box_lines = box_lines,
        .swizzle_bytes = line_bytes > 16 ? line_bytes : 0,
        .layers = shifts.steps(),
        .layer_bytes = std::int64_t{element_bytes} << shifts.step_bits()};
  }

  static constexpr int all_rows = std::numeric_limits<int>::max();

  isa::TensorMap map_{};
  isa::TensorMap last_{};  ///< whose boxes have only the rows that are left over
  int rows_ = all_rows;
  int layer_bits_ = 0;
};

/// Starts to fetch the view's description, so that the first copy does not wait for it.
template <class Tile, Bulk direction, int Parts>
TEGULA_DEVICE void prefetch(const BulkView<Tile, direction, Parts>& view) {
  view.prefetch_maps();
}

/// One thread starts to bring this block's part of a tile into L2. It need not wait for earlier launches.
template <class Tile, int Parts>
TEGULA_DEVICE void prefetch(const BulkView<Tile, Bulk::loads, Parts>& view, BulkCorner at,
                            Sharers<Parts> sharers = {}) {
  view.each_box(
      Tile(0), at, sharers.index,
      [&](isa::SharedAddress /*to*/, const isa::TensorMap& map, isa::BoxCorner box) { isa::bulk_prefetch(map, box); });
}

/// One thread in each of the sharing blocks starts to load its part of a tile, into all of them.
template <class Tile, class ViewTile, int Parts, int Count = 1>
TEGULA_DEVICE void load_async(const Tile& tile, const BulkView<ViewTile, Bulk::loads, Parts>& view, BulkCorner at,
                              Arrival arrival, Sharers<Count> sharers = {}, Site site = {}) {
  if constexpr (!std::same_as<Tile, ViewTile>) {
    static_assert(sizeof(Tile) == 0, "load_async: the view was made for another type of tile");
  } else {
    static_assert(Parts == Count, "load_async: the view must be cut into as many parts as blocks share the tile");
    view.each_box(tile, at, sharers.index, [&](isa::SharedAddress to, const isa::TensorMap& map, isa::BoxCorner box) {
      if constexpr (Count == 1) {
        isa::bulk_load(to, map, box, arrival.barrier, view.is_read_once, site);
      } else {
        isa::bulk_multicast(to, map, box, arrival.barrier, sharers.blocks, site);
      }
    });
  }
}

/// Makes what the threads of `Group` stored in shared memory visible to `store_async` and to a warp group's products,
/// which do not go the way of ordinary loads. All the threads call it, and it waits for them.
template <class Group>
TEGULA_DEVICE void publish(Site site = {}) {
  isa::fence_async_proxy(site);
  Group::sync(site);
}

/// Starts to store a tile that the threads of `Group` have just written. All of them call it. The tile is in use until
/// `store_wait` says otherwise, and the threads must not end before `store_drain`.
template <class Group, class Tile, class ViewTile>
TEGULA_DEVICE void store_async(const BulkView<ViewTile, Bulk::stores>& view, const Tile& tile, BulkCorner at,
                               Site site = {}) {
  if constexpr (!std::same_as<Tile, ViewTile>) {
    static_assert(sizeof(Tile) == 0, "store_async: the view was made for another type of tile");
  } else {
    publish<Group>(site);
    if (!Group::is_leader(site)) return;
    view.each_box(tile, at, 0, [&](isa::SharedAddress from, const isa::TensorMap& map, isa::BoxCorner box) {
      isa::bulk_store(map, box, from, site);
    });
    isa::bulk_commit(site);
  }
}

/// Waits until all but the last `Pending` of the group's `store_async`s have read their tiles. All its threads call it.
template <class Group, int Pending = 0>
TEGULA_DEVICE void store_wait(Site site = {}) {
  if (Group::is_leader(site)) isa::bulk_wait_read<Pending>(site);
  Group::sync(site);
}

/// The last call of a group that has used `store_async`: shared memory must outlive the stores that read it.
template <class Group>
TEGULA_DEVICE void store_drain(Site site = {}) {
  if (Group::is_leader(site)) isa::bulk_wait_read<0>(site);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
