// Kernels with one fault each. The simulator must name it.

#include "tegula/tile.hpp"
#include "tile/product_kernel.hpp"

#if !TEGULA_ON_GPU
#include <gmock/gmock.h>

#include <set>

#include "support/errors.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace {

using testing::ContainsRegex;

constexpr Device simulator = Device::sim(Target::sm90);
const std::string line = "faults_test.cu:[0-9]+";

enum class Fault : std::uint8_t {
  none,
  never_loaded,
  product_not_awaited,
  store_not_awaited,
  tile_outside,
  never_stored,
  unpublished
};

/// out = a·bᵀ for one tile.
struct OneTile {
  using Tile = SharedTile<bf16, 64, 64>;

  struct Stage {
    Tile a;
  };

  struct Shared {
    Ring<Stage, 2, WarpGroup::warps> ring;
    Tile b;
    Tile out;
  };

  struct Arguments {
    BulkView<Tile> a;
    BulkView<Tile, Bulk::stores> out;
    GlobalView<bf16> b;
    Fault fault;
  };

  static constexpr int threads = WarpGroup::threads;

  static void run(const Arguments& in, Shared shared) {
    shared.ring.open();
    auto producer = shared.ring;
    if (WarpGroup::is_leader()) {
      const auto stage = producer.wait_empty();
      if (in.fault != Fault::never_loaded) load_async(stage.a, in.a, {}, stage.filled);
    }
    load<WarpGroup>(shared.b, in.b, {});
    in.fault == Fault::unpublished ? WarpGroup::sync() : publish<WarpGroup>();

    RegisterTile<float, 64, 64, WarpGroup> sum{};
    mma_abt(sum, shared.ring.wait_full().a, shared.b);
    if (in.fault != Fault::product_not_awaited) mma_wait();

    RegisterTile<bf16, 64, 64, WarpGroup> result;
    convert(result, sum);
    if (in.fault != Fault::never_stored)
      store(in.fault == Fault::tile_outside ? Tile(shared.out.address() + Tile::bytes) : shared.out, result);
    store_async<WarpGroup>(in.out, shared.out, {});
    if (in.fault != Fault::store_not_awaited) store_drain<WarpGroup>();
  }
};

TEGULA_KERNEL(one_tile, OneTile);

/// The simulator's report, or else whether the result is right.
std::string outcome(Fault fault) {
  Product product({.m = 64, .n = 64, .k = 64, .b = {.order = Order::col_major}}, simulator);
  const OneTile::Arguments arguments{{view_of<bf16>(product.a), simulator},
                                     {view_of<bf16>(product.out), simulator},
                                     transposed(view_of<bf16>(product.b)),
                                     fault};
  std::string report = error_of([&] { launch({one_tile, {}, arguments}, simulator); });
  if (report != "(no error)") return report;
  return product.is_right() ? "right" : "wrong";
}

TEST(Simulator, RunsTheKernelWithoutAFault) { EXPECT_EQ(outcome(Fault::none), "right"); }

TEST(Simulator, NamesWhoWaitsInADeadlock) {
  EXPECT_THAT(outcome(Fault::never_loaded),
              ContainsRegex("deadlock in one_tile:.*" + line + ": waits for a barrier in shared memory"));
}

TEST(Simulator, NamesASumTouchedBeforeItsWait) {
  EXPECT_THAT(outcome(Fault::product_not_awaited),
              ContainsRegex(line + ": this touches a sum before the wait for the product at .*" + line));
}

TEST(Simulator, NamesAStoreThatOutlivesItsThread) {
  EXPECT_THAT(outcome(Fault::store_not_awaited), ContainsRegex(line + ": the thread ended while this store"));
}

TEST(Simulator, NamesAnAccessOutsideSharedMemory) {
  EXPECT_THAT(outcome(Fault::tile_outside),
              ContainsRegex(line + ": an access of 16 bytes .* is outside .*one_tile, block 0,0,0, warp"));
}

TEST(Simulator, NamesSharedMemoryThatWasNeverWritten) {
  EXPECT_THAT(outcome(Fault::never_stored),
              ContainsRegex(line + ": this reads shared memory at offset [0-9]+, which was never written"));
}

TEST(Simulator, NamesAMissingProxyFence) {
  EXPECT_THAT(outcome(Fault::unpublished),
              ContainsRegex(line + ": no proxy fence lies between .* and the write at .*" + line));
}

/// Each block adds 1 to one tile in global memory, in the order of the tickets that they draw.
struct Relay {
  struct Arguments {
    GlobalView<float> tile;
    int* counters;  ///< tickets, signals, and then the block that drew each ticket
    bool waits;
  };
  struct Shared {};
  static constexpr int threads = Warp::threads;

