// The instances of Hopper's product that the library ships. The main loop is in tegula/gemm/specialized.hpp.

#include "kernels/gemm/orders.hpp"
#include "tegula/gemm/linear_epilogue.hpp"
#include "tegula/gemm/specialized.hpp"

#if !TEGULA_ON_GPU
#include "kernels/gemm/catalogue.hpp"
#include "kernels/gemm/hopper_plan.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// 128×256 is the largest tile whose sum leaves two consumers the registers to hold the last tile's result. Four stages
/// of it and the epilogue's buffers fill shared memory.
constexpr GemmConfig wide{.rows = 128, .cols = 256, .depth = 64, .stages = 4, .cluster_rows = 2};

/// For where the wide tiles would leave much of their last wave idle.
constexpr GemmConfig narrow{.rows = 128, .cols = 192, .depth = 64, .stages = 4, .cluster_rows = 2};

template <class T, GemmConfig config>
using LinearGemm = SpecializedGemm<T, config, LinearEpilogue<T, config>>;

#define TEGULA_INSTANCES(X, name, config)                         \
  TEGULA_IN_EVERY_ORDER(X, name##_bf16, LinearGemm, bf16, config) \
  TEGULA_IN_EVERY_ORDER(X, name##_fp16, LinearGemm, fp16, config)

TEGULA_INSTANCES(TEGULA_DEFINE, hopper_128x256, wide)
TEGULA_INSTANCES(TEGULA_DEFINE, hopper_128x192, narrow)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
#define TEGULA_LIST(name, ...) hopper_instance<__VA_ARGS__, name>(),

plan::Catalogue<plan::MatmulProblem> hopper_candidates() {
  return {hopper_candidate("hopper_128x256", wide, {TEGULA_INSTANCES(TEGULA_LIST, hopper_128x256, wide)}),
          hopper_candidate("hopper_128x192", narrow, {TEGULA_INSTANCES(TEGULA_LIST, hopper_128x192, narrow)})};
}
#endif

}  // namespace tegula::kernels
