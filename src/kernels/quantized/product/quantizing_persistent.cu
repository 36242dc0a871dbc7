// Hopper's or Blackwell's main loop, with the epilogue that quantises.

#include "kernels/gemm/persistent/instances.hpp"
#include "kernels/gemm/persistent/main_loop.hpp"
#include "kernels/quantized/product/block_epilogue.hpp"

#if !TEGULA_ON_GPU
#include "kernels/quantized/product/kernels.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The largest tile of the plain product.
constexpr GemmConfig quantizing_tile{.rows = 128, .cols = 256, .stages = 4, .cluster_rows = 2};

template <class T, GemmConfig config>
using QuantizingGemm =
    PersistentLoop<T, config, BlockEpilogue<GemmSum<T, config>, config.consumers * WarpGroup::warps>>;

#define TEGULA_INSTANCES(X)                                                        \
  TEGULA_WITH_A_ALONG_K(X, quantizing_bf16, QuantizingGemm, bf16, quantizing_tile) \
  TEGULA_WITH_A_ALONG_K(X, quantizing_fp16, QuantizingGemm, fp16, quantizing_tile)

TEGULA_INSTANCES(TEGULA_DEFINE)

#if !TEGULA_ON_GPU
template <>
BlockOutput output_of<bf16, BlockOutput>(const plan::MatmulProblem& problem, Device /*device*/) {
  return block_output(problem);
}

template <>
BlockOutput output_of<fp16, BlockOutput>(const plan::MatmulProblem& problem, Device /*device*/) {
  return block_output(problem);
}
#endif

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
PersistentTile quantizing_persistent<isa::Facts::id>() {
  return {.name = isa::Facts::has_tensor_memory ? "blackwell_128x256" : "hopper_128x256",
          .instances = {TEGULA_INSTANCES(TEGULA_LIST)}};
}
#endif

}  // namespace tegula::kernels
