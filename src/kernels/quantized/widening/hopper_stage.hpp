// A stage of Hopper's widening product, and how a warp group multiplies it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>

#include "kernels/quantized/conversion/pieces.hpp"
#include "kernels/quantized/conversion/widener.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// One or two panels of 128 bytes from each of 128 lines of b, with their scales, and `Rows` of a.
///
/// The codes are the matrix unit's first operand, since only that may be in registers. It takes k in any order, if both
/// operands have it. So each of the four lanes that share a line takes 32 neighbouring bytes of a panel, which are
/// whole blocks, and a is put into the order in which those come out.
template <bool IsPacked, int Rows>
struct WideningStage {
  using Widen = Widener<IsPacked>;
  using Pairs = typename Widen::Pairs;
  static constexpr int rows = Rows;
  static constexpr int lines = 128;
  static constexpr int lane_bytes = 32;
  static constexpr int lane_depth = IsPacked ? 2 * lane_bytes : lane_bytes;
  static constexpr int panel_depth = 4 * lane_depth;
  /// Bytes are widened so quickly that stages of one panel would leave memory waiting.
  static constexpr int panels = !IsPacked && Rows <= 16 ? 2 : 1;
  static constexpr int depth = panels * panel_depth;
  /// Of each line, that are loaded together: the least that can be copied.
  static constexpr int blocks = 16;
  /// Two tiles of a hold both parts of a float16. Bfloat16s take them in turn, so that one can be filled meanwhile.
  static constexpr int a_tiles = Rows <= 32 ? 2 : 1;

  using CodeTile = SharedTile<std::int8_t, lines, panels * 4 * lane_bytes>;
  using ATile = SharedTile<bf16, Rows, depth>;
  using ScaleWalk = Walk<SharedTile<std::int8_t, lines, blocks>, Warp>;
  /// A warp group's half of the transposed tile.
  using Sum = RegisterTile<float, lines / 2, std::max(Rows, 16), WarpGroup>;

  enum class Way : std::uint8_t { plain, general, nvfp4 };

  /// What the feeder tells the consumers, which must all take the same way.
  struct alignas(2) Note {
    Way way;
    std::uint8_t a_tile;
  };

  /// It takes the place of the scales' overhangs, once those are spent.
  [[nodiscard]] TEGULA_DEVICE isa::SharedAddress note() const { return scales.overhangs.address(); }

  /// The consumer lane that has `line` of b and the one eight further down.
  class Lane {
   public:
    TEGULA_DEVICE Lane(const quantized::CodedLines& b, int line) : line_(line) {
      const detail::ScaleMap map{b.scales.map.layout == ScaleLayout::rows ? ScaleLayout::rows : ScaleLayout::blackwell,
                                 lines, blocks, blocks};
      const auto in_lane = static_cast<int>(b.block_of(lane_depth));
      first_scale_ = static_cast<int>(map.of_line(line) + map.of_block(Warp::thread() % 4 * in_lane));
      four_blocks_ = static_cast<int>(map.of_block(4));
    }

    /// A warp group calls it.
    template <bool IsHalf>
    TEGULA_DEVICE void multiply(Sum& sum, const WideningStage& stage, const Widen& widener, unsigned step,
                                Site site = {}) const {
      const auto word = uniform(isa::load_shared<std::uint16_t>(stage.note(), site), site);
      const auto [way, a_tile] = std::bit_cast<Note>(static_cast<std::uint16_t>(word));
      Stored stored = codes_of(stage, 0);
      const auto take = [&]<Way chosen>() {
        // One is filled while the matrix unit reads the other, where there are the registers for two.
        constexpr int buffers = Rows > 32 || IsHalf ? 1 : 2;
        constexpr int in_panel = panel_depth / Widened::cols;
        std::array<Widened, buffers> widened;
        std::array<std::uint32_t, 2> bytes{};
        TEGULA_UNROLL
        for (int part = 0; part < panels * in_panel; ++part) {
          const int panel = part / in_panel;
          if (part % in_panel == 0) {
            if (panel > 0) stored = codes_of(stage, panel);
            bytes = {scales_of<chosen>(stage, step * panels + panel, 0),
                     scales_of<chosen>(stage, step * panels + panel, 1)};
          }
          widen<chosen>(widened[part % buffers], widener, stored, bytes, part % in_panel);
          TEGULA_UNROLL
          for (int half = 0; half < (IsHalf ? 2 : 1); ++half) {
            const auto rows_of_a = stage.a[IsHalf ? half : a_tile].template col_slice<Widened::cols>(part);
            mma_abt(sum, widened[part % buffers], rows_of_a, Into::add, site);
          }
          mma_wait<buffers - 1>();
        }
        mma_wait();
      };
      if (way == Way::plain) return take.template operator()<Way::plain>();
      if constexpr (IsPacked) {
        if (way == Way::nvfp4) return take.template operator()<Way::nvfp4>();
      }
      take.template operator()<Way::general>();
    }

