// A few rows of 16 bits by quantised weights, which are read once and widened in registers.

#include <algorithm>
#include <array>

#include "kernels/quantized/conversion/widener.hpp"
#include "kernels/quantized/product/block_output.hpp"
#include "kernels/quantized/widening/halves.hpp"
#include "tegula/gemm/tile_grid.hpp"
#include "tegula/isa/lanes.hpp"

#if !TEGULA_ON_GPU
#include "kernels/quantized/widening/kernels.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

struct WideningConfig {
  bool is_packed = false;
  int cols = 64;  ///< of the output tile, which has 16 rows
  int warp_cols = 32;
  int ways = 4;  ///< warps side by side along k
  int stages = 3;
};

/// The matrix unit takes k in any order, if both operands have it. So each of the four lanes that share a row takes 32
/// neighbours: whole blocks, in one or two loads, with scales that no other lane needs.
template <WideningConfig config>
struct WideningGemm {
  static constexpr int rows = 16;
  static constexpr int lane_depth = 32;
  static constexpr int depth = config.ways * 4 * lane_depth;
  static constexpr int codes_in_byte = config.is_packed ? 2 : 1;
  static constexpr int warps_across = config.cols / config.warp_cols;
  using Block = Warps<config.ways * warps_across>;
  /// Transposed: the instruction wants the registers of its first operand in an order that loads would not give.
  using Sum = RegisterTile<float, config.warp_cols, rows>;
  using Codes = Widener<config.is_packed>;

  // NVIDIA's lanes read together by eights, in two rows. These swizzles spread each eight over all the banks.
  static constexpr SharedLayout a_layout{256, rows * 256, isa::is_cdna ? Swizzle{4, 4, 4} : Swizzle{2, 4, 3}};
  static constexpr SharedLayout b_layout{128, config.cols * 128,
                                         isa::is_cdna       ? Swizzle{3, 4, 3}
                                         : config.is_packed ? Swizzle{1, 6, 1}
                                                            : Swizzle{1, 4, 3}};
  using AWalk = Walk<SharedTile<bf16, rows, depth, Order::row_major, a_layout>, Block, false>;
  using BWalk =
      Walk<SharedTile<std::int8_t, config.cols, depth / codes_in_byte, Order::row_major, b_layout>, Block, false>;

  struct Stage {
    typename AWalk::Buffer a;
    typename BWalk::Buffer b;
  };

  using Shared = SharedArray<Stage, config.stages>;

  struct Arguments {
    GlobalView<const bf16> a;
    bool is_half;  ///< a's bits are float16
    quantized::CodedLines b;
    Codes widener;
    BlockOutput finish;
    Batch batch;
    tile_detail::TileGrid<rows, config.cols> tiles;
    std::int64_t next_block = b.scales.map.of_block(1);
    std::int64_t next_step = b.scales.map.of_block(b.block_of(depth));

    /// Whether a lane's k is two blocks.
    [[nodiscard]] constexpr bool has_halves() const { return config.is_packed && b.scales.format == Format::nvfp4; }
  };

  static constexpr int threads = Block::threads;
  static constexpr int blocks = isa::is_cdna ? 1 : 2;

  static TEGULA_DEVICE void run(const Arguments& in, Shared stages) {
    const tile_detail::GridTile tile = in.tiles.of_this_block(in.batch);
    if (tile.row_end == 0) return;
    // Unlike `Warp::index`, this can be worked out again, and needs no register meanwhile.
    const unsigned index = Block::thread() / Warp::threads;
    const Position warp{static_cast<int>(index / warps_across), static_cast<int>(index % warps_across)};
    const Sum sum = in.is_half ? multiply<fp16>(in, tile, warp, stages) : multiply<bf16>(in, tile, warp, stages);

    // The stages are spent, and take the sums of the ways.
    const SharedArray<SharedTile<float, rows, config.cols>, config.ways> sums(stages[0].a.tile.address());
    sync_block();
    store(transposed(sums[warp.row].template col_slice<Sum::rows>(warp.col)), sum);
    sync_block();
    using Piece = RegisterTile<float, rows, 32>;
    const int piece = Warp::index();
    if (piece >= config.cols / Piece::cols) return;
    Piece total{};
    TEGULA_UNROLL
    for (int way = 0; way < config.ways; ++way) {
      Piece part;
      load(part, sums[way].template col_slice<Piece::cols>(piece));
      add(total, total, part);
    }
    const Corner corner = Corner{} + tile.corner + Position{0, piece * Piece::cols};
    isa::afresh(in).finish.write(total, {corner, isa::afresh(in).batch(tile.entry), tile.row_end});
  }

