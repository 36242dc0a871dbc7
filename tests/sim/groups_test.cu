// What the threads of a warp, or of a group of warps, must do together.

#include "tegula/tile.hpp"

#if !TEGULA_ON_GPU
#include "sim/sketch.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace sketches {
namespace {

template <int... Sizes>
void sync_each_size() {
  for (int round = 0; round < 2; ++round) (Warps<Sizes>::sync(), ...);
}

void take_turns(int groups) {
  if (WarpGroup::index() > 0) WarpGroup::wait_for_turn();
  if (WarpGroup::index() + 1 < groups) WarpGroup::give_way();
}

TEST(NamedBarriers, KeepTheDocumentedMixesApart) {
  EXPECT_EQ(verdict<32>(sync_each_size<4, 8, 16, 32>), passes);
  EXPECT_EQ(verdict<30>(sync_each_size<2>), passes);
  EXPECT_EQ(verdict<28>([] {
              WarpGroup::sync();
              take_turns(7);
              WarpGroup::sync();
            }),
            passes);
  EXPECT_EQ(verdict<16>([] {
              take_turns(4);
              sync_each_size<4, 8, 16>();
              if (Warp::index() < 12) Warps<12>::sync();
            }),
            passes);
  EXPECT_EQ(verdict<8>([] {
              sync_each_size<2, 4, 8>();
              if (Warp::index() < 6) Warps<3>::sync();
            }),
            passes);
}

TEST(NamedBarriers, AreSharedOnlyByUsesThatAreOrdered) {
  // The first pair of warps and the fifth warp group have one barrier.
  const auto kernel = [](bool ordered) {
    if (Warp::index() < 2) Warps<2>::sync();
    if (ordered) sync_block();
    if (WarpGroup::index() == 4) WarpGroup::sync();
  };
  const std::string shared = line + ": two groups share named barrier 5: .* threads at .*" + line;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const Simulation simulation({.seed = seed});
    EXPECT_EQ(verdict<20>([&] { kernel(true); }), passes);
    EXPECT_THAT(verdict<20>([&] { kernel(false); }), ContainsRegex(shared));
  }
}

TEST(NamedBarriers, AreTooFewForSixteenGroups) {
  EXPECT_THAT(verdict<32>(sync_each_size<2>), HasSubstr("this use by 64 threads after the use by 64 threads"));
}

TEST(NamedBarriers, AreNotSharedWithPacing) {
  EXPECT_THAT(verdict<32>([] {
                WarpGroup::sync();
                take_turns(8);
              }),
              HasSubstr("two groups share named barrier 8"));
}

TEST(Barriers, NameTheWarpsThatHaveEnded) {
  EXPECT_THAT(verdict<8>([] {
                if (Warp::index() < 4) sync_block();
              }),
              ContainsRegex(line + ": waits for its block, but warps 4 to 7 have ended"));
  EXPECT_EQ(verdict<8>([] {
              if (Warp::index() < 4) WarpGroup::sync();
            }),
            passes);
}

TEST(Lanes, MustAgreeOnAUniformValue) {
  EXPECT_THAT(verdict<2>([] { uniform(Warp::thread()); }), ContainsRegex(line + ": this value must be uniform"));
  const Simulation simulation;
  EXPECT_EQ(verdict<2>([] { uniform(Warp::is_leader() ? Warp::threads : warp_lanes); }), passes);
  EXPECT_THAT(simulation.report.synchronisations, testing::IsEmpty());
}

TEST(Lanes, MustAllAskWhereTheyAre) {
  EXPECT_THAT(verdict<4>([] {
                if (WarpGroup::is_leader()) WarpGroup::index();
              }),
              ContainsRegex(line + ": waits for all the lanes of its warp, but threads 1 to 31 have ended"));
  // Within a macro's arguments the two would have one line.
  const auto diverge = [] {
    if (Warp::thread() < 16) Warp::is_leader();
    Warp::index();
  };
  EXPECT_THAT(verdict<1>(diverge), ContainsRegex(line + ": all of a warp's lanes must come here together, .*" + line));
}

