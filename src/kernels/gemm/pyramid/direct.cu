// For products whose k is shorter than one stage of the others, or is cut into slices that are.

#include "kernels/gemm/pyramid/instances.hpp"
#include "tegula/gemm/tile_grid.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The pyramid without its shared memory, for a k or a slice of it so short that nothing would be fetched ahead: each
/// warp loads its operands from any strides straight into registers. T has 16 bits.
template <class T, PyramidConfig config, class Output>
struct DirectGemm {
  static constexpr int warps_across = config.cols / config.warp_cols;
  static constexpr int threads = Warps<config.rows / config.warp_rows * warps_across>::threads;
  static constexpr int blocks = config.blocks;
  static constexpr bool starts_early = true;

  using Arguments = tile_detail::TiledProduct<T, config.rows, config.cols, Output>;
  struct Shared {};

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    const tile_detail::GridTile tile = in.tiles.of_this_block(in.batch);
    const Position warp{Warp::index() / warps_across * config.warp_rows,
                        Warp::index() % warps_across * config.warp_cols};
    const OutputPlace place{Corner{} + tile.corner + warp, in.batch(tile.entry), tile.row_end};
    const auto [first, steps] = in.steps_of(tile, config.depth);
    wait_for_earlier_launches();
    if (place.corner.row >= tile.row_end || place.corner.col >= in.b.rows) return;

    RegisterTile<SumOf<T>, config.warp_rows, config.warp_cols> sum{};
    TEGULA_ROLLED
    for (int step = first; step < first + steps; ++step) {
      RegisterTile<T, config.warp_rows, config.depth> a;
      RegisterTile<T, config.warp_cols, config.depth> b;
      load(a, shifted(in.a, place.entry.a), {place.corner.row, step * config.depth});
      load(b, shifted(in.b, place.entry.b), {place.corner.col, step * config.depth});
      mma_abt(sum, a, b);
    }
    in.finish.write(sum, place);
  }
};

constexpr PyramidConfig direct{.rows = 32,
                               .cols = 64,
                               .depth = 16,
                               .stages = 1,
                               .warp_rows = 16,
                               .warp_cols = 32,
                               .blocks = 4,
                               .shifts_lines = true};

#define TEGULA_INSTANCES(X)                                            \
  X(pyramid_direct_bf16, DirectGemm<bf16, direct, LinearOutput<bf16>>) \
  X(pyramid_direct_fp16, DirectGemm<fp16, direct, LinearOutput<fp16>>)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PyramidFamilies direct_pyramids() {
  return {{.instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .loop = "direct", .takes_any_order = true}};
}
#endif

}  // namespace tegula::kernels
