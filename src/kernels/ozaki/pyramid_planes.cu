// The products of planes, by the portable pyramid.

#include "kernels/ozaki/residue_output.hpp"
#include "tegula/gemm/pyramid.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The tiles of each target's plain int8 product.
constexpr PyramidConfig plane_tile =
    isa::is_cdna ? PyramidConfig{.rows = 64,
                                 .cols = 64,
                                 .depth = 128,
                                 .stages = 2,
                                 .warp_rows = 32,
                                 .warp_cols = 32,
                                 .blocks = 2}
                 : PyramidConfig{.rows = 128, .cols = 128, .depth = 128, .stages = 3, .warp_rows = 64, .warp_cols = 64};

using PlanePyramid = PyramidGemm<std::int8_t, plane_tile, ResidueOutput>;

TEGULA_KERNEL(ozaki_pyramid, PlanePyramid);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
ozaki::ProductKernel pyramid_of_planes<isa::Facts::id>() {
  return {&ozaki_pyramid, [](const ozaki::Products& products, Device /*device*/, int resident_blocks) {
            const PlaneOperands<std::int8_t> in(products);
            const PlanePyramid::Arguments arguments{in.a, in.b, {products.output}, in.batch, resident_blocks};
            return Launch(ozaki_pyramid, arguments.grid(), arguments);
          }};
}
#endif

}  // namespace tegula::kernels
