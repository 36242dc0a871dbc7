#pragma once

#include <concepts>

#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// out = alpha·sum + beta·out, straight from registers and at any strides, for operands of type T. `out` has the sum's
/// type, or else T's, to which it is rounded once.
template <class T>
struct LinearOutput {
  using Scale = SumOf<T>;

  template <class Out>
  LinearOutput(const GlobalView<Out>& out, Scale alpha_value, Scale beta_value) : alpha(alpha_value), beta(beta_value) {
    if constexpr (std::same_as<Out, Scale>) {
      wide = out;
    } else {
      narrow = out;
    }
  }

  /// Goes through the sum in pieces of `Cols` columns. Wider ones keep more loads in flight, and take more registers.
  template <int Cols = 32, AnyRegisterTile Sum>
  TEGULA_DEVICE void write(const Sum& sum, Corner corner) const {
    if (std::same_as<T, Scale> || wide.data != nullptr) {
      write<Pieces<Sum, Cols>>(wide, sum, corner);
    } else {
      write<Pieces<Sum, Cols>>(narrow, sum, corner);
    }
  }

  GlobalView<T> narrow;
  GlobalView<Scale> wide;
  Scale alpha;
  Scale beta;

 private:
  template <class Parts, class Out, class Sum>
  TEGULA_DEVICE void write(const GlobalView<Out>& out, const Sum& sum, Corner corner) const {
    TEGULA_ROLLED
    for (int i = 0; i < Parts::count; ++i) {
      RegisterTile<Out, Parts::Piece::rows, Parts::Piece::cols> result{};
      if (beta != 0) load(result, out, corner + Parts::corner(i));
      map(result, Parts::get(sum, i), result,
          [this](Scale x, Scale old) { return beta == 0 ? alpha * x : alpha * x + beta * old; });
      store(out, result, corner + Parts::corner(i));
    }
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
