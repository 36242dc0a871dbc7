#pragma once

#include <cstdint>

#include "tegula/core/device.hpp"
#include "tegula/gemm/linear_output.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace tile_detail {

/// A whole matrix that Hopper's epilogue adds to its sums: the old result, or a bias that is no row. It has as many
/// bytes as the result, so they are brought into L2 while the tile is multiplied.
template <class Operand>
class Addend {
  using Piece = std::enable_if_t<!std::is_void_v<Operand>, SharedTile<fp16, 16, 64>>;

 public:
  /// There is none.
  Addend() = default;

  /// There is none unless the copy engine can move the matrix.
  template <class Out>
  Addend(const GlobalView<Out>& view, const Batch& batch, bool is_bias, double multiplier, Device device)
      : factor(static_cast<float>(multiplier)),
        view_(LinearTerms<Operand>::template as<const void>(view)),
        halves_(sizeof(Out) / 2),
        is_bias_(is_bias) {
    const GlobalView<const fp16> bits{static_cast<const fp16*>(view_.data), view.rows, view.cols * halves_,
                                      view.row_stride * halves_, 1};
    Shifts shifts = Shifts::of(batch, is_bias ? &BatchOffsets::bias : &BatchOffsets::out);
    shifts = {shifts.multiples * halves_, shifts.span * halves_};
    exists = view.col_stride == 1 && BulkView<Piece>::can_move(bits, shifts);
    if (exists) bulk_ = {bits, device, shifts};
  }

  /// One warp calls it for its own 16 rows.
  TEGULA_DEVICE void prefetch(const OutputPlace& at, int cols) const {
    if (!Warp::is_leader()) return;
    TEGULA_ROLLED
    for (int col = 0; col < cols * halves_; col += Piece::cols)
      tegula::prefetch(bulk_, {at.corner.row, at.corner.col * halves_ + col, shift_of(at) * halves_});
  }

  template <AnyRegisterTile Tile>
  [[nodiscard]] TEGULA_DEVICE bool covers(const OutputPlace& at) const {
    return at.corner.row + Tile::rows <= at.row_end && at.corner.col + Tile::cols <= view_.cols;
  }

  /// It must cover the tile.
  template <class Out, AnyRegisterTile Tile>
  TEGULA_DEVICE void load(Tile& tile, const OutputPlace& at) const {
    RegisterTile<Out, Tile::rows, Tile::cols> stored;
    tegula::load<Fit::whole>(stored, shifted(LinearTerms<Operand>::template as<const Out>(view_), shift_of(at)),
                             at.corner);
    convert(tile, stored);
  }

  bool exists = false;
  float factor = 1;

 private:
  [[nodiscard]] constexpr std::int64_t shift_of(const OutputPlace& at) const {
    return is_bias_ ? at.entry.bias : at.entry.out;
  }

  GlobalView<const void> view_;
  int halves_ = 1;  ///< of 16 bits, in an element
  bool is_bias_ = false;
  BulkView<Piece> bulk_;
};

}  // namespace tile_detail
}  // namespace TEGULA_TARGET
}  // namespace tegula
