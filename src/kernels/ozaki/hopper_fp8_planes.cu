// The products of planes of fp8 digits. They are exact only by what has been measured of Hopper's sums.

#include "kernels/ozaki/persistent_planes.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The largest tile of the plain product.
constexpr GemmConfig fp8_planes{.rows = 192, .cols = 128, .depth = 128, .stages = 4, .consumers = 3, .cluster_cols = 2};

using Fp8Planes = SpecializedGemm<fp8_e4m3, fp8_planes, DirectEpilogue<ResidueOutput>>;

TEGULA_KERNEL(ozaki_hopper_e4m3, Fp8Planes);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
ozaki::ProductKernel hopper_of_fp8_planes() {
  return {&ozaki_hopper_e4m3, launch_planes<Fp8Planes, ozaki_hopper_e4m3>};
}
#endif

}  // namespace tegula::kernels
