#pragma once

#include <cstdint>

#include "tegula/isa/isa.hpp"
#include "tegula/layout/order.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// `Count` blocks of a cluster that all need the same tile. Each fetches a part of it, for all of them.
template <int Count>
struct Sharers {
  int index = 0;             ///< of this block among them
  std::uint16_t blocks = 1;  ///< a bit for each, by its rank in the cluster
};

/// Blocks that run at the same time and can reach each other's shared memory, as a grid of `Rows` by `Cols`. They are
/// neighbours along the launch's x axis, column by column.
template <int Rows, int Cols>
struct Cluster {
  static constexpr int size = Rows * Cols;
  static_assert(size >= 1 && size <= 8, "Cluster: it must have from 1 to 8 blocks");

  /// Which of the launch's clusters this is, and how many there are.
  static TEGULA_DEVICE int index() { return static_cast<int>(isa::block_index().x / size); }
  static TEGULA_DEVICE int count() { return static_cast<int>(isa::grid_size().x / size); }

  /// This block within the cluster.
  static TEGULA_DEVICE Position position() {
    const unsigned rank = isa::block_index().x % size;
    return {static_cast<int>(rank % Rows), static_cast<int>(rank / Rows)};
  }

  static TEGULA_DEVICE Sharers<Cols> same_row() {
    constexpr unsigned first_row = ((1U << size) - 1) / ((1U << Rows) - 1);
    return {position().col, static_cast<std::uint16_t>(first_row << position().row)};
  }

  static TEGULA_DEVICE Sharers<Rows> same_column() {
    constexpr unsigned first_column = (1U << Rows) - 1;
    return {position().row, static_cast<std::uint16_t>(first_column << (position().col * Rows))};
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
