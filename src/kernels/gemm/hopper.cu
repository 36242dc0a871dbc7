// The instances of Hopper's product that the library ships. The main loop is in tegula/gemm/specialized.hpp.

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

template <class T, GemmConfig config>
using LinearGemm = SpecializedGemm<T, config, LinearEpilogue<T, config>>;

// An instance's name ends in the axes that A and B run along.
#define TEGULA_INSTANCES(X, name, config)                                                       \
  X(name##_bf16_kk, LinearGemm<bf16, (config).with_orders(Order::row_major, Order::row_major)>) \
  X(name##_bf16_kn, LinearGemm<bf16, (config).with_orders(Order::row_major, Order::col_major)>) \
  X(name##_bf16_mk, LinearGemm<bf16, (config).with_orders(Order::col_major, Order::row_major)>) \
  X(name##_bf16_mn, LinearGemm<bf16, (config).with_orders(Order::col_major, Order::col_major)>) \
  X(name##_fp16_kk, LinearGemm<fp16, (config).with_orders(Order::row_major, Order::row_major)>) \
  X(name##_fp16_kn, LinearGemm<fp16, (config).with_orders(Order::row_major, Order::col_major)>) \
  X(name##_fp16_mk, LinearGemm<fp16, (config).with_orders(Order::col_major, Order::row_major)>) \
  X(name##_fp16_mn, LinearGemm<fp16, (config).with_orders(Order::col_major, Order::col_major)>)

#define TEGULA_DEFINE(name, ...) TEGULA_KERNEL(name, __VA_ARGS__);
TEGULA_INSTANCES(TEGULA_DEFINE, hopper_128x256, wide)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
#define TEGULA_LIST(name, ...) instance_of<__VA_ARGS__, name>(),

plan::Catalogue<plan::MatmulProblem> hopper_candidates() {
  return {hopper_candidate("hopper_128x256", wide, {TEGULA_INSTANCES(TEGULA_LIST, hopper_128x256, wide)})};
}
#endif

}  // namespace tegula::kernels
