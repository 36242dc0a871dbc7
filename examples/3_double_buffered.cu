// Two buffers: the next tiles arrive while these are multiplied, and one barrier a step is enough.

#include <tegula/tile.hpp>

using namespace tegula;

struct BufferedProduct {
  static constexpr int tile = 64;
  static constexpr int depth = 32;
  using Block = Warps<4>;
  static constexpr int threads = Block::threads;

  struct Arguments {
    GlobalView<fp16> a, b;
    GlobalView<float> out;
  };

  struct Stage {
    SharedTile<fp16, tile, depth> a, b;
  };
  using Shared = SharedArray<Stage, 2>;

  static TEGULA_DEVICE void run(const Arguments& in, Shared stages) {
    const Corner corner{block_index().y * tile, block_index().x * tile};
    const int steps = ceil_div(static_cast<int>(in.a.cols), depth);
    const auto fetch = [&](int step) {
      load_async<Block>(stages[step % 2].a, in.a, {corner.row, step * depth});
      load_async<Block>(stages[step % 2].b, in.b, {corner.col, step * depth});
      load_commit();
    };

    RegisterTile<float, 16, tile> sum{};
    fetch(0);
    for (int step = 0; step < steps; ++step) {
      load_wait();
      sync_block();  // This stage is whole, and no warp still reads the other.
      if (step + 1 < steps) fetch(step + 1);

      RegisterTile<fp16, 16, depth> a;
      RegisterTile<fp16, tile, depth> b;
      load(a, stages[step % 2].a.row_slice<16>(Warp::index()));
      load(b, stages[step % 2].b);
      mma_abt(sum, a, b);
    }
    store(in.out, sum, corner + Position{16 * Warp::index(), 0});
  }
};

TEGULA_KERNEL(buffered_product, BufferedProduct);

#if !TEGULA_ON_GPU && !defined(WITHOUT_MAIN)
#include "host.hpp"

int main(int argc, char** argv) {
  return example::run(argc, argv, [](Device device) {
    return example::product_is_right<BufferedProduct>(buffered_product, device, 130, 100, 168);
  });
}
#endif
