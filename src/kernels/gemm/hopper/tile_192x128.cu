#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// For fp8. A consumer stops to add each stage's sum to its own, and it takes two others to keep the matrix unit busy
/// meanwhile. In 16 bits it fills the waves that neither 128 by 128 nor 128 by 256 does.
constexpr GemmConfig tile_192x128{.rows = 192, .cols = 128, .stages = 4, .consumers = 3, .cluster_cols = 2};

#define TEGULA_INSTANCES(X) \
  TEGULA_IN_16_BITS(X, hopper_192x128, tile_192x128) TEGULA_IN_FP8(X, hopper_192x128, tile_192x128)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_192x128() {
  return {.name = "hopper_192x128", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true};
}
#endif

}  // namespace tegula::kernels
