#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tegula/gemm/activate.hpp"
#include "tegula/layout/batch.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// The matrices that a product's sums meet, all m×n. One with no rows is absent; one that is a vector has a stride of
/// 0.
template <class Out>
struct OutputViews {
  GlobalView<Out> out;
  GlobalView<const Out> bias{};
  GlobalView<const float> a_scale{};
  GlobalView<const float> b_scale{};
};

/// Where a tile of sums belongs.
struct OutputPlace {
  Corner corner;
  BatchOffsets entry{};
  /// The rows from here on are another group's, and must be left alone.
  std::int64_t row_end = std::numeric_limits<std::int64_t>::max();

  friend constexpr OutputPlace operator+(const OutputPlace& place, Position offset) {
    return {place.corner + offset, place.entry, place.row_end};
  }
};

namespace tile_detail {

/// All of `LinearOutput`, with the parts that the library's other epilogues share.
template <class T, class Function = Activate>
struct LinearTerms {
  /// What a result that is no integer is computed in.
  using Real = std::conditional_t<std::same_as<T, double>, double, float>;

  template <class Out>
  LinearTerms(const OutputViews<Out>& views, double alpha_value, double beta_value, Function function = {})
      : type(dtype_of<Out>),
        out(as<void>(views.out)),
        bias(as<const void>(views.bias)),
        a_scale(views.a_scale),
        b_scale(views.b_scale),
        alpha(static_cast<Real>(alpha_value)),
        beta(static_cast<Real>(beta_value)),
        whole_alpha(std::integral<Out> ? static_cast<std::int32_t>(alpha_value) : 0),
        whole_beta(std::integral<Out> ? static_cast<std::int32_t>(beta_value) : 0),
        activate(function) {
    static_assert(gives<Out>, "LinearOutput: these operands do not give this type");
    is_plain = beta_value == 0 && bias.rows == 0 && !is_scaled() && activate.is_identity();
  }

  template <class Out>
  static constexpr bool gives = std::same_as<Out, SumOf<T>> || std::same_as<Out, Real> ||
                                (sizeof(Out) == 2 && (std::same_as<Out, T> || sizeof(T) == 1));

  /// Gives `visit(Out{})`, for one of the result's types; with `visit_real_type`, for one that is no integer.
  template <class Visitor>
  static constexpr auto visit_type(DType type, const Visitor& visit) {
    if constexpr (std::integral<T>) {
      if (type == DType::int32) return visit(std::int32_t{});
    }
    return visit_real_type(type, visit);
  }

  template <class Visitor>
  static constexpr auto visit_real_type(DType type, const Visitor& visit) {
    if constexpr (gives<bf16>) {
      if (type == DType::bfloat16) return visit(bf16{});
    }
    if constexpr (gives<fp16>) {
      if (type == DType::float16) return visit(fp16{});
    }
    return visit(Real{});
  }

  [[nodiscard]] constexpr bool is_scaled() const { return a_scale.rows > 0 || b_scale.rows > 0; }

  /// The entry's result, without other groups' rows.
  template <class Out>
  [[nodiscard]] constexpr GlobalView<Out> out_at(const OutputPlace& place) const {
    GlobalView<Out> view = shifted(as<Out>(out), place.entry.out);
    view.rows = std::min(view.rows, place.row_end);
    return view;
  }

  /// Goes through the sum in pieces of up to `Cols` columns. Wider ones keep more loads in flight, and take more
  /// registers.
  template <int Cols = 32, AnyRegisterTile Sum>
  TEGULA_DEVICE void write(const Sum& sum, const OutputPlace& place) const {
    using Parts = Pieces<Sum, Sum::cols % Cols == 0 ? Cols : 16>;
    bool is_done = false;
    visit_type(type, [&]<class Out>(Out /*type*/) {
      const GlobalView<Out> view = out_at<Out>(place);
      // A small sum has little code even for the edges, and no other work to hide a loop behind.
      constexpr Fit fit = Sum::elements <= 16 ? Fit::any : Fit::whole;
      if (!is_plain || (fit == Fit::whole && !is_whole<Sum>(view, place.corner))) return;
      TEGULA_UNROLL
      for (int i = 0; i < Parts::count; ++i) {
        RegisterTile<Out, Parts::Piece::rows, Parts::Piece::cols> piece;
        map(piece, Parts::get(sum, i), [this](SumOf<T> x) { return times_alpha<SumOf<Out>>(x); });
        store<fit>(view, piece, place.corner + Parts::corner(i));
      }
      is_done = true;
    });
    if (!is_done) write_in_a_loop<Cols>(sum, place);
  }

  /// The same in little code, for any case.
  template <int Cols = 32, AnyRegisterTile Sum>
  TEGULA_DEVICE void write_in_a_loop(const Sum& sum, const OutputPlace& place) const {
    using Parts = Pieces<Sum, Sum::cols % Cols == 0 ? Cols : 16>;
    TEGULA_ROLLED
    for (int i = 0; i < Parts::count; ++i) {
      const auto piece = Parts::get(sum, i);
      if constexpr (std::integral<T>) {
        if (type == DType::int32) {
          isa::afresh(*this).template write_piece<std::int32_t>(piece, place + Parts::corner(i));
          continue;
        }
      }
      isa::afresh(*this).template write_piece<Real>(piece, place + Parts::corner(i));
    }
  }

