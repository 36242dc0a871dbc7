// How one warp fills a stage of Hopper's widening product.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "kernels/quantized/widening/halves.hpp"
#include "kernels/quantized/widening/hopper_stage.hpp"
#include "tegula/isa/lanes.hpp"
#include "tegula/isa/streaming.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class Stage>
struct WideningOperands {
  GlobalView<const bf16> a;  ///< in whole, aligned chunks of 16 bytes
  /// With its scales in contiguous rows, or in Blackwell's layout from the top of a tile.
  quantized::CodedLines b;
  typename Stage::Widen widener;
  bool is_half;           ///< a's bits are float16
  bool are_scales_whole;  ///< as a is
  BulkView<typename Stage::CodeTile> codes;
};

/// All lanes call each function. The warp runs alone, so all its instructions count towards a stage's latency.
template <class Stage>
class WideningFeeder {
  using Pairs = typename Stage::Pairs;
  using Way = typename Stage::Way;
  static constexpr int lines = Stage::lines;
  static constexpr int blocks = Stage::blocks;

 public:
  TEGULA_DEVICE WideningFeeder(const WideningOperands<Stage>& in, int ring, bool is_first)
      : in_(&in), stage_(tile_detail::shared_at<Stage>(0)), barrier_(1 + ring), is_first_(is_first) {}

  TEGULA_DEVICE void begin_tile(Position corner, int row_end, const BatchOffsets& entry) {
    const plan::BlockScales& scales = in_->b.scales;
    a_ = in_->a.data + (entry.a + corner.row * in_->a.row_stride);
    // In both layouts, a tile's first line is so many strides down.
    scales_ = reinterpret_cast<const std::int8_t*>(scales.data) +
              (scales.shift_for(entry.b) +
               (scales.first_line + corner.col) * (is_tiled() ? scales.map.blocks : scales.map.line_stride));
    shift_ = entry.b;
    rows_ = std::min(int{Stage::rows}, row_end - corner.row);
    line_ = corner.col;
  }

  /// The two feeders of a ring share out the bringing of its first step into L2. They need not wait for earlier
  /// launches.
  TEGULA_DEVICE void prefetch_b(int step) const {
    if (is_first_) {
      if (Warp::is_leader()) prefetch(in_->codes, codes_at(step));
      return;
    }
    const GlobalView<const std::int8_t> scales = scales_at(step);
    TEGULA_UNROLL
    for (int first = 0; first < lines; first += Warp::threads) {
      const int line = std::min(first + static_cast<int>(Warp::thread()), static_cast<int>(scales.rows) - 1);
      isa::prefetch_early(scales.data + line * scales.row_stride);
    }
  }

  /// The ring's next stage, which must always be the same one. Where a has a spare tile, that is filled while the
  /// consumers still have the stage.
  template <class Stages>
  TEGULA_DEVICE void fill(Stages& ring, int step, Site site = {}) {
    const bool is_new = std::exchange(is_new_, false);
    // Memory serves a block in order, so the first step's requests go before the second's.
    if (is_new && !is_first_) isa::pace<true>(barrier_, 2 * Warp::threads, site);
    const bool is_ahead = Stage::a_tiles > 1 && !is_new && !in_->is_half;
    if (is_ahead) a_tile_ ^= 1;
    if (!is_ahead) start_b(ring, step);
    start_a(step);
    if (is_new && is_first_) isa::pace<false>(barrier_, 2 * Warp::threads, site);
    finish_a();
    if (is_ahead) {
      start_b(ring, step);
      load_commit();
      load_wait();
    }
    if (!in_->are_scales_whole) typename Stage::ScaleWalk(scales_at(step), {}).settle(stage_.scales);
    leave_note();
    ring.hand_over({stage_, filled_});
  }

 private:
  [[nodiscard]] TEGULA_DEVICE bool is_tiled() const { return in_->b.scales.map.layout != ScaleLayout::rows; }

  [[nodiscard]] TEGULA_DEVICE BulkCorner codes_at(int step) const {
    return {line_, step * Stage::CodeTile::cols, shift_};
  }

  /// The `blocks` among which a step's lie. Blackwell's tiles are copied as they are.
  [[nodiscard]] TEGULA_DEVICE GlobalView<const std::int8_t> scales_at(unsigned step) const {
    const quantized::CodedLines& b = in_->b;
    const auto first = static_cast<int>(step * static_cast<unsigned>(b.block_of(Stage::depth)) / blocks * blocks);
    const int left = std::min(int{blocks}, static_cast<int>(b.scales.map.blocks) - first);
    if (is_tiled()) return {scales_ + std::int64_t{first} * lines, left * (lines / blocks), blocks, blocks, 1};
    return {scales_ + first, std::min(int{lines}, static_cast<int>(b.lines) - line_), left, b.scales.map.line_stride,
            1};
  }

  template <class AnyWalk, class T>
  static TEGULA_DEVICE void copy_whole_chunks(const typename AnyWalk::Buffer& to, const GlobalView<const T>& from) {
    typename AnyWalk::Sprint(AnyWalk(from, {})).template load_async<1>(to, 0);
  }

