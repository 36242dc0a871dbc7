// Blackwell's tensor memory: 128 rows of 512 words beside each multiprocessor's matrix unit, which keeps its sums
// there.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>

#include "tegula/isa/tensor_memory.hpp"
#include "tegula/tile/group.hpp"
#include "tegula/tile/registers/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// A handle to a tile in tensor memory.
template <class T, int Cols>
struct TensorTile {
  using Element = T;
  static constexpr int rows = isa::TensorAddress::lanes;
  static constexpr int cols = Cols;

  static_assert(std::same_as<T, float> || std::same_as<T, std::int32_t>, "TensorTile: it holds float or int32");
  static_assert(Cols >= 16 && Cols <= 256 && Cols % 16 == 0,
                "TensorTile: its columns must be a multiple of 16, up to 256");

  /// A warp reaches only 32 of the rows. This is the first of one `half` of them. All its lanes must ask together.
  static TEGULA_DEVICE int first_row(int half, Site site = {}) { return 32 * WarpGroup::warp(site) + 16 * half; }

  isa::TensorAddress address;
};

/// At least `Columns` of tensor memory. It is a member of a kernel's shared storage, which keeps its address.
template <int Columns>
class TensorMemory {
  static constexpr int allocated = Columns < 32 ? 32 : std::bit_ceil(unsigned{Columns});

  static_assert(isa::FactsFor<TensorMemory>::has_tensor_memory, "TensorMemory: this target has none");
  static_assert(Columns > 0 && Columns <= isa::TensorAddress::columns, "TensorMemory: a block has 512 columns");

 public:
  static constexpr int alignment = 4;
  static constexpr int bytes = 4;

  constexpr explicit TensorMemory(isa::SharedAddress address) : slot_(address) {}

  /// Every thread of the block calls this once, and it waits for them.
  TEGULA_DEVICE void open(Site site = {}) const {
    if (Warp::index(site) == 0) isa::tensor_allocate(slot_, allocated, site);
    isa::sync_block(site);
  }

  /// A `TensorTile`, or other handle, that begins at one of its columns.
  template <class Tile>
  [[nodiscard]] TEGULA_DEVICE Tile at(int column, Site site = {}) const {
    return {first(site).moved(0, column)};
  }

  /// The threads of one `Group` call this last. Between them they must have waited for all its uses.
  template <class Group>
  TEGULA_DEVICE void close(Site site = {}) const {
    Group::sync(site);
    if (Group::warp(site) == 0) isa::tensor_free(first(site), allocated, site);
  }

 private:
  /// Reading it again is cheaper than a register to keep it in.
  [[nodiscard]] TEGULA_DEVICE isa::TensorAddress first(Site site) const {
    return {isa::load_shared<std::uint32_t>(slot_, site)};
  }

  isa::SharedAddress slot_;
};

/// Each warp of `tile`'s group loads its 16 rows from `first_row(half)` on, and waits for them. So in a warp group's
/// tile, the warps' rows are 32 apart where they came from.
template <AnyRegisterTile Tile, class T, int Cols>
TEGULA_DEVICE void load(Tile& tile, const TensorTile<T, Cols>& from, int half, Site site = {}) {
  static_assert(std::same_as<typename Tile::Element, T> && Tile::order == Order::row_major,
                "load: the register tile must be row-major, and of the tensor tile's type");
  static_assert(Tile::bands == 1 && Tile::cols == Cols && Cols % 64 == 0,
                "load: each warp takes 16 rows and all the columns of a tensor tile, which are a multiple of 64");
  const isa::TensorAddress first = from.address.moved(from.first_row(half, site), 0);
  isa::tensor_fence_after_waits(site);
  TEGULA_UNROLL
  for (int col = 0; col < Cols; col += 64) {
    std::array<std::uint32_t, 32> words{};
    isa::tensor_load(words, first.moved(0, col), site);
    TEGULA_UNROLL
    for (int i = 0; i < 32; ++i) tile.set_word(col / 2 + i, std::bit_cast<T>(words[i]), site);
  }
  isa::tensor_load_wait(site);
  isa::tensor_fence_before_arrivals(site);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
