// For plain products with a k of a few elements. Their time is that of storing the result, and a tile of the matrix
// unit would reach L2 in pieces of a sector or less.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/gemm/pyramid/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Adds an outer product for each of k. A warp's lanes lie side by side along its rows, with pairs of columns that are
/// aligned words of the result. That must be T, of 16 bits, with contiguous rows.
template <class T, PyramidConfig config, class Output>
struct OuterGemm {
  static constexpr int warps = config.rows / config.warp_rows;
  static constexpr int threads = Warps<warps>::threads;
  static constexpr int blocks = config.blocks;
  static constexpr bool starts_early = true;

  using Arguments = tile_detail::TiledProduct<T, config.rows, config.cols, Output>;
  struct Shared {};

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    const tile_detail::GridTile tile = in.tiles.of_this_block(in.batch);
    const BatchOffsets entry = in.batch(tile.entry);
    const int row = tile.corner.row + Warp::index();
    const int rows = ceil_div(std::max(tile.row_end - row, 0), warps);
    const auto out = Output::template as<T>(in.finish.out);
    T* const line = out.data + (entry.out + row * out.row_stride);
    const Columns columns = columns_of(tile.corner.col, line);
    wait_for_earlier_launches();
    if (rows == 0) return;

    Sums sums{};
    const T* a = in.a.data + (entry.a + row * in.a.row_stride);
    const T* b = in.b.data + entry.b;
    TEGULA_ROLLED
    for (int k = 0; k < static_cast<int>(in.a.cols); ++k, a += in.a.col_stride, b += in.b.col_stride) {
      std::array<float, in_lane> of_b{};
      TEGULA_UNROLL
      for (int j = 0; j < in_lane; ++j)
        of_b[j] = load_if(columns[j] < static_cast<int>(out.cols), b + columns[j] * in.b.row_stride);
      TEGULA_UNROLL
      for (int i = 0; i < config.warp_rows; ++i) {
        const float of_a = load_if(i < rows, a + i * warps * in.a.row_stride);
        TEGULA_UNROLL
        for (int j = 0; j < in_lane; ++j) sums[j][i] = std::fma(of_a, of_b[j], sums[j][i]);
      }
    }
    const GlobalView<T> mine{line, rows, out.cols, warps * out.row_stride, 1};
    TEGULA_UNROLL
    for (int j = 0; j < in_lane; j += 2) store_pair(mine, sums, columns, j, in.finish.alpha);
  }

 private:
  static constexpr int in_lane = config.cols / Warp::threads;
  using Columns = std::array<int, in_lane>;
  using Sums = std::array<std::array<float, config.warp_rows>, in_lane>;
  static_assert(warps % 2 == 0, "OuterGemm: a warp's rows must be an even number apart, to be aligned alike");

  /// Where a row begins in the middle of a word, each lane moves one column on, and the last takes the first.
  static TEGULA_DEVICE Columns columns_of(int first, const T* line) {
    const auto shift = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(line) / sizeof(T) % 2);
    Columns columns{};
    TEGULA_UNROLL
    for (int j = 0; j < in_lane; ++j)
      columns[j] =
          first + static_cast<int>((2 * (j / 2 * Warp::threads + Warp::thread()) + j % 2 + shift) % config.cols);
    return columns;
  }

  static TEGULA_DEVICE float load_if(bool is_inside, const T* address) {
    return isa::widen(is_inside ? isa::load_global(address, {}) : T{});
  }

  static TEGULA_DEVICE void store_pair(const GlobalView<T>& view, const Sums& sums, const Columns& columns, int j,
                                       float alpha) {
    const int cols = static_cast<int>(view.cols);
    const auto store_column = [&]<class Word>(int col, Word /*type*/, unsigned shift) {
      T* address = view.data + col;
      TEGULA_UNROLL
      for (int i = 0; i < config.warp_rows; ++i, address += view.row_stride) {
        const std::uint32_t pair = isa::narrow_pair<T>(alpha * sums[j][i], alpha * sums[j + 1][i]);
        if (i < static_cast<int>(view.rows))
          isa::store_global(reinterpret_cast<Word*>(address), static_cast<Word>(pair >> shift), {});
      }
    };
    if (columns[j] < columns[j + 1] && columns[j + 1] < cols) return store_column(columns[j], std::uint32_t{}, 0);
    if (columns[j] < cols) store_column(columns[j], std::uint16_t{}, 0);
    if (columns[j + 1] < cols) store_column(columns[j + 1], std::uint16_t{}, 16);
  }
};

/// The depth is the longest k that it takes.
constexpr PyramidConfig outer{.rows = 32,
                              .cols = 128,
                              .depth = 16,
                              .stages = 1,
                              .warp_rows = 8,
                              .warp_cols = 128,
                              .blocks = 6,
                              .shifts_lines = true};

#define TEGULA_INSTANCES(X)                                                     \
  X(pyramid_outer_bf16, OuterGemm<bf16, outer, tile_detail::LinearTerms<bf16>>) \
  X(pyramid_outer_fp16, OuterGemm<fp16, outer, tile_detail::LinearTerms<fp16>>)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PyramidFamilies outer_pyramids() {
  const auto refusal = [](const plan::MatmulProblem& problem) -> Refusal {
    if (problem.k() > outer.depth) return detail::concat("k must be at most ", outer.depth);
    if (problem.out.dtype != problem.a.dtype || (problem.out.col_stride != 1 && problem.n() > 1 && problem.m() > 0))
      return "the result must have the operands' type, and contiguous rows or columns";
    if (problem.beta != 0 || problem.activation != Activation::none ||
        problem.bias.rows + problem.a_scale.rows + problem.b_scale.rows > 0)
      return "it takes no beta, bias, scale or activation";
    return std::nullopt;
  };
  return {{.instances = {TEGULA_INSTANCES(TEGULA_LIST)},
           .loop = "outer",
           .takes_any_order = true,
           .splits = false,
           .own_refusal = refusal}};
}
#endif

}  // namespace tegula::kernels
