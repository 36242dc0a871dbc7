#include "kernels/attention/cdna/pinned.hpp"

#include "kernels/attention/instances.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

#define TEGULA_OF_SIZE(X, size)                                                                    \
  TEGULA_IN_BOTH_TYPES(X, attention_pinned_queries_##size, PinnedBackward, Role::by_queries, size) \
  TEGULA_IN_BOTH_TYPES(X, attention_pinned_keys_##size, PinnedBackward, Role::by_keys, size)
#define TEGULA_INSTANCES(X) TEGULA_OF_SIZE(X, 64) TEGULA_OF_SIZE(X, 128)

TEGULA_INSTANCES(TEGULA_DEFINE)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
Instances pinned_backward<isa::Facts::id>() {
  return {TEGULA_INSTANCES(TEGULA_LIST)};
}
#endif

}  // namespace tegula::attending
