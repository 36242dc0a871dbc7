#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "support/errors.hpp"
#include "tegula/launch.hpp"

namespace tegula::test {

/// Shows that kernels need each synchronisation that they have, and that the simulator knows it.
class Dropping {
 public:
  struct Run {
    std::function<void()> launch;
    /// It runs too. It is needed where a synchronisation only paces.
    std::function<testing::AssertionResult()> is_right{};
  };

  /// `whole` has seen it.
  void add(const Simulation& whole, const Run& run) {
    ASSERT_FALSE(whole.report.synchronisations.empty());
    for (const Synchronisation& site : whole.report.synchronisations) reached_by_[site].push_back(run);
  }

  /// Without one, some run that reaches it must fail; but one that only paces must not matter.
  void expect_each_is_needed() const {
    const auto objects = [](const Run& run) { return error_of(run.launch) != "(no error)"; };
    for (const auto& [dropped, runs] : reached_by_) {
      const Simulation without({.drop = dropped});
      if (dropped.kind == Synchronisation::pacing) {
        EXPECT_TRUE(runs.front().is_right());
      } else {
        EXPECT_TRUE(std::ranges::any_of(runs, objects)) << "every kernel ran without the " << dropped.kind << " at "
                                                        << dropped.where.file << ':' << dropped.where.line;
      }
    }
  }

 private:
  std::map<Synchronisation, std::vector<Run>> reached_by_;
};

}  // namespace tegula::test
