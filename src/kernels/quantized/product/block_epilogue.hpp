#pragma once

#include <array>
#include <cstdint>

#include "kernels/quantized/product/block_output.hpp"
#include "tegula/gemm/epilogue.hpp"
#include "tegula/tile/registers/row.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// What `BlockOutput` computes, at less cost to Hopper's matrix unit. The result is encoded into spare registers, the
/// next tile's products start, and during them the codes go out. What is not `is_simple`, and a tile that reaches past
/// the last column, are left to `BlockOutput`.
template <class Sum>
class BlockEpilogue : public DirectEpilogue<BlockOutput> {
  static constexpr int rows = RowSharing::rows;
  static constexpr int span = RowSharing::span;
  /// Two spans go out together. They have four scales in a lane's rows, one for each of the lanes that share those.
  static constexpr int together = 2 * rows;
  using Strips = Pieces<Sum, 2 * span>;
  using Strip = typename Strips::Piece;
  static constexpr int parts = Strips::count;

  struct Part {
    std::array<quantized::Codes, together> codes;
    std::uint32_t scales;
  };

 public:
  TEGULA_DEVICE BlockEpilogue(const BlockOutput& out, Shared shared, int warp)
      : DirectEpilogue(out, shared, warp), out_(&out) {}

  /// The bias makes its trip from memory during the tile's last products.
  TEGULA_DEVICE void expect(const OutputPlace& place) {
    const auto& linear = out_->linear;
    if (!out_->is_simple || linear.bias.rows == 0) return;
    const auto row = shifted(linear.template as<const fp16>(linear.bias), place.entry.bias);
    TEGULA_UNROLL
    for (int part = 0; part < parts; ++part) bias_[part] = tile_detail::load_pair(row, place.corner.col, part);
  }

  TEGULA_DEVICE void operator()(const Sum& sum, const OutputPlace& place, bool is_last) {
    if (!out_->is_simple || place.corner.col + Sum::cols > out_->coded.length) {
      out_->write(sum, place);
      // This tells the compiler that these registers were free meanwhile.
      *this = BlockEpilogue(*out_, {}, 0);
      return;
    }
    held_ = {};
    if (out_->linear.is_plain && out_->coded.scales.format == Format::mxfp8) {
      // A warp that runs alone takes many cycles for a branch, so the usual case is one straight line of code.
      const quantized::Coder<DeviceMachine, detail::MxScaler, fp8_e4m3> coder{
          {out_->coded.form, out_->coded.scales.rule}, {}};
      TEGULA_UNROLL
      for (int part = 0; part < parts; ++part) held_[part] = encoded(coder, Strips::get(sum, part));
    } else {
      TEGULA_ROLLED
      for (int part = 0; part < parts; ++part) hold_next(Strips::get(sum, part));
    }
    aim(place + Sum::fragment_corner(0, 0));
    if (is_last) flush();
  }

  /// The groups take turns, since each one's next product waits for this.
  TEGULA_DEVICE void advance(int step, int /*steps*/) {
    if (left_ > 0 && step % 2 == WarpGroup::index() % 2) send();
  }

  TEGULA_DEVICE void flush() {
    TEGULA_ROLLED
    while (left_ > 0) [[unlikely]]
      send();
    bias_ = {};
  }

 private:
  template <class Coder>
  static TEGULA_DEVICE Part encoded(const Coder& coder, const Strip& x) {
    Part part{};
    TEGULA_UNROLL
    for (int i = 0; i < together; ++i) {
      const RowSharing::Share share = RowSharing::encoded(coder, x, i / rows, i % rows);
      part.codes[i] = share.codes;
      part.scales |= share.scale << (8 * i);
    }
    return part;
  }

  TEGULA_DEVICE void hold_next(Strip x) {
    const auto add_bias = [&]<class T>(T /*type*/) {
      tile_detail::each_pair_below<Strip, T>([&](int /*span*/) { return bias_[0]; }, Strip::cols,
                                             [&](int i, float bias, float next) {
                                               x.set_word(i, x.word(i) + bias);
                                               x.set_word(i + 1, x.word(i + 1) + next);
                                             });
    };
    if (out_->linear.type == DType::bfloat16) add_bias(bf16{});
    if (out_->linear.type == DType::float16) add_bias(fp16{});
    out_->linear.activate(x);
    move_up(bias_);
    move_up(held_);
    quantized::with_mx_coder<DeviceMachine>(out_->coded, [&](const auto& coder) { held_.back() = encoded(coder, x); });
  }

  /// Registers cannot be indexed at run time.
  template <class Queue>
  static TEGULA_DEVICE void move_up(Queue& queue) {
    TEGULA_UNROLL
    for (int part = 1; part < parts; ++part) queue[part - 1] = queue[part];
  }

  TEGULA_DEVICE void aim(const OutputPlace& at) {
    const quantized::CodedLines& coded = out_->coded;
    const std::int64_t rows_left = exact::lesser(coded.lines, at.row_end) - at.corner.row;
    const std::int64_t row = at.corner.row + RowSharing::row(0);
    col_ = static_cast<int>(at.corner.col);
    rows_left_ = static_cast<int>(rows_left) - RowSharing::row(0);
    codes_ = at.entry.out + row * coded.line_stride;
    scales_ = out_->scales_at(at) + coded.scales.offset_of(row + 8 * (RowSharing::part() % rows));
    left_ = rows_left > 0 ? parts : 0;
    if (rows_left > 0) out_->zero_padding(at, {RowSharing::Fragment::rows, Sum::cols});
  }

  TEGULA_DEVICE void send() {
    const quantized::CodedLines& coded = out_->coded;
    TEGULA_UNROLL
    for (int i = 0; i < together; ++i) {
      const quantized::Codes codes = RowSharing::side_by_side(held_[0].codes[i]);
      if (8 * (i % rows) < rows_left_) {
        coded.store_whole<DeviceMachine>(codes_ + 8 * (i % rows) * coded.line_stride,
                                         col_ + i / rows * span + RowSharing::own_column(), codes);
      }
    }
    if (const int mine = RowSharing::part(); 8 * (mine % rows) < rows_left_) {
      DeviceMachine::store(scales_ + coded.scales.map.of_block(col_ / span + mine / rows),
                           static_cast<std::uint8_t>(held_[0].scales >> (8 * mine)));
    }
    move_up(held_);
    col_ += 2 * span;
    --left_;
  }

  const BlockOutput* out_;
  std::array<Part, parts> held_{};
  int left_ = 0;                             ///< of those
  std::array<std::uint32_t, parts> bias_{};  ///< this lane's pairs
  int col_ = 0;
  int rows_left_ = 0;  ///< from this lane's first
  std::int64_t codes_ = 0;
  std::uint8_t* scales_ = nullptr;  ///< of the row whose scales this lane stores
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
