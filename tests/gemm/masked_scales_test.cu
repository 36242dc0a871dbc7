// What a mask on the scales would take. One tile of MXFP8 is multiplied with the scales as they are, and with those
// past the end of k masked, for which they must pass through the registers of four warps. test_blackwell_code.py counts
// the instructions of both.

#include <vector>

#include "tegula/tensor_tile.hpp"
#include "tile/product_kernel.hpp"

#if !TEGULA_ON_GPU
#include <gmock/gmock.h>
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {

struct ScaledTileArguments {
  BulkView<SharedTile<fp8_e4m3, 128, 128>> a;
  BulkView<SharedTile<fp8_e4m3, 256, 128>> b;
  BulkScales<Format::mxfp8> a_scales;
  BulkScales<Format::mxfp8> b_scales;
  GlobalView<float> out;
  int blocks;
};

template <bool Masks>
struct ScaledTile {
  using Arguments = ScaledTileArguments;
  using Sum = TensorTile<float, 256>;
  using Scales = TensorScales<Format::mxfp8, 256>;

  struct Stage {
    SharedTile<fp8_e4m3, 128, 128> a;
    SharedTile<fp8_e4m3, 256, 128> b;
    SharedScales<Format::mxfp8, 128> a_scales;
    SharedScales<Format::mxfp8, 256> b_scales;
  };

  struct Shared {
    Ring<Stage, 2, 1> ring;
    SumRing<1, WarpGroup::warps> sums;
    TensorMemory<Sum::cols + 2 * Scales::columns> memory;
  };

  static constexpr int threads = WarpGroup::threads + Warp::threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    shared.sums.open();
    shared.ring.open();
    shared.memory.open();
    const int steps = ceil_div(in.blocks, 4);
    if (WarpGroup::index() == 1) {
      if (Warp::is_leader()) produce(in, shared.ring, steps);
      return;
    }
    const auto sum = shared.memory.template at<Sum>(0);
    if (Masks || WarpGroup::is_leader()) multiply(in, shared.ring, sum);
    if (auto sums = shared.sums; WarpGroup::is_leader()) sums.commit();

    static_cast<void>(shared.sums.wait_full());
    TEGULA_ROLLED
    for (int half = 0; half < 2; ++half) {
      RegisterTile<float, 16, Sum::cols> rows;
      load(rows, sum, half);
      store<Fit::whole>(in.out, rows, {Sum::first_row(half), 0});
    }
    shared.memory.template close<WarpGroup>();
  }

  static TEGULA_DEVICE void produce(const Arguments& in, Ring<Stage, 2, 1> ring, int steps) {
    TEGULA_ROLLED
    for (int step = 0; step < steps; ++step) {
      const auto stage = ring.wait_empty();
      load_async(stage.a, in.a, {0, 128 * step}, stage.filled);
      load_async(stage.b, in.b, {0, 128 * step}, stage.filled);
      load_async(stage.a_scales, in.a_scales, {.step = step}, stage.filled);
      load_async(stage.b_scales, in.b_scales, {.step = step}, stage.filled);
    }
  }

  static TEGULA_DEVICE void multiply(const Arguments& in, Ring<Stage, 2, 1> ring, Sum sum) {
    TEGULA_ROLLED
    for (int block = 0; block < in.blocks; block += 4) {
      const auto stage = ring.wait_full();
      const Scales scales{sum.address.moved(0, Sum::cols + ring.oldest() * Scales::columns)};
      const Arrival emptied = ring.release_later();
      if constexpr (Masks) {
        store_masked(scales, stage, in.blocks - block);
        if (!WarpGroup::is_leader()) continue;
        isa::tensor_fence_after_waits({});
      } else {
        load_async(scales, stage.a_scales, stage.b_scales);
      }
      mma_abt(sum, stage.a, stage.b, scales, block == 0 ? Into::replace : Into::add);
      commit(emptied);
    }
  }

  /// Each 32 lanes need their own copy, which only their own warp can store.
  static TEGULA_DEVICE void store_masked(const Scales& scales, const Stage& stage, int blocks_left) {
    const std::uint32_t mask = blocks_left >= 4 ? ~0U : (1U << 8 * blocks_left) - 1;
    const int lane = 32 * WarpGroup::warp();
    const auto move = [&](isa::TensorAddress to, isa::SharedAddress from) {
      auto words = isa::load_shared<isa::Quad>(from + 16 * Warp::thread(), {});
      TEGULA_UNROLL
      for (std::uint32_t& word : words) word &= mask;
      isa::tensor_store(to.moved(lane, 0), words, {});
    };
    isa::tensor_fence_after_waits({});
    move(scales.of_a(0), stage.a_scales.address_of(0, 0));
    move(scales.of_b(0), stage.b_scales.address_of(0, 0));
    move(scales.of_b(0).moved(0, 4), stage.b_scales.address_of(1, 0));
    isa::tensor_store_wait({});
    isa::tensor_fence_before_arrivals({});
    WarpGroup::sync();
  }
};

TEGULA_KERNEL(scales_as_they_are, ScaledTile<false>);
TEGULA_KERNEL(scales_masked, ScaledTile<true>);

#if !TEGULA_ON_GPU
/// Every code is 1 and every scale 2, so each sum is 4k, and 15 blocks leave one of padding. The simulator's memory is
/// the host's.
TEST(ScaledTile, NeedsEitherZerosInThePaddingOrTheMask) {
  constexpr Device device = Device::sim(Target::sm100);
  constexpr int k = 15 * 32;
  const auto sums = [&](const Kernel& kernel, std::uint8_t padding) {
    Tensor codes(DType::uint8, {256, k}, device);
    Tensor scales(DType::uint8, {256, 16}, device);
    Tensor out(DType::float32, {128, 256}, device);
    auto* const ones = static_cast<fp8_e4m3*>(codes.view().data);
    auto* const bytes = static_cast<std::uint8_t*>(scales.view().data);
    auto* const result = static_cast<float*>(out.view().data);
    std::fill_n(ones, 256 * k, fp8_e4m3(1.0F));
    for (int i = 0; i < 256 * 16; ++i) bytes[i] = i / 512 % 4 == 3 && i % 4 == 3 ? padding : 128;
    std::fill_n(result, 128 * 256, -1);
    const ScaledTileArguments arguments{{GlobalView<fp8_e4m3>{ones, 128, k, k, 1}, device},
                                        {GlobalView<fp8_e4m3>{ones, 256, k, k, 1}, device},
                                        {bytes, {128, 16}, device},
                                        {bytes, {256, 16}, device},
                                        {result, 128, 256, 256, 1},
                                        k / 32};
    launch({kernel, {}, arguments}, device);
    return std::vector(result, result + std::ptrdiff_t{128} * 256);
  };
  EXPECT_THAT(sums(scales_as_they_are, 0), testing::Each(4 * k));
  EXPECT_THAT(sums(scales_as_they_are, 0xff), testing::Each(testing::IsNan()));
  EXPECT_THAT(sums(scales_masked, 0xff), testing::Each(4 * k));
}
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::test
