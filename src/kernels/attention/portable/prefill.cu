// The portable forward pass for many queries.

#include "kernels/attention/instances.hpp"
#include "kernels/attention/portable/forward.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {
namespace {

/// A warp's sum is at most 128 registers of a lane, and its scores and weights fit in what that leaves. The largest
/// size fills CDNA3's shared memory.
constexpr ForwardShape prefill(int size) {
  if (size > 128) return {.size = size, .warps = 4, .warp_rows = 16, .keys = isa::is_cdna ? 32 : 64};
  return {.size = size, .warps = 4, .warp_rows = 32, .keys = 64};
}

}  // namespace

#define TEGULA_INSTANCES(X)                                                   \
  TEGULA_IN_BOTH_TYPES(X, attention_tiles_64, PortableForward, prefill(64))   \
  TEGULA_IN_BOTH_TYPES(X, attention_tiles_128, PortableForward, prefill(128)) \
  TEGULA_IN_BOTH_TYPES(X, attention_tiles_256, PortableForward, prefill(256))

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
Instances portable_forward<isa::Facts::id>() {
  return {TEGULA_INSTANCES(TEGULA_LIST)};
}
#endif

}  // namespace tegula::attending
