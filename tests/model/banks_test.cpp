#include "model/banks.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>

#include "model/tile_accesses.hpp"
#include "sim/checks/banks.hpp"
#include "tegula/layout/mfma.hpp"
#include "tegula/layout/swizzle.hpp"

namespace tegula::model {
namespace {

using enum TileUse;

int conflicts_under_the_best(const std::vector<Access>& accesses) {
  const XorSwizzle swizzle = best_swizzle(accesses);
  int conflicts = 0;
  for (const Access& access : accesses) conflicts += conflicts_of(access, swizzle);
  return conflicts;
}

TEST(Banks, CountAsTheSimulatorDoes) {
  std::mt19937 random(1);
  Access access = access_of(Target::sm90, read, 16, 16);
  for (int trial = 0; trial < 200; ++trial) {
    sim::BankCounter counter;
    for (unsigned lane = 0; lane < 32; ++lane) {
      access.offsets[lane] = 1024 + 16 * (random() % 40);
      counter.add({}, lane, access.offsets[lane], 16);
    }
    SimulatorReport report;
    counter.settle(report);
    std::int64_t conflicts = 0;
    for (const auto& [where, banks] : report.banks) conflicts += banks.conflicts;
    ASSERT_EQ(conflicts_of(access), conflicts);
  }
}

TEST(Banks, GiveTheLibrarysSwizzles) {
  for (const int line_bytes : {32, 64, 128}) {
    const XorSwizzle found = best_swizzle(std::array{access_of(Target::sm90, read, 64, line_bytes / 2)});
    for (std::uint32_t offset = 0; offset < 64U * line_bytes; ++offset)
      ASSERT_EQ(found(offset), Swizzle::for_lines_of(line_bytes)(offset)) << line_bytes;
  }
}

TEST(Banks, GiveTheSwizzlesOfAmdsOperands) {
  const auto expect_found = [](const Access& access, Swizzle used) {
    const XorSwizzle found = best_swizzle(std::array{access});
    EXPECT_EQ(conflicts_of(access, found), 0);
    for (std::uint32_t offset = 0; offset < 4096; ++offset)
      ASSERT_EQ(found(offset), used(offset)) << access.rule.instruction;
  };
  for (const Target target : {Target::gfx942, Target::gfx950}) {
    const bool is_cdna4 = target == Target::gfx950;
    for (const int cols : {32, 64}) {
      SCOPED_TRACE(testing::Message() << name_of(target) << ", " << cols);
      expect_found(access_of(target, read, 64, cols),
                   detail::cdna_operand_layout(is_cdna4, 2, {64, cols}, Order::row_major).swizzle);
    }
    // Element by element across lines: sixteen lanes read neighbours, and the next sixteen 16 bytes of k later.
    for (const int bytes : {2, 4, 8}) {
      SCOPED_TRACE(testing::Message() << name_of(target) << ", " << bytes << " bytes");
      const SharedLayout layout = detail::cdna_operand_layout(is_cdna4, bytes, {64, 64}, Order::col_major);
      Access access{sim::bank_rule(target, sim::SharedUse::read, bytes), {}};
      for (unsigned lane = 0; lane < 64; ++lane)
        access.offsets.push_back(layout.offset(lane / 16 * 16 / bytes, lane % 16 * bytes) / 4 * 4);
      expect_found(is_cdna4 && bytes == 2 ? access_of(Target::gfx950, transposed, 32, layout.line_bytes / 2) : access,
                   layout.swizzle);
    }
  }
}

TEST(Banks, AreFreedByTheSwizzlesThatHipKittensFoundByHand) {
  for (const auto& [rows, cols, bit] : {std::array{16, 32, 5}, {32, 16, 4}}) {
    const Access access = access_of(Target::gfx950, read, rows, cols);
    EXPECT_GT(conflicts_of(access), 0);
    EXPECT_EQ(conflicts_of(access, {{{bit, 9}}}), 0);
    EXPECT_EQ(best_swizzle(std::array{access}).terms.size(), 1);
  }
}

TEST(Banks, CanBeFreeInEachOfCdnasSmallTiles) {
  for (const auto& [rows, cols] : {std::array{16, 16}, {16, 32}, {32, 16}}) {
    SCOPED_TRACE(testing::Message() << rows << 'x' << cols);
    EXPECT_EQ(conflicts_under_the_best(
                  {access_of(Target::gfx950, read, rows, cols), access_of(Target::gfx950, transposed, rows, cols)}),
              0);
    EXPECT_EQ(conflicts_under_the_best({access_of(Target::gfx950, write, rows, cols)}), 0);
    EXPECT_EQ(conflicts_under_the_best({access_of(Target::gfx942, read, rows, cols)}), 0);
  }
}

TEST(Banks, CannotAllBeFreeUnderOneSwizzle) {
  // The write must part the two halves of 16 bytes, and the wide read must keep them together.
  const Access written = access_of(Target::gfx950, write, 16, 16);
  EXPECT_EQ(best_swizzle(std::array{written}).terms.front().to, 3);
  EXPECT_GT(conflicts_under_the_best({written, access_of(Target::gfx950, read, 16, 32)}), 0);
}

TEST(Banks, HaveEachLaneInOnePhaseAndInItsOwnPartOfTheTile) {
  for (const auto& [target, use] : {std::pair(Target::sm90, read),
                                    {Target::gfx942, read},
                                    {Target::gfx950, read},
                                    {Target::gfx950, transposed},
                                    {Target::gfx950, write}}) {
    for (const auto& [rows, cols] : {std::array{16, 16}, {16, 32}, {32, 16}, {256, 64}}) {
      const auto [rule, offsets] = access_of(target, use, rows, cols);
      std::set<std::uint32_t> reached;
      for (const auto& lanes : rule.phases) {
        for (const int lane : lanes) reached.insert(offsets.at(lane));
      }
      EXPECT_EQ(reached.size(), offsets.size());
      EXPECT_LE(*reached.rbegin() + rule.bytes, 2U * rows * cols);
      for (const std::uint32_t offset : offsets) EXPECT_EQ(offset % rule.bytes, 0);
    }
  }
}

}  // namespace
}  // namespace tegula::model
