// The products of planes, by Hopper's or Blackwell's main loop.

#include "kernels/ozaki/persistent_planes.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The largest tile of the plain product.
constexpr GemmConfig int8_planes{.rows = 128, .cols = 256, .depth = 128, .stages = 4, .cluster_rows = 2};

using Int8Planes = PersistentLoop<std::int8_t, int8_planes, DirectEpilogue<ResidueOutput>>;

TEGULA_KERNEL(ozaki_persistent_int8, Int8Planes);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
ozaki::ProductKernel persistent_of_planes<isa::Facts::id>() {
  return {&ozaki_persistent_int8, launch_planes<Int8Planes, ozaki_persistent_int8>};
}
#endif

}  // namespace tegula::kernels
