#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// For tiny and narrow products.
constexpr GemmConfig tile_64x32{
    .rows = 64, .cols = 32, .depth = 128, .stages = 4, .consumers = 1, .blocks = 2, .lead = 0};

#define TEGULA_INSTANCES(X) TEGULA_IN_16_BITS(X, hopper_64x32, tile_64x32)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_64x32() {
  return {.name = "hopper_64x32", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true, .splits = true};
}
#endif

}  // namespace tegula::kernels
