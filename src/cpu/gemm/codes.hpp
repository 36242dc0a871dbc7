/// A quantised operand is widened a run at a time, on its way to where a plain one would be packed or read.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "cpu/elements.hpp"
#include "cpu/gemm/strided.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/formats/block_codes.hpp"

namespace tegula::cpu {

/// A window of a quantised matrix, whose blocks run down its columns.
struct Coded {
  /// The longest column.
  static constexpr int most_rows = 2048;
  /// A column is widened in whole blocks, so it needs room on either side.
  using Buffer = std::array<float, most_rows + 64>;

  const plan::Matrix<const void>* codes;
  const plan::BlockScales* scales;
  std::int64_t first_row;
  std::int64_t first_col;
  std::int64_t rows;
  std::int64_t cols;

  Coded(const plan::Matrix<const void>& matrix, const plan::BlockScales& blocks, const Window& window)
      : codes(&matrix),
        scales(&blocks),
        first_row(window.row),
        first_col(window.col),
        rows(window.rows),
        cols(window.cols) {}

  /// The values of one column, somewhere in `buffer`.
  [[gnu::always_inline]] const float* column(Buffer& buffer, std::int64_t col) const {
    const Format format = scales->format;
    const std::int64_t in_byte = detail::codes_in_byte(format);
    const std::int64_t start = first_row / 32 * 32;
    const std::int64_t count = first_row + rows - start;
    const std::int64_t stored = ceil_div(count, in_byte);
    alignas(64) std::array<std::uint8_t, most_rows + 64> bytes;
    const auto* line = static_cast<const std::uint8_t*>(codes->data) + ((first_col + col) * codes->col_stride);
    gather(bytes.data(), line + (start / in_byte * codes->row_stride), codes->row_stride, stored);
    std::fill_n(&bytes[stored], 32, 0);

    const std::uint8_t* its_scales = scales->data + scales->offset_of(first_col + col);
    const auto scale_of = [&](std::int64_t block) { return its_scales[scales->map.of_block(block)]; };
    if (in_byte == 2) {
      widen_nibbles(buffer.data(), bytes.data(), round_up(stored, 16));
    } else {
      widen_bytes(buffer.data(), bytes.data(), round_up(stored, 32), detail::CodeForm::of(format));
    }
    if (format == Format::nvfp4) {
      scale_blocks<Format::nvfp4>(buffer.data(), start, count, scale_of);
    } else {
      scale_blocks<Format::mxfp8>(buffer.data(), start, count, scale_of);
    }
    return buffer.data() + (first_row - start);
  }

 private:
  [[gnu::always_inline]] static void widen_bytes(float* __restrict to, const std::uint8_t* __restrict from,
                                                 std::int64_t count, detail::CodeForm form) {
    for (std::int64_t i = 0; i < count; ++i) to[i] = form.decode(from[i]);
  }

  [[gnu::always_inline]] static void widen_nibbles(float* __restrict to, const std::uint8_t* __restrict from,
                                                   std::int64_t count) {
    constexpr detail::CodeForm form = detail::CodeForm::of(Format::mxfp4);
    for (std::int64_t i = 0; i < count; ++i) {
      to[2 * i] = form.decode(from[i]);
      to[(2 * i) + 1] = form.decode(from[i] >> 4U);
    }
  }

  template <Format Like, class Scales>
  [[gnu::always_inline]] static void scale_blocks(float* values, std::int64_t start, std::int64_t count,
                                                  const Scales& scale_of) {
    constexpr int length = detail::block_length(Like);
    for (std::int64_t i = 0; i < count; i += length) {
      const float scale = detail::value_of_scale(Like, scale_of((start + i) / length));
      for (int e = 0; e < length; ++e) values[i + e] *= scale;
    }
  }
};

[[gnu::always_inline]] inline void widen_column(float* to, const Coded& from, std::int64_t col) {
  alignas(64) Coded::Buffer buffer;
  std::copy_n(from.column(buffer, col), from.rows, to);
}

}  // namespace tegula::cpu
