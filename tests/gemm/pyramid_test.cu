// The portable product on the targets that do not ship it: the same source at 32 lanes and at 64.

#include "tegula/gemm/pyramid.hpp"

#include "tegula/gemm/linear_output.hpp"
#include "tile/product_kernel.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {

constexpr PyramidConfig small{
    .rows = 64, .cols = 32, .depth = 16, .stages = 2, .warp_rows = 16, .warp_cols = 32, .b_order = Order::col_major};

template <class T>
using SmallPyramid = PyramidGemm<T, small, LinearOutput<T>>;

TEGULA_KERNEL(small_pyramid_fp16, SmallPyramid<fp16>);
TEGULA_KERNEL(small_pyramid_fp32, SmallPyramid<float>);
TEGULA_KERNEL(small_pyramid_fp64, SmallPyramid<double>);

#if !TEGULA_ON_GPU
class TEGULA_SUITE(Pyramid) : public OnDevice {
 protected:
  template <class T>
  static testing::AssertionResult is_right(const Kernel& kernel) {
    Product product({.m = 70, .n = 45, .k = 101, .dtype = dtype_of<T>, .a = {.aligned = true}, .beta = 2}, device());
    const typename SmallPyramid<T>::Arguments arguments{view_of<const T>(product.a),
                                                        transposed(view_of<const T>(product.b)),
                                                        {OutputViews<T>{view_of<T>(product.out)}, 1, 2}};
    launch({kernel, arguments.grid(), arguments}, device());
    return product.is_right();
  }
};

TEGULA_TEST(TEGULA_SUITE(Pyramid), MultipliesEachWidthOfElement) {
  EXPECT_TRUE(is_right<fp16>(small_pyramid_fp16));
  EXPECT_TRUE(is_right<float>(small_pyramid_fp32));
  EXPECT_TRUE(is_right<double>(small_pyramid_fp64));
}

TEGULA_INSTANTIATE(TEGULA_SUITE(Pyramid));
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::test
