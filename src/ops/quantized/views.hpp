// From a quantised view to what a problem holds of it.
#pragma once

#include <cstddef>
#include <string_view>

#include "plan/block_scales.hpp"
#include "tegula/tegula.hpp"

namespace tegula::ops {

/// Throws unless the arrays, each of which is sound, suit the description.
void check_quantized(std::string_view operation, std::string_view name, const QuantizedView& view);

/// Likewise for the scales alone. With `may_be_short`, they need no room for their groups to be uneven.
void check_scales(std::string_view operation, std::string_view name, const QuantizedView& view,
                  bool may_be_short = false);

/// Counted from the first. Throws if there is no such axis.
std::size_t axis_in(const Extents& shape, std::int64_t axis);

/// With the number at `from` taken out and put back at `to`.
Extents with_axis_moved(Extents extents, std::size_t from, std::size_t to);

/// Of the first matrix of a checked view. Without `has_lines`, its last axis but one counts as the batch's.
plan::BlockScales scales_of(const QuantizedView& view, bool has_lines = true);

/// Waits for the stream, and throws if an end is faulty.
void validate_groups(std::string_view operation, const QuantizedView& view, Stream stream);

/// An explanation launches nothing.
MutableQuantizedView unwritten(const QuantizedView& view);

}  // namespace tegula::ops
