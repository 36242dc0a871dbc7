// For small products with a vector or two. No tile of the matrix unit would spread them over the device, and their time
// is mostly trips to memory.

#include <array>

#include "kernels/gemm/pyramid/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Each warp takes one row of a along all the rows of b, with its lanes side by side along k. Both must be contiguous
/// along k, and b must have at most `config.cols` rows.
template <class T, PyramidConfig config, class Output>
struct DotGemm {
  static constexpr int threads = Warps<config.rows>::threads;
  static constexpr int blocks = config.blocks;
  static constexpr bool starts_early = true;

  using Arguments = tile_detail::TiledProduct<T, config.rows, config.cols, Output>;
  struct Shared {};

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    const tile_detail::GridTile tile = in.tiles.of_this_block(in.batch);
    const int row = tile.corner.row + Warp::index();
    const OutputPlace place{{row, 0}, in.batch(tile.entry), row + 1};
    const auto [first, steps] = in.steps_of(tile, config.depth);
    wait_for_earlier_launches();
    if (row >= tile.row_end) return;

    std::array<float, config.cols> sums{};
    TEGULA_ROLLED
    for (int step = first; step < first + steps; ++step) {
      const Line a = load_line(shifted(in.a, place.entry.a), row, step);
      TEGULA_UNROLL
      for (int col = 0; col < config.cols; ++col) {
        const Line b = load_line(shifted(in.b, place.entry.b), col, step);
        TEGULA_UNROLL
        for (int i = 0; i < in_lane; ++i) sums[col] += isa::widen(a[i]) * isa::widen(b[i]);
      }
    }
    in.finish.write(over_lanes(sums), place);
  }

 private:
  static constexpr int in_lane = config.depth / Warp::threads;
  using Line = std::array<T, in_lane>;
  using Piece = RegisterTile<float, 16, 16>;
  static_assert(config.cols <= Piece::run, "DotGemm: a row of the result must be one lane's run");

  /// This lane's share of one step of a row, with zeros past the edges.
  static TEGULA_DEVICE Line load_line(const GlobalView<const T>& view, int row, int step) {
    const int first = step * config.depth + static_cast<int>(Warp::thread());
    const int left = row < view.rows ? static_cast<int>(view.cols) - first : 0;
    const T* data = view.data + (row * view.row_stride + first);
    Line line{};
    TEGULA_UNROLL
    for (int i = 0; i < in_lane; ++i) {
      if (i * Warp::threads < left) line[i] = isa::load_global(data + i * Warp::threads, {});
    }
    return line;
  }

  /// The piece begins with the sums over all lanes. Its other elements lie past the row or the last column.
  static TEGULA_DEVICE Piece over_lanes(std::array<float, config.cols> sums) {
    Piece piece{};
    TEGULA_UNROLL
    for (int col = 0; col < config.cols; ++col) {
      TEGULA_UNROLL
      for (unsigned lanes = 1; lanes < Warp::threads; lanes *= 2) sums[col] += isa::shuffle_xor(sums[col], lanes, {});
      piece.set_word(col, sums[col]);
    }
    return piece;
  }
};

/// A step is one trip to memory, and as long as the registers allow.
constexpr PyramidConfig dots{
    .rows = 4, .cols = 2, .depth = 768, .stages = 1, .warp_rows = 1, .warp_cols = 2, .blocks = 4, .shifts_lines = true};

#define TEGULA_INSTANCES(X)                                     \
  X(pyramid_dots_bf16, DotGemm<bf16, dots, LinearOutput<bf16>>) \
  X(pyramid_dots_fp16, DotGemm<fp16, dots, LinearOutput<fp16>>)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PyramidFamilies dot_pyramids() {
  const auto refusal = [](const plan::MatmulProblem& problem) -> Refusal {
    if (problem.n() > dots.cols) return detail::concat("the result's shorter side must be at most ", dots.cols);
    if (problem.k() <= 1 || (problem.a.col_stride == 1 && problem.b.row_stride == 1)) return std::nullopt;
    return "both operands must be contiguous along k";
  };
  return {{.instances = {TEGULA_INSTANCES(TEGULA_LIST)},
           .loop = "dots",
           .takes_any_order = true,
           .turn = with_short_side_in_cols,
           .own_refusal = refusal}};
}
#endif

}  // namespace tegula::kernels
