#include "kernels/gemm/pyramid/rows.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <string>

#include "kernels/gemm/catalogue.hpp"
#include "kernels/gemm/finishing/finishing.hpp"
#include "kernels/gemm/preparation/preparation.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::kernels {
namespace {

using plan::MatmulProblem;

bool is_nvidia(const DeviceInfo& device) { return detail::runs(device.target, Target::sm80); }

/// In bytes.
std::int64_t line_stride(const plan::Matrix<const void>& operand) {
  const auto lines = order_of(operand) == Order::row_major ? operand : operand.transposed();
  return lines.rows > 1 ? lines.row_stride * static_cast<std::int64_t>(size_of(lines.dtype)) : 0;
}

/// One tile's way through a problem whose operands have one type.
class Tiling {
 public:
  Tiling(const PyramidFamilies& families, const MatmulProblem& problem) : problem_(&problem) {
    for (const PyramidFamily& family : families) {
      for (const PyramidInstance& one : family.instances) {
        if (one.dtype != problem.a.dtype || one.dtype != problem.b.dtype) continue;
        family_ = &family;
        if (family.takes_any_order ||
            (one.config.a_order == order_of(problem.a) && one.config.b_order == order_of(problem.b.transposed())))
          instance_ = &one;
      }
    }
  }

  [[nodiscard]] Refusal refusal(const DeviceInfo& device) const {
    if (device.target == Target::apple && (family_ == nullptr || problem_->batch.group_ends != nullptr)) {
      const DType odd = size_of(problem_->b.dtype) == 1 ? problem_->b.dtype : problem_->a.dtype;
      return detail::concat("Metal has no kernel for ", family_ != nullptr ? "groups" : name_of(odd), "; use the cpu");
    }
    if (family_ == nullptr) return detail::concat("it does not take ", problem_->a.dtype);
    if (instance_ == nullptr) return "it is not built for these orders of the operands";
    if (auto why = family_->own_refusal != nullptr ? family_->own_refusal(*problem_) : std::nullopt) return why;
    if (problem_->batch_invariant && !gives_the_usual_bits(device))
      return "with batch_invariant, this device leaves the type to kernels that add in another order";
    if (auto why = too_long(*problem_)) return why;
    const std::int64_t stride = std::max(line_stride(problem_->a), line_stride(problem_->b.transposed()));
    if (const auto longest = instance_->longest_stride; longest && stride >= *longest)
      return detail::concat("an operand's lines must be under ", *longest, " bytes apart, and they are ", stride);
    // Only NVIDIA counts a launch in blocks, and not in 32 bits of threads.
    const std::int64_t most = !is_nvidia(device)
                                  ? std::numeric_limits<std::uint32_t>::max() / instance_->kernel->threads
                                  : std::numeric_limits<int>::max();
    if (tiles() <= most) return std::nullopt;
    return detail::concat("a launch has at most ", most, " blocks, and this would take ", tiles());
  }

  /// As many as fill the device once, each of at least two steps.
  [[nodiscard]] int slices(const DeviceInfo& device) const {
    const int fitting = std::max(model::occupancy_of(footprint(device), model::sheet_of(device).limits).blocks, 1);
    const std::int64_t steps = ceil_div(problem_->k(), instance_->config.depth);
    return static_cast<int>(std::min(std::int64_t{device.processors} * fitting / tiles(), steps / 2));
  }

  [[nodiscard]] model::Estimate estimate(const std::string& name, const DeviceInfo& device) const {
    const PyramidConfig& config = instance_->config;
    const model::TiledKernel kernel{
        .rows = config.rows,
        .cols = config.cols,
        .depth = config.depth,
        .stages = config.stages,
        .block = footprint(device),
        .unit = instance_->dtype == DType::float32 ? model::Unit::lanes : model::Unit::warp,
        .operand_bytes = static_cast<int>(size_of(instance_->dtype)),
        .fit = is_nvidia(device) ? model::fit_of(name, instance_->dtype) : model::guessed_fit(guessed_efficiency())};
    return {kernel, work_of(*problem_, config.rows), device};
  }

  [[nodiscard]] plan::Plan plan(runtime::Backend& backend) const {
    return {0, [instance = instance_, problem = *problem_, &backend](std::byte* /*workspace*/) {
              return std::vector{instance->launch(problem, backend.resident_blocks(*instance->kernel))};
            }};
  }

 private:
  /// All tiles of one target add in one order, and float32's are the same on NVIDIA's. Hopper has other instructions
  /// for the rest, and CDNA4 for fp8 that is not widened.
  [[nodiscard]] bool gives_the_usual_bits(const DeviceInfo& device) const {
    if (instance_->dtype == DType::float8_e4m3fn) return false;
    if (device.target != Target::sm90 || instance_->dtype == DType::float32) return true;
    return instance_->dtype == DType::float64 && instance_->kernel->target == Target::sm90;
  }

