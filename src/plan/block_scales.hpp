#pragma once

#include <cstdint>

#include "tegula/core/format.hpp"
#include "tegula/layout/scale_map.hpp"

namespace tegula::plan {

/// What makes a matrix of codes a quantised one. A line is what the blocks run along. Kernels take this too.
struct BlockScales {
  Format format = Format::mxfp8;
  ScaleRule rule = ScaleRule::floor;
  std::uint8_t* data = nullptr;  ///< an operand's are only read
  detail::ScaleMap map{};
  std::int64_t first_line = 0;  ///< of a slab, in the whole matrix
  std::int64_t lines = 0;       ///< of the whole matrix
  /// An entry of a batch whose codes lie so many bytes later has its scales so many later.
  std::int64_t entry_codes = 1;
  std::int64_t entry_scales = 0;
  const float* tensor_scale = nullptr;  ///< with none it is 1
  /// Only in a tiled layout. Each group then begins a tile, and so do the lines past the last.
  const std::int32_t* group_ends = nullptr;
  std::int64_t groups = 0;

  /// From the first entry's scales to those of the one whose codes lie `codes` later.
  [[nodiscard]] constexpr std::int64_t shift_for(std::int64_t codes) const {
    return entry_scales == 0 ? 0 : codes / entry_codes * entry_scales;
  }

  /// Of a line's first scale, where there are no groups.
  [[nodiscard]] constexpr std::int64_t offset_of(std::int64_t line) const { return map.of_line(first_line + line); }
};

}  // namespace tegula::plan
