// The rows for one quantised operand, where the main loop widens it.

#include <algorithm>
#include <cstdlib>

#include "kernels/gemm/finishing/finishing.hpp"
#include "kernels/gemm/persistent/last_wave.hpp"
#include "kernels/quantized/product/row_parts.hpp"
#include "kernels/quantized/rows.hpp"
#include "kernels/quantized/widening/kernels.hpp"
#include "model/sheet.hpp"

namespace tegula::quantized {
namespace {

using kernels::CodeKernel;
using kernels::HopperWideningKernel;
using kernels::Refusal;
using kernels::Row;
using plan::MatmulProblem;

constexpr const char* b_must_be_quantized = "with groups or a quantised result, b must be the quantised operand";

double seconds_to_read_b(const model::Work& work, const MatmulProblem& problem, const DeviceInfo& device) {
  const Format format = problem.b_blocks.value().format;
  const double each = 1.0 / detail::codes_in_byte(format) + 1.0 / detail::block_length(format);
  return static_cast<double>(work.entries) / work.entries_a_b * static_cast<double>(work.n) *
         static_cast<double>(work.k) * each / (0.88 * model::sheet_of(device).dram_rate);
}

/// The rate is an H200's.
double portable_seconds(const CodeKernel& kernel, const MatmulProblem& problem, const DeviceInfo& device) {
  constexpr double elements_a_second = 3.3e10;
  const Tiles tiles(kernel, problem);
  const model::Work& work = tiles.work;
  const double slowdown = (problem.a.dtype == DType::float16 ? 1.8 : 1) * (work.alignment < 16 ? 4 : 1);
  const double widening = tiles.rounds(device) * tiles.elements * slowdown / elements_a_second;
  return (work.slices > 1 ? 7e-6 : 4.5e-6) + std::max(widening, seconds_to_read_b(work, problem, device));
}

plan::Catalogue<MatmulProblem> portable_rows(const Route& route) {
  const auto kernel_for = [=](const MatmulProblem& problem) {
    return visit_route(route,
                       [&]<Target one>() { return kernels::widening_kernel<one>(problem.b_blocks.value().format); });
  };
  const Row whole{
      route.name("widening_16x64"), route.target,
      [=](const MatmulProblem& problem, const DeviceInfo& /*device*/) -> Refusal {
        if (!problem.b_blocks) return b_must_be_quantized;
        const detail::ScaleMap& map = problem.b_blocks->map;
        if (std::max(std::abs(map.line_stride), map.blocks) >= 1 << 23)
          return "the scales' lines must be under 8 MB apart";
        return refusal_of(kernel_for(problem), problem);
      },
      [=](const MatmulProblem& problem, const DeviceInfo& device) {
        return portable_seconds(kernel_for(problem), problem, device);
      },
      [=](const auto& problem, runtime::Backend& backend) { return plan_of(kernel_for(problem), problem, backend); }};
  return {whole, kernels::with_k_split(whole, [=](const MatmulProblem& problem, const DeviceInfo& device) {
            const Tiles tiles(kernel_for(problem), problem);
            return static_cast<int>(std::min(2 * device.processors / tiles.count, tiles.steps / 2));
          })};
}

/// One of Hopper's tiles on a problem whose b is quantised.
class HopperTiling {
 public:
  HopperTiling(int rows, bool streams, const MatmulProblem& problem)
      : problem_(&problem), format_(problem.b_blocks.value().format), kernel_(find(rows, format_)), streams_(streams) {}

  [[nodiscard]] Refusal refusal(const DeviceInfo& device) const {
    const MatmulProblem& problem = *problem_;
    const plan::BlockScales& scales = problem.b_blocks.value();
    if (problem.a.dtype == DType::float16 && !kernel_.takes_halves) return "it does not take float16";
    if (problem.k() == 0 || problem.k() % 8 != 0 ||
        !is_aligned(unconst(problem.a), Shifts::of(problem.batch, &BatchOffsets::a), 16))
      return "k must be a positive multiple of 8, and a must run along it in rows that begin on 16 bytes";
    if (scales.map.layout == ScaleLayout::rows ? scales.map.block_stride != 1 && scales.map.blocks > 1
                                               : scales.map.layout != ScaleLayout::blackwell)
      return "the scales must be in contiguous rows, or in Blackwell's layout";
    if (scales.first_line % detail::scale_tile(scales.map.layout).row != 0) return "b must begin a tile of its scales";
    if (auto why = for_the_copy_engine(kernels::as_bytes(problem.b.transposed(), format_),
                                       Shifts::of(problem.batch, &BatchOffsets::b)))
      return why;
    if (auto why = refusal_of(shape(), problem); why || !streams_) return why;
    if (problem.batch.group_ends != nullptr) return "it takes no groups";
    if (sharers(device.processors) == 0) return "its last wave is full, or k is too short to share";
    return std::nullopt;
  }

