// The portable product on the targets that do not ship it: the same source at 32 lanes and at 64.

#include "tegula/gemm/pyramid.hpp"

#include "kernels/gemm/orders.hpp"
#include "tegula/gemm/linear_output.hpp"
#include "tile/product_kernel.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {

constexpr PyramidConfig small{
    .rows = 64, .cols = 32, .depth = 16, .stages = 2, .warp_rows = 16, .warp_cols = 32, .b_order = Order::col_major};
constexpr PyramidConfig shifting{.rows = 32,
                                 .cols = 32,
                                 .depth = 32,
                                 .stages = 3,
                                 .warp_rows = 16,
                                 .warp_cols = 32,
                                 .shifts_lines = true,
                                 .spare_warps = 2,
                                 .b_order = Order::col_major};

template <class T, PyramidConfig config>
using Linear = PyramidGemm<T, config, LinearOutput<T>>;

constexpr PyramidConfig small_bytes = detail::with_orders(kernels::in_bytes(small), Order::row_major, Order::row_major);

TEGULA_KERNEL(small_pyramid_int8, Linear<std::int8_t, small_bytes>);
TEGULA_KERNEL(small_pyramid_fp16, Linear<fp16, small>);
TEGULA_KERNEL(small_pyramid_fp32, Linear<float, small>);
TEGULA_KERNEL(small_pyramid_fp64, Linear<double, small>);
TEGULA_KERNEL(shifting_pyramid_fp16, Linear<fp16, shifting>);
TEGULA_KERNEL(shifting_pyramid_fp32, Linear<float, shifting>);

#if !TEGULA_ON_GPU
class TEGULA_SUITE(Pyramid) : public OnDevice {
 protected:
  template <class T, PyramidConfig config>
  static testing::AssertionResult is_right(const Kernel& kernel, ProductCase spec) {
    using Out = std::conditional_t<sizeof(T) == 1, std::int32_t, T>;
    spec.dtype = dtype_of<T>;
    Product product(spec, device());
    const typename Linear<T, config>::Arguments arguments{view_of<const T>(product.a),
                                                          transposed(view_of<const T>(product.b)),
                                                          {OutputViews<Out>{view_of<Out>(product.out)}, 1, spec.beta}};
    launch({kernel, arguments.grid(), arguments}, device());
    return product.is_right() << " by " << kernel.name << " for " << spec;
  }
};

TEGULA_TEST(TEGULA_SUITE(Pyramid), MultipliesEachWidthOfElement) {
  // Whole steps and then a ragged one; and lines that are gathered.
  for (const bool aligned : {true, false}) {
    ProductCase spec{
        .m = 70, .n = 45, .k = 101, .a = {.aligned = true}, .b = {.aligned = aligned}, .beta = aligned ? 0.0 : 2.0};
    EXPECT_TRUE((is_right<fp16, small>(small_pyramid_fp16, spec)));
    EXPECT_TRUE((is_right<float, small>(small_pyramid_fp32, spec)));
    EXPECT_TRUE((is_right<double, small>(small_pyramid_fp64, spec)));
    spec.b.order = Order::col_major;
    EXPECT_TRUE((is_right<std::int8_t, small_bytes>(small_pyramid_int8, spec)));
  }
}

TEGULA_TEST(TEGULA_SUITE(Pyramid), ShiftsLinesThatEndAnywhereInAChunk) {
  // An odd stride makes the lines begin at every place in a chunk too.
  for (int more = 0; more <= 9; ++more) {
    const Placement odd{.offset = more, .padding = 1 + more % 2};
    const ProductCase spec{.m = 19, .n = 32 + more, .k = 128 + more, .a = odd, .b = odd};
    EXPECT_TRUE((is_right<fp16, shifting>(shifting_pyramid_fp16, spec)));
    EXPECT_TRUE((is_right<float, shifting>(shifting_pyramid_fp32, spec)));
  }
}

TEGULA_INSTANTIATE(TEGULA_SUITE(Pyramid));
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::test
