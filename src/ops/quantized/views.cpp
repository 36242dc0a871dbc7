#include "ops/quantized/views.hpp"

#include <algorithm>
#include <array>

#include "ops/exact/call.hpp"
#include "ops/explanation.hpp"
#include "ops/matmul_arguments.hpp"
#include "ops/views.hpp"
#include "tegula/core/integers.hpp"

namespace tegula {
namespace {

using ops::extent_from_end;

std::int64_t lines_of(const QuantizedView& view) {
  return extent_from_end(detail::stored_shape(view.shape, view.axis, 1), 2);
}

}  // namespace

Extents detail::stored_shape(const Extents& shape, std::int64_t axis, int size) {
  element_count(shape);
  Extents stored = ops::with_axis_moved(shape, ops::axis_in(shape, axis), shape.size() - 1);
  stored[stored.size() - 1] = ceil_div(stored[stored.size() - 1], size);
  return stored;
}

Extents detail::padded_shape(const Extents& scales, ScaleLayout layout, const std::optional<TensorView>& group_ends) {
  if (layout == ScaleLayout::rows) return scales;
  const Position tile = scale_tile(layout);
  Extents padded = scales.size() > 1 ? scales : Extents{1, scales[0]};
  const std::size_t last = padded.size() - 1;
  // The ends are on the device, so there is room for the worst of them.
  padded[last - 1] =
      round_up(padded[last - 1], tile.row) + (group_ends ? element_count(group_ends->shape) * tile.row : 0);
  padded[last] = round_up(padded[last], tile.col);
  return padded;
}

std::int64_t detail::transposed_axis(const Extents& shape, std::int64_t axis) {
  const std::size_t from_end = shape.size() - ops::axis_in(shape, axis);
  if (from_end > 2) {
    fail(Error::Kind::unsupported, "a quantised tensor of ", shape, " has its blocks along axis ", axis,
         ", so its last two axes cannot be swapped");
  }
  return from_end == 2 || shape.size() == 1 ? -1 : -2;
}

std::size_t ops::axis_in(const Extents& shape, std::int64_t axis) {
  const auto rank = static_cast<std::int64_t>(shape.size());
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  detail::fail(Error::Kind::value, "the blocks cannot run along axis ", axis, " of a tensor with ", rank,
               rank == 1 ? " axis" : " axes");
}

Extents ops::with_axis_moved(Extents extents, std::size_t from, std::size_t to) {
  for (; from < to; ++from) std::swap(extents[from], extents[from + 1]);
  for (; from > to; --from) std::swap(extents[from], extents[from - 1]);
  return extents;
}

void ops::check_scales(std::string_view operation, std::string_view name, const QuantizedView& view,
                       bool may_be_short) {
  const auto refuse = [&](Error::Kind kind, const auto&... why) { detail::fail(kind, operation, ": ", name, why...); };
  if (view.format > Format::nvfp4 || view.rule > ScaleRule::rceil || view.scale_layout > ScaleLayout::cdna4)
    refuse(Error::Kind::value, " has an unknown format, rule or layout");
  if (const auto& ends = view.group_ends) {
    if (ends->dtype != DType::int32) refuse(Error::Kind::type, ".group_ends is ", ends->dtype, "; it must be int32");
    if (ends->rank() != 1 || !is_dense_row_major(*ends) || ends->shape[0] >= 1 << 24)
      refuse(Error::Kind::value, ".group_ends is ", ends->shape, "; it must be a contiguous vector of under 2^24");
    if (view.shape.size() != 2) refuse(Error::Kind::value, " is ", view.shape, "; only a matrix can have groups");
  }
  const TensorView& scales = view.scales;
  if (scales.dtype != DType::uint8) refuse(Error::Kind::type, ".scales is ", scales.dtype, "; it must be uint8");
  QuantizedView least = view;
  if (may_be_short) least.group_ends.reset();
  Extents wanted = least.scales_shape();
  const bool is_tiled = view.scale_layout != ScaleLayout::rows;
  const std::size_t last = wanted.size() - 1;
  if (is_tiled && scales.rank() == wanted.size()) {
    const Position tile = detail::scale_tile(view.scale_layout);
    if (scales.shape[last - 1] % tile.row == 0) wanted[last - 1] = std::max(wanted[last - 1], scales.shape[last - 1]);
    if (scales.shape[last] % tile.col == 0) wanted[last] = std::max(wanted[last], scales.shape[last]);
  }
  if (scales.shape != wanted) {
    refuse(Error::Kind::value, " is ", view.shape, ' ', name_of(view.format), " along axis ", view.axis,
           ", so in the layout ", name_of(view.scale_layout), " its scales must be ", view.scales_shape(),
           ", but they are ", scales.shape);
  }
  if (is_tiled && element_count(wanted) > 0 && (scales.strides[last] != 1 || scales.strides[last - 1] != wanted[last]))
    refuse(Error::Kind::value, ".scales has strides of ", scales.strides, "; in a tiled layout they must be dense");
}

void ops::check_quantized(std::string_view operation, std::string_view name, const QuantizedView& view) {
  const auto refuse = [&](Error::Kind kind, const auto&... why) { detail::fail(kind, operation, ": ", name, why...); };
  check_scales(operation, name, view);
  if (view.codes.dtype != DType::uint8) refuse(Error::Kind::type, ".codes is ", view.codes.dtype, "; it must be uint8");
  if (view.codes.shape != view.codes_shape()) {
    refuse(Error::Kind::value, " is ", view.shape, ' ', name_of(view.format), " along axis ", view.axis,
           ", so its codes must be ", view.codes_shape(), ", but they are ", view.codes.shape);
  }
  const auto& scale = view.tensor_scale;
  if (!scale) return;
  if (view.format != Format::nvfp4)
    refuse(Error::Kind::value, " is ", name_of(view.format), "; only nvfp4 has a tensor scale");
  if (scale->dtype != DType::float32)
    refuse(Error::Kind::type, ".tensor_scale is ", scale->dtype, "; it must be float32");
  if (element_count(scale->shape) != 1)
    refuse(Error::Kind::value, ".tensor_scale is ", scale->shape, "; it must be one number");
}

plan::BlockScales ops::scales_of(const QuantizedView& view, bool has_lines) {
  const TensorView& scales = view.scales;
  const std::size_t last = scales.rank() - 1;
  has_lines = has_lines && last > 0;
  const bool is_grouped = view.scale_layout != ScaleLayout::rows && view.group_ends && view.group_ends->shape[0] > 0;
  return {.format = view.format,
          .rule = view.rule,
          .data = static_cast<std::uint8_t*>(unwritten(scales).data),
          .map = {view.scale_layout, has_lines ? scales.shape[last - 1] : 1, scales.shape[last],
                  has_lines ? step_of(scales, last - 1) : 0, step_of(scales, last)},
          .lines = has_lines ? lines_of(view) : 1,
          .tensor_scale = view.tensor_scale ? static_cast<const float*>(view.tensor_scale->data) : nullptr,
          .group_ends = is_grouped ? static_cast<const std::int32_t*>(view.group_ends->data) : nullptr,
          .groups = is_grouped ? view.group_ends->shape[0] : 0};
}

void ops::validate_groups(std::string_view operation, const QuantizedView& view, Stream stream) {
  if (view.group_ends) validate_ends(operation, *view.group_ends, lines_of(view), stream);
}

MutableQuantizedView ops::unwritten(const QuantizedView& view) {
  return {view.format,
          view.shape,
          view.axis,
          view.rule,
          view.scale_layout,
          unwritten(view.codes),
          unwritten(view.scales),
          view.tensor_scale,
          view.group_ends};
}

}  // namespace tegula
