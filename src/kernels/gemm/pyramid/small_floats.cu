// The portable product's small tiles for float32 and float64: vectors, small products and batches of them. small.cu has
// the reasons for the shapes of the two least.

#include "kernels/gemm/pyramid/instances.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class T>
constexpr PyramidConfig tiny_floats{.rows = 16,
                                    .cols = 16,
                                    .depth = 256 / sizeof(T),
                                    .stages = 4,
                                    .warp_rows = 16,
                                    .warp_cols = 16,
                                    .blocks = 4,
                                    .shifts_lines = true,
                                    .spare_warps = 3};

template <class T>
constexpr PyramidConfig flat_floats{.rows = 16,
                                    .cols = 64,
                                    .depth = 256 / sizeof(T),
                                    .stages = 3,
                                    .warp_rows = 16,
                                    .warp_cols = 16,
                                    .blocks = 3,
                                    .shifts_lines = true};

/// For a result of some hundreds a side, which larger tiles would not spread over the device.
constexpr PyramidConfig square_floats{.rows = 32,
                                      .cols = 32,
                                      .depth = 32,
                                      .stages = 3,
                                      .warp_rows = 16,
                                      .warp_cols = 16,
                                      .blocks = 4,
                                      .shifts_lines = true};

/// For those that leave too much of a wave of the largest tile empty.
constexpr PyramidConfig middle_doubles{
    .rows = 64, .cols = 64, .depth = 16, .stages = 4, .warp_rows = 32, .warp_cols = 32, .blocks = 3};

#define TEGULA_MIDDLE(X) TEGULA_IN_EVERY_ORDER(X, pyramid_middle_fp64, LinearPyramid, double, middle_doubles)
#define TEGULA_SQUARE(X)                                                             \
  TEGULA_IN_EVERY_ORDER(X, pyramid_square_fp32, LinearPyramid, float, square_floats) \
  TEGULA_IN_EVERY_ORDER(X, pyramid_square_fp64, LinearPyramid, double, square_floats)
#define TEGULA_TINY(X)                                                                  \
  TEGULA_IN_EVERY_ORDER(X, pyramid_tiny_fp32, LinearPyramid, float, tiny_floats<float>) \
  TEGULA_IN_EVERY_ORDER(X, pyramid_tiny_fp64, LinearPyramid, double, tiny_floats<double>)
#define TEGULA_FLAT(X)                                                                  \
  TEGULA_WITH_A_ALONG_K(X, pyramid_flat_fp32, LinearPyramid, float, flat_floats<float>) \
  TEGULA_WITH_A_ALONG_K(X, pyramid_flat_fp64, LinearPyramid, double, flat_floats<double>)

TEGULA_TINY(TEGULA_DEFINE)
TEGULA_FLAT(TEGULA_DEFINE)
TEGULA_SQUARE(TEGULA_DEFINE)
TEGULA_MIDDLE(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
PyramidFamilies small_float_pyramids() {
  return {{{TEGULA_TINY(TEGULA_LIST)}},
          {{TEGULA_FLAT(TEGULA_LIST)}},
          {{TEGULA_SQUARE(TEGULA_LIST)}},
          {{TEGULA_MIDDLE(TEGULA_LIST)}}};
}
#endif

}  // namespace tegula::kernels
