// Kernels with one fault each. The simulator must not let them pass.

#include "tegula/tile.hpp"
#include "tile/product_kernel.hpp"

#if !TEGULA_ON_GPU
#include <gmock/gmock.h>

#include "support/errors.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace {

constexpr Device simulator = Device::sim(Target::sm90);

enum class Fault : std::uint8_t { none, never_loaded, product_not_awaited, store_not_awaited, slice_outside };

/// out = a·bᵀ for one tile.
struct OneTile {
  using Tile = SharedTile<bf16, 64, 64>;

  struct Stage {
    Tile a;
    Tile b;
  };

  struct Shared {
    Ring<Stage, 2, WarpGroup::warps> ring;
    Tile out;
  };

  struct Arguments {
    BulkView<Tile> a;
    BulkView<Tile> b;
    BulkView<Tile, Bulk::stores> out;
    Fault fault;
  };

  static constexpr int threads = WarpGroup::threads;

  static void run(const Arguments& in, Shared shared) {
    shared.ring.open();
    auto producer = shared.ring;
    if (WarpGroup::is_leader()) {
      const auto stage = producer.wait_empty();
      load_async(stage.a, in.a, {}, stage.filled);
      if (in.fault != Fault::never_loaded) load_async(stage.b, in.b, {}, stage.filled);
    }
    RegisterTile<float, 64, 64, WarpGroup> sum{};
    const Stage stage = shared.ring.wait_full();
    mma_abt(sum, stage.a, stage.b);
    if (in.fault != Fault::product_not_awaited) mma_wait();

    RegisterTile<bf16, 64, 64, WarpGroup> result;
    convert(result, sum);
    store(shared.out.row_slice<64>(in.fault == Fault::slice_outside ? 1 : 0), result);
    store_async<WarpGroup>(in.out, shared.out, {});
    if (in.fault != Fault::store_not_awaited) store_wait<WarpGroup>();
  }
};

TEGULA_KERNEL(one_tile, OneTile);

/// The simulator's report, or else whether the result is right.
std::string outcome(Fault fault) {
  Product product({.m = 64, .n = 64, .k = 64, .b = {.order = Order::col_major}}, simulator);
  const OneTile::Arguments arguments{{view_of<bf16>(product.a), simulator},
                                     {transposed(view_of<bf16>(product.b)), simulator},
                                     {view_of<bf16>(product.out), simulator},
                                     fault};
  std::string report = error_of([&] { launch({one_tile, {}, arguments}, simulator); });
  if (report != "(no error)") return report;
  return product.is_right() ? "right" : "wrong";
}

using testing::ContainsRegex;

TEST(Simulator, RunsTheKernelWithoutAFault) { EXPECT_EQ(outcome(Fault::none), "right"); }

TEST(Simulator, NamesTheLineOfADeadlock) {
  EXPECT_THAT(outcome(Fault::never_loaded),
              ContainsRegex("deadlock:.*faults_test.cu:[0-9]+: waits for a barrier in shared memory"));
}

TEST(Simulator, DoesNoProductBeforeItsWait) { EXPECT_EQ(outcome(Fault::product_not_awaited), "wrong"); }

TEST(Simulator, NamesAStoreThatOutlivesItsThread) {
  EXPECT_THAT(outcome(Fault::store_not_awaited),
              ContainsRegex("faults_test.cu:[0-9]+: the thread ended while this store"));
}

TEST(Simulator, NamesAnAccessOutsideSharedMemory) {
  EXPECT_THAT(
      outcome(Fault::slice_outside),
      ContainsRegex("faults_test.cu:[0-9]+: an access of 16 bytes .* is outside .*one_tile, block 0,0,0, warp"));
}

TEST(Launch, RefusesADeviceOfAnotherTarget) {
  EXPECT_EQ(error_of([] { launch({one_tile, {}, 0}, Device::sim(Target::gfx942)); }),
            "launch: one_tile was built for sm90, but sim:gfx942 is gfx942");
}

}  // namespace
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
#endif
