#include "model/bank_inference.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "ops/bank_probe.hpp"
#include "support/devices.hpp"

namespace tegula::model {
namespace {

/// Any phases under which consecutive addresses have no conflict. With `spare`, they fill only half of the banks.
BankRule random_rule(std::mt19937& random, int bytes, int banks, bool spare) {
  const int length = std::min(4 * banks / bytes / (spare ? 2 : 1), 64);
  BankRule rule{"", bytes, banks, std::vector<std::vector<int>>(64 / length)};
  for (int place = 0; place < length; ++place) {
    std::ranges::shuffle(rule.phases, random);
    for (int phase = 0; phase < 64 / length; ++phase) rule.phases[phase].push_back(phase * length + place);
  }
  for (auto& lanes : rule.phases) std::ranges::sort(lanes);
  std::ranges::sort(rule.phases);
  return rule;
}

BankTimer timer_of(const BankRule& rule, double noise) {
  return [=, random = std::mt19937(7)](const std::vector<LanePattern>& patterns) mutable {
    std::vector<double> times;
    times.reserve(patterns.size());
    for (const LanePattern& pattern : patterns)
      times.push_back(40 + 3 * (conflicts_of({rule, pattern}) + std::uniform_real_distribution(0.0, noise)(random)));
    return times;
  };
}

TEST(BankInference, FindsRulesThatNobodyHasPublishedThroughNoise) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 12; ++trial) {
    const BankRule rule = random_rule(random, 4 << trial % 3, 32 << trial % 2, trial >= 6);
    const InferredBanks found = infer_banks(64, rule.bytes, timer_of(rule, 0.03));
    EXPECT_EQ(found.doubt, std::nullopt) << trial;
    EXPECT_EQ(found.banks, rule.banks) << trial;
    EXPECT_EQ(found.phases, rule.phases) << trial;
    EXPECT_EQ(found.predicted, 1) << trial;
  }
}

TEST(BankInference, TakesItsScaleFromMostTimesAndNotFromOneThatIsShort) {
  std::mt19937 random(3);
  const BankRule rule = random_rule(random, 8, 32, false);
  const InferredBanks found = infer_banks(64, 8, [timer = timer_of(rule, 0.01)](const auto& patterns) {
    std::vector<double> times = timer(patterns);
    times.front() -= 3 * 0.45;
    return times;
  });
  EXPECT_NEAR(found.conflict_time, 3, 0.03);
  EXPECT_EQ(found.predicted, 1);
}

TEST(BankInference, SaysWhenTheTimesFitNoRule) {
  const auto flat = [](const auto& patterns) { return std::vector(patterns.size(), 5.0); };
  EXPECT_THAT(infer_banks(32, 4, flat).doubt, testing::Optional(testing::HasSubstr("no conflict comes and goes")));
  std::mt19937 random(2);
  EXPECT_TRUE(infer_banks(64, 16, timer_of(random_rule(random, 16, 64, false), 3)).doubt);
}

using BankProbe = test::OnDevice;

// AMD's phases are known only by hearsay, so on its chips `tegula model banks --probe` reports and nothing asserts.
TEST_P(BankProbe, FindsThePhasesThatTheLibraryAssumes) {
  const auto instructions = ops::probe_banks(device());
  EXPECT_GE(instructions.size(), 6);
  for (const auto& [assumed, found] : instructions) {
    SCOPED_TRACE(assumed.instruction);
    EXPECT_EQ(found.doubt, std::nullopt);
    EXPECT_EQ(found.banks, assumed.banks);
    EXPECT_EQ(found.phases, assumed.phases);
    EXPECT_GE(found.predicted, 0.95);
  }
}

INSTANTIATE_TEST_SUITE_P(Model, BankProbe,
                         testing::Values(Device::sim(Target::sm90), Device::sim(Target::gfx942),
                                         Device::sim(Target::gfx950), Device::cuda()),
                         test::device_label);

}  // namespace
}  // namespace tegula::model
