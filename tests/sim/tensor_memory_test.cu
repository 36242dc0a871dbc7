// Kernels that misuse tensor memory. The simulator must name the fault.

#include "tegula/tensor_tile.hpp"

#if !TEGULA_ON_GPU
#include "sim/sketch.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace {

using namespace sketches;  // NOLINT(*-using-namespace)

enum class Fault : std::uint8_t {
  none,
  never_allocated,
  past_the_allocation,
  added_to_nothing,
  never_committed,
  read_early,
  operand_overwritten,
  foreign_lanes,
  freed_early,
  never_freed
};

struct Storage {
  SharedTile<bf16, 128, 16> a;
  SumRing<1, WarpGroup::warps> sums;
  TensorMemory<64> memory;
};

/// A tile of ones, times 64 of its own rows.
std::string verdict_on(Fault fault) {
  return verdict<WarpGroup::warps, Storage>([=](Storage shared) {
    RegisterTile<bf16, 128, 16, WarpGroup> ones;
    fill(ones, 1);
    store(shared.a, ones);
    shared.sums.open();
    publish<WarpGroup>();
    TensorTile<float, 64> sum{};
    if (fault != Fault::never_allocated) {
      shared.memory.open();
      sum = shared.memory.at<TensorTile<float, 64>>(fault == Fault::past_the_allocation ? -32 : 0);
    }
    if (auto sums = shared.sums; WarpGroup::is_leader()) {
      mma_abt(sum, shared.a, shared.a.row_slice<64>(0), fault == Fault::added_to_nothing ? Into::add : Into::replace);
      if (fault != Fault::never_committed) sums.commit();
    }
    WarpGroup::sync();
    if (fault == Fault::operand_overwritten) store(shared.a, ones);
    if (fault == Fault::freed_early) shared.memory.close<WarpGroup>();
    if (fault != Fault::read_early) static_cast<void>(shared.sums.wait_full());
    RegisterTile<float, 16, 64> rows;
    load(rows, sum, fault == Fault::foreign_lanes ? 2 : 1);
    EXPECT_EQ(rows.get(5), 16);
    if (fault != Fault::never_freed) shared.memory.close<WarpGroup>();
  });
}

TEST(TensorMemory, TakesASoundKernel) { EXPECT_EQ(verdict_on(Fault::none), passes); }

TEST(TensorMemory, MustBeAllocated) {
  EXPECT_THAT(verdict_on(Fault::never_allocated),
              ContainsRegex(line + ": .* columns 0 to 63, which are not allocated"));
  EXPECT_THAT(verdict_on(Fault::past_the_allocation), HasSubstr("columns 416 to 479, which are not allocated"));
}

TEST(TensorMemory, MustBeFreedAndOnlyAtTheEnd) {
  EXPECT_THAT(verdict_on(Fault::never_freed), ContainsRegex(line + ": this tensor memory is never freed"));
  EXPECT_THAT(verdict_on(Fault::freed_early), HasSubstr("nothing orders this write of tensor memory"));
}

TEST(TensorMemory, IsNotReadBeforeItsCommitHasArrived) {
  EXPECT_THAT(verdict_on(Fault::read_early),
              ContainsRegex(line + ": race: nothing orders this asynchronous read of tensor memory at lane [0-9]+, " +
                            "column 448 after the asynchronous write at .*" + line));
  EXPECT_THAT(verdict_on(Fault::never_committed), HasSubstr("deadlock"));
  EXPECT_THAT(verdict_on(Fault::added_to_nothing), ContainsRegex("reads tensor memory .*, which was never written"));
}

TEST(TensorMemory, HoldsAProductsOperandsUntilThen) {
  EXPECT_THAT(verdict_on(Fault::operand_overwritten), HasSubstr("nothing orders this write of shared memory"));
}

TEST(TensorMemory, GivesEachWarpItsOwnLanes) {
  EXPECT_THAT(verdict_on(Fault::foreign_lanes), ContainsRegex("lanes [0-9]+ to [0-9]+, but the warp has only"));
}

TEST(TensorMemory, RefusesADescriptorWithAStrayBit) {
  const auto with = [](std::uint64_t matrix, std::uint32_t instruction) {
    return verdict<1>([=] { isa::tensor_mma<isa::TensorKind::f16>({}, matrix, matrix, instruction, false, {}); });
  };
  EXPECT_THAT(with(0x4000404000000040, 0x8400490 | 1 << 6), HasSubstr("instruction descriptor 0x84004d0 is invalid"));
  EXPECT_THAT(with(0x4000004000000040, 0x8400490), HasSubstr("matrix descriptor 0x4000004000000040 is invalid"));
}

}  // namespace
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
#endif
