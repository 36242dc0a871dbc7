#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// For small results with a long k, whose pace the copy engine sets: each block fetches half of each operand.
constexpr GemmConfig tile_64x64_four{
    .rows = 64, .cols = 64, .depth = 128, .stages = 6, .consumers = 1, .cluster_rows = 2, .cluster_cols = 2};

#define TEGULA_INSTANCES(X) TEGULA_IN_16_BITS(X, hopper_64x64_four, tile_64x64_four)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_64x64_four() {
  return {.name = "hopper_64x64_four", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true};
}
#endif

}  // namespace tegula::kernels