   private:
    using Stored = std::array<std::array<Pairs, 2>, 2>;
    /// Two of a lane's pieces.
    using Widened = RegisterTile<bf16, Sum::rows, 8 * quantized::piece_length, WarpGroup>;

    [[nodiscard]] TEGULA_DEVICE Stored codes_of(const WideningStage& stage, int panel, Site site = {}) const {
      Stored stored{};
      TEGULA_UNROLL
      for (int i = 0; i < 4; ++i) {
        const Position at{line_, static_cast<int>(Warp::thread() % 4 * lane_bytes) + 16 * (i / 2)};
        stored[i % 2][i / 2] =
            isa::load_shared<Pairs>(stage.codes.address_of(at, {8 * (i % 2), panel * 4 * lane_bytes}), site);
      }
      return stored;
    }

    /// A byte for each of the lane's blocks, in one of its lines. The panels are counted from the line's beginning.
    template <Way way>
    [[nodiscard]] TEGULA_DEVICE std::uint32_t scales_of(const WideningStage& stage, unsigned panel, int which,
                                                        Site site = {}) const {
      constexpr int in_lane = lane_depth / detail::block_length(way == Way::nvfp4 ? Format::nvfp4 : Format::mxfp8);
      using Bytes = std::tuple_element_t<in_lane / 2, std::tuple<std::uint8_t, std::uint16_t, std::uint32_t>>;
      const unsigned offset = first_scale_ + panel * in_lane % (blocks / 4) * four_blocks_ + which * 8 * blocks;
      return isa::load_shared<Bytes>(stage.scales.tile.address() + offset, site);
    }

    template <Way way>
    static TEGULA_DEVICE void widen(Widened& values, const Widen& widener, const Stored& stored,
                                    const std::array<std::uint32_t, 2>& scale_bytes, int part) {
      constexpr int words = std::tuple_size_v<typename Widen::Stored>;
      constexpr bool is_plain = way == Way::plain;
      TEGULA_UNROLL
      for (int line = 0; line < 2; ++line) {
        std::uint32_t factor = way == Way::nvfp4
                                   ? Widen::factor_of_nvfp4(scale_bytes[line], part)
                                   : widener.template factor<is_plain>(scale_bytes[line] >> (part / 2 * 8) & 255U);
        // In a format with no infinity, a code that is no number makes NaN of its whole line.
        if (is_plain && !IsPacked && widener.specials(stored[line][part % 2]) != 0) factor = ~0U;
        TEGULA_UNROLL
        for (int piece = 0; piece < 2; ++piece) {
          typename Widen::Stored eight{};
          TEGULA_UNROLL
          for (int i = 0, word = (2 * part + piece) * words; i < words; ++i, ++word)
            eight[i] = stored[line][word / 4][word % 4];
          const Pairs pairs = widener.template pairs<is_plain>(eight, factor);
          TEGULA_UNROLL
          for (int i = 0; i < 4; ++i) values.words[8 * piece + 2 * i + line] = pairs[i];
        }
      }
    }

    int line_;
    int first_scale_ = 0;
    int four_blocks_ = 0;
  };

  CodeTile codes;
  SharedArray<ATile, a_tiles> a;
  typename ScaleWalk::Buffer scales;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
