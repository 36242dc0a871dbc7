#include "kernels/gemm/persistent/instances.hpp"
#include "tegula/gemm/tensor_gemm.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The largest product that one block can issue. Two of its sums fill tensor memory, and four stages of it and the
/// epilogue's buffers fill shared memory.
constexpr GemmConfig tile_128x256{.rows = 128, .cols = 256, .stages = 4, .cluster_rows = 2};

template <class A, GemmConfig config, class B = A>
using LinearGemm = TensorGemm<A, config, typename EpilogueFor<A, config>::type, B>;

#define TEGULA_INSTANCES(X)                             \
  TEGULA_IN_16_BITS(X, blackwell_128x256, tile_128x256) \
  TEGULA_IN_FP8(X, blackwell_128x256, tile_128x256) TEGULA_IN_INT8(X, blackwell_128x256, tile_128x256)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PersistentTile blackwell_128x256() {
  return {.name = "blackwell_128x256", .instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .streams = true, .splits = true};
}
#endif

}  // namespace tegula::kernels