TEST(Lanes, OrderNoMemoryByAgreeing) {
  const Zeros<int> cell(1, 1);
  const auto kernel = [&](bool syncs) {
    if (Warp::is_leader()) store_element(cell.view(), 1, {});
    uniform(0);
    if (syncs) Warp::sync();
    load_element(cell.view(), {});
  };
  EXPECT_EQ(verdict<1>([&] { kernel(true); }), passes);
  EXPECT_THAT(verdict<1>([&] { kernel(false); }), ContainsRegex(line + ": race: "));
}

using Sum = RegisterTile<float, 64, 64, WarpGroup>;

struct Operands {
  SharedTile<fp16, 64, 64> a;
  SharedTile<fp16, 64, 64> b;
};

/// Of one warp group, whose operands are ready.
std::string product_verdict(const std::function<void(Sum&, Operands)>& body) {
  return verdict<4, Operands>([&](Operands shared) {
    load<WarpGroup>(shared.a, GlobalView<fp16>{}, {});
    load<WarpGroup>(shared.b, GlobalView<fp16>{}, {});
    publish<WarpGroup>();
    Sum sum{};
    body(sum, shared);
  });
}

TEST(Sums, AreCopiedAndAssignedToOnlyAfterTheWait) {
  const std::array<std::function<void(Sum&)>, 3> uses{[](Sum& sum) { Sum(sum).set_word(0, 1); },
                                                      [](Sum& sum) { Sum{} = sum; }, [](Sum& sum) { sum = {}; }};
  for (const auto& use : uses) {
    const auto verdict_if = [&](bool waits) {
      return product_verdict([&](Sum& sum, Operands shared) {
        mma_abt(sum, shared.a, shared.b);
        if (waits) mma_wait();
        use(sum);
        mma_wait();
      });
    };
    EXPECT_EQ(verdict_if(true), passes);
    EXPECT_THAT(verdict_if(false), ContainsRegex(line + ": this product's sum is copied or assigned to before"));
  }
}

TEST(WarpGroups, LeaveAnOperandInRegistersAloneUntilTheWait) {
  const auto verdict_if = [](bool waits) {
    return product_verdict([&](Sum& sum, Operands shared) {
      RegisterTile<fp16, Sum::rows, decltype(shared.b)::cols, WarpGroup> a{};
      mma_abt(sum, a, shared.b);
      if (waits) mma_wait();
      fill(a, 1);
      mma_wait();
    });
  };
  EXPECT_EQ(verdict_if(true), passes);
  EXPECT_THAT(verdict_if(false), ContainsRegex(line + ": this product's A is changed before the wait"));
}

TEST(Sums, KeepTheirValuesInACopyAndAreZerosFromBraces) {
  EXPECT_EQ(verdict<4>([] {
              Sum sum;
              fill(sum, 3);
              const Sum copy = sum;
              sum = {};
              EXPECT_EQ(copy.get(Sum::elements - 1), 3);
              EXPECT_EQ(sum.get(Sum::elements - 1), 0);
            }),
            passes);
}

TEST(WarpGroups, MultiplyWithAllFourWarps) {
  const auto verdict_of = [](int warps) {
    return product_verdict([&](Sum& sum, Operands shared) {
      if (Warp::index() >= warps) return;
      mma_abt(sum, shared.a, shared.b);
      mma_wait();
    });
  };
  EXPECT_EQ(verdict_of(4), passes);
  EXPECT_THAT(verdict_of(3), ContainsRegex(line + ": all four warps of a warp group must issue .* only 96 threads"));
}

TEST(WarpGroups, AgreeOnTheirOperands) {
  EXPECT_THAT(product_verdict([](Sum& sum, Operands shared) {
                mma_abt(sum, shared.a, Warp::index() == 1 ? shared.a : shared.b);
                mma_wait();
              }),
              ContainsRegex(line + ": a warp group must agree on the operands of this wgmma"));
}

TEST(WarpGroups, AgreeOnTheirInstructions) {
  EXPECT_THAT(product_verdict([](Sum& sum, Operands shared) {
                if (Warp::index() == 1) mma_abt(sum, shared.a, shared.b);
                mma_wait();
              }),
              ContainsRegex(line + ": a warp group must issue the same instructions, .*" + line));
}

}  // namespace
}  // namespace sketches
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
#endif
