// The same product in tiles. Now it takes any size and any strides, and the simulator can run it.

#include <tegula/tile.hpp>

using namespace tegula;

struct TileProduct {
  static constexpr int tile = 64;
  static constexpr int depth = 32;
  using Block = Warps<4>;
  static constexpr int threads = Block::threads;

  struct Arguments {
    GlobalView<fp16> a, b;
    GlobalView<float> out;
  };

  struct Shared {
    SharedTile<fp16, tile, depth> a, b;
  };

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const Corner corner{block_index().y * tile, block_index().x * tile};
    RegisterTile<float, 16, tile> sum{};
    for (int k = 0; k < in.a.cols; k += depth) {
      load<Block>(shared.a, in.a, {corner.row, k});
      load<Block>(shared.b, in.b, {corner.col, k});
      sync_block();  // The tiles are whole.

      RegisterTile<fp16, 16, depth> a;
      RegisterTile<fp16, tile, depth> b;
      load(a, shared.a.row_slice<16>(Warp::index()));
      load(b, shared.b);
      mma_abt(sum, a, b);
      sync_block();  // No warp still reads them.
    }
    store(in.out, sum, corner + Position{16 * Warp::index(), 0});
  }
};

TEGULA_KERNEL(tile_product, TileProduct);

#if !TEGULA_ON_GPU && !defined(WITHOUT_MAIN)
#include "host.hpp"

int main(int argc, char** argv) {
  return example::run(argc, argv, [](Device device) {
    return example::product_is_right<TileProduct>(tile_product, device, 130, 100, 77);
  });
}
#endif
