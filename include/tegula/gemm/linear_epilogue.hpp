#pragma once

#include <concepts>

#include "tegula/core/device.hpp"
#include "tegula/gemm/config.hpp"
#include "tegula/gemm/epilogue.hpp"
#include "tegula/gemm/linear_output.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// out = alpha·sum + beta·out + bias, rounded once to the 16-bit type T or left as float.
///
/// The usual case costs the matrix unit almost nothing. The sum is rounded into spare registers, the next tile's
/// products start at once, and during them the pieces go out through shared memory and the copy engine.
/// Any other case (a float result, a beta, a bias that is no row, an output that the engine cannot reach) is stored
/// there and then.
template <class T, GemmConfig config>
class LinearEpilogue {
  using Sum = GemmSum<config>;
  using Rounded = RegisterTile<T, Sum::rows, Sum::cols, WarpGroup>;

  /// 64 columns are 128 bytes: whole lines of the cache, under the widest swizzle.
  using Deferred = Pieces<Rounded, 64>;
  using Buffer = SharedTile<T, Deferred::Piece::rows, Deferred::Piece::cols>;
  static constexpr int buffers = 2;
  static constexpr int warps = config.consumers * WarpGroup::warps;

  /// Whether the rounded tile fits beside the sum, with some registers left for addresses.
  static constexpr bool holds = Sum::elements + Sum::elements / 2 + 32 <= config.consumer_registers();

 public:
  /// Each warp has its own buffers, so no warp waits for another.
  using Shared = SharedArray<SharedArray<Buffer, buffers>, warps>;

  struct Arguments : LinearOutput<T> {
    template <class Out>
    Arguments(const OutputViews<Out>& views, float alpha_value, float beta_value, Device device)
        : LinearOutput<T>(views, alpha_value, beta_value) {
      const bool bias_is_a_row = views.bias.row_stride == 0 && views.bias.col_stride == 1;
      deferred = std::same_as<Out, T> && beta_value == 0 && (views.bias.rows == 0 || (holds && bias_is_a_row)) &&
                 BulkView<Buffer, Bulk::stores>::can_move(this->narrow.out);
      if (deferred) bulk = {this->narrow.out, device};
    }

    BulkView<Buffer, Bulk::stores> bulk;
    bool deferred = false;
  };

  TEGULA_DEVICE LinearEpilogue(const Arguments& in, Shared shared, int warp)
      : in_(&in), warp_(warp), buffers_(shared[warp]) {
    if (in.deferred) prefetch(in.bulk);
  }

  TEGULA_DEVICE void operator()(const Sum& sum, Corner corner) {
    send_rest();
    if (!in_->deferred) {
      in_->template write<holds ? 32 : 16>(sum, corner);
      // This tells the compiler that these registers were free meanwhile.
      rounded_ = {};
      return;
    }
    if constexpr (!holds) {
      const float alpha = in_->alpha;
      TEGULA_UNROLL
      for (int i = 0; i < Deferred::count; ++i) {
        typename Deferred::Piece piece;
        map(piece, Pieces<Sum, 64>::get(sum, i), [=](float x) { return alpha * x; });
        send(piece, corner + Deferred::corner(i));
      }
      return;
    }
    if (const float alpha = in_->alpha; in_->narrow.bias.rows > 0) {
      // Constant strides and no last row make the loads few, and their addresses one register.
      load(rounded_, GlobalView<const T>{in_->narrow.bias.data, Sum::rows, in_->narrow.bias.cols, 0, 1},
           {0, corner.col});
      map(rounded_, sum, rounded_, [=](float x, float bias) { return alpha * x + bias; });
    } else if (alpha == 1) {
      convert(rounded_, sum);
    } else {
      map(rounded_, sum, [=](float x) { return alpha * x; });
    }
    corner_ = corner;
    next_ = 0;
  }

  /// Beside the products, a piece takes a warp about one step, and its group's next product waits for it. So the warps
  /// take turns, as far apart as k allows, and meanwhile the other group has the matrix unit.
  TEGULA_DEVICE void advance(int step, int steps) {
    if (next_ == Deferred::count) return;
    const int turns = steps >= 8 * Deferred::count   ? 8
                      : steps >= 4 * Deferred::count ? 4
                      : steps >= 2 * Deferred::count ? 2
                                                     : 1;
    if ((step & (turns - 1)) == warp_ * turns / warps) send_next();
  }

  TEGULA_DEVICE void close() {
    send_rest();
    store_drain<Warp>();
  }

 private:
  TEGULA_DEVICE void send(const typename Deferred::Piece& piece, Corner corner) {
    const Buffer buffer = buffers_[buffer_];
    store_wait<Warp, buffers - 1>();
    store(buffer, piece);
    store_async<Warp>(in_->bulk, buffer, corner);
    buffer_ = buffer_ == buffers - 1 ? 0 : buffer_ + 1;
  }

  TEGULA_DEVICE void send_next() {
    send(Deferred::get(rounded_, next_), corner_ + Deferred::corner(next_));
    ++next_;
  }

  TEGULA_DEVICE void send_rest() {
    TEGULA_ROLLED
    while (next_ < Deferred::count) send_next();
  }

  const Arguments* in_;
  int warp_;
  SharedArray<Buffer, buffers> buffers_;
  Rounded rounded_{};
  Corner corner_;
  int next_ = Deferred::count;  ///< the first piece of `rounded_` that has not been sent
  int buffer_ = 0;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
