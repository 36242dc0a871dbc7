#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Without a cluster it starts sooner, and wastes less where the rows are few or come in groups.
constexpr GemmConfig tile_128x256_single{.rows = 128, .cols = 256, .stages = 4};

#define TEGULA_INSTANCES(X) TEGULA_IN_16_BITS(X, hopper_128x256_single, tile_128x256_single)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_128x256_single() {
  return {.name = "hopper_128x256_single", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true};
}
#endif

}  // namespace tegula::kernels
