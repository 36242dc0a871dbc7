#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// For small products. Two blocks just fit on a multiprocessor, so a launch starts beside the one before: too soon for
/// a prefetch to stay in L2.
constexpr GemmConfig tile_64x128{.rows = 64, .cols = 128, .stages = 4, .consumers = 1, .blocks = 2, .lead = 0};

#define TEGULA_INSTANCES(X)                        \
  TEGULA_IN_16_BITS(X, hopper_64x128, tile_64x128) \
  TEGULA_IN_FP8(X, hopper_64x128, tile_64x128) TEGULA_IN_INT8(X, hopper_64x128, tile_64x128)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_64x128() {
  return {.name = "hopper_64x128", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true, .splits = true};
}
#endif

}  // namespace tegula::kernels
