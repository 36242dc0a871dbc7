// A stage of Hopper's widening product: how one warp fills it, and how a warp group multiplies it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/quantized/conversion/pieces.hpp"
#include "kernels/quantized/conversion/widener.hpp"
#include "kernels/quantized/widening/halves.hpp"
#include "tegula/isa/lanes.hpp"
#include "tegula/isa/streaming.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// 128 bytes of each of 128 lines of b, with their scales, and `Rows` of a.
///
/// The codes are the matrix unit's first operand, since only that may be in registers. It takes k in any order, if both
/// operands have it. So each of the four lanes that share a line takes 32 neighbouring bytes, which are whole blocks,
/// and a is put into the order in which those come out.
template <bool IsPacked, int Rows, bool TakesHalves>
struct WideningStage {
  using Widen = Widener<IsPacked>;
  using Pairs = typename Widen::Pairs;
  static constexpr int lines = 128;
  static constexpr int lane_bytes = 32;
  static constexpr int lane_depth = IsPacked ? 2 * lane_bytes : lane_bytes;
  static constexpr int depth = 4 * lane_depth;
  /// Of each line, that are loaded together: the least that can be copied.
  static constexpr int blocks = 16;

  using CodeTile = SharedTile<std::int8_t, lines, 4 * lane_bytes>;
  using ATile = SharedTile<bf16, Rows, depth>;
  using Band = SharedTile<bf16, std::min(Rows, 16), depth, Order::row_major, ATile::layout()>;
  using ScaleWalk = Walk<SharedTile<std::int8_t, lines, blocks>, Warp>;
  /// A warp group's half of the transposed tile.
  using Sum = RegisterTile<float, lines / 2, std::max(Rows, 16), WarpGroup>;

  struct Operands {
    GlobalView<const bf16> a;
    bool is_half;  ///< a's bits are float16
    BulkView<CodeTile> codes;
    quantized::CodedLines b;  ///< with its scales in rows, or in Blackwell's layout from the top of a tile
    Widen widener;

    [[nodiscard]] constexpr bool is_nvfp4() const { return IsPacked && b.scales.format == Format::nvfp4; }
    [[nodiscard]] constexpr bool is_tiled() const { return b.scales.map.layout != ScaleLayout::rows; }
  };

  /// The operands of one tile.
  class Source {
   public:
    TEGULA_DEVICE Source(const Operands& in, Position corner, int row_end, const BatchOffsets& entry)
        : in_(&in),
          a_(in.a.data + (entry.a + corner.row * in.a.row_stride)),
          scales_(reinterpret_cast<const std::int8_t*>(in.b.scales.data) +
                  (in.b.scales.shift_for(entry.b) + in.b.scales.offset_of(corner.col))),
          shift_(entry.b),
          rows_(std::min(int{Rows}, row_end - corner.row)),
          line_(corner.col) {}

    /// Into L2. All lanes call it, and need not wait for earlier launches.
    TEGULA_DEVICE void prefetch_step(int step) const {
      if (Warp::is_leader()) prefetch(in_->codes, codes_at(step));
      const GlobalView<const std::int8_t> scales = scales_at(step);
      TEGULA_UNROLL
      for (int first = 0; first < lines; first += Warp::threads) {
        if (const int line = first + static_cast<int>(Warp::thread()); line < scales.rows)
          isa::prefetch_early(scales.data + line * scales.row_stride);
      }
    }

    /// All lanes call it, for the ring's next stage.
    template <class Stages>
    TEGULA_DEVICE void fill(Stages& ring, int step) const {
      const auto stage = ring.wait_empty(in_->codes.bytes_at(line_));
      if (Warp::is_leader()) load_async(stage.codes, in_->codes, codes_at(step), stage.filled);
      ScaleWalk scales(scales_at(step), {});
      scales.load_async(stage.scales);
      const GlobalView<const bf16>& a = in_->a;
      TEGULA_ROLLED
      for (int row = 0; row < rows_; row += Band::rows) {
        Walk<Band, Warp, false>({a_, rows_, a.cols, a.row_stride, a.col_stride}, {row, step * depth})
            .load_async({stage.a[0].template row_slice<Band::rows>(row / Band::rows)});
      }
      load_commit();
      load_wait();
      scales.settle(stage.scales);
      Warp::sync();
      TEGULA_ROLLED
      for (int row = 0; row < rows_; row += 8) stage.reorder(row, in_->is_half);
      ring.hand_over(stage);
    }

