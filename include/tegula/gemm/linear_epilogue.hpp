#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>

#include "tegula/core/device.hpp"
#include "tegula/gemm/addend.hpp"
#include "tegula/gemm/config.hpp"
#include "tegula/gemm/epilogue.hpp"
#include "tegula/gemm/linear_output.hpp"
#include "tegula/gemm/staged_output.hpp"
#include "tegula/tile.hpp"
#include "tegula/tile/registers/row.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// What `LinearOutput` computes, at little cost to Hopper's matrix unit.
///
/// The result is put into spare registers, the next tile's products start at once, and during them the pieces go out
/// through shared memory. Those registers hold a whole tile of 16 bits. Any other is worked through in strips of
/// floats, of which only the last waits in them. The rare cases, such as a bias that is a column, are left to
/// `LinearOutput`. An activation does not wait for the next tile's steps: there it holds up the products for longer.
///
/// A warp that runs alone takes several cycles an instruction, and many for a branch. So all that the matrix unit waits
/// for is unrolled.
template <class T, GemmConfig config, class Function = Activate>
class LinearEpilogue {
  using Output = tile_detail::LinearTerms<T, Function>;
  using Staged = tile_detail::StagedOutput<T>;
  using Addend = tile_detail::Addend<T>;
  using Sum = GemmSum<T, config>;
  using Strip = RegisterTile<float, Staged::Piece::rows, Sum::cols % 128 == 0 ? 128 : 64>;
  /// Addresses and counters take about 40 registers.
  static constexpr int spare_registers = config.consumer_registers() - Sum::elements - 40;
  static constexpr bool rounds_whole = sizeof(T) == 2 && Sum::elements / 2 <= spare_registers;
  /// Bits, of any type.
  using Held = RegisterTile<fp16, Staged::Piece::rows, std::max(rounds_whole ? Sum::cols : 0, 2 * Strip::cols)>;
  static constexpr int warps = config.consumers * WarpGroup::warps;
  static constexpr int piece_cols = Staged::Piece::cols;
  static constexpr int spans = Sum::cols / tile_detail::pair_span;
  static constexpr int strip_spans = Strip::cols / tile_detail::pair_span;

  static_assert(
      Sum::bands == 1 && Sum::cols % piece_cols == 0,
      "LinearEpilogue: each consumer must have 64 rows, and a multiple of 64 columns; DirectEpilogue takes any");

  /// Whether those registers can be spared during the products. fp8 has a second sum.
  static constexpr bool holds = !detail::is_fp8<T> && Held::word_count <= spare_registers;

  enum class Way : std::uint8_t { rounded, activated, strips, direct };

 public:
  /// Each warp has its own buffers, so no warp waits for another.
  using Shared = SharedArray<typename Staged::Shared, warps>;

  class Arguments {
   public:
    template <class Out>
    Arguments(const OutputViews<Out>& views, double alpha, double beta, Device device, const Batch& batch = {},
              Function function = {})
        : staged_(views.out, Shifts::of(batch, &BatchOffsets::out), device), linear_(views, alpha, beta, function) {
      const auto is_a_row = [&](const auto& view, std::int64_t BatchOffsets::* strides) {
        const std::uintptr_t elements =
            reinterpret_cast<std::uintptr_t>(view.data) / sizeof(*view.data) | Shifts::of(batch, strides).multiples;
        return view.rows == 0 || (view.row_stride == 0 && view.col_stride == 1 && elements % 2 == 0);
      };
      const bool takes_scales =
          sizeof(T) == 1 && (is_a_row(views.b_scale, &BatchOffsets::b_scale) || views.b_scale.col_stride == 0);
      if (!staged_.pays() || (linear_.is_scaled() && !takes_scales)) return;
      const bool has_whole_bias = !is_a_row(views.bias, &BatchOffsets::bias);
      if (beta != 0 || has_whole_bias) {
        if (sizeof(T) == 1 || (beta != 0 && has_whole_bias)) return;
        addend_ =
            has_whole_bias ? Addend(views.bias, batch, true, 1, device) : Addend(views.out, batch, false, beta, device);
        if (!addend_.exists) return;
      }
      if (std::integral<Out> && (!linear_.is_plain || alpha != 1)) return;
      // In one expression, alpha and a bias would be fused, and give other bits than the other ways do.
      const bool is_one_step = alpha == 1 || (function.is_identity() && views.bias.rows == 0);
      way_ = function.is_identity() ? Way::rounded : Way::activated;
      const bool has_room = rounds_whole && (function.is_identity() || (holds && tile_detail::is_short(function)));
      if (!has_room || sizeof(Out) != 2 || !is_one_step || addend_.exists) way_ = Way::strips;
      adds_row_ = views.bias.rows > 0 && !has_whole_bias;
      is_bare_ = linear_.is_plain && alpha == 1 && (way_ == Way::rounded || std::same_as<Out, SumOf<T>>);
    }

