// out = a·bᵀ in plain CUDA, for comparison: one buffer, and WMMA. It needs sizes that are multiples of its tiles, and
// only a GPU can run it.

#include <tegula/tile.hpp>

#if TEGULA_ON_GPU
#include <mma.h>
#endif

using namespace tegula;

struct WmmaProduct {
  static constexpr int tile = 64;
  static constexpr int depth = 32;
  static constexpr int threads = 128;

  struct Arguments {
    GlobalView<fp16> a, b;
    GlobalView<float> out;
  };
  struct Shared {};

  static TEGULA_DEVICE void run([[maybe_unused]] const Arguments& in, Shared /*shared*/) {
#if TEGULA_ON_GPU
    namespace wmma = nvcuda::wmma;
    // The padding spreads a column over the banks.
    constexpr int pitch = depth + 8;
    __shared__ __align__(32) half a[tile][pitch];
    __shared__ __align__(32) half b[tile][pitch];
    const unsigned top = blockIdx.y * tile;
    const unsigned left = blockIdx.x * tile;
    const unsigned warp_row = threadIdx.x / 32 * 16;

    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum[tile / 16];
    for (auto& part : sum) wmma::fill_fragment(part, 0);

    for (int k = 0; k < in.a.cols; k += depth) {
      for (unsigned i = threadIdx.x * 8; i < tile * depth; i += threads * 8) {
        const unsigned row = i / depth;
        const unsigned col = i % depth;
        *reinterpret_cast<uint4*>(&a[row][col]) =
            *reinterpret_cast<uint4*>(&in.a.data[(top + row) * in.a.row_stride + k + col]);
        *reinterpret_cast<uint4*>(&b[row][col]) =
            *reinterpret_cast<uint4*>(&in.b.data[(left + row) * in.b.row_stride + k + col]);
      }
      __syncthreads();
      for (int step = 0; step < depth; step += 16) {
        wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> x;
        wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> y;
        wmma::load_matrix_sync(x, &a[warp_row][step], pitch);
        for (int part = 0; part < tile / 16; ++part) {
          wmma::load_matrix_sync(y, &b[16 * part][step], pitch);
          wmma::mma_sync(sum[part], x, y, sum[part]);
        }
      }
      __syncthreads();
    }
    for (int part = 0; part < tile / 16; ++part) {
      float* first = &in.out.data[(top + warp_row) * in.out.row_stride + left + 16 * part];
      wmma::store_matrix_sync(first, sum[part], in.out.row_stride, wmma::mem_row_major);
    }
#endif
  }
};

TEGULA_KERNEL(wmma_product, WmmaProduct);

#if !TEGULA_ON_GPU && !defined(WITHOUT_MAIN)
#include "host.hpp"

int main(int argc, char** argv) {
  if (argc < 2 || !std::string_view(argv[1]).starts_with("cuda")) {
    std::cout << "skipped: the simulator runs tiles, not plain CUDA\n";
    return example::skipped;
  }
  return example::run(argc, argv, [](Device device) {
    return example::product_is_right<WmmaProduct>(wmma_product, device, 192, 128, 160);
  });
}
#endif
