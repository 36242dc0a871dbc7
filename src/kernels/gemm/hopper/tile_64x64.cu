#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// For decode, and whatever else is bound by memory. It keeps about 100 KB of each operand in flight, and its prefetch
/// keeps memory busy from one launch to the next.
constexpr GemmConfig tile_64x64{.rows = 64, .cols = 64, .depth = 128, .stages = 6, .consumers = 1, .lead = 4};

#define TEGULA_INSTANCES(X)                      \
  TEGULA_IN_16_BITS(X, hopper_64x64, tile_64x64) \
  TEGULA_IN_FP8(X, hopper_64x64, tile_64x64) TEGULA_IN_INT8(X, hopper_64x64, tile_64x64)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_64x64() {
  return {.name = "hopper_64x64", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true, .splits = true};
}
#endif

}  // namespace tegula::kernels