   private:
    friend LinearEpilogue;

    Staged::Arguments staged_;
    Way way_ = Way::direct;
    bool is_bare_ = false;  ///< the result is the sum, as it is or rounded
    bool adds_row_ = false;
    Output linear_;
    Addend addend_;
  };

  TEGULA_DEVICE LinearEpilogue(const Arguments& in, Shared shared, int warp)
      : in_(&in), staged_(in.staged_, shared[warp]) {}

  /// A bias of 16 bits makes its trip from memory during the tile's last products.
  TEGULA_DEVICE void expect(const OutputPlace& place) {
    if (!in_->adds_row_ || in_->staged_.is_wide) return;
    const auto row = bias_at<fp16>(place);
    TEGULA_UNROLL
    for (int span = 0; span < spans; ++span) bias_[span] = tile_detail::load_pair(row, place.corner.col, span);
  }

  TEGULA_DEVICE void operator()(const Sum& sum, const OutputPlace& place, bool is_last) {
    if (in_->way_ == Way::direct || (has_addend() && !in_->addend_.template covers<Sum>(place))) [[unlikely]] {
      in_->linear_.template write_in_a_loop<16>(sum, place);
      // This tells the compiler that these registers were free meanwhile.
      held_ = {};
      return;
    }
    OutputPlace at = place + Sum::fragment_corner(0, 0);
    if (rounds_whole && in_->way_ != Way::strips) [[likely]] {
      aim(at);
      hold_whole(sum, at);
    } else {
      const PerRow<Strip> factors = row_factors(at);
      TEGULA_ROLLED
      for (int strip = 0;; ++strip, at.corner.col += Strip::cols) {
        aim(at);
        hold_strip(sum, strip, at, factors);
        if (strip == Sum::cols / Strip::cols - 1) break;
        send_now();
        TEGULA_UNROLL
        for (int span = 0; span < spans - strip_spans; ++span) bias_[span] = bias_[span + strip_spans];
      }
    }
    if (!holds || is_last) send_now();
  }

  [[nodiscard]] TEGULA_DEVICE bool prepares(bool is_last) const { return has_addend() || (is_last && next_ == end_); }

  /// It takes a plain result that the copy engine can store.
  TEGULA_DEVICE bool prepare(const OutputPlace& place) {
    if (has_addend()) in_->addend_.prefetch(place + Sum::fragment_corner(0, 0), Sum::cols);
    if (!in_->is_bare_) return false;
    staged_.aim(place.corner + Sum::fragment_corner(0, 0), place.entry.out, place.row_end);
    return staged_.is_simple();
  }

  TEGULA_DEVICE void finish_prepared(const Sum& sum) {
    const auto send_as = [&]<class Out>(Out /*type*/) {
      using Parts = Pieces<Sum, 2 * piece_cols / sizeof(Out)>;
      staged_.template send_each<Parts::count>([&](int index) {
        RegisterTile<Out, Strip::rows, Parts::Piece::cols> piece;
        convert(piece, Parts::get(sum, index));
        return piece;
      });
    };
    if constexpr (sizeof(T) == 2) {
      if (!in_->staged_.is_wide) [[likely]]
        return send_as(T{});
    }
    send_as(SumOf<T>{});
  }

