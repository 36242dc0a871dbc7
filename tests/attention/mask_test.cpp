// The index arithmetic that the kernels share.

#include <gtest/gtest.h>

#include <set>

#include "kernels/attention/work.hpp"

namespace tegula::test {
namespace {

using plan::Mask;
using plan::Range;

bool holds(Range range, int index) { return range.first <= index && index < range.end; }

void check_band(int queries, int keys, bool causal, int window) {
  const Mask mask(queries, keys, causal, window);
  const auto sees = [&](int query, int key) {
    const int place = keys - queries + query;
    return query < queries && key < keys && (!causal || (key <= place && key > place - window));
  };
  constexpr int tile = 3;
  double pairs = 0;
  for (int query = 0; query < queries; ++query) {
    for (int key = 0; key < keys + tile; ++key) {
      const Range some_queries{query / tile * tile, query / tile * tile + tile};
      const Range some_keys{key / tile * tile, key / tile * tile + tile};
      ASSERT_EQ(holds(mask.keys_of(query), key), sees(query, key));
      ASSERT_EQ(holds(mask.queries_of(key), query), sees(query, key));
      ASSERT_EQ(holds(mask.keys_of(some_queries), key), sees(some_queries.first, key) ||
                                                            sees(some_queries.first + 1, key) ||
                                                            sees(some_queries.first + 2, key));
      ASSERT_EQ(holds(mask.queries_of(some_keys), query),
                sees(query, some_keys.first) || sees(query, some_keys.first + 1) || sees(query, some_keys.first + 2));
      ASSERT_TRUE(sees(query, key) || !mask.is_open(some_queries, some_keys));
      pairs += sees(query, key) ? 1 : 0;
    }
  }
  const plan::AttentionProblem problem{
      .is_causal = causal, .window = window, .q = {.rows = queries}, .k = {.rows = keys}};
  EXPECT_EQ(problem.pairs(), pairs);
}

TEST(AttentionMask, IsTheBandOfTheDefinitionFromEitherSide) {
  for (int queries = 1; queries < 9; ++queries) {
    for (int keys = 0; keys < 9; ++keys) {
      check_band(queries, keys, false, Mask::longest);
      for (const int window : {1, 2, 5, Mask::longest}) check_band(queries, keys, true, window);
    }
  }
}

TEST(AttentionMask, DoesNotOverflowAtTheLongestLengths) {
  constexpr int most = Mask::longest;
  // An overflow is no constant expression.
  static_assert(Mask(most, most, false, most).keys_of({most - 1, most + 255}).in_tiles(128).end == ceil_div(most, 128));
  static_assert(Mask(most, most, false, most).queries_of(most + 255).is_empty());
  static_assert(Mask(most, most, true, most).queries_of({most - 1, most + 255}).first == most - 1);
  static_assert(Mask(most, 0, true, most).keys_of({0, 256}).is_empty());
  EXPECT_TRUE(Mask(most, most, false, most).is_open({most - 1, most + 255}, {0, 128}));
}

TEST(AttentionOffsets, PassTwoToThe31) {
  // 8300 entries of 16 heads, with 2048 keys of 128.
  const plan::Heads cache{nullptr, 16 * 2048 * 128, 2048 * 128, 128, 1, 16, 2048, 128};
  const std::int64_t elements = std::int64_t{8300} * 16 * 2048 * 128;
  EXPECT_EQ(cache.offset(8299, 15, 2047), elements - 128);
  EXPECT_EQ(attending::shifts_of(cache, 8300).steps(), 8300 * 16);
}

TEST(AttentionOrder, HasEachTileOnceAndEachSectionFromItsLongest) {
  constexpr unsigned tiles = 5;
  for (const unsigned section : {1, 4, 6}) {
    const attending::TileOrder order{3, 6, section, section * tiles};
    std::set<std::tuple<int, int, int>> seen;
    for (unsigned index = 0; index < order.count(); ++index) {
      const auto [entry, head, rank] = order(index);
      EXPECT_TRUE(entry < 2 && head < 3 && rank < int{tiles});
      EXPECT_TRUE(index % (section * tiles) == 0 || rank >= order(index - 1).rank);
      seen.emplace(entry, head, rank);
    }
    EXPECT_EQ(seen.size(), 6 * tiles);
  }
}

}  // namespace
}  // namespace tegula::test