  static void run(const Arguments& in, Shared /*shared*/) {
    int ticket = Warp::is_leader() ? atomic_add(in.counters, 1) : 0;
    if (Warp::is_leader()) atomic_add(in.counters + 2 + ticket, static_cast<int>(block_index().x));
    for (unsigned lanes = 1; lanes < warp_lanes; lanes *= 2) ticket += isa::shuffle_xor(ticket, lanes, {});
    if (in.waits) wait_for_signals<Warp>(in.counters + 1, ticket);
    RegisterTile<float, 16, 16> tile;
    load(tile, in.tile, {});
    map(tile, tile, [](float x) { return x + 1; });
    store(in.tile, tile, {});
    signal<Warp>(in.counters + 1);
  }
};

TEGULA_KERNEL(relay, Relay);

class RelayOfBlocks : public testing::Test {
 protected:
  static constexpr int blocks = 9;

  /// Gives the blocks in the order that they took their turns.
  std::vector<int> run(bool waits, std::int64_t rows = 16) {
    std::vector<int> counters(2 + blocks);
    values.assign(256, 0);
    Tensor tile(DType::float32, {256}, simulator);
    Tensor on_device(DType::float32, {2 + blocks}, simulator);
    copy({values.data(), DType::float32, {256}}, tile.view());
    copy({counters.data(), DType::float32, {2 + blocks}}, on_device.view());
    launch({relay,
            {blocks},
            Relay::Arguments{{static_cast<float*>(tile.view().data), 16, 16, rows, 1},
                             static_cast<int*>(on_device.view().data),
                             waits}},
           simulator);
    copy(tile.view(), {values.data(), DType::float32, {256}});
    copy(on_device.view(), {counters.data(), DType::float32, {2 + blocks}});
    return {counters.begin() + 2, counters.end()};
  }

  std::vector<float> values;
};

TEST_F(RelayOfBlocks, IsOrderedBySignalsUnderEverySeed) {
  std::set<std::vector<int>> orders;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const Simulation simulation({.seed = seed});
    const std::vector<int> order = run(true);
    EXPECT_THAT(values, testing::Each(blocks));
    EXPECT_EQ(run(true), order) << "one seed must give one interleaving";
    orders.insert(order);
  }
  EXPECT_GT(orders.size(), 1U);
}

TEST_F(RelayOfBlocks, RacesWithoutThemUnderEverySeed) {
  const std::string race =
      line + ": race: nothing orders this .* of global memory at 0x[0-9a-f]+ after the .* at .*" + line + " by block";
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const Simulation simulation({.seed = seed});
    EXPECT_THAT(error_of([&] { run(false); }), ContainsRegex(race));
  }
}

TEST_F(RelayOfBlocks, CannotReachPastItsAllocation) {
  EXPECT_THAT(error_of([&] { run(true, 18); }),
              ContainsRegex(line + ": a global read of 8 bytes at 0x[0-9a-f]+ is outside every allocation"));
}

/// A warp writes a tile's first 16 columns, which are 8 lines of 128 bytes to each `stmatrix` phase.
template <SharedLayout layout>
struct Column {
  struct Arguments {};
  using Shared = SharedTile<bf16, 16, 64, Order::row_major, layout>;
  static constexpr int threads = Warp::threads;

  static void run(const Arguments& /*in*/, Shared shared) {
    store(shared.template col_slice<16>(0), RegisterTile<bf16, 16, 16>{});
  }
};

TEGULA_KERNEL(plain_column, Column<SharedLayout{128, 2048, {}}>);
TEGULA_KERNEL(swizzled_column, Column<SharedLayout::widest(16, 128)>);

TEST(Simulator, CountsBankConflictsForEachLine) {
  for (const auto& [kernel, conflicts] : {std::pair(&plain_column, 4 * 7), std::pair(&swizzled_column, 0)}) {
    Simulation simulation;
    launch({*kernel, {}, 0}, simulator);
    ASSERT_EQ(simulation.report.banks.size(), 1U);
    const auto& [where, banks] = *simulation.report.banks.begin();
    EXPECT_THAT(where.file, testing::EndsWith("faults_test.cu"));
    EXPECT_EQ(banks.accesses, 1);
    EXPECT_EQ(banks.conflicts, conflicts);
  }
}

TEST(Launch, RefusesADeviceOfAnotherTarget) {
  EXPECT_EQ(error_of([] { launch({one_tile, {}, 0}, Device::sim(Target::gfx942)); }),
            "launch: one_tile was built for sm90, but sim:gfx942 is gfx942");
}

}  // namespace
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
#endif
