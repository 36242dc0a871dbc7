// Who does what, and when: a persistent kernel's blocks share out the tiles, and a block's consumers the matrix unit.
#pragma once

#include "kernels/attention/work.hpp"
#include "tegula/tile.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

/// One thread calls `visit(place)` for each of its block's tiles.
template <class Visitor>
TEGULA_DEVICE void each_place(const Work& work, const Visitor& visit) {
  bool is_second = false;
  TEGULA_ROLLED
  for (unsigned index = block_index().x; index < work.order.count();) {
    TileOrder::Place place = work.order(index);
    const int opposite = work.tiles - 1 - place.rank;
    const bool has_second = work.is_paired && !is_second && opposite != place.rank;
    if (is_second) place.rank = opposite;
    visit(place);
    is_second = has_second;
    if (!has_second) index = grid_size().x + (work.taken != nullptr ? atomic_add(work.taken, 1) : index);
  }
}

/// The first `Count` warp groups start their products in turns. Each must take as many turns.
template <int Count>
struct Turns {
  int consumer = WarpGroup::index();

  TEGULA_DEVICE Turns() {
    if (consumer == Count - 1) WarpGroup::give_way_to(0);
  }

  template <class Products>
  TEGULA_DEVICE void take(const Products& start, Site site = {}) const {
    WarpGroup::wait_for_turn(site);
    start();
    WarpGroup::give_way_to(consumer + 1 < Count ? consumer + 1 : 0, site);
  }

  TEGULA_DEVICE void close() const {
    if (consumer == 0) WarpGroup::wait_for_turn();
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
