// The epilogue that quantises its own result.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/quantized/product/row_sharing.hpp"
#include "tegula/gemm/linear_output.hpp"

#if !TEGULA_ON_GPU
#include "kernels/gemm/instances.hpp"
#include "kernels/quantized/conversion/launches.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// What `LinearOutput` computes in float32, stored in any of its three types or as codes and padded scales. The sums
/// are a multiple of 32 columns wide.
struct BlockOutput {
  /// For 8-bit operands it gives all three types. With codes, its type is the bias's.
  tile_detail::LinearTerms<fp8_e4m3> linear;
  quantized::CodedLines coded;
  bool is_quantized = false;
  /// The codes are MX's, aligned and in whole blocks, there is no factor, and any bias is a row of 16 bits that begins
  /// on a word.
  bool is_simple = false;
  std::array<std::int64_t, 8> to_block{};  ///< from a line's first scale to each of the first few

  template <AnyRegisterTile Sum>
  TEGULA_DEVICE void write(const Sum& sum, const OutputPlace& place) const {
    using Parts = Pieces<Sum, RowSharing::span>;
    TEGULA_ROLLED
    for (int index = 0; index < Parts::count; ++index) {
      const OutputPlace at = place + Parts::corner(index);
      if (at.corner.row >= exact::lesser(linear.out.rows, at.row_end) || at.corner.col >= linear.out.cols) continue;
      Piece x;
      isa::afresh(*this).linear.evaluate(x, Parts::get(sum, index), at);
      if (is_quantized) {
        isa::afresh(*this).quantize(x, at);
      } else {
        isa::afresh(*this).linear.store_rounded(x, at);
      }
    }
  }

  /// Of the entry's first line.
  [[nodiscard]] TEGULA_DEVICE std::uint8_t* scales_at(const OutputPlace& at) const {
    return coded.scales.data + coded.scales.shift_for(at.entry.out);
  }

  /// The padding to the right of a warp's tile that has the last column, and under one that has the last row. A main
  /// loop may leave out whatever lies wholly past an edge, so no other tile could be trusted with it.
  TEGULA_DEVICE void zero_padding(const OutputPlace& at, Position size) const {
    const auto [first_row, first_col] = at.corner;
    const std::int64_t own_end = exact::lesser(first_row + size.row, at.row_end);
    const bool has_last_row = own_end >= coded.lines;
    const bool has_last_col = first_col + size.col >= coded.length;
    if (coded.scales.map.layout == ScaleLayout::rows || !(has_last_row || has_last_col)) return;
    const std::int64_t row_end = has_last_row ? coded.padded_lines() : own_end;
    const std::int64_t block_end = has_last_col ? coded.scales.map.blocks : coded.block_of(first_col + size.col);
    TEGULA_ROLLED
    for (std::int64_t row = first_row + Warp::thread(); row < row_end; row += Warp::threads) {
      std::uint8_t* const line = scales_at(at) + coded.scales.offset_of(row);
      TEGULA_ROLLED
      for (std::int64_t block = row < coded.lines ? coded.blocks() : coded.block_of(first_col); block < block_end;
           ++block)
        DeviceMachine::store(line + coded.scales.map.of_block(block), std::uint8_t{0});
    }
  }

 private:
  using Piece = RegisterTile<float, 16, RowSharing::span>;

  TEGULA_DEVICE void quantize(Piece& x, const OutputPlace& at) const {
    const std::int64_t first = at.corner.col;
    if (const auto cols = static_cast<int>(coded.length - first); cols < Piece::cols) {
      TEGULA_UNROLL
      for (int i = 0; i < Piece::elements; ++i) x.set_word(i, Piece::position(i).col < cols ? x.word(i) : 0);
    }
    std::array<RowSharing::Share, RowSharing::rows> shares{};
    quantized::with_coder<DeviceMachine>(coded, [&](const auto& coder) {
      TEGULA_UNROLL
      for (int i = 0; i < RowSharing::rows; ++i) shares[i] = RowSharing::encoded(coder, RowSharing::values(x, 0, i));
    });

    const std::int64_t column = first + RowSharing::own_column();
    const std::int64_t block = coded.block_of(first) + RowSharing::part();
    const bool has_scale = block < exact::lesser(coded.block_of(first + Piece::cols), coded.blocks());
    std::uint8_t* const scales = scales_at(at);
    TEGULA_UNROLL
    for (int i = 0; i < RowSharing::rows; ++i) {
      const std::int64_t row = at.corner.row + RowSharing::row(i);
      const quantized::Codes codes = RowSharing::side_by_side(shares[i].codes);
      if (row >= exact::lesser(coded.lines, at.row_end)) continue;
      if (column < coded.length) coded.store<DeviceMachine>(at.entry.out + row * coded.line_stride, column, codes);
      if (has_scale) {
        DeviceMachine::store(scales + (coded.scales.offset_of(row) + coded.scales.map.of_block(block)),
                             static_cast<std::uint8_t>(shares[i].scale));
      }
    }
    isa::afresh(*this).zero_padding(at, {Piece::rows, Piece::cols});
  }
};

#if !TEGULA_ON_GPU
inline BlockOutput block_output(const plan::MatmulProblem& problem) {
  if (!problem.out_blocks) return {linear_output<fp8_e4m3, decltype(BlockOutput::linear)>(problem), {}};
  plan::MatmulProblem unstored = problem;
  unstored.out = {nullptr, problem.bias.dtype, problem.m(), problem.n()};
  BlockOutput output{
      linear_output<fp8_e4m3, decltype(BlockOutput::linear)>(unstored),
      quantized::coded_lines(problem.out, *problem.out_blocks, Shifts::of(problem.batch, &BatchOffsets::out)), true};
  const auto& bias = problem.bias;
  const bool is_a_row =
      size_of(bias.dtype) == 2 && bias.row_stride == 0 &&
      quantized::is_aligned(quantized::unconst(bias), Shifts::of(problem.batch, &BatchOffsets::bias), 4);
  output.is_simple = output.coded.is_aligned && problem.out_blocks->format != Format::nvfp4 && problem.alpha == 1 &&
                     problem.n() % RowSharing::span == 0 && !output.linear.is_scaled() && (bias.rows == 0 || is_a_row);
  for (int block = 0; block < std::ssize(output.to_block); ++block)
    output.to_block.at(block) = output.coded.scales.map.of_block(block);
  return output;
}
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
