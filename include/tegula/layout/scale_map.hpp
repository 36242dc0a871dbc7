#pragma once

#include <cstdint>

#include "tegula/core/format.hpp"
#include "tegula/layout/order.hpp"

namespace tegula::detail {

/// The lines and the blocks that a layout pads to.
constexpr Position scale_tile(ScaleLayout layout) {
  if (layout == ScaleLayout::blackwell) return {128, 4};
  return layout == ScaleLayout::cdna4 ? Position{32, 8} : Position{1, 1};
}

/// Where the scales of one matrix lie. In every layout an offset is a part for the line plus a part for the block.
///
/// Blackwell's is from cuBLAS's manual, "1D Block Scaling Factors Layout". In CDNA4's, a word holds all that one lane
/// gives to the scaled products of 32 lines by 8 blocks.
struct ScaleMap {
  ScaleLayout layout = ScaleLayout::rows;
  std::int64_t lines = 0;  ///< these two include the padding
  std::int64_t blocks = 0;
  std::int64_t line_stride = 0;  ///< these two are only for `rows`
  std::int64_t block_stride = 1;

  [[nodiscard]] constexpr std::int64_t of_line(std::int64_t line) const {
    if (layout == ScaleLayout::rows) return line * line_stride;
    const auto low = static_cast<std::uint32_t>(line);
    if (layout == ScaleLayout::blackwell) return (line - low % 128) * blocks + (low % 32 * 16 + low % 128 / 32 * 4);
    return (line - low % 32) * blocks + (low % 16 * 4 + low % 32 / 16);
  }

  [[nodiscard]] constexpr std::int64_t of_block(std::int64_t block) const {
    if (layout == ScaleLayout::rows) return block * block_stride;
    const auto low = static_cast<std::uint32_t>(block);
    if (layout == ScaleLayout::blackwell) return (block - low % 4) * 128 + low % 4;
    return (block - low % 8) * 32 + (low % 4 * 64 + low % 8 / 4 * 2);
  }
};

}  // namespace tegula::detail
