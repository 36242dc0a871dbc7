// The portable pyramid, with the epilogue that quantises.

#include "kernels/gemm/orders.hpp"
#include "kernels/quantized/product/block_output.hpp"
#include "tegula/gemm/pyramid.hpp"

#if !TEGULA_ON_GPU
#include "kernels/quantized/product/kernels.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The tile of each target's plain product.
constexpr PyramidConfig quantizing_tile =
    isa::is_cdna ? PyramidConfig{.rows = 64, .cols = 64, .stages = 2, .warp_rows = 32, .warp_cols = 32, .blocks = 2}
                 : PyramidConfig{};

using QuantizingPyramid = PyramidGemm<bf16, quantizing_tile, BlockOutput>;

TEGULA_KERNEL(pyramid_quantizing, QuantizingPyramid);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
PyramidFamily quantizing_pyramid<isa::Facts::id>() {
  const auto launch = [](const plan::MatmulProblem& problem, int resident_blocks) {
    const QuantizingPyramid::Arguments arguments{view_of<const bf16>(problem.a),
                                                 view_of<const bf16>(problem.b.transposed()), block_output(problem),
                                                 problem.batch, resident_blocks};
    return Launch(pyramid_quantizing, arguments.grid(), arguments);
  };
  return {.instances = {{DType::bfloat16, quantizing_tile, &pyramid_quantizing, launch}}, .splits = false};
}
#endif

}  // namespace tegula::kernels