 private:
  static constexpr int ahead = config.stages - 1;
  /// Of b, that a lane has a part of.
  static constexpr int lines = Sum::bands * RowSharing::rows;
  static constexpr int pieces = lane_depth / quantized::piece_length;
  using Pairs = typename Codes::Pairs;

  /// For each line, of each half of the lane's k. Only NVFP4's differ.
  using Scales = std::array<std::array<std::uint32_t, config.is_packed ? 2 : 1>, lines>;
  using Stored = std::array<std::array<Pairs, 2 / codes_in_byte>, lines>;

  static TEGULA_DEVICE int line_of(Position warp, int line) {
    return warp.col * Sum::rows + line / RowSharing::rows * 16 + RowSharing::row(line % RowSharing::rows);
  }

  static TEGULA_DEVICE int first_of(Position warp) { return (warp.row * 4 + RowSharing::part()) * lane_depth; }

  /// A block's tile, and its steps of k.
  struct Share {
    static TEGULA_DEVICE Share of(const Arguments& in, const tile_detail::GridTile& tile) {
      return {tile, in.batch(tile.entry), in.batch.steps_of(tile.entry, ceil_div(static_cast<int>(in.a.cols), depth))};
    }

    tile_detail::GridTile tile;
    BatchOffsets entry;
    Batch::Steps steps;
  };

  /// The walks through a tile's rows of a and b, from one of its steps to the end of its share of k.
  struct Walks {
    static TEGULA_DEVICE Walks from(const Arguments& in, const Share& share, int step) {
      const auto& [tile, entry, all] = share;
      const auto [first, steps] = all;
      const int k = (first + step) * depth;
      const int k_end = std::min(static_cast<int>(in.a.cols), (first + steps) * depth);
      const auto* const codes = reinterpret_cast<const std::int8_t*>(in.b.data) + entry.b;
      return {{{in.a.data + entry.a, tile.row_end, k_end, in.a.row_stride, in.a.col_stride}, {tile.corner.row, k}},
              {{codes, in.b.lines, ceil_div(k_end, codes_in_byte), in.b.line_stride, in.b.step},
               {tile.corner.col, k / codes_in_byte}}};
    }

    AWalk a;
    BWalk b;
  };

  /// A lane's way through its scales. A step is whole tiles of any layout, so each lies as far from the last. A
  /// tile's lines of scales are under 2³¹ bytes apart.
  class ScaleWalk {
   public:
    TEGULA_DEVICE ScaleWalk(const Arguments& in, const Share& share, Position warp) {
      const tile_detail::GridTile& tile = share.tile;
      const plan::BlockScales& scales = in.b.scales;
      const int k = share.steps.first * depth + first_of(warp);
      const std::int64_t first = scales.shift_for(share.entry.b) + scales.map.of_block(in.b.block_of(k));
      const std::int64_t first_line = scales.offset_of(tile.corner.col);
      next_ = scales.data + (first + first_line);
      left_ = static_cast<int>(in.b.length) - k;
      TEGULA_UNROLL
      for (int line = 0; line < lines; ++line) {
        const std::int64_t inside = exact::lesser(in.b.lines - 1, tile.corner.col + line_of(warp, line));
        offsets_[line] = static_cast<int>(scales.offset_of(inside) - first_line);
      }
    }

