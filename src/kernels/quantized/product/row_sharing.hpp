#pragma once

#include <cstdint>

#include "kernels/quantized/conversion/device_machine.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// In a fragment, four lanes share a row, and a lane has one row or two. A span is two fragments side by side.
struct RowSharing {
  using Fragment = isa::Facts::Fragment;
  static constexpr int rows = Fragment::elements / 4;
  static constexpr int span = 2 * Fragment::cols;

  /// Which of the four this lane is.
  static TEGULA_DEVICE int part() { return static_cast<int>(Warp::thread() / next_lane % 4); }
  static TEGULA_DEVICE int row(int which) { return Fragment::position(Warp::thread(), 0).row + 8 * which; }

  /// This lane's share of one row of a span, quantised.
  struct Share {
    quantized::Codes codes;
    std::uint32_t scale = 0;  ///< in NVFP4, of the block that its part numbers
  };

  /// This lane's share of one row of a span, in a tile that is one fragment high.
  template <AnyRegisterTile Tile>
  static TEGULA_DEVICE quantized::Values values(const Tile& tile, int which_span, int which_row) {
    quantized::Values x{};
    TEGULA_UNROLL
    for (int i = 0; i < quantized::piece_length; ++i) {
      const int run = i % 4 / Fragment::run * rows + which_row;
      x[i] = tile.word((2 * which_span + i / 4) * Fragment::elements + run * Fragment::run + i % Fragment::run);
    }
    return x;
  }

  /// The largest magnitude in all four shares.
  static TEGULA_DEVICE float largest(const quantized::Values& x) {
    return largest_of<0, 8, next_lane, 2 * next_lane>(x);
  }

  /// A block of NVFP4 is one fragment wide, and any other two.
  template <class Coder>
  static TEGULA_DEVICE Share encoded(const Coder& coder, const quantized::Values& x) {
    if constexpr (Coder::length == span) {
      const auto scale = coder.choose(largest(x));
      return {coder.piece(scale, x), scale.byte};
    } else {
      const auto left = coder.choose(largest_of<0, 4, next_lane, 2 * next_lane>(x));
      const auto right = coder.choose(largest_of<4, 4, next_lane, 2 * next_lane>(x));
      return {{coder.template word<0>(left, x), coder.template word<4>(right, x)},
              part() == 0 ? left.byte : right.byte};
    }
  }

  /// The four lanes trade their shares' codes, until each has the eight neighbours from its `own_column` on.
  static TEGULA_DEVICE quantized::Codes side_by_side(quantized::Codes codes, Site site = {}) {
    const auto trade = [&](unsigned lanes) {
      const bool is_upper = (Warp::thread() & lanes) != 0;
      const std::uint32_t got = isa::shuffle_xor(is_upper ? +codes.low : +codes.high, lanes, site);
      codes = {is_upper ? +got : +codes.low, is_upper ? +codes.high : +got};
    };
    const auto swap_middle_pairs = [&] {
      codes = {detail::pick_bytes<0x5410>(codes.low, codes.high), detail::pick_bytes<0x7632>(codes.low, codes.high)};
    };
    trade(isa::is_cdna ? next_lane : 2);
    if constexpr (!isa::is_cdna) {
      swap_middle_pairs();
      trade(1);
      swap_middle_pairs();
    }
    return codes;
  }

  static TEGULA_DEVICE int own_column() { return isa::is_cdna ? part() % 2 * 16 + part() / 2 * 8 : part() * 8; }

 private:
  static constexpr unsigned next_lane = isa::is_cdna ? 16 : 1;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
