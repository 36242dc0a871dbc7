#include "model/bank_inference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <utility>

#include "tegula/core/error.hpp"

namespace tegula::model {
namespace {

/// Past the consecutive addresses, and a whole number of rows of any banks.
constexpr std::uint32_t far = 2048;
constexpr int most_bank_bytes = 512;

double median_of(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// Times, as conflicts beyond the consecutive pattern's.
class Conflicts {
 public:
  Conflicts(int lanes, int bytes, const BankTimer& timer) : timer_(&timer), consecutive_(lanes) {
    for (int lane = 0; lane < lanes; ++lane) consecutive_[lane] = lane * bytes;
    // One lane goes along a far row. It meets one other lane at most, and none where it is back in its own banks.
    std::vector patterns(2 * most_bank_bytes / bytes, consecutive_);
    for (std::size_t place = 0; place < patterns.size(); ++place) patterns[place][0] = far + place * bytes;
    const std::vector<double> times = timer(patterns);
    const auto [least, most] = std::ranges::minmax(times);
    std::array<std::vector<double>, 2> kinds;
    for (const double time : times) {
      along_a_row.push_back(time > (least + most) / 2 ? 1 : 0);
      kinds.at(along_a_row.back()).push_back(time);
    }
    // One stray time must not set the scale.
    base_ = median_of(kinds[0]);
    unit = kinds[1].empty() ? 0 : median_of(kinds[1]) - base_;
  }

  [[nodiscard]] const LanePattern& consecutive() const { return consecutive_; }

  [[nodiscard]] std::vector<double> of(const std::vector<LanePattern>& patterns) const {
    std::vector<double> times = (*timer_)(patterns);
    for (double& time : times) time = (time - base_) / unit;
    return times;
  }

  double unit = 0;
  std::vector<int> along_a_row;

 private:
  const BankTimer* timer_;
  LanePattern consecutive_;
  double base_ = 0;
};

/// 0 if it does not repeat.
int period_of(const std::vector<int>& sequence) {
  for (int period = 1; 2 * period <= std::ssize(sequence); ++period) {
    if (std::equal(sequence.begin() + period, sequence.end(), sequence.begin())) return period;
  }
  return 0;
}

/// Two lanes share a phase if one conflicts when it is aimed at the other's banks, and neither does when they change
/// places. All lanes take part in each trial, since a chip may join phases that have idle ones.
std::vector<std::vector<int>> phase_mates(const Conflicts& conflicts) {
  const int lanes = static_cast<int>(conflicts.consecutive().size());
  std::vector<LanePattern> patterns;
  for (int i = 0; i < lanes; ++i) {
    for (int j = 0; j < i; ++j) {
      patterns.emplace_back(conflicts.consecutive())[j] = far + conflicts.consecutive()[i];
      LanePattern& swapped = patterns.emplace_back(conflicts.consecutive());
      std::swap(swapped[i], swapped[j]);
    }
  }
  const std::vector<double> found = conflicts.of(patterns);
  std::vector<std::vector<int>> mates(lanes);
  std::size_t trial = 0;
  for (int i = 0; i < lanes; ++i) {
    for (int j = 0; j < i; ++j, trial += 2) {
      if (found[trial] < 0.5 || found[trial + 1] > 0.5) continue;
      mates[i].push_back(j);
      mates[j].push_back(i);
    }
    mates[i].push_back(i);
  }
  return mates;
}

double share_predicted(const Conflicts& conflicts, const BankRule& rule) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, *-msc32-c, *-msc51-cpp): a probe should repeat
  std::vector patterns(200, conflicts.consecutive());
  for (std::size_t trial = 0; trial < patterns.size(); ++trial) {
    LanePattern& pattern = patterns[trial];
    for (std::size_t swaps = trial % 8; swaps > 0; --swaps) {
      const std::size_t one = random() % pattern.size();
      std::swap(pattern[one], pattern[random() % pattern.size()]);
    }
  }
  const std::vector<double> found = conflicts.of(patterns);
  int right = 0;
  for (std::size_t trial = 0; trial < patterns.size(); ++trial)
    right += std::abs(found[trial] - conflicts_of({rule, patterns[trial]})) < 0.5 ? 1 : 0;
  return right / static_cast<double>(patterns.size());
}

}  // namespace

InferredBanks infer_banks(int lanes, int bytes, const BankTimer& timer) {
  const auto doubting = [](const auto&... why) { return InferredBanks{.phases = {}, .doubt = detail::concat(why...)}; };
  const Conflicts conflicts(lanes, bytes, timer);
  const int banks = period_of(conflicts.along_a_row) * bytes / 4;
  if (conflicts.unit <= 0 || banks == 0) return doubting("no conflict comes and goes as a lane moves along the banks");

  InferredBanks found{.banks = banks, .phases = {}, .conflict_time = conflicts.unit, .doubt = {}};
  const std::vector<std::vector<int>> mates = phase_mates(conflicts);
  for (int lane = 0; lane < lanes; ++lane) {
    const int first = mates[lane].front();
    if (mates[lane] != mates[first])
      return doubting("lanes ", first, " and ", lane, " seem to share a phase, but not with the same others");
    if (first == lane) found.phases.push_back(mates[lane]);
  }
  found.predicted = share_predicted(conflicts, {"", bytes, banks, found.phases});
  return found;
}

}  // namespace tegula::model
