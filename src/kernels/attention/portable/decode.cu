// The portable forward pass for a few queries and a long cache, which is split among blocks.

#include "kernels/attention/instances.hpp"
#include "kernels/attention/portable/forward.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {
namespace {

/// A block is one warp, with 8 KB in flight. It is their number that keeps the memory busy.
constexpr ForwardShape decode(int size) {
  return {.size = size, .warps = 1, .warp_rows = 16, .keys = 4096 / size, .can_slice = true};
}

}  // namespace

#define TEGULA_INSTANCES(X)                                                   \
  TEGULA_IN_BOTH_TYPES(X, attention_decode_64, PortableForward, decode(64))   \
  TEGULA_IN_BOTH_TYPES(X, attention_decode_128, PortableForward, decode(128)) \
  TEGULA_IN_BOTH_TYPES(X, attention_decode_256, PortableForward, decode(256))

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
Instances portable_decode<isa::Facts::id>() {
  return {TEGULA_INSTANCES(TEGULA_LIST)};
}
#endif

}  // namespace tegula::attending
