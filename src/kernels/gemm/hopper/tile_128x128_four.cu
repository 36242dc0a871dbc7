#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The copy engine takes over twice as long for a line that does not begin on 32 bytes, and then sets the pace. In a
/// cluster of four, each block fetches fewer lines.
constexpr GemmConfig tile_128x128_four{.rows = 128, .cols = 128, .stages = 6, .cluster_rows = 4};

#define TEGULA_INSTANCES(X) TEGULA_IN_16_BITS(X, hopper_128x128_four, tile_128x128_four)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_128x128_four() {
  return {.name = "hopper_128x128_four", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true};
}
#endif

}  // namespace tegula::kernels