    TEGULA_DEVICE Scales next(const Arguments& in) {
      Scales scales{};
      TEGULA_UNROLL
      for (int line = 0; line < lines; ++line) {
        if (left_ > 0) scales[line].front() = DeviceMachine::load(next_ + offsets_[line]);
        if (in.has_halves() && left_ > lane_depth / 2)
          scales[line].back() = DeviceMachine::load(next_ + in.next_block + offsets_[line]);
      }
      next_ += in.next_step;
      left_ -= depth;
      return scales;
    }

   private:
    const std::uint8_t* next_ = nullptr;
    std::array<int, lines> offsets_{};
    int left_ = 0;
  };

  template <class T>
  static TEGULA_DEVICE Sum multiply(const Arguments& in, const tile_detail::GridTile& tile, Position warp,
                                    Shared stages) {
    const Share share = Share::of(in, tile);
    const int steps = share.steps.count;
    const Walks walks = Walks::from(in, share, 0);
    const bool sprints = std::min(walks.a.whole_tiles(), walks.b.whole_tiles()) >= steps;
    typename AWalk::Sprint a(walks.a);
    typename BWalk::Sprint b(walks.b);
    ScaleWalk scale_walk(in, share, warp);

    Sum sum{};
    Scales next{};
    int now = 0;
    TEGULA_ROLLED
    for (int step = -ahead; step < steps; ++step) {
      const Scales scales = next;
      if (step >= 0) {
        load_wait<ahead - 1>();
        // Past here every thread's part of this stage is in place, and no warp still reads the one before.
        sync_block();
      }
      if (step >= -1) next = scale_walk.next(isa::afresh(in));
      if (step + ahead < steps && sprints) [[likely]] {
        a.template load_async<1>(stages[now].a, 0);
        b.template load_async<1>(stages[now].b, 0);
      } else if (step + ahead < steps) {
        // So that the compiler keeps nothing of this in registers.
        Walks ragged =
            Walks::from(isa::afresh(in), Share::of(isa::afresh(in), {tile.corner, uniform(tile.entry), tile.row_end}),
                        step + ahead);
        ragged.a.load_async(stages[now].a);
        ragged.b.load_async(stages[now].b);
      }
      load_commit();
      now = now == ahead ? 0 : now + 1;
      if (step >= 0) take_step<T>(sum, in, stages[now], warp, scales);
    }
    return sum;
  }

  template <class T>
  static TEGULA_DEVICE void take_step(Sum& sum, const Arguments& in, const Stage& stage, Position warp,
                                      const Scales& scales, Site site = {}) {
    Stored stored{};
    std::uint32_t doubts = 0;
    TEGULA_UNROLL
    for (int line = 0; line < lines; ++line) {
      TEGULA_UNROLL
      for (int i = 0; i < 2 / codes_in_byte; ++i) {
        const Position at{line_of(warp, 0), first_of(warp) / codes_in_byte + 16 * i};
        stored[line][i] = isa::load_shared<Pairs>(
            stage.b.tile.address_of(at, {line / RowSharing::rows * 16 + line % RowSharing::rows * 8, 0}), site);
        doubts |= in.widener.specials(stored[line][i]) | in.widener.large_scales(scales[line][0]);
      }
    }
    if (!in.has_halves() && isa::most_in_warp(doubts, site) == 0)
      return add_products<T, true>(sum, in, stage, warp, stored, scales);
    add_products<T, false>(sum, in, stage, warp, stored, scales);
  }