   private:
    [[nodiscard]] TEGULA_DEVICE BulkCorner codes_at(int step) const { return {line_, step * CodeTile::cols, shift_}; }

    /// The `blocks` among which a step's lie. Blackwell's tiles are copied as they are.
    [[nodiscard]] TEGULA_DEVICE GlobalView<const std::int8_t> scales_at(int step) const {
      const quantized::CodedLines& b = in_->b;
      const auto first = static_cast<int>(b.block_of(step * depth)) / blocks * blocks;
      const auto left = std::min(int{blocks}, static_cast<int>(b.scales.map.blocks) - first);
      if (in_->is_tiled()) return {scales_ + std::int64_t{first} * lines, left * (lines / blocks), blocks, blocks, 1};
      return {scales_ + first * b.scales.map.block_stride, std::min(int{lines}, static_cast<int>(b.lines) - line_),
              left, b.scales.map.line_stride, b.scales.map.block_stride};
    }

    const Operands* in_;
    const bf16* a_;
    const std::int8_t* scales_;
    std::int64_t shift_;
    int rows_;
    int line_;
  };

  /// Where one consumer lane's scales lie in any stage.
  template <bool IsNvfp4>
  class ScalePlace {
    static constexpr int in_lane = lane_depth / detail::block_length(IsNvfp4 ? Format::nvfp4 : Format::mxfp8);

   public:
    TEGULA_DEVICE ScalePlace(const Operands& in, int line) : four_blocks_(in.is_tiled() ? 4 * lines : 4) {
      const detail::ScaleMap map{in.is_tiled() ? ScaleLayout::blackwell : ScaleLayout::rows, lines, blocks, blocks};
      first_ = static_cast<int>(map.of_line(line) + map.of_block(Warp::thread() % 4 * in_lane));
    }

    /// A byte for each of the lane's blocks, of its line or of the one eight further down.
    [[nodiscard]] TEGULA_DEVICE std::uint32_t load(const WideningStage& stage, unsigned step, int which,
                                                   Site site = {}) const {
      using Bytes = std::tuple_element_t<in_lane / 2, std::tuple<std::uint8_t, std::uint16_t, std::uint32_t>>;
      const unsigned offset = first_ + step * in_lane % (blocks / 4) * four_blocks_ + which * 8 * blocks;
      return isa::load_shared<Bytes>(stage.scales.tile.address() + offset, site);
    }

   private:
    int four_blocks_;
    int first_ = 0;
  };

  /// Adds the products of this lane's `line`, and of the one eight further down. A warp group calls it.
  template <bool IsHalf, bool IsNvfp4>
  TEGULA_DEVICE void multiply(Sum& sum, const Widen& widener, int line, const ScalePlace<IsNvfp4>& place, int step,
                              Site site = {}) const {
    const std::array scale_bytes{place.load(*this, step, 0), place.load(*this, step, 1)};
    std::array<std::array<Pairs, 2>, 2> stored{};
    std::uint32_t doubts = 0;
    TEGULA_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Position at{line, static_cast<int>(Warp::thread() % 4 * lane_bytes) + 16 * (i / 2)};
      stored[i % 2][i / 2] = isa::load_shared<Pairs>(codes.address_of(at, {8 * (i % 2), 0}), site);
      doubts |= widener.specials(stored[i % 2][i / 2]) | widener.large_scales(scale_bytes[i % 2]);
    }
    const bool is_plain = !IsNvfp4 && isa::most_in_warp(doubts & 0x80808080U, site) == 0;

