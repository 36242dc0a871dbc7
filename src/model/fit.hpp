// The constants of the pipeline model that are fitted to measured times. The values here are where a fit starts.
#pragma once

#include <span>
#include <string_view>

#include "model/sheet.hpp"
#include "tegula/core/dtype.hpp"

namespace tegula::model {

/// One kernel's. Rates are bytes a second, for one multiprocessor.
struct Fit {
  double efficiency = 0.85;      ///< the part of the peak that endless stages and full occupancy would reach
  double kappa = 0.1;            ///< κ: the stages that latency uses up
  double lambda = 0.005;         ///< λ: how much γ falls with occupancy
  double launch_seconds = 2e-6;  ///< once
  double tile_seconds = 1e-7;    ///< for each wave of tiles, beside its steps of k
  double step_seconds = 1e-7;    ///< for a step of k, beside the time of its bytes
  double load_rate = 1e11;
  double store_rate = 4e10;
  double drain_rate = 4e10;     ///< of the last tile's stores, which nothing hides
  double handover_rate = 7e10;  ///< of the sums that stream-K passes on
  /// What lines that do not begin on 32 bytes add to the time of their loads, and what those not on 16 add again.
  double off_sector = 0.4;
  double unaligned_loads = 0.5;
  double unaligned_stores = 1;
  double sharpness = 4;        ///< of the norm in which times overlap: 1 would add them, and infinity take the longest
  double fill_seconds = 2e-7;  ///< to start a block on every multiprocessor
  double short_step_seconds = 1e-7;  ///< likewise, for a last step that k does not fill
  double l2_cost = 1;                ///< of its bytes, against those of other kernels
  double l2_off_sector = 0.4;        ///< as `off_sector`, in L2's time
  double narrow_gain = 0.2;  ///< in L2's rate, where so few tiles lie along a side that neighbours fetch the same lines
  double stream_seconds = 2e-7;          ///< once, with stream-K
  double write_cost = 1;                 ///< of the bytes that it stores, against those of other kernels
  double unaligned_tile_seconds = 5e-7;  ///< for each tile that takes the slow path, however little of it there is
  double dram_cost = 1;  ///< of the bytes that it reads from DRAM, which serves short runs of a line more slowly
  double activation_seconds = 4e-7;  ///< once, to fetch its code
  double edge_gain = 0.3;            ///< the part of their time that is saved where 64 rows lie past the edge
  double l2_off_line = 0.1;          ///< as the shared `off_line`, in L2's time
  double miss_seconds = 3e-8;        ///< for a step of k whose operands come from DRAM
  double late_seconds = 2e-7;        ///< once, where it leaves the next launch no room to start beside it
  double sum_seconds = 2e-6;         ///< the launch that adds slices
  double repack_seconds = 2e-6;      ///< and the one that copies operands
  double activation_cost = 1;        ///< of what the next tile does not hide of an activation, against other kernels'
  double entry_seconds = 1e-7;       ///< for each wave of a batch's tiles, to find their entries
};

/// What all kernels have in common. Shares are of the sheet's figures.
struct SharedFit {
  double dram_share = 0.9;
  double write_share = 0.9;
  double l2_share = 1;
  double kept_share = 0.6;        ///< of L2, that keeps data from one use to the next
  double reread_share = 1;        ///< of what the waves fetch again, that L2 no longer has
  double off_line = 0.1;          ///< what lines that do not begin on 128 bytes add to the time of their loads
  double crowded_off_line = 0.2;  ///< and again, where neighbouring multiprocessors are loading too
  double compact_gain = 1;        ///< in `narrow_gain`, where the other side is short too and the lines are whole
  double l2_store_cost = 1;       ///< of a byte that is stored, against one that is loaded
  double idle_cost = 0.05;        ///< what DRAM loses where few multiprocessors read it
  double scattered_share = 0.3;   ///< of stream-K's reads that miss L2, since its blocks are at different k
  double sharpness = 6;           ///< between a multiprocessor's own time and the chip's memories
  double off_line_stores = 0.1;
  double off_sector_stores = 0.5;
  double unaligned_sum_seconds = 5e-7;
  double slice_seconds = 1e-8;
  double sum_share = 0.3;  ///< of L2's rate
  double repack_share = 0.4;
  double repack_dram_share = 0.8;
  double activation_rate =
      2e10;  ///< elements a second on a multiprocessor, for what the next tile's products do not hide of it
  double last_activation_rate = 2e10;  ///< and for the last tile's
};

struct FittedKernel {
  std::string_view name;  ///< its row's, without a suffix for the schedule
  DType dtype;
  Fit fit;
};

/// Types that take the same time share their constants.
constexpr DType fitted_as(DType dtype) {
  return dtype == DType::float16 ? DType::bfloat16 : dtype == DType::float8_e5m2 ? DType::float8_e4m3fn : dtype;
}

// These two are in fitted.cpp, which `tegula-bench fit` writes.
const SharedFit& shared_fit();
std::span<const FittedKernel> fitted_kernels();

/// A kernel that has not been measured gets poor ones, so that it does not displace one that has.
Fit fit_of(std::string_view name, DType dtype);

/// Those of our largest tile for that unit.
Fit usual_fit(Unit unit);

/// For AMD's and Apple's kernels, which have never been timed.
Fit guessed_fit(double efficiency);

}  // namespace tegula::model
