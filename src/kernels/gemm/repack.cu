// Brings an operand that the copy engine cannot reach into a form that it can.

#include "tegula/tile.hpp"

#if !TEGULA_ON_GPU
#include "kernels/gemm/instances.hpp"
#include "kernels/gemm/repack.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

struct Repack {
  /// Only bits are moved, so one type serves for both.
  using Element = fp16;
  using Tile = SharedTile<Element, 32, 256>;
  using Block = Warps<8>;

  struct Arguments {
    GlobalView<const Element> from;
    GlobalView<Element> to;
    unsigned tiles_across;
  };

  struct Shared {
    Tile tile;
  };

  static constexpr int threads = Block::threads;
  static constexpr bool starts_early = true;

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const Corner corner{std::int64_t{block_index().x / in.tiles_across} * Tile::rows,
                        std::int64_t{block_index().x % in.tiles_across} * Tile::cols};
    wait_for_earlier_launches();
    // Each thread stores the very chunks that it loaded, so there is nothing to wait for between the two.
    load<Block>(shared.tile, in.from, corner);
    store<Block>(in.to, shared.tile, corner);
  }
};

TEGULA_KERNEL(repack_16_bits, Repack);

#if !TEGULA_ON_GPU
Launch repack(const plan::Matrix<const void>& from, const plan::Matrix<void>& to) {
  const auto down = static_cast<unsigned>(ceil_div(to.rows, Repack::Tile::rows));
  const auto across = static_cast<unsigned>(ceil_div(to.cols, Repack::Tile::cols));
  return {repack_16_bits,
          {down * across},
          Repack::Arguments{view_of<const Repack::Element>(from), view_of<Repack::Element>(to), across}};
}
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