  /// A group's next product waits for its warps, and meanwhile the other group has the matrix unit. So the groups take
  /// turns, as far apart as k allows.
  TEGULA_DEVICE void advance(int step, int steps) {
    if (!holds || next_ == end_) return;
    constexpr int count = Held::cols / piece_cols;
    const int turns = steps >= 8 * count ? 8 : steps >= 4 * count ? 4 : steps >= 2 * count ? 2 : 1;
    if ((step & (turns - 1)) == WarpGroup::index() * turns / config.consumers) staged_.send(held_, next_++);
  }

  TEGULA_DEVICE void flush() {
    if constexpr (holds) send_rest();
    // Negative zeros, which change no sum.
    bias_.fill(0x80008000);
  }

  static TEGULA_DEVICE void close() { Staged::close(); }

  [[nodiscard]] TEGULA_DEVICE bool is_slow() const { return !holds || in_->way_ != Way::rounded; }

 private:
  TEGULA_DEVICE void hold_whole(const Sum& sum, const OutputPlace& at) {
    if constexpr (rounds_whole) {
      const Output& out = in_->linear_;
      const float alpha = out.alpha;
      held_ = {};
      end_ = Sum::cols / piece_cols;
      if (in_->is_bare_) [[likely]] {
        hold_as<T, Sum>([&](int i) { return sum.word(i); });
      } else if (holds && in_->way_ == Way::activated) {
        tile_detail::with_short(out.activate, [&](const auto& activate) { hold_activated(sum, at, activate); });
      } else if (out.bias.rows == 0) {
        hold_as<T, Sum>([&](int i) { return alpha * sum.word(i); });
      } else {
        with_fetched_bias<Sum, T>(at, [&](int i, float bias, float next) {
          held_.words[i / 2] = isa::narrow_pair<T>(sum.word(i) + bias, sum.word(i + 1) + next);
        });
      }
    }
  }

  /// One straight line of code, in which the bias and the rounding go between the special functions.
  template <class Case>
  TEGULA_DEVICE void hold_activated(const Sum& sum, const OutputPlace& at, const Case& activate) {
    using Part = RegisterTile<float, Strip::rows, 16>;
    Part x{};
    with_fetched_bias<Sum, T>(at, [&](int i, float bias, float next) {
      const int first = i / Part::elements * Part::elements;
      x.set_word(i - first, sum.word(i) + bias);
      x.set_word(i + 1 - first, sum.word(i + 1) + next);
      if (i + 2 < first + Part::elements) return;
      activate(x);
      TEGULA_UNROLL
      for (int j = 0; j < Part::elements; j += 2)
        held_.words[(first + j) / 2] = isa::narrow_pair<T>(x.word(j), x.word(j + 1));
    });
  }

  /// The sum's registers are one block, of which none is free until all are, so the strip has only the held ones to
  /// work in.
  TEGULA_DEVICE void hold_strip(const Sum& sum, int strip, const OutputPlace& at, const PerRow<Strip>& a) {
    const Output& out = in_->linear_;
    using Strips = Pieces<Sum, Strip::cols>;
    if (std::integral<T> && out.type == DType::int32) {
      Strips::visit(sum, strip,
                    [&](const auto& piece) { hold_as<SumOf<T>, Strip>([&](int i) { return piece.word(i); }); });
      return;
    }
    Strip x;
    if (has_addend()) {
      Output::visit_real_type(out.type, [&]<class Out>(Out /*type*/) { in_->addend_.template load<Out>(x, at); });
      Strips::visit(sum, strip, [&](const auto& piece) {
        map(x, piece, x,
            [&](float value, float y) { return Output::plus_times(out.alpha * value, in_->addend_.factor, y); });
      });
    } else {
      Strips::visit(sum, strip, [&](const auto& piece) {
        map(x, piece, [](SumOf<T> value) { return static_cast<float>(value); });
      });
    }
    if (has_column_scales()) {
      const auto scaled = [&](int i, float b) {
        return x.word(i) * (out.alpha * (a.get(a.template slot_of<Strip>(i)) * b));
      };
      tile_detail::each_pair_below<Strip>(shifted(out.b_scale, at.entry.b_scale), at.corner.col, setting(x, scaled));
    } else if (sizeof(T) == 1 || (out.alpha != 1 && !has_addend())) {
      mul(x, x, a);
    }
    if (in_->adds_row_) {
      const auto add_bias = setting(x, [&](int i, float bias) { return x.word(i) + bias; });
      Output::visit_real_type(out.type, [&]<class Out>(Out /*type*/) {
        if constexpr (sizeof(Out) == 2) {
          with_fetched_bias<Strip, Out>(at, add_bias);
        } else {
          tile_detail::each_pair_below<Strip>(bias_at<Out>(at), at.corner.col, add_bias);
        }
      });
    }
    if (!out.activate.is_identity()) out.activate(x);
    Output::visit_real_type(out.type,
                            [&]<class Out>(Out /*type*/) { hold_as<Out, Strip>([&](int i) { return x.word(i); }); });
  }

