#include "kernels/gemm/persistent/rows.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "kernels/gemm/catalogue.hpp"
#include "kernels/gemm/finishing/finishing.hpp"
#include "kernels/gemm/persistent/last_wave.hpp"
#include "kernels/gemm/preparation/preparation.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::kernels {
namespace {

/// One tile's way through a problem whose operands the copy engine can move.
class Tiling {
 public:
  /// `instance` is null if the tile is not built for the types.
  Tiling(const PersistentTile& tile, const plan::MatmulProblem& problem) : tile_(&tile), problem_(&problem) {
    const bool has_orders = size_of(problem.a.dtype) == 2;
    const auto found = std::ranges::find_if(tile.instances, [&](const PersistentInstance& one) {
      return one.a == problem.a.dtype && one.b == problem.b.dtype &&
             (!has_orders ||
              (one.config.a_order == order_of(problem.a) && one.config.b_order == order_of(problem.b.transposed())));
    });
    if (found != tile.instances.end()) instance = &*found;
  }

  [[nodiscard]] Refusal refusal() const {
    if (instance == nullptr) return detail::concat("it does not take ", problem_->a.dtype);
    if (problem_->batch_invariant && is_blackwell())
      return "batch_invariant keeps to the portable kernels, which give the same bits before a check as after it";
    if (auto why = too_long(*problem_)) return why;
    if (tiles() < std::int64_t{1} << 30) return std::nullopt;
    return detail::concat("it takes fewer than 2^30 tiles, and this would be ", tiles());
  }

  /// How many clusters should share the last wave; 0 where that gains nothing.
  [[nodiscard]] int sharers(int resident_blocks) const {
    const int resident = std::max(resident_blocks / cluster(), 1);
    const std::int64_t left = tiles() % resident;
    // Taking another's sum costs about three steps, or one for a small tile, and the parts of a tile are taken one
    // after another.
    const auto parts =
        std::min(std::llround(std::sqrt(static_cast<double>(steps()) / (instance->config.cols <= 64 ? 1 : 3))), 16LL);
    return sharers_of_last_wave(left, steps(), parts, resident);
  }

  [[nodiscard]] int slices(const DeviceInfo& device) const {
    return static_cast<int>(std::min(resident_blocks(device) / cluster() / tiles(), steps() / 2));
  }

  /// A second block would fit beside a small tile's, but that room is better left to the next launch, unless there is
  /// work for both.
  [[nodiscard]] int resident_blocks(const DeviceInfo& device) const {
    const int processors = model::processors_for(cluster(), device.processors);
    return processors * (tiles() * cluster() > processors ? instance->config.blocks : 1);
  }

  [[nodiscard]] model::Estimate estimate(const DeviceInfo& device, bool streamed) const {
    const GemmConfig& config = instance->config;
    const model::TiledKernel kernel{config.rows,
                                    config.cols,
                                    config.depth,
                                    config.stages,
                                    config.cluster_rows,
                                    config.cluster_cols,
                                    footprint(),
                                    model::Unit::warp_group,
                                    static_cast<int>(size_of(instance->a)),
                                    is_blackwell() ? model::guessed_fit(0.8) : model::fit_of(tile_->name, instance->a)};
    model::Work work = work_of(*problem_, config.rows * config.cluster_rows);
    if (streamed) work.sharers = sharers(resident_blocks(device)) * cluster();
    return {kernel, work, device};
  }

  [[nodiscard]] plan::Plan plan(runtime::Backend& backend, bool streamed) const {
    const int resident = std::min(resident_blocks(backend.info()), backend.resident_blocks(*instance->kernel));
    const int clusters = streamed ? sharers(resident) : 0;
    // Where the tiles are cut into equal parts, all would end together and then wait for the sums to travel.
    const std::int64_t left = tiles() % std::max(resident / cluster(), 1);
    const auto head_start = static_cast<int>(
        clusters > 0 && clusters >= 2 * left ? std::min<std::int64_t>(left * steps() / clusters / 8, 3) : 0);
    const GemmConfig& config = instance->config;
    const Spread spread{.resident_blocks = resident,
                        .sharers = clusters,
                        .head_start = head_start,
                        .reads_a_once = problem_->n() <= config.cols && is_past_l2(problem_->m(), backend.info()),
                        .reads_b_once = problem_->m() <= config.rows && is_past_l2(problem_->n(), backend.info())};
    return {round_up(clusters * instance->handover_bytes, 256),
            [=, launch = instance->launch, problem = *problem_, device = backend.info().device](std::byte* workspace) {
              return std::vector{launch(problem, device, spread, workspace)};
            }};
  }

