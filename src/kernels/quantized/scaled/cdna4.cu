// Codes by codes on CDNA4, whose matrix instruction applies the scales itself.

#include <algorithm>
#include <array>

#include "kernels/quantized/scaled/slots.hpp"
#include "tegula/gemm/tile_grid.hpp"
#include "tegula/isa/scaled_mfma.hpp"
#include "tegula/tile/cdna/direct_walk.hpp"

#if !TEGULA_ON_GPU
#include "kernels/quantized/scaled/kernels.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The codes are as `DirectWalk` needs them, and the scales are in CDNA4's layout. A step is one tile of those deep, so
/// a lane loads a word of scales for each 32 lines and hands it to the instruction as it is. Past the end of k the
/// codes arrive as zeros, and the padding's zeros keep them so.
///
/// A wave takes a whole step into registers. One stage then suffices, and two blocks fit.
struct ScaledGemm {
  static constexpr int side = 128;
  static constexpr int wave_side = 64;
  static constexpr int depth = 256;
  using Block = Warps<4>;
  using Sum = RegisterTile<float, wave_side, wave_side>;

  struct Shared {
    OperandTile<std::int8_t, side, depth> a;
    OperandTile<std::int8_t, side, depth> b;
  };

  struct Arguments {
    quantized::CodedLines a;
    quantized::CodedLines b;
    BlockOutput finish;
    Batch batch;
    tile_detail::TileGrid<side, side> tiles;
  };

