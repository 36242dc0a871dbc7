#pragma once

#include <array>
#include <cstdint>

#include "kernels/quantized/product/block_output.hpp"
#include "tegula/gemm/epilogue.hpp"
#include "tegula/isa/lanes.hpp"
#include "tegula/tile/registers/row.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// What `BlockOutput` computes, at less cost to Hopper's matrix unit. Each warp encodes its rows into shared memory,
/// `StagedCols` at a time, and sends the last of them out in whole lines during the next tile's products. What is not
/// `is_simple`, and rows that have a NaN or an infinity, are left to `BlockOutput`.
template <class Sum, int ConsumerWarps, int StagedCols = Sum::cols>
class BlockEpilogue : public DirectEpilogue<BlockOutput> {
  static constexpr int rows = RowSharing::rows;
  static constexpr int span = RowSharing::span;
  /// Two spans have four scales in a lane's rows, one for each of the lanes that share those.
  using Strips = Pieces<Sum, 2 * span>;
  using Strip = typename Strips::Piece;
  using Buffer = SharedTile<std::int8_t, Strip::rows, StagedCols>;
  static constexpr int strips_staged = StagedCols / Strip::cols;
  static_assert(Strips::count <= 4, "BlockEpilogue: a lane's scales must fit in a word");

 public:
  using Shared = SharedArray<Buffer, ConsumerWarps>;

  TEGULA_DEVICE BlockEpilogue(const BlockOutput& out, Shared shared, int warp)
      : DirectEpilogue(out, {}, warp), out_(&out), buffer_(shared[warp]) {}

  /// All that does not need the sums is done during the tile's last products.
  TEGULA_DEVICE void expect(const OutputPlace& place) {
    if (!out_->is_simple) return;
    const auto& linear = out_->linear;
    if (linear.bias.rows > 0) {
      const auto row = shifted(linear.template as<const fp16>(linear.bias), place.entry.bias);
      TEGULA_UNROLL
      for (int strip = 0; strip < Strips::count; ++strip)
        bias_[strip] = tile_detail::load_pair(row, place.corner.col, strip);
    }
    aim(place + Sum::fragment_corner(0, 0));
  }

  TEGULA_DEVICE void operator()(const Sum& sum, const OutputPlace& place, bool is_last) {
    if (!out_->is_simple || !encode(sum)) [[unlikely]] {
      // Other lanes may have sent some of these bytes.
      if constexpr (StagedCols < Sum::cols) Warp::sync();
      out_->write(sum, place);
      // This tells the compiler that these registers were free meanwhile.
      *this = BlockEpilogue(*out_, Shared(buffer_.address()), 0);
      return;
    }
    is_staged_ = true;
    if (is_last) flush();
  }

  /// The groups take turns, since each one's next product waits for this.
  TEGULA_DEVICE void advance(int step, int /*steps*/) {
    if (is_staged_ && step == 1 + WarpGroup::index()) send(Sum::cols - StagedCols);
  }

  TEGULA_DEVICE void flush() {
    if (is_staged_) send(Sum::cols - StagedCols);
    // Negative zeros, which change no sum.
    bias_.fill(0x80008000);
  }

 private:
  TEGULA_DEVICE void aim(const OutputPlace& at) {
    const quantized::CodedLines& coded = out_->coded;
    const auto [row, col] = at.corner;
    const int mine = RowSharing::part();
    left_ = {static_cast<int>(exact::lesser(coded.lines, at.row_end) - row), static_cast<int>(coded.length - col)};
    codes_ = coded.data + (at.entry.out + row * coded.line_stride + (coded.is_packed() ? col / 2 : col));
    scales_ = out_->scales_at(at) + (coded.scales.offset_of(row + RowSharing::row(mine % rows)) +
                                     coded.scales.map.of_block(col / span + mine / rows));
    scale_cols_ = RowSharing::row(mine % rows) < left_.row ? left_.col - mine / rows * span : 0;
    if (left_.row > 0) out_->zero_padding(at, {Strip::rows, Sum::cols});
  }

  /// False if a block is not finite. A warp that runs alone takes many cycles for a branch, so each usual case is one
  /// straight line of code.
  TEGULA_DEVICE bool encode(const Sum& sum) {
    const auto& linear = out_->linear;
    const quantized::Coder<DeviceMachine, detail::MxScaler, fp8_e4m3> e4m3{{out_->coded.form, out_->coded.scales.rule},
                                                                           {}};
    staged_scales_ = 0;
    const auto in_e4m3 = [&](const auto& finish) {
      TEGULA_UNROLL
      for (int strip = 0; strip < Strips::count; ++strip) {
        Strip x = Strips::get(sum, strip);
        finish(x, bias_[strip]);
        stage(e4m3, x, strip);
      }
    };
    const auto with = [&](const auto& activate) {
      in_e4m3([&](Strip& x, std::uint32_t bias) {
        add_bias(x, bias);
        activate(x);
      });
    };
    if (out_->coded.scales.format != Format::mxfp8 || !tile_detail::is_short(linear.activate)) {
      TEGULA_ROLLED
      for (int strip = 0; strip < Strips::count; ++strip) stage_next(Strips::get(sum, strip), strip);
    } else if (linear.is_plain) {
      in_e4m3([](Strip& /*x*/, std::uint32_t /*bias*/) {});
    } else if (linear.activate.is_identity()) {
      with([](Strip& /*x*/) {});
    } else {
      tile_detail::with_short(linear.activate, with);
    }
    return isa::most_in_warp(quantized::bytes_from(detail::nan_scale, staged_scales_), {}) == 0;
  }

