#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// For products that are too small to give each multiprocessor a wide tile.
constexpr GemmConfig tile_128x128{.rows = 128, .cols = 128, .stages = 6, .cluster_rows = 2};

#define TEGULA_INSTANCES(X) \
  TEGULA_IN_16_BITS(X, hopper_128x128, tile_128x128) TEGULA_IN_INT8(X, hopper_128x128, tile_128x128)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_128x128() {
  return {.name = "hopper_128x128", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true, .splits = true};
}
#endif

}  // namespace tegula::kernels
