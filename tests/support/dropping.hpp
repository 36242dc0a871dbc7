#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string>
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

  /// Without one, some run that reaches it must fail; but one that only paces must not matter. `spare` counts by their
  /// kind those that are known to do nothing.
  void expect_each_is_needed(const std::map<std::string, int>& spare = {}) const {
    const auto objects = [](const Run& run) { return error_of(run.launch) != "(no error)"; };
    std::map<std::string, int> needless;
    std::string places;
    for (const auto& [dropped, runs] : reached_by_) {
      const Simulation without({.drop = dropped});
      if (dropped.kind == Synchronisation::pacing) {
        EXPECT_TRUE(runs.front().is_right());
      } else if (std::ranges::none_of(runs, objects)) {
        ++needless[dropped.kind];
        places += detail::concat("every kernel ran without the ", dropped.kind, " at ", dropped.where.file, ':',
                                 dropped.where.line, '\n');
      }
    }
    EXPECT_EQ(needless, spare) << places;
  }

 private:
  std::map<Synchronisation, std::vector<Run>> reached_by_;
};

}  // namespace tegula::test
