#include "model/pipeline.hpp"

#include <algorithm>
#include <cmath>

namespace tegula::model {
namespace {

double pieces(double length, double size) { return std::ceil(length / size); }

/// The longest of times that overlap, and more where others come close to it.
double overlapped(std::initializer_list<double> times, double sharpness) {
  const double longest = std::max(times);
  double sum = 0;
  for (const double time : times) sum += time > 0 ? std::pow(time / longest, sharpness) : 0;
  return longest * std::pow(sum, 1 / sharpness);
}

/// How the work falls on the multiprocessor that gets most of it.
struct Waves {
  Waves(const TiledKernel& kernel, const Work& work, const Sheet& sheet)
      : down(pieces(static_cast<double>(work.m), kernel.rows * kernel.cluster_rows)),
        across(pieces(static_cast<double>(work.n), kernel.cols * kernel.cluster_cols)),
        resident(std::max(occupancy_of(kernel.block, sheet.limits).blocks, 1)),
        steps(std::max(pieces(pieces(static_cast<double>(work.k), kernel.depth), work.slices), 1.0)) {
    const int cluster = kernel.cluster_rows * kernel.cluster_cols;
    const int processors = processors_for(cluster, sheet.processors);
    const double blocks = down * across * cluster * static_cast<double>(work.entries) * work.slices;
    whole = std::floor(blocks / (processors * resident));
    const double rest = std::fmod(blocks, processors * resident);
    const double takers = rest > 0 ? std::max<double>(work.sharers, rest) : 0;
    started = std::min<double>(std::max(blocks, takers), processors * resident) / processors;
    scattered = takers > rest && std::fmod(takers, rest) > 0 ? rest / blocks : 0;
    last_resident = pieces(takers, processors);
    last_steps = rest > 0 ? pieces(rest * steps, takers) : 0;
    parts = rest > 0 ? pieces(takers, rest) : 1;
  }

  [[nodiscard]] double count() const { return whole + (last_resident > 0 ? 1 : 0); }
  [[nodiscard]] double tiles() const { return whole * resident + last_resident; }

  /// The sum over all steps of `seconds(blocks that run together)`.
  template <class Seconds>
  [[nodiscard]] double over_steps(const Seconds& seconds) const {
    return whole * steps * seconds(resident) + (last_resident > 0 ? last_steps * seconds(last_resident) : 0);
  }