  /// The two halves of that, for an epilogue of your own. This one gives a piece's results before they are rounded.
  template <AnyRegisterTile Values, AnyRegisterTile Piece>
  TEGULA_DEVICE void evaluate(Values& x, const Piece& sum, const OutputPlace& place) const {
    using X = typename Values::Element;
    if (!scale(x, sum, place)) map(x, sum, [this](SumOf<T> value) { return times_alpha<X>(value); });
    // The old result and then the bias, by one copy of the code.
    TEGULA_ROLLED
    for (int term = beta != 0 ? 0 : 1; term < (bias.rows > 0 ? 2 : 1); ++term) {
      const X factor = term == 1 ? 1 : std::integral<X> ? static_cast<X>(whole_beta) : static_cast<X>(beta);
      with_type_for<X>([&]<class Out>(Out /*type*/) {
        RegisterTile<Out, Piece::rows, Piece::cols> addend;
        load(addend, term == 0 ? as<const Out>(out_at<Out>(place)) : shifted(as<const Out>(bias), place.entry.bias),
             place.corner);
        map(x, x, addend, [=](X value, X other) { return plus_times(value, factor, other); });
      });
    }
    if (!activate.is_identity()) activate(x);
  }

  template <AnyRegisterTile Values>
  TEGULA_DEVICE void store_rounded(const Values& x, const OutputPlace& place) const {
    with_type_for<typename Values::Element>([&]<class Out>(Out /*type*/) {
      RegisterTile<Out, Values::rows, Values::cols> rounded;
      convert(rounded, x);
      store(out_at<Out>(place), rounded, place.corner);
    });
  }

  template <class To, class From>
  static constexpr GlobalView<To> as(const GlobalView<From>& view) {
    return {static_cast<To*>(view.data), view.rows, view.cols, view.row_stride, view.col_stride};
  }

  /// x + factor·y. Integers wrap. Floats are fused by name, so that every epilogue fuses the same product.
  template <class X>
  static constexpr X plus_times(X x, X factor, X y) {
    if constexpr (std::integral<X>) {
      return static_cast<X>(static_cast<std::uint32_t>(x) +
                            static_cast<std::uint32_t>(factor) * static_cast<std::uint32_t>(y));
    } else if constexpr (std::same_as<X, float>) {
      return std::fma(factor, y, x);
    } else {
      return x + factor * y;
    }
  }

  DType type;
  bool is_plain = false;  ///< alpha is all
  GlobalView<void> out;
  GlobalView<const void> bias;
  GlobalView<const float> a_scale;
  GlobalView<const float> b_scale;
  Real alpha;
  Real beta;
  std::int32_t whole_alpha;
  std::int32_t whole_beta;
  Function activate;

 private:
  template <class X>
  [[nodiscard]] constexpr X times_alpha(SumOf<T> sum) const {
    if constexpr (std::integral<X>) {
      return plus_times(0, whole_alpha, sum);
    } else {
      return static_cast<X>(sum) * alpha;
    }
  }

  template <class X, class Visitor>
  TEGULA_DEVICE void with_type_for(const Visitor& visit) const {
    if constexpr (std::integral<X>) {
      visit(X{});
    } else {
      visit_real_type(type, visit);
    }
  }

  template <class X, class Piece>
  TEGULA_DEVICE void write_piece(const Piece& sum, const OutputPlace& place) const {
    RegisterTile<X, Piece::rows, Piece::cols> x;
    evaluate(x, sum, place);
    store_rounded(x, place);
  }

  /// False if there are no scales. The two meet first, so that the transposed problem gives the same bits.
  template <class Values, class Piece>
  TEGULA_DEVICE bool scale(Values& x, const Piece& sum, const OutputPlace& place) const {
    if constexpr (std::same_as<typename Values::Element, float>) {
      if (!is_scaled()) return false;
      fill(x, 1);
      TEGULA_ROLLED
      for (int side = a_scale.rows > 0 ? 0 : 1; side < (b_scale.rows > 0 ? 2 : 1); ++side) {
        Values factor;
        load(factor, side == 0 ? shifted(a_scale, place.entry.a_scale) : shifted(b_scale, place.entry.b_scale),
             place.corner);
        mul(x, x, factor);
      }
      map(x, sum, x, [this](SumOf<T> value, float both) { return static_cast<float>(value) * (alpha * both); });
      return true;
    } else {
      return false;
    }
  }
};

}  // namespace tile_detail

/// out = activate(alpha·a_scale·b_scale·sum + beta·out + bias), straight from registers and at any strides, rounded
/// once.
///
/// For operands of type T, `out` has the sum's type or T's. For 8-bit ones it may also be bf16, fp16 or float. An int32
/// result takes no scales, and wraps.
template <class T, class Function = Activate>
class LinearOutput : tile_detail::LinearTerms<T, Function> {
  using Terms = tile_detail::LinearTerms<T, Function>;

 public:
  template <class Out>
  LinearOutput(const OutputViews<Out>& views, double alpha_value, double beta_value, Function function = {})
      : Terms(views, alpha_value, beta_value, function) {}

  using Terms::evaluate;
  using Terms::store_rounded;
  using Terms::write;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
