// For products whose k is shorter than one stage of the others, or is cut into slices that are.

#include "tegula/gemm/direct.hpp"

#include "kernels/gemm/pyramid/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

constexpr PyramidConfig direct{.rows = 32,
                               .cols = 64,
                               .depth = 16,
                               .stages = 1,
                               .warp_rows = 16,
                               .warp_cols = 32,
                               .blocks = 4,
                               .shifts_lines = true};

#define TEGULA_INSTANCES(X)                                            \
  X(pyramid_direct_bf16, DirectGemm<bf16, direct, LinearOutput<bf16>>) \
  X(pyramid_direct_fp16, DirectGemm<fp16, direct, LinearOutput<fp16>>)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PyramidFamilies direct_pyramids() {
  return {{.instances = {TEGULA_INSTANCES(TEGULA_LIST)}, .loop = "direct", .takes_any_order = true}};
}
#endif

}  // namespace tegula::kernels