  template <class T, bool IsPlain>
  static TEGULA_DEVICE void add_products(Sum& sum, const Arguments& in, const Stage& stage, Position warp,
                                         const Stored& stored, const Scales& scales, Site site = {}) {
    Scales factors{};
    TEGULA_UNROLL
    for (int line = 0; line < lines; ++line)
      factors[line].fill(in.widener.template factor<IsPlain>(scales[line].front()));
    if (!IsPlain && in.has_halves()) {
      TEGULA_UNROLL
      for (int line = 0; line < lines; ++line)
        factors[line].back() = in.widener.template factor<IsPlain>(scales[line].back());
    }
    TEGULA_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      std::array<Pairs, lines> b{};
      TEGULA_UNROLL
      for (int line = 0; line < lines; ++line) {
        typename Codes::Stored codes{};
        TEGULA_UNROLL
        for (int i = 0; i < 2 / codes_in_byte; ++i) {
          const int word = piece * 2 / codes_in_byte + i;
          codes[i] = stored[line][word / 4][word % 4];
        }
        b[line] = in.widener.template pairs<IsPlain>(codes, factors[line][piece * codes_in_byte / pieces]);
      }
      std::array<Pairs, RowSharing::rows> a{};
      TEGULA_UNROLL
      for (int row = 0; row < RowSharing::rows; ++row) {
        const Position at{RowSharing::row(0), first_of(warp) + piece * quantized::piece_length};
        a[row] = Codes::to_match(isa::load_shared<Pairs>(stage.a.tile.address_of(at, {8 * row, 0}), site));
      }
      if constexpr (std::same_as<T, fp16>) {
        std::array<Pairs, RowSharing::rows> high{};
        TEGULA_UNROLL
        for (int row = 0; row < RowSharing::rows; ++row) high[row] = split_off_high_parts(a[row]);
        add_piece(sum, high, b);
      }
      add_piece(sum, a, b);
    }
  }

  template <class A, class B>
  static TEGULA_DEVICE void add_piece(Sum& sum, const A& a, const B& b) {
    constexpr int in_lane = RowSharing::rows;
    RegisterTile<bf16, rows, 32> a_tile;
    RegisterTile<bf16, Sum::rows, 32> b_tile;
    TEGULA_UNROLL
    for (int i = 0; i < 4 * in_lane; ++i) {
      a_tile.words[i] = a[i % in_lane][i / in_lane];
      TEGULA_UNROLL
      for (int band = 0; band < Sum::bands; ++band)
        b_tile.fragment(band, 0)[i] = b[band * in_lane + i % in_lane][i / in_lane];
    }
    mma_abt(sum, b_tile, a_tile);
  }
};

// A stage has 16 KB of codes, and two blocks keep 64 KB in flight. CDNA3 has room for only two stages.
constexpr WideningConfig for_nibbles{.is_packed = true, .stages = isa::is_cdna ? 2 : 3};
constexpr WideningConfig for_bytes{.warp_cols = 16, .ways = 2, .stages = isa::is_cdna ? 2 : 4};

TEGULA_KERNEL(widening_nibbles, WideningGemm<for_nibbles>);
TEGULA_KERNEL(widening_bytes, WideningGemm<for_bytes>);

#if !TEGULA_ON_GPU
namespace {

template <WideningConfig config, const Kernel& kernel>
CodeKernel widening() {
  using Gemm = WideningGemm<config>;
  const auto launch = [](const plan::MatmulProblem& problem, Device /*device*/, int resident_blocks) {
    const typename Gemm::Arguments arguments{
        view_of<const bf16>(problem.a),
        problem.a.dtype == DType::float16,
        quantized::coded_lines(problem.b.transposed(), *problem.b_blocks),
        typename Gemm::Codes(problem.b_blocks->format, detail::CodeForm::of(problem.b_blocks->format)),
        block_output(problem),
        problem.batch,
        {problem.m(), problem.n(), resident_blocks}};
    // No more groups than rows have a tile, and those tiles come first.
    Batch used = problem.batch;
    if (used.group_ends != nullptr) used.axes[0].count = std::min(used.axes[0].count, problem.m());
    return Launch(kernel, {static_cast<unsigned>(arguments.tiles.size(used))}, arguments);
  };
  return {&kernel, Gemm::rows, config.cols, Gemm::depth, launch};
}

}  // namespace
#endif

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
CodeKernel widening_kernel<isa::Facts::id>(Format format) {
  return detail::codes_in_byte(format) == 2 ? widening<for_nibbles, widening_nibbles>()
                                            : widening<for_bytes, widening_bytes>();
}
#endif

}  // namespace tegula::kernels
