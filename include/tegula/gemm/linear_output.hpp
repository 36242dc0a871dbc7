#pragma once

#include <concepts>

#include "tegula/layout/batch.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// The matrices that a product's sums meet. A bias with no rows is none; one that is a vector has a stride of 0.
template <class Out>
struct OutputViews {
  GlobalView<Out> out;
  GlobalView<const Out> bias{};
};

/// out = alpha·sum + beta·out + bias, straight from registers and at any strides, for operands of type T. `out` has the
/// sum's type, or else T's, to which it is rounded once.
template <class T>
struct LinearOutput {
  using Scale = SumOf<T>;

  template <class Out>
  LinearOutput(const OutputViews<Out>& views, Scale alpha_value, Scale beta_value)
      : alpha(alpha_value), beta(beta_value) {
    if constexpr (std::same_as<Out, Scale>) {
      wide = views;
    } else {
      narrow = views;
    }
  }

  /// Goes through the sum in pieces of up to `Cols` columns. Wider ones keep more loads in flight, and take more
  /// registers.
  template <int Cols = 32, AnyRegisterTile Sum>
  TEGULA_DEVICE void write(const Sum& sum, Corner corner, BatchOffsets entry = {}) const {
    using Parts = Pieces<Sum, Sum::cols % Cols == 0 ? Cols : 16>;
    if (std::same_as<T, Scale> || wide.out.data != nullptr) {
      write<Parts>(shifted(wide.out, entry.out), shifted(wide.bias, entry.bias), sum, corner);
    } else {
      write<Parts>(shifted(narrow.out, entry.out), shifted(narrow.bias, entry.bias), sum, corner);
    }
  }

  OutputViews<T> narrow;
  OutputViews<Scale> wide;
  Scale alpha;
  Scale beta;

 private:
  template <class Parts, class Out, class Sum>
  TEGULA_DEVICE void write(const GlobalView<Out>& out, const GlobalView<const Out>& bias, const Sum& sum,
                           Corner corner) const {
    if (is_whole<Sum>(out, corner) && (bias.rows == 0 || is_whole<Sum>(bias, corner))) {
      TEGULA_UNROLL
      for (int i = 0; i < Parts::count; ++i)
        write_piece<Fit::whole>(out, bias, Parts::get(sum, i), corner + Parts::corner(i));
    } else {
      TEGULA_ROLLED
      for (int i = 0; i < Parts::count; ++i)
        write_piece<Fit::any>(out, bias, Parts::get(sum, i), corner + Parts::corner(i));
    }
  }

  template <Fit fit, class Out, class Piece>
  TEGULA_DEVICE void write_piece(const GlobalView<Out>& out, const GlobalView<const Out>& bias, Piece piece,
                                 Corner at) const {
    RegisterTile<Out, Piece::rows, Piece::cols> stored;
    map(piece, piece, [this](Scale x) { return alpha * x; });
    if (beta != 0) {
      load<fit>(stored, out, at);
      map(piece, piece, stored, [this](Scale x, Scale old) { return x + beta * old; });
    }
    if (bias.rows > 0) {
      load<fit>(stored, bias, at);
      map(piece, piece, stored, [](Scale x, Scale term) { return x + term; });
    }
    convert(stored, piece);
    store<fit>(out, stored, at);
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
