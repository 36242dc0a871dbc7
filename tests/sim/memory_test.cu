// Signals, the copy engine's view of global memory, single elements, and slices.

#include "tegula/tile.hpp"

#if !TEGULA_ON_GPU
#include "sim/sketch.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace sketches {
namespace {

TEST(Signals, OrderOnlyAsManyAsAreWaitedFor) {
  const auto verdict_of = [](int count) {
    const Zeros<int> counter(1, 1);
    const Zeros<float> cells(1, 2);
    const auto kernel = [&] {
      const unsigned block = block_index().x;
      if (block < 2) {
        if (Warp::is_leader()) store_element(cells.view(), 1, {0, block});
        signal<Warp>(counter.view().data);
      } else if (block == 19) {
        // So late a block finds that both signals have come.
        wait_for_signals<Warp>(counter.view().data, count);
        load_element(cells.view(), {0, Warp::thread()});
      }
    };
    return verdict<1>(kernel, {20});
  };
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const Simulation simulation({.seed = seed});
    EXPECT_EQ(verdict_of(2), passes);
    EXPECT_THAT(verdict_of(1), ContainsRegex(line + ": race: "));
    EXPECT_THAT(verdict_of(0), ContainsRegex(line + ": race: "));
  }
}

using Tile = SharedTile<fp16, 64, 64>;

struct Stage {
  Tile tile;
};

TEST(BulkLoads, ReadOnlyWhatEarlierLaunchesStored) {
  using Stages = Ring<Stage, 2, 1>;
  const Zeros<fp16> matrix(64, 64);
  const BulkView<Tile> bulk(matrix.view(), simulator);
  const auto verdict_if = [&](bool stores, bool loads) {
    return verdict<1, Stages>([&](Stages ring) {
      ring.open();
      if (stores) store(matrix.view(), RegisterTile<fp16, 16, 64>{}, {});
      publish<Warp>();
      if (!loads) return;
      if (Warp::is_leader()) {
        const auto stage = Stages(ring).wait_empty();
        load_async(stage.tile, bulk, {}, stage.filled);
      }
      ring.wait_full();
    });
  };
  EXPECT_EQ(verdict_if(true, false), passes);
  EXPECT_EQ(verdict_if(false, true), passes);
  EXPECT_THAT(verdict_if(true, true),
              ContainsRegex(line + ": no proxy fence lies between .* of global memory .* the write at .*" + line));
}

TEST(Elements, AreCheckedForRaces) {
  const Zeros<float> cells(1, warp_lanes);
  const auto increment = [&](Corner at) { store_element(cells.view(), load_element(cells.view(), at) + 1, at); };
  EXPECT_EQ(verdict<1>([&] { increment({0, Warp::thread()}); }), passes);
  EXPECT_THAT(verdict<1>([&] { increment({}); }), ContainsRegex(line + ": race: "));
}

TEST(Elements, AreZerosAndStayUnwrittenPastTheEdges) {
  const Zeros<int> around(4, 4);
  std::fill_n(around.view().data, 16, 7);
  const GlobalView<int> middle{around.view().data + 5, 2, 2, 4, 1};
  EXPECT_EQ(verdict<1>([&] {
              const int lane = static_cast<int>(Warp::thread());
              const Corner at{lane / 4 - 1, lane % 4 - 1};
              const bool inside = lane == 5 || lane == 6 || lane == 9 || lane == 10;
              EXPECT_EQ(load_element(middle, at), inside ? 7 : 0);
              store_element(middle, lane, at);
            }),
            passes);
  EXPECT_THAT(std::vector(around.view().data, around.view().data + 16),
              testing::ElementsAre(7, 7, 7, 7, 7, 5, 6, 7, 7, 9, 10, 7, 7, 7, 7, 7));
}

TEST(Corners, DoNotLieBeforeTheirView) {
  // With no elements, nothing is ever read or written.
  const GlobalView<Tile::Element> view{};
  const auto verdicts = [&](Corner at) {
    using Registers = RegisterTile<Tile::Element, 16, 16>;
    const auto load_registers = [&](Tile /*tile*/) {
      Registers registers;
      load(registers, view, at);
    };
    return std::vector{verdict<1, Tile>([&](Tile tile) { load<Warp>(tile, view, at); }),
                       verdict<1, Tile>([&](Tile /*tile*/) { store(view, Registers{}, at); }),
                       verdict<1, Tile>(load_registers)};
  };
  EXPECT_THAT(verdicts({0, 0}), testing::Each(passes));
  EXPECT_THAT(verdicts({1, -1}),
              testing::Each(ContainsRegex(line + ": the corner is .1, -1., but a tile cannot begin")));
  EXPECT_THAT(verdicts({-16, 0}), testing::Each(HasSubstr("the corner is {-16, 0}")));
}

TEST(Slices, LieInTheirTile) {
  const auto verdict_of = [](int row, int col) {
    return verdict<1, Tile>([&](Tile tile) { (void)tile.row_slice<16>(row).col_slice<32>(col); });
  };
  EXPECT_EQ(verdict_of(3, 1), passes);
  EXPECT_THAT(verdict_of(4, 0), ContainsRegex(line + ": row_slice: the index is 4, but the tile's slices are 0 to 3"));
  EXPECT_THAT(verdict_of(-1, 0), ContainsRegex(line + ": row_slice: the index is -1"));
  EXPECT_THAT(verdict_of(0, 2), ContainsRegex(line + ": col_slice: the index is 2"));
}

}  // namespace
}  // namespace sketches
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
#endif