  double down;  ///< clusters, over one entry's output
  double across;
  double resident;
  double steps;
  double whole = 0;
  double last_resident = 0;  ///< in the last, partial wave
  double last_steps = 0;
  double started = 0;    ///< blocks at the launch, over the multiprocessors
  double scattered = 0;  ///< the share of the tiles that are cut unevenly
  double parts = 1;      ///< into which stream-K cuts one of that wave's tiles
};

}  // namespace

Terms terms_of(const TiledKernel& kernel, const Work& work, const Sheet& sheet, const SharedFit& shared) {
  const Fit& fit = kernel.fit;
  const auto m = static_cast<double>(work.m);
  const auto n = static_cast<double>(work.n);
  const auto k = static_cast<double>(work.k);
  const auto entries = static_cast<double>(work.entries);
  if (m * n * entries == 0) return {};
  const Waves waves(kernel, work, sheet);
  Terms terms;

  // Nothing is moved past the edges.
  const auto extent = [&](double length, int tile) {
    return std::lerp(length / pieces(length, tile), std::min<double>(length, tile), 1 / waves.count());
  };
  const double rows = extent(m, kernel.rows);
  const double cols = extent(n, kernel.cols);
  const double idle = std::max(1 - pieces(rows, 64) * 64 / kernel.rows, 0.0);
  const double peak = sheet.peak(kernel.unit, kernel.operand_bytes) / sheet.processors;
  terms.matrix = waves.over_steps([&](double together) {
    const double gamma = occupancy_factor(together * kernel.block.threads / sheet.limits.threads, fit.lambda);
    return together * 2 * kernel.rows * kernel.cols * kernel.depth /
           (peak * fit.efficiency * depth_factor(kernel.stages, fit.kappa) * gamma);
  });
  terms.matrix *= 1 - idle * std::min(fit.edge_gain, 1.0);

  // A line costs more for each boundary that it straddles.
  const auto below = [](int alignment, int bytes, double cost) { return alignment < bytes ? cost : 0; };
  const double straddling = 1 - std::max(work.alignment, 16) / 128.0;
  const double crowding = std::clamp(2 * waves.started - 1, 0.0, 1.0);
  const double sectors = (1 + straddling * shared.off_line + below(work.alignment, 32, fit.off_sector)) *
                         (1 + straddling * crowding * shared.crowded_off_line);
  const double step_bytes = (rows + cols) * std::min<double>(kernel.depth, k) * kernel.operand_bytes;
  terms.loads = waves.over_steps([&](double together) {
    return (fit.step_seconds + together * step_bytes * sectors / fit.load_rate) *
           (1 + below(work.alignment, 16, fit.unaligned_loads));
  });

  const bool is_sliced = work.slices > 1;
  const int out_alignment = is_sliced ? 128 : work.out_alignment;
  const double sum_bytes = std::max(kernel.operand_bytes, 4);
  const double stored_bytes = is_sliced ? sum_bytes : work.out_bytes;
  const double out_sectors =
      1 + below(out_alignment, 128, shared.off_line_stores) + below(out_alignment, 32, shared.off_sector_stores);
  const double tile_bytes = rows * cols * stored_bytes * (1 + below(out_alignment, 16, fit.unaligned_stores));
  const double slow_path = below(out_alignment, 16, fit.unaligned_tile_seconds);
  terms.stores = (waves.tiles() - 1) * (tile_bytes / fit.store_rate + slow_path);

  // A cluster fetches each of its operands once.
  const double line_bytes = k * kernel.operand_bytes * entries;
  const double fetched = (m * waves.across + n * waves.down) * line_bytes;
  const double written = m * n * entries * work.slices * stored_bytes;
  const double compact = straddling > 0 ? 0 : std::min(8 / std::max(waves.down, waves.across), 1.0);
  const double together = (1 - waves.scattered) * std::min(4 / std::min(waves.down, waves.across), 1.0) *
                          (1 + compact * shared.compact_gain);
  const double l2_sectors = 1 + straddling * fit.l2_off_line + below(work.alignment, 32, fit.l2_off_sector);
  terms.l2 = (fetched * l2_sectors * fit.l2_cost / (1 + together * fit.narrow_gain) +
              written * out_sectors * fit.write_cost * shared.l2_store_cost) /
             (shared.l2_share * sheet.l2_rate);

  // What does not stay in L2 is read again by each wave, which covers about a square of the output.
  const auto missed = [&](double bytes) {
    return std::clamp(2 * bytes / (shared.kept_share * sheet.l2_bytes) - 1, 0.0, 1.0);
  };
  const double wave_area = sheet.processors * waves.resident * kernel.rows * kernel.cols;
  const double wave_rows = std::min(m, std::max(std::sqrt(wave_area), wave_area / n));
  const double wave_cols = std::min(n, wave_area / wave_rows);
  const double once = (m + n / work.entries_a_b) * line_bytes;
  const double again = (m * n / wave_cols + n * m / wave_rows - m - n) * line_bytes;
  const double cold = missed(once + written + work.repacked_bytes);
  terms.loads += waves.over_steps([&](double /*together*/) { return cold * fit.miss_seconds; });
  const double read = cold * (once + waves.scattered * shared.scattered_share * std::max(fetched - once, 0.0)) +
                      missed(std::min(m, n) * line_bytes / entries) * shared.reread_share * again;
  terms.dram = (read * fit.dram_cost * (1 + shared.idle_cost * std::max(1 - waves.started, 0.0)) / shared.dram_share +
                written * out_sectors / shared.write_share) /
               sheet.dram_rate;

  terms.fixed = fit.launch_seconds + tile_bytes / fit.drain_rate + slow_path + waves.started * fit.fill_seconds;
  if (waves.started > waves.resident / 2) terms.fixed += fit.late_seconds;
  const double missing = std::fmod(kernel.depth - std::fmod(k, kernel.depth), kernel.depth) / kernel.depth;
  terms.fixed += waves.started * missing * fit.short_step_seconds;
  if (work.activates) terms.fixed += fit.activation_seconds;
  if (work.activates && !is_sliced)
    terms.fixed +=
        rows * cols *
        ((waves.tiles() - 1) * fit.activation_cost / shared.activation_rate + 1 / shared.last_activation_rate);
  if (waves.parts > 1)
    terms.fixed += fit.stream_seconds + waves.parts * rows * kernel.cols * sum_bytes / fit.handover_rate;
  if (is_sliced) {
    terms.fixed += fit.sum_seconds + below(work.out_alignment, 16, shared.unaligned_sum_seconds) +
                   work.slices * shared.slice_seconds + written / (shared.sum_share * sheet.l2_rate);
  }
  if (const double moved = 2 * work.repacked_bytes; moved > 0) {
    terms.fixed += fit.repack_seconds + moved / std::lerp(shared.repack_share * sheet.l2_rate,
                                                          shared.repack_dram_share * sheet.dram_rate, missed(moved));
  }

  const double ends = waves.count() * (fit.tile_seconds + (work.entries > 1 ? fit.entry_seconds : 0));
  const double own = overlapped({terms.matrix + ends, terms.loads + ends, terms.stores}, fit.sharpness);
  terms.total = terms.fixed + overlapped({own, terms.l2, terms.dram}, shared.sharpness);
  return terms;
}

}  // namespace tegula::model