    // One is filled while the matrix unit reads the other, where the sum leaves the registers for two.
    constexpr int buffers = Rows > 32 ? 1 : 2;
    std::array<RegisterTile<bf16, Sum::rows, 64, WarpGroup>, buffers> widened;
    TEGULA_UNROLL
    for (int part = 0; part < depth / 64; ++part) {
      auto& values = widened[part % buffers];
      if (is_plain) [[likely]] {
        widen<true, false>(values, widener, stored, scale_bytes, part);
      } else {
        widen<false, IsNvfp4>(values, widener, stored, scale_bytes, part);
      }
      TEGULA_UNROLL
      for (int half = 0; half < (IsHalf ? 2 : 1); ++half)
        tile_detail::warp_group_product(sum, values, a[half].template col_slice<64>(part), Into::add, site);
      mma_wait<(buffers - 1) * (IsHalf ? 2 : 1)>();
    }
    mma_wait();
  }

  CodeTile codes;
  SharedArray<ATile, TakesHalves ? 2 : 1> a;
  typename ScaleWalk::Buffer scales;

 private:
  static constexpr int piece_length = quantized::piece_length;
  static constexpr int pieces = lane_depth / piece_length;

  /// A part is two of a lane's pieces.
  template <bool IsPlain, bool IsNvfp4, class Tile, class Stored>
  static TEGULA_DEVICE void widen(Tile& values, const Widen& widener, const Stored& stored,
                                  const std::array<std::uint32_t, 2>& scale_bytes, int part) {
    constexpr int words = std::tuple_size_v<typename Widen::Stored>;
    TEGULA_UNROLL
    for (int line = 0; line < 2; ++line) {
      const std::uint32_t factor = IsNvfp4
                                       ? Widen::factor_of_nvfp4(scale_bytes[line], part)
                                       : widener.template factor<IsPlain>(scale_bytes[line] >> (part / 2 * 8) & 255U);
      TEGULA_UNROLL
      for (int piece = 0; piece < 2; ++piece) {
        typename Widen::Stored eight{};
        TEGULA_UNROLL
        for (int i = 0, word = (2 * part + piece) * words; i < words; ++i, ++word)
          eight[i] = stored[line][word / 4][word % 4];
        const Pairs pairs = widener.template pairs<IsPlain>(eight, factor);
        TEGULA_UNROLL
        for (int i = 0; i < 4; ++i) values.words[8 * piece + 2 * i + line] = pairs[i];
      }
    }
  }

  /// Of eight rows, in place. The matrix unit's eight neighbours along k are one pair from each of the four lanes.
  TEGULA_DEVICE void reorder(int first_row, bool is_half, Site site = {}) const {
    // So that the compiler keeps none of these addresses from one stage to the next.
    const auto row = static_cast<int>(uniform(first_row, site) + Warp::thread() % 8);
    const auto piece = static_cast<int>(Warp::thread() / 8);
    using Four = std::array<Pairs, 4>;  // the same piece of each lane
    std::array<Four, pieces / 4> x{};
    TEGULA_UNROLL
    for (int i = 0; i < pieces; ++i) {
      const Position further{0, i % 4 * lane_depth + i / 4 * 4 * piece_length};
      x[i / 4][i % 4] = isa::load_shared<Pairs>(a[0].address_of({row, piece * piece_length}, further), site);
    }
    Warp::sync(site);
    TEGULA_UNROLL
    for (int i = 0; i < pieces / 4; ++i) {
      const auto store_into = [&](const ATile& tile, const Four& from) {
        TEGULA_UNROLL
        for (int pair = 0; pair < 4; ++pair) {
          Pairs across{};
          TEGULA_UNROLL
          for (int lane = 0; lane < 4; ++lane) across[lane] = Widen::to_match(from[lane])[pair];
          const Position further{0, (16 * i + pair) * piece_length};
          isa::store_shared(tile.address_of({row, 4 * piece * piece_length}, further), across, site);
        }
      };
      if (TakesHalves && is_half) {
        Four high{};
        TEGULA_UNROLL
        for (int lane = 0; lane < 4; ++lane) high[lane] = split_off_high_parts(x[i][lane]);
        store_into(a[1], high);
      }
      store_into(a[0], x[i]);
    }
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
