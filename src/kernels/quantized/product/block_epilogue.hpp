#pragma once

#include <array>
#include <cstdint>

#include "kernels/quantized/product/block_output.hpp"
#include "tegula/gemm/epilogue.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// What `BlockOutput` computes, at less cost to Hopper's matrix unit. A bare sum is encoded into spare registers in one
/// straight line of code, the next tile's products start, and during them the codes go out. Whatever has a bias, an
/// activation, a factor, NVFP4 or the last few columns is left to `BlockOutput`.
template <class Sum>
class BlockEpilogue : public DirectEpilogue<BlockOutput> {
  static constexpr int rows = RowSharing::rows;
  static constexpr int span = RowSharing::span;
  /// Two spans go out together. They have four scales in a lane's rows, one for each of the lanes that share those.
  static constexpr int together = 2 * rows;
  static constexpr int parts = Sum::cols / (2 * span);

  struct Part {
    std::array<quantized::Codes, together> codes;
    std::uint32_t scales;
  };

 public:
  TEGULA_DEVICE BlockEpilogue(const BlockOutput& out, Shared shared, int warp)
      : DirectEpilogue(out, shared, warp), out_(&out) {}

  TEGULA_DEVICE void operator()(const Sum& sum, const OutputPlace& place, bool is_last) {
    const quantized::CodedLines& coded = out_->coded;
    const bool is_bare = out_->is_quantized && out_->linear.is_plain && out_->linear.alpha == 1;
    if (!is_bare || !coded.is_aligned || coded.scales.format == Format::nvfp4 ||
        place.corner.col + Sum::cols > coded.length) {
      out_->write(sum, place);
      // This tells the compiler that these registers were free meanwhile.
      *this = BlockEpilogue(*out_, {}, 0);
      return;
    }
    quantized::with_mx_coder<DeviceMachine>(coded, [&](const auto& coder) {
      held_ = {};
      TEGULA_UNROLL
      for (int i = 0; i < parts * together; ++i) {
        const RowSharing::Share share = RowSharing::encoded(coder, sum, i / rows, i % rows);
        held_[i / together].codes[i % together] = share.codes;
        held_[i / together].scales |= share.scale << (8 * (i % together));
      }
    });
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
  }

 private:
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
    TEGULA_UNROLL
    for (int part = 1; part < parts; ++part) held_[part - 1] = held_[part];
    col_ += 2 * span;
    --left_;
  }

  const BlockOutput* out_;
  std::array<Part, parts> held_{};
  int left_ = 0;  ///< of those
  int col_ = 0;
  int rows_left_ = 0;  ///< from this lane's first
  std::int64_t codes_ = 0;
  std::uint8_t* scales_ = nullptr;  ///< of the row whose scales this lane stores
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
