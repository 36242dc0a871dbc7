#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

#include "tegula/core/format.hpp"
#include "tegula/core/tensor.hpp"

namespace tegula {

namespace detail {
/// The shape with `axis` moved to its end, and there counted in units of `size`.
Extents stored_shape(const Extents& shape, std::int64_t axis, int size);
Extents padded_shape(const Extents& scales, ScaleLayout layout, const std::optional<TensorView>& group_ends);
std::int64_t transposed_axis(const Extents& shape, std::int64_t axis);
}  // namespace detail

/// A quantised tensor that someone else owns. Its codes and its scales are uint8, and in both the axis that the blocks
/// run along has been moved to the end.
template <class Data>
struct BasicQuantizedView {
  Format format = Format::mxfp8;
  Extents shape{};  ///< of the values that it stands for
  std::int64_t axis = -1;
  ScaleRule rule = ScaleRule::floor;  ///< for whatever writes it
  ScaleLayout scale_layout = ScaleLayout::rows;
  BasicTensorView<Data> codes{};
  /// In a tiled layout its last two axes are dense, and may have more tiles than they need. Its padding must be zero,
  /// which all that writes scales sees to.
  BasicTensorView<Data> scales{};
  /// NVFP4's: one float32, which is only ever read. Without one it is 1.
  std::optional<TensorView> tensor_scale{};
  /// As for `grouped_matmul`, of a matrix. In a tiled layout each group's scales then begin a tile.
  std::optional<TensorView> group_ends{};

  /// These two need only the members before `codes`, and the groups. They throw if there is no such axis.
  [[nodiscard]] Extents codes_shape() const { return detail::stored_shape(shape, axis, detail::codes_in_byte(format)); }
  [[nodiscard]] Extents scales_shape() const {
    return detail::padded_shape(detail::stored_shape(shape, axis, detail::block_length(format)), scale_layout,
                                group_ends);
  }

  /// The same memory with the last two axes swapped. Throws unless the blocks run along one of them.
  [[nodiscard]] BasicQuantizedView transposed() const {
    BasicQuantizedView result = *this;
    result.axis = detail::transposed_axis(shape, axis);
    detail::swap_last_two(result.shape);
    return result;
  }

  /// A mutable view is also a read-only one.
  template <class Other>
    requires(std::is_const_v<Other> && !std::is_const_v<Data>)
  operator BasicQuantizedView<Other>() const {  // NOLINT(*-explicit-constructor)
    return {format, shape, axis, rule, scale_layout, codes, scales, tensor_scale, group_ends};
  }
};

using QuantizedView = BasicQuantizedView<const void>;
using MutableQuantizedView = BasicQuantizedView<void>;

}  // namespace tegula