  /// Fitted to six shapes of b on an H200, with an error of 8% in the mean. The constants are microseconds.
  [[nodiscard]] double seconds(const DeviceInfo& device) const {
    const Tiles tiles(shape(), *problem_);
    const auto rows = static_cast<double>(kernel_.config.rows);
    const double widening = kernel_.codes_in_byte == 1 ? 0.42 : format_ == Format::nvfp4 ? 0.4 : 0.23;
    const double multiplying = problem_->a.dtype == DType::float16 ? 0.32 + 0.025 * rows : 0.0125 * rows;
    const double step = 0.28 + (widening + multiplying) * kernel_.config.depth / 256;
    // The two teams take steps together.
    const auto for_tile = [&](std::int64_t steps) {
      return static_cast<double>(round_up(steps, 2)) * step + 0.3 + 0.035 * rows;
    };
    const int sharing = streams_ ? sharers(device.processors) : 0;
    const std::int64_t waves = sharing > 0 ? tiles.count / device.processors : ceil_div(tiles.count, device.processors);
    double busy = static_cast<double>(waves) * for_tile(tiles.steps);
    if (sharing > 0) busy += for_tile(ceil_div(tiles.count % device.processors * tiles.steps, sharing));
    return (sharing > 0 ? 5e-6 : 3e-6) + std::max(1e-6 * busy, seconds_to_read_b(tiles.work, *problem_, device));
  }

  [[nodiscard]] plan::Plan plan(runtime::Backend& backend) const {
    const int resident = backend.info().processors;
    const Tiles tiles(shape(), *problem_);
    const double bytes = static_cast<double>(problem_->n()) * static_cast<double>(problem_->k()) *
                         static_cast<double>(tiles.work.entries) / kernel_.codes_in_byte;
    const kernels::Spread spread{
        .resident_blocks = resident,
        .sharers = streams_ ? sharers(resident) : 0,
        .reads_b_once = tiles.work.m <= kernel_.config.rows && bytes > model::sheet_of(backend.info()).l2_bytes / 2};
    return {round_up(spread.sharers * kernel_.handover_bytes, 256),
            [=, launch = kernel_.launch, problem = *problem_, device = backend.info().device](std::byte* workspace) {
              return std::vector{launch(problem, device, spread, workspace)};
            }};
  }

 private:
  static HopperWideningKernel find(int rows, Format format) {
    static const std::vector<HopperWideningKernel> all = kernels::hopper_widening_kernels();
    return *std::ranges::find_if(all, [&](const HopperWideningKernel& one) {
      return one.config.rows == rows && one.codes_in_byte == detail::codes_in_byte(format);
    });
  }

  [[nodiscard]] CodeKernel shape() const {
    return {kernel_.kernel, kernel_.config.rows, kernel_.config.cols, kernel_.config.depth, nullptr};
  }

  /// How many blocks should share the last wave; 0 where that gains nothing. Each has a step for both of its teams.
  [[nodiscard]] int sharers(int resident_blocks) const {
    const Tiles tiles(shape(), *problem_);
    const std::int64_t left = tiles.count % resident_blocks;
    const int blocks =
        kernels::sharers_of_last_wave(left, tiles.steps, std::min<std::int64_t>(tiles.steps / 2, 12), resident_blocks);
    return blocks > left ? blocks : 0;
  }

  const MatmulProblem* problem_;
  Format format_;
  HopperWideningKernel kernel_;
  bool streams_;
};

Row hopper_row(int rows, bool streams) {
  return {detail::concat("hopper_widening_", rows, "x128", streams ? "_stream" : ""), Target::sm90,
          [=](const MatmulProblem& problem, const DeviceInfo& device) -> Refusal {
            return problem.b_blocks ? HopperTiling(rows, streams, problem).refusal(device) : b_must_be_quantized;
          },
          [=](const MatmulProblem& problem, const DeviceInfo& device) {
            return HopperTiling(rows, streams, problem).seconds(device);
          },
          [=](const MatmulProblem& problem, runtime::Backend& backend) {
            return HopperTiling(rows, streams, problem).plan(backend);
          }};
}

MatmulProblem with_codes_in_b(const MatmulProblem& problem) {
  return problem.a_blocks && problem.can_turn() ? problem.transposed() : problem;
}

}  // namespace

plan::Catalogue<MatmulProblem> widening_rows(const Route& route) {
  plan::Catalogue<MatmulProblem> rows = portable_rows(route);
  if (route.target == Target::sm80) {
    for (const HopperWideningKernel& one : kernels::hopper_widening_kernels()) {
      if (one.codes_in_byte == 1)
        rows.insert(rows.end(), {hopper_row(one.config.rows, false), hopper_row(one.config.rows, true)});
    }
  }
  for (Row& row : rows) {
    row = only_for(finishing_codes(kernels::finishing_groups(kernels::turned(row, with_codes_in_b)), route),
                   "one quantised operand", [](const MatmulProblem& problem) {
                     return problem.a_blocks.has_value() != problem.b_blocks.has_value();
                   });
  }
  return rows;
}

}  // namespace tegula::quantized