  const PersistentInstance* instance = nullptr;

 private:
  [[nodiscard]] bool is_blackwell() const { return detail::is_blackwell(instance->kernel->target); }
  [[nodiscard]] int cluster() const { return instance->kernel->cluster; }
  [[nodiscard]] std::int64_t steps() const { return ceil_div(problem_->k(), instance->config.depth); }

  /// Whether an operand of so many lines is one product's, and too large to be in L2 at the next call.
  [[nodiscard]] bool is_past_l2(std::int64_t lines, const DeviceInfo& device) const {
    const double bytes = static_cast<double>(lines) * static_cast<double>(problem_->k()) * size_of(instance->a);
    return problem_->batch.size() == problem_->batch.slices && bytes > model::sheet_of(device).l2_bytes / 2;
  }

  /// Of clusters. With groups it is the most that there could be.
  [[nodiscard]] std::int64_t tiles() const {
    const GemmConfig& config = instance->config;
    return tiles_of(*problem_, config.rows * config.cluster_rows, config.cols * config.cluster_cols);
  }

  [[nodiscard]] model::Footprint footprint() const {
    const Kernel& kernel = *instance->kernel;
    return {kernel.threads, 168, static_cast<int>(kernel.shared_bytes)};
  }

  const PersistentTile* tile_;
  const plan::MatmulProblem* problem_;
};

Row main_loop(const std::shared_ptr<const PersistentTile>& tile, bool streamed) {
  const auto refusal = [=](const plan::MatmulProblem& problem, const DeviceInfo& device) -> Refusal {
    const Tiling tiling(*tile, problem);
    if (auto why = tiling.refusal(); why || !streamed) return why;
    if (auto why = must_keep_k_whole(problem)) return why;
    if (tiling.sharers(tiling.resident_blocks(device)) > 0) return std::nullopt;
    return "its last wave is full, or k is too short to share";
  };
  return {
      tile->name + (streamed ? "_stream" : ""), tile->instances.front().kernel->target, refusal,
      [=](const auto& problem, const DeviceInfo& device) { return Tiling(*tile, problem).estimate(device, streamed); },
      [=](const auto& problem, runtime::Backend& backend) { return Tiling(*tile, problem).plan(backend, streamed); }};
}

}  // namespace

plan::Catalogue<plan::MatmulProblem> rows_of(const PersistentTile& tile) {
  const auto kept = std::make_shared<const PersistentTile>(tile);
  plan::Catalogue<plan::MatmulProblem> rows{main_loop(kept, false)};
  if (tile.streams) rows.push_back(main_loop(kept, true));
  if (tile.splits) {
    rows.push_back(with_k_split(rows.front(), [=](const auto& problem, const DeviceInfo& device) {
      return Tiling(*kept, problem).slices(device);
    }));
  }
  // A narrow tile is for the problem's short side, and stores at any strides.
  plan::MatmulProblem (*turn)(const plan::MatmulProblem&) = with_output_in_rows;
  if (tile.instances.front().config.cols < 64) turn = with_short_side_in_cols;
  for (Row& row : rows) row = finishing_groups(turned(with_prepared_operands(row, {.aligned = true}), turn));
  return rows;
}

plan::Catalogue<plan::MatmulProblem> persistent_candidates() {
  plan::Catalogue<plan::MatmulProblem> all;
  for (const PersistentTile& tile : {hopper_128x256(), hopper_128x256_single(), hopper_192x128(), hopper_128x128(),
                                     hopper_128x128_four(), hopper_64x192_four(), hopper_64x128(), hopper_64x64(),
                                     hopper_64x64_four(), hopper_64x32(), blackwell_128x256()})
    std::ranges::copy(rows_of(tile), std::back_inserter(all));
  return all;
}

}  // namespace tegula::kernels