  /// In any format and with any activation.
  TEGULA_DEVICE void stage_next(Strip x, int strip) {
    add_bias(x, bias_[0]);
    out_->linear.activate(x);
    // Registers cannot be indexed at run time.
    TEGULA_UNROLL
    for (int later = 1; later < Strips::count; ++later) bias_[later - 1] = bias_[later];
    quantized::with_mx_coder<DeviceMachine>(out_->coded, [&](const auto& coder) { stage(coder, x, strip); });
  }

  TEGULA_DEVICE void add_bias(Strip& x, std::uint32_t pair) const {
    const auto widened = [&](std::uint32_t half) -> std::uint64_t {
      const float as_fp16 = isa::widen(fp16::from_bits(static_cast<std::uint16_t>(half)));
      return out_->linear.type == DType::float16 ? detail::word_of(as_fp16) : half << 16U;
    };
    const std::uint64_t floats = widened(pair) | widened(pair >> 16U) << 32U;
    tile_detail::each_pair_below<Strip, float>([&](int /*span*/) { return floats; }, Strip::cols,
                                               [&](int i, float bias, float next) {
                                                 x.set_word(i, x.word(i) + bias);
                                                 x.set_word(i + 1, x.word(i + 1) + next);
                                               });
  }

  /// Puts a strip's codes into the buffer, one in a byte.
  template <class Coder>
  TEGULA_DEVICE void stage(const Coder& coder, const Strip& x, int strip, Site site = {}) {
    if (strip > 0 && strip % strips_staged == 0) send((strip - strips_staged) * Strip::cols);
    const int mine = RowSharing::part();
    const auto buffer = buffer_.template col_slice<Strip::cols>(strip % strips_staged);
    float own = 0;
    TEGULA_UNROLL
    for (int i = 0; i < 2 * rows; ++i) {
      const quantized::Values values = RowSharing::values(x, i / rows, i % rows);
      const float largest = RowSharing::largest(values);
      const detail::BlockScale scale = coder.choose(largest);
      if (i == 0 || i == mine) own = largest;
      TEGULA_UNROLL
      for (int j = 0; j < quantized::piece_length; j += 2) {
        isa::store_shared(buffer.address_of(Strip::first_position(), {8 * (i % rows), i / rows * span + 4 * j}),
                          static_cast<std::uint16_t>(coder.pair(scale, values[j], values[j + 1])), site);
      }
    }
    staged_scales_ |= (has_scale(strip) ? coder.choose(own).byte : 0) << (8 * strip);
  }

  [[nodiscard]] TEGULA_DEVICE bool has_scale(int strip) const { return strip * Strip::cols < scale_cols_; }

  TEGULA_DEVICE void send(int first_col, Site site = {}) {
    constexpr int in_row = StagedCols / quantized::piece_length;
    constexpr int rows_at_once = Warp::threads / in_row;
    const Position at{static_cast<int>(Warp::thread() / in_row),
                      static_cast<int>(Warp::thread() % in_row * quantized::piece_length)};
    std::array<quantized::Codes, Buffer::rows / rows_at_once> codes{};
    Warp::sync(site);
    TEGULA_UNROLL
    for (unsigned i = 0; i < codes.size(); ++i)
      codes[i] =
          isa::load_shared<quantized::Codes>(buffer_.address_of(at, {static_cast<int>(i) * rows_at_once, 0}), site);
    Warp::sync(site);

    const int col = first_col + at.col;
    const int rows_left = col < left_.col ? left_.row - at.row : 0;
    const std::int64_t stride = out_->coded.line_stride;
    const auto store_from = [&](std::uint8_t* line, const auto& stored) {
      TEGULA_UNROLL
      for (unsigned i = 0; i < codes.size(); ++i, line += rows_at_once * stride) {
        if (static_cast<int>(i) * rows_at_once < rows_left)
          DeviceMachine::store(reinterpret_cast<decltype(stored(codes[i]))*>(line), stored(codes[i]));
      }
    };
    if (out_->coded.is_packed()) {
      store_from(codes_ + at.row * stride + col / 2, [](quantized::Codes one) { return one.packed(); });
    } else {
      store_from(codes_ + at.row * stride + col, [](quantized::Codes one) { return one; });
    }
    TEGULA_UNROLL
    for (int i = 0; i < strips_staged; ++i) {
      if (const int strip = first_col / Strip::cols + i; has_scale(strip))
        DeviceMachine::store(scales_ + out_->to_block[2 * strip],
                             static_cast<std::uint8_t>(staged_scales_ >> (8 * strip)));
    }
    is_staged_ = false;
  }

  const BlockOutput* out_;
  Buffer buffer_;
  bool is_staged_ = false;
  std::array<std::uint32_t, Strips::count> bias_{};  ///< this lane's pairs
  Position left_;                                    ///< from the warp's corner to the edges
  std::uint8_t* codes_ = nullptr;                    ///< of that corner
  std::uint8_t* scales_ = nullptr;                   ///< this lane's first
  int scale_cols_ = 0;                               ///< from that to the edge, or none past the last row
  std::uint32_t staged_scales_ = 0;                  ///< this lane's, a byte for each strip
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