  static constexpr int threads = Block::threads;
  static constexpr int blocks = 2;

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const tile_detail::GridTile tile = in.tiles.of_this_block(in.batch);
    if (tile.row_end == 0) return;
    const Position wave{Warp::index() / 2 * wave_side, Warp::index() % 2 * wave_side};
    const BatchOffsets entry = in.batch(tile.entry);
    const Start a = Start::of(in.a, entry.a, tile.corner.row, tile.row_end, wave.row);
    const Start b = Start::of(in.b, entry.b, tile.corner.col, in.b.lines, wave.col);
    Sum sum{};
    with_format(in.a.scales.format, [&]<Format A>() {
      with_format(in.b.scales.format, [&]<Format B>() {
        multiply(sum, Side<A>(a, shared.a.address()), Side<B>(b, shared.b.address()),
                 ceil_div(static_cast<int>(in.a.length), depth));
      });
    });
    isa::afresh(in).finish.write(sum, {Corner{} + tile.corner + wave, isa::afresh(in).batch(tile.entry), tile.row_end});
  }

 private:
  static constexpr int fragments = wave_side / 16;
  static constexpr int scale_words = wave_side / 32;

  /// Where a wave's walk through one operand begins.
  struct Start {
    static TEGULA_DEVICE Start of(const quantized::CodedLines& coded, std::int64_t shift, int first, std::int64_t end,
                                  int wave_line) {
      Start start{.codes = {reinterpret_cast<const std::int8_t*>(coded.data) + (shift + first * coded.line_stride),
                            end - first, coded.is_packed() ? coded.length / 2 : coded.length, coded.line_stride, 1},
                  .wave_line = wave_line};
      const plan::BlockScales& scales = coded.scales;
      const std::int64_t slot = slot_of(scales, first);
      TEGULA_UNROLL
      for (int i = 0; i < scale_words; ++i) {
        // Lines past the last tile of scales give no result.
        const std::int64_t line = exact::lesser(slot + wave_line + 32 * i, scales.map.lines - 32);
        start.scales[i] =
            reinterpret_cast<const std::uint32_t*>(scales.data + (scales.shift_for(shift) + line * scales.map.blocks)) +
            Warp::thread();
      }
      return start;
    }

    GlobalView<const std::int8_t> codes;
    int wave_line;
    std::array<const std::uint32_t*, scale_words> scales{};
  };

  template <Format format>
  struct Side {
    using Tile = OperandTile<std::int8_t, side, depth / detail::codes_in_byte(format)>;
    /// For each half of the step, and each fragment.
    using Operands = std::array<std::array<isa::ScaledOperand, fragments>, 2>;

    TEGULA_DEVICE Side(const Start& first, isa::SharedAddress address)
        : start(first), tile(address), walk(first.codes, {}) {}

    TEGULA_DEVICE void fetch(int step) {
      issue(walk.fetches(tile));
      TEGULA_UNROLL
      for (int i = 0; i < scale_words; ++i) scales[i] = DeviceMachine::load(start.scales[i] + step * Warp::threads);
    }

    [[nodiscard]] TEGULA_DEVICE Operands read(Site site = {}) const {
      const Position mine{start.wave_line + RowSharing::row(0), 16 * RowSharing::part()};
      const auto quad = [&](int line, int byte) {
        return isa::load_shared<isa::Quad>(tile.address_of(mine, {line, byte}), site);
      };
      Operands operands{};
      TEGULA_UNROLL
      for (int i = 0; i < 2 * fragments; ++i) {
        isa::ScaledOperand& operand = operands[i / fragments][i % fragments];
        const Position at{i % fragments * 16, i / fragments * Tile::cols / 2};
        operand.first = quad(at.row, at.col);
        if constexpr (format != Format::mxfp4) operand.second = quad(at.row, at.col + 64);
        operand.scales = scales[i % fragments / 2];
      }
      return operands;
    }

    Start start;
    Tile tile;
    DirectWalk<Tile, Block> walk;
    std::array<std::uint32_t, scale_words> scales{};
  };

  template <class Visitor>
  static TEGULA_DEVICE void with_format(Format format, const Visitor& visit) {
    if (format == Format::mxfp4) return visit.template operator()<Format::mxfp4>();
    if (format == Format::mxfp8) return visit.template operator()<Format::mxfp8>();
    visit.template operator()<Format::mxfp8_e5m2>();
  }

  template <Format A, Format B>
  static TEGULA_DEVICE void multiply(Sum& sum, Side<A> a, Side<B> b, int steps, Site site = {}) {
    a.fetch(0);
    b.fetch(0);
    TEGULA_ROLLED
    for (int step = 1; step <= steps; ++step) {
      wait_for_fetches();
      sync_block();
      const auto of_a = a.read();
      const auto of_b = b.read();
      if (step < steps) {
        sync_block();
        a.fetch(step);
        b.fetch(step);
      }
      isa::each_index<2 * fragments * fragments>([&]<class Index>(Index /*index*/) {
        constexpr int half = Index::value / (fragments * fragments);
        constexpr int row = Index::value / fragments % fragments;
        constexpr int col = Index::value % fragments;
        float* const words = sum.fragment(row, col);
        isa::Registers<float, 4> sums{words[0], words[1], words[2], words[3]};
        // With the operands swapped, a lane's sums lie along a row.
        isa::scaled_mfma<B, A, 2 * half + col % 2, 2 * half + row % 2>(sums, of_b[half][col], of_a[half][row], site);
        TEGULA_UNROLL
        for (int i = 0; i < 4; ++i) words[i] = sums[i];
      });
    }
  }
};

TEGULA_KERNEL(scaled_128x128, ScaledGemm);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
std::optional<CodeKernel> scaled_on_cdna4(Format a, Format b) {
  if (!(is_mxfp8(a) || a == Format::mxfp4) || !(is_mxfp8(b) || b == Format::mxfp4)) return std::nullopt;
  const auto launch = [](const plan::MatmulProblem& problem, Device /*device*/, int resident_blocks) {
    const ScaledGemm::Arguments arguments{quantized::coded_lines(problem.a, *problem.a_blocks),
                                          quantized::coded_lines(problem.b.transposed(), *problem.b_blocks),
                                          block_output(problem),
                                          problem.batch,
                                          {problem.m(), problem.n(), resident_blocks}};
    return Launch(scaled_128x128, {static_cast<unsigned>(arguments.tiles.size(problem.batch))}, arguments);
  };
  return CodeKernel{&scaled_128x128, ScaledGemm::side, ScaledGemm::side, ScaledGemm::depth, launch};
}
#endif

}  // namespace tegula::kernels