  [[nodiscard]] TEGULA_DEVICE bool has_addend() const { return sizeof(T) == 2 && in_->addend_.exists; }

  /// `a_scale`, and where `b_scale` is one number, that and alpha too.
  [[nodiscard]] TEGULA_DEVICE PerRow<Strip> row_factors(const OutputPlace& at) const {
    const Output& out = in_->linear_;
    PerRow<Strip> a;
    fill(a, 1);
    if (sizeof(T) == 1 && out.a_scale.rows > 0) load(a, shifted(out.a_scale, at.entry.a_scale), at.corner);
    if (has_column_scales()) return a;
    const float b =
        sizeof(T) == 1 && out.b_scale.rows > 0 ? load_element(shifted(out.b_scale, at.entry.b_scale), {}) : 1;
    map(a, a, [&](float factor) { return out.alpha * (factor * b); });
    return a;
  }

  [[nodiscard]] TEGULA_DEVICE bool has_column_scales() const {
    return sizeof(T) == 1 && in_->linear_.b_scale.col_stride != 0;
  }

  /// A visitor of pairs that sets each element to `value(element, y)`, for the y of its column in a row.
  template <class Value>
  static TEGULA_DEVICE auto setting(Strip& x, Value value) {
    return [&x, value](int i, float y, float next) {
      x.set_word(i, value(i, y));
      x.set_word(i + 1, value(i + 1, next));
    };
  }

  template <class Tile, class Out, class Visitor>
  TEGULA_DEVICE void with_fetched_bias(const OutputPlace& at, const Visitor& visit) const {
    const int cols = static_cast<int>(in_->linear_.out.cols) - static_cast<int>(at.corner.col);
    tile_detail::each_pair_below<Tile, Out>([&](int span) { return bias_[span]; }, cols, visit);
  }

  template <class Out>
  [[nodiscard]] TEGULA_DEVICE GlobalView<const Out> bias_at(const OutputPlace& at) const {
    return shifted(Output::template as<const Out>(in_->linear_.bias), at.entry.bias);
  }

  /// Holds `value(element)`, rounded to `Out`, for each of this lane's elements of a tile.
  template <class Out, class Tile, class Value>
  TEGULA_DEVICE void hold_as(const Value& value) {
    RegisterTile<Out, Strip::rows, Tile::cols> result;
    tile_detail::generate(result, value, {});
    held_ = {};
    TEGULA_UNROLL
    for (int i = 0; i < result.word_count; ++i) held_.words[i] = std::bit_cast<std::uint32_t>(result.words[i]);
    end_ = result.word_count / Staged::Piece::word_count;
  }

  TEGULA_DEVICE void aim(const OutputPlace& at) {
    staged_.aim(at.corner, at.entry.out, at.row_end);
    next_ = 0;
  }

  TEGULA_DEVICE void send_now() {
    if (staged_.send_at_once(held_, end_)) next_ = end_;
    send_rest();
  }

  TEGULA_DEVICE void send_rest() {
    TEGULA_ROLLED
    while (next_ < end_) [[unlikely]]
      staged_.send(held_, next_++);
  }

  const Arguments* in_;
  Staged staged_;
  Held held_{};
  std::array<std::uint32_t, spans> bias_{};  ///< this lane's pairs, from the strip in hand on
  int next_ = 0;                             ///< the pieces of `held_` that have not been sent
  int end_ = 0;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