  TEGULA_DEVICE void start_scales(int step) const {
    if (!in_->are_scales_whole) return typename Stage::ScaleWalk(scales_at(step), {}).load_async(stage_.scales);
    copy_whole_chunks<Walk<decltype(stage_.scales.tile), Warp, false>>({stage_.scales.tile}, scales_at(step));
  }

  /// The scales go first, or they would wait behind the codes.
  template <class Stages>
  TEGULA_DEVICE void start_b(Stages& ring, int step) {
    const auto stage = ring.wait_empty(in_->codes.bytes_at(line_));
    stage_ = stage;
    filled_ = stage.filled;
    start_scales(step);
    if (Warp::is_leader()) load_async(stage.codes, in_->codes, codes_at(step), stage.filled);
  }

  TEGULA_DEVICE void start_a(int step) const {
    const int first = step * Stage::depth;
    copy_whole_chunks<Walk<typename Stage::ATile, Warp, false>, bf16>(
        {stage_.a[a_tile_]}, {a_ + first, rows_, in_->a.cols - first, in_->a.row_stride, 1});
    load_commit();
  }

  TEGULA_DEVICE void finish_a() const {
    load_wait();
    Warp::sync();
    TEGULA_ROLLED
    for (int row = 0; row < rows_; row += 8) {
      TEGULA_UNROLL
      for (int panel = 0; panel < Stage::panels; ++panel) reorder(row, panel);
    }
  }

  /// Each lane reads the scales that it has copied.
  TEGULA_DEVICE void leave_note(Site site = {}) const {
    std::uint32_t large = 0;
    TEGULA_UNROLL
    for (int first = 0; first < lines; first += Warp::threads) {
      const auto at = stage_.scales.tile.address_of({static_cast<int>(Warp::thread()), 0}, {first, 0});
      TEGULA_UNROLL
      for (const std::uint32_t word : isa::load_shared<Pairs>(at, site)) large |= in_->widener.large_scales(word);
    }
    const bool is_plain = isa::most_in_warp(large, site) == 0 && !in_->b.form.has_infinity;
    const Way way = in_->b.scales.format == Format::nvfp4 ? Way::nvfp4 : is_plain ? Way::plain : Way::general;
    if (Warp::thread() == 0)
      isa::store_shared(stage_.note(), typename Stage::Note{way, static_cast<std::uint8_t>(a_tile_)}, site);
  }

  /// Eight rows of a panel, in place. The matrix unit's eight neighbours along k are one pair from each of the four
  /// lanes.
  TEGULA_DEVICE void reorder(int first_row, int panel, Site site = {}) const {
    constexpr int length = quantized::piece_length;
    constexpr int pieces = Stage::lane_depth / length;
    // So that the compiler keeps none of these addresses from one stage to the next.
    const auto row = static_cast<int>(uniform(first_row, site) + Warp::thread() % 8);
    const auto piece = static_cast<int>(Warp::thread() / 8);
    const auto a = stage_.a[a_tile_].template col_slice<Stage::panel_depth>(panel);
    using Four = std::array<Pairs, 4>;  // the same piece of each lane
    std::array<Four, pieces / 4> x{};
    TEGULA_UNROLL
    for (int i = 0; i < pieces; ++i) {
      const Position further{0, i % 4 * Stage::lane_depth + i / 4 * 4 * length};
      x[i / 4][i % 4] = isa::load_shared<Pairs>(a.address_of({row, piece * length}, further), site);
    }
    Warp::sync(site);
    TEGULA_UNROLL
    for (int i = 0; i < pieces / 4; ++i) {
      const auto store_into = [&](const auto& tile, const Four& from) {
        TEGULA_UNROLL
        for (int pair = 0; pair < 4; ++pair) {
          Pairs across{};
          TEGULA_UNROLL
          for (int lane = 0; lane < 4; ++lane) across[lane] = Stage::Widen::to_match(from[lane])[pair];
          isa::store_shared(tile.address_of({row, 4 * piece * length}, {0, (16 * i + pair) * length}), across, site);
        }
      };
      if (Stage::a_tiles > 1 && in_->is_half) {
        Four high{};
        TEGULA_UNROLL
        for (int lane = 0; lane < 4; ++lane) high[lane] = split_off_high_parts(x[i][lane]);
        store_into(stage_.a[1].template col_slice<Stage::panel_depth>(panel), high);
      }
      store_into(a, x[i]);
    }
  }

  const WideningOperands<Stage>* in_;
  Stage stage_;
  Arrival filled_;
  int barrier_;
  bool is_first_;  ///< of its ring's two
  bool is_new_ = true;
  int a_tile_ = 0;
  // Of the tile in hand.
  const bf16* a_ = nullptr;
  const std::int8_t* scales_ = nullptr;
  std::int64_t shift_ = 0;
  int rows_ = 0;
  int line_ = 0;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
