#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Between 64 by 128 and 128 by 128 in size, and it fetches fewer lines than either.
constexpr GemmConfig tile_64x192_four{.rows = 64, .cols = 192, .stages = 6, .consumers = 1, .cluster_rows = 4};

#define TEGULA_INSTANCES(X) TEGULA_IN_16_BITS(X, hopper_64x192_four, tile_64x192_four)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_64x192_four() {
  return {.name = "hopper_64x192_four", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true, .splits = true};
}
#endif

}  // namespace tegula::kernels
