#include "kernels/gemm/hopper/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The largest tile whose sum leaves two consumers the registers to hold the last tile's result. Four stages of it and
/// the epilogue's buffers fill shared memory.
constexpr GemmConfig tile_128x256{.rows = 128, .cols = 256, .stages = 4, .cluster_rows = 2};

#define TEGULA_INSTANCES(X) \
  TEGULA_IN_16_BITS(X, hopper_128x256, tile_128x256) TEGULA_IN_INT8(X, hopper_128x256, tile_128x256)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile hopper_128x256() {
  return {.name = "hopper_128x256", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true};
}
#endif

}  // namespace tegula::kernels
