// The portable product in float64, by the matrix unit.

#include "kernels/gemm/pyramid/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// 32×64 sums are half of a warp's registers. A's side is the short one, since the instruction wants its elements in
/// another order than they are loaded in. Of two blocks, one multiplies while the other is at its barrier.
constexpr PyramidConfig large_doubles{
    .rows = 128, .cols = 64, .depth = 16, .stages = 4, .warp_rows = 32, .warp_cols = 64, .blocks = 2};

/// Enough for the slower units before Hopper's.
constexpr PyramidConfig small_doubles{.rows = 64,
                                      .cols = 64,
                                      .depth = 16,
                                      .stages = 3,
                                      .warp_rows = 32,
                                      .warp_cols = 32,
                                      .blocks = 2,
                                      .shifts_lines = true};

constexpr PyramidConfig doubles = isa::Facts::id == Target::sm90 ? large_doubles : small_doubles;

#define TEGULA_INSTANCES(X) TEGULA_IN_EVERY_ORDER(X, pyramid_fp64, LinearPyramid, double, doubles)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
PyramidFamilies float64_pyramids<isa::Facts::id>() {
  return {{{TEGULA_INSTANCES(TEGULA_LIST)}}};
}
#endif

}  // namespace tegula::kernels