  /// It only has to rank the rows: AMD's schedules fetch ahead, and Metal's largest tile may not fit in the registers.
  [[nodiscard]] double guessed_efficiency() const {
    return instance_->longest_stride                                          ? 0.8
           : instance_->config.warp_rows * instance_->config.warp_cols < 4096 ? 0.4
                                                                              : 0.3;
  }

  [[nodiscard]] std::int64_t tiles() const {
    return tiles_of(*problem_, instance_->config.rows, instance_->config.cols);
  }

  [[nodiscard]] model::Footprint footprint(const DeviceInfo& device) const {
    const Kernel& kernel = *instance_->kernel;
    const model::Limits limits = is_nvidia(device) ? model::Limits{} : model::sheet_of(device).limits;
    const int registers = limits.registers / (kernel.threads * instance_->config.blocks) / 8 * 8;
    return {kernel.threads, std::min(registers, limits.thread_registers), static_cast<int>(kernel.shared_bytes)};
  }

  const MatmulProblem* problem_;
  const PyramidFamily* family_ = nullptr;
  const PyramidInstance* instance_ = nullptr;
};

/// The row, given each problem or its transpose, whichever suits the tile.
Row facing(const Row& row, const PyramidFamily& family) {
  const PyramidConfig& config = family.instances.front().config;
  if (family.turn != nullptr) return turned(row, family.turn);
  if (config.rows < config.cols && !family.takes_any_order) return turned(row, with_short_side_in_rows);
  return with_output_in_rows(row);
}

OperandNeeds needs_of(const PyramidFamilies& families) {
  const PyramidInstance& first = families.front().instances.front();
  OperandNeeds needs{.aligned = !first.config.shifts_lines,
                     .whole_chunks = first.longest_stride.has_value(),
                     .along_k = first.longest_stride.has_value(),
                     .widens_fp8 = true};
  for (const PyramidFamily& family : families) {
    for (const PyramidInstance& one : family.instances) {
      if (one.config.b_order == Order::col_major) needs.along_k = false;
      if (one.dtype == DType::float8_e4m3fn) needs.widens_fp8 = false;
    }
  }
  return needs;
}

}  // namespace

plan::Catalogue<MatmulProblem> rows_of(const std::string& name, const PyramidFamilies& families) {
  const auto kept = std::make_shared<const PyramidFamilies>(families);
  const PyramidInstance& first = families.front().instances.front();
  const Row whole{
      name, first.kernel->target,
      [=](const auto& problem, const DeviceInfo& device) { return Tiling(*kept, problem).refusal(device); },
      [=](const auto& problem, const DeviceInfo& device) { return Tiling(*kept, problem).estimate(name, device); },
      [=](const auto& problem, runtime::Backend& backend) { return Tiling(*kept, problem).plan(backend); }};
  std::vector rows{whole};
  if (families.front().splits) {
    rows.push_back(with_k_split(
        whole, [=](const auto& problem, const DeviceInfo& device) { return Tiling(*kept, problem).slices(device); }));
  }

  for (Row& row : rows) {
    // Metal's kernels read any operand in place, and take no groups.
    const bool is_metal = first.kernel->target == Target::apple;
    const Row turning = facing(is_metal ? row : with_prepared_operands(row, needs_of(families)), families.front());
    row = is_metal ? turning : finishing_groups(turning);
  }
  return rows;
}

plan::Catalogue<MatmulProblem> pyramid_candidates() {
  std::map<std::string, PyramidFamilies> tiles;
  for (const PyramidFamilies& some :
       {large_pyramids(), direct_pyramids(), dot_pyramids(), outer_pyramids(), small_pyramids<Target::sm80>(),
        small_pyramids<Target::sm90>(), small_float_pyramids(), float32_pyramids(), float64_pyramids<Target::sm80>(),
        float64_pyramids<Target::sm90>(), cdna_pyramids<Target::gfx942>(), cdna_pyramids<Target::gfx950>(),
        cdna_schedules<Target::gfx942>(), cdna_schedules<Target::gfx950>(), cdna4_schedules(), metal_pyramids()}) {
    for (const PyramidFamily& family : some) {
      const PyramidInstance& one = family.instances.front();
      const std::string mark =
          one.kernel->target == Target::sm80 ? "" : detail::concat("_", name_of(one.kernel->target));
      tiles[detail::concat(family.loop, '_', one.config.rows, 'x', one.config.cols, mark)].push_back(family);
    }
  }
  plan::Catalogue<MatmulProblem> all;
  // Where no row can do a problem, the first one's reason is given. A pyramid takes every type, so its reason says
  // most.
  for (const bool is_schedule : {false, true}) {
    for (const auto& [name, families] : tiles) {
      if (families.front().instances.front().longest_stride.has_value() == is_schedule)
        std::ranges::copy(rows_of(name, families), std::back_inserter(all));
    }
  }
  return all;
}

}  // namespace tegula::kernels
