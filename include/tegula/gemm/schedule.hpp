#pragma once

#include <algorithm>
#include <cstdint>

#include "tegula/core/integers.hpp"
#include "tegula/gemm/config.hpp"
#include "tegula/layout/grid_order.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// Deals a product's output tiles to persistent clusters, in waves, in an order that keeps each wave compact.
template <GemmConfig config>
class TileSchedule {
  using Blocks = Cluster<config.cluster_rows, config.cluster_cols>;
  static constexpr int cluster_height = config.rows * config.cluster_rows;
  static constexpr int cluster_width = config.cols * config.cluster_cols;

 public:
  /// For a device that holds `resident_blocks` at once.
  TileSchedule(int m, int n, int k, int resident_blocks)
      : order_{ceil_div(m, cluster_height), ceil_div(n, cluster_width)}, steps_(ceil_div(k, config.depth)) {
    clusters_ = std::clamp(resident_blocks / Blocks::size, 1, order_.size());
    // A wave reads the least when it covers a square of the output.
    while (order_.window < order_.rows &&
           2 * order_.window * order_.window * cluster_height <= clusters_ * cluster_width)
      order_.window *= 2;
  }

  [[nodiscard]] Grid grid() const { return {static_cast<unsigned>(clusters_ * Blocks::size)}; }

  /// One output tile of this block, and the steps of k to multiply for it. It is also the range of those from it on.
  class Work {
   public:
    TEGULA_DEVICE explicit Work(const TileSchedule& schedule) : schedule_(&schedule), tile_(Blocks::index()) {}

    /// The tile's first element. It takes two divisions, so a consumer asks while a product runs.
    [[nodiscard]] TEGULA_DEVICE Corner corner() const {
      const Position cluster = schedule_->order_(tile_);
      const Position block = Blocks::position();
      return Corner{} + Position{cluster.row * cluster_height + block.row * config.rows,
                                 cluster.col * cluster_width + block.col * config.cols};
    }

    [[nodiscard]] TEGULA_DEVICE bool is_first() const { return tile_ < Blocks::count(); }
    [[nodiscard]] TEGULA_DEVICE bool is_last() const { return tile_ + Blocks::count() >= end(); }
    [[nodiscard]] TEGULA_DEVICE int steps() const { return schedule_->steps_; }
    [[nodiscard]] TEGULA_DEVICE int k(int step) const { return step * config.depth; }

    [[nodiscard]] TEGULA_DEVICE Work begin() const { return *this; }
    [[nodiscard]] TEGULA_DEVICE int end() const { return schedule_->order_.size(); }
    TEGULA_DEVICE bool operator!=(int end) const { return tile_ < end; }
    TEGULA_DEVICE Work operator*() const { return *this; }

    TEGULA_DEVICE void operator++() { tile_ += Blocks::count(); }

   private:
    const TileSchedule* schedule_;
    int tile_;
  };

  [[nodiscard]] TEGULA_DEVICE Work of_this_block() const { return Work(*this); }

 private:
  tegula::detail::WindowOrder order_;
  int steps_;
  int clusters_ = 1;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
