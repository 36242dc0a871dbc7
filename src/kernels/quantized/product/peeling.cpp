#include "kernels/quantized/product/peeling.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "kernels/gemm/slabs.hpp"
#include "runtime/settings.hpp"

namespace tegula::quantized {
namespace {

using plan::BlockScales;
using plan::MatmulProblem;

std::span<Batch::Axis> axes_of(Batch& batch) { return std::span(batch.axes).first(batch.rank); }

/// From the batch of `move_to_workspace`, for a matrix of codes.
Batch conversion_batch(Batch moved, const BlockScales& scales) {
  for (auto& [count, stride] : axes_of(moved))
    stride = {.a = stride.out, .b = stride.a, .out = scales.shift_for(stride.a)};
  return moved;
}

double elements_of(const plan::Matrix<void>& matrix, const Batch& entries) {
  return static_cast<double>(matrix.rows) * static_cast<double>(matrix.cols) * static_cast<double>(entries.size());
}

bool has_groups(const std::optional<BlockScales>& scales) { return scales && scales->groups > 0; }

bool result_needs_relay(const MatmulProblem& problem) {
  const bool is_tiled = problem.out_blocks && problem.out_blocks->map.layout != ScaleLayout::rows;
  return has_groups(problem.out_blocks) || (is_tiled && problem.batch.group_ends != nullptr);
}

}  // namespace

template <class Data>
Batch Peeling::move_to_workspace(plan::Matrix<Data>& matrix, Stride stride, DType dtype, std::int64_t cols) {
  const auto size = static_cast<std::int64_t>(size_of(dtype));
  // Lines that begin on 128 bytes cost their reader the fewest sectors; short ones would be mostly padding.
  const std::int64_t line_stride = round_up(cols * size, cols * size < 1024 ? 16 : 128) / size;
  std::int64_t elements = matrix.rows * line_stride;
  Batch moved;
  for (auto& [count, strides] : axes_of(inner.batch)) {
    const std::int64_t old = std::exchange(strides.*stride, 0);
    if (count == 1 || old == 0) continue;
    moved.axes.at(moved.rank++) = {count, {.a = old, .out = elements}};
    strides.*stride = std::exchange(elements, elements * count);
  }
  matrix = {room.take(elements * size), dtype, matrix.rows, cols, line_stride, 1};
  return moved;
}

void Peeling::widen() {
  const bool takes_a = inner.a_blocks && (!inner.b_blocks || inner.m() <= inner.n());
  if (!takes_a) inner = inner.transposed();
  widen_a();
  if (!takes_a) inner = inner.transposed();
}

/// A GPU multiplies two operands of one type, and float16 holds only NVFP4's values. So beside any other format it is
/// split into two bfloat16s, and k doubles.
void Peeling::widen_a() {
  const BlockScales scales = std::exchange(inner.a_blocks, std::nullopt).value();
  const bool meets_halves = inner.b.dtype == DType::float16;
  const bool splits = meets_halves && scales.format != Format::nvfp4;
  const plan::Matrix<void> codes = unconst(inner.a);
  const std::int64_t k = codes.cols;
  const DType dtype = meets_halves && !splits ? DType::float16 : DType::bfloat16;
  const Batch entries =
      conversion_batch(move_to_workspace(inner.a, &BatchOffsets::a, dtype, splits ? 2 * k : k), scales);
  for (std::int64_t first = 0; first < inner.a.cols; first += k) {
    plan::Matrix<void> values = unconst(inner.a).shifted(first);
    values.cols = k;
    before.push_back(converter_.dequantize({.kind = plan::ConversionProblem::Kind::dequantize,
                                            .values = values,
                                            .codes = codes,
                                            .scales = scales,
                                            .batch = entries}));
    seconds += converter_.seconds_for((2 + 1.0 / detail::codes_in_byte(scales.format)) * elements_of(values, entries));
  }
  if (!splits) return;
  plan::Matrix<const void> parts = inner.b.transposed();
  const plan::Matrix<void> halves = unconst(parts);
  const Batch moved = move_to_workspace(parts, &BatchOffsets::b, DType::bfloat16, 2 * k);
  inner.b = parts.transposed();
  before.push_back(converter_.recast(halves, unconst(parts), moved));
  seconds += converter_.seconds_for(6 * elements_of(halves, moved));
}

void Peeling::quantize_afterwards() {
  const BlockScales scales = std::exchange(inner.out_blocks, std::nullopt).value();
  const plan::Matrix<void> codes = inner.out;
  const Batch entries =
      conversion_batch(move_to_workspace(inner.out, &BatchOffsets::out, DType::float32, codes.cols), scales);
  after.push_back(converter_.quantize({.values = inner.out, .codes = codes, .scales = scales, .batch = entries}));
  seconds += converter_.seconds_for(5 * elements_of(codes, entries));
  if (inner.bias.rows == 0 || inner.bias.dtype == DType::float32) return;

  // What is broadcast is copied once.
  plan::Matrix<const void> own = inner.bias;
  if (own.row_stride == 0) own.rows = 1;
  if (own.col_stride == 0) own.cols = 1;
  const plan::Matrix<void> narrow = unconst(own);
  const Batch moved = move_to_workspace(own, &BatchOffsets::bias, DType::float32, own.cols);
  inner.bias = {own.data, own.dtype, inner.m(), inner.n(), own.rows > 1 ? own.row_stride : 0, own.cols > 1 ? 1 : 0};
  before.push_back(converter_.recast(narrow, unconst(own), moved));
  seconds += converter_.seconds_for(6 * elements_of(narrow, moved));
}

void Peeling::relay(BlockScales& scales, BlockScales anew, std::int64_t length, Stride stride) {
  const bool is_result = stride == &BatchOffsets::out;
  const std::int64_t size = anew.map.lines * anew.map.blocks;
  anew.entry_codes = scales.entry_codes;
  anew.entry_scales = scales.entry_scales != 0 ? size : 0;
  Batch entries = scales.entry_scales != 0 ? kernels::own_entries(inner.batch, stride) : Batch{};
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (auto& [count, strides] : axes_of(entries)) {
    const std::int64_t step = anew.shift_for(strides.a);
    (step < 0 ? lowest : highest) += (count - 1) * step;
    strides = {.out = scales.shift_for(strides.a), .bias = step};
    if (is_result) std::swap(strides.out, strides.bias);
  }
  anew.data = room.take(highest - lowest + size, -lowest);
  if (is_result) after.push_back(converter_.relay(anew, scales, length, entries));
  if (!is_result) before.push_back(converter_.relay(scales, anew, length, entries));
  seconds += converter_.seconds_for(4 * static_cast<double>(size * entries.size()));
  scales = anew;
}

void Peeling::ungroup() {
  const auto to_rows = [this](std::optional<BlockScales>& scales, std::int64_t length, Stride stride) {
    relay(scales.value(), laid_anew(scales.value(), scales.value().lines, length, ScaleLayout::rows), length, stride);
  };
  if (has_groups(inner.a_blocks)) to_rows(inner.a_blocks, inner.k(), &BatchOffsets::a);
  if (has_groups(inner.b_blocks)) to_rows(inner.b_blocks, inner.k(), &BatchOffsets::b);
  if (result_needs_relay(inner)) to_rows(inner.out_blocks, inner.n(), &BatchOffsets::out);
}

void Peeling::lay_in(ScaleLayout layout, int alignment) {
  const auto lay = [&](BlockScales& scales, std::int64_t lines, Stride stride, const std::int32_t* ends) {
    const std::int64_t groups = ends != nullptr ? inner.batch.size() : 0;
    const bool is_aligned = (reinterpret_cast<std::uintptr_t>(scales.data) | scales.entry_scales) % alignment == 0;
    if (scales.map.layout == layout && is_aligned && scales.entry_scales >= 0 &&
        scales.first_line % detail::scale_tile(layout).row == 0 && scales.group_ends == ends && scales.groups == groups)
      return;
    relay(scales, laid_anew(scales, lines, inner.k(), layout, ends, groups), inner.k(), stride);
  };
  lay(inner.a_blocks.value(), inner.m(), &BatchOffsets::a, inner.batch.group_ends);
  lay(inner.b_blocks.value(), inner.n(), &BatchOffsets::b, nullptr);
}

bool has_grouped_scales(const MatmulProblem& problem) {
  return has_groups(problem.a_blocks) || has_groups(problem.b_blocks) || result_needs_relay(problem);
}

kernels::Row peeled(const std::string& name, const Route& route, void (Peeling::*step)(), bool cuts,
                    const kernels::Row& inner) {
  const auto peel = [=](const MatmulProblem& problem, const DeviceInfo& device, std::byte* workspace = nullptr) {
    Peeling peeling(problem, route, device, workspace);
    (peeling.*step)();
    return peeling;
  };
  const auto slabs = [=](const MatmulProblem& problem, const DeviceInfo& device) {
    if (!cuts) return std::vector{problem};
    const auto bytes = [&](MatmulProblem part) {
      // The inner product would take the rows of another slab for faulty ends, so a cut between rows must gain nothing.
      if (part.batch.group_ends != nullptr) part.a.rows = part.out.rows = problem.m();
      return peel(part, device).room.used();
    };
    // Three of these can lie within each other.
    return kernels::slabs_of(problem, bytes, static_cast<std::int64_t>(runtime::workspace_cap(device) / 4));
  };
  const auto refusal = [=](const MatmulProblem& problem, const DeviceInfo& device) -> kernels::Refusal {
    if (problem.is_empty()) return std::nullopt;
    const std::vector<MatmulProblem> all = slabs(problem, device);
    if (!all.empty()) return inner.refusal(peel(all.front(), device).inner, device);
    return detail::concat("no part of it fits in a quarter of ", runtime::workspace_cap(device), " bytes of workspace");
  };
  const auto estimate = [=](const MatmulProblem& problem, const DeviceInfo& device) {
    double seconds = 0;
    if (problem.is_empty()) return seconds;
    for (const MatmulProblem& slab : slabs(problem, device)) {
      const Peeling peeling = peel(slab, device);
      seconds += peeling.seconds + inner.estimate(peeling.inner, device).seconds;
    }
    return seconds;
  };
  const auto plan = [=](const MatmulProblem& problem, runtime::Backend& backend) {
    std::vector<plan::Plan> plans;
    for (const MatmulProblem& slab : slabs(problem, backend.info())) {
      const Peeling sized = peel(slab, backend.info());
      plans.push_back({sized.room.used() + inner.plan(sized.inner, backend).workspace_bytes,
                       [=, of_inner = inner.plan, &backend](std::byte* workspace) {
                         Peeling peeling = peel(slab, backend.info(), workspace);
                         std::vector<Launch> launches = std::move(peeling.before);
                         std::ranges::move(of_inner(peeling.inner, backend).launches(workspace + peeling.room.used()),
                                           std::back_inserter(launches));
                         std::ranges::move(peeling.after, std::back_inserter(launches));
                         return launches;
                       }});
    }
    return plan::in_sequence(std::move(plans));
  };
  return {route.name(name), route.target, refusal, estimate, plan, true};
}

}  // namespace tegula::quantized
