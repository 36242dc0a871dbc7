#include "method.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tegula::bench {
namespace {

constexpr double warm_up_seconds = 0.5;

struct Calibrated {
  Sample sample;
  double seconds = 0;
};

/// A sample that lasts about `seconds`, or one launch if that is longer.
Calibrated calibrate(Clock& clock, const Contender& contender, double seconds) {
  const auto launch_seconds = [&](const Sample& sample) {
    return clock.time(std::array{&sample, &sample}).back() / sample.launches;
  };
  const auto launches_in = [](double span, double each) {
    return static_cast<int>(std::clamp(std::round(span / each), 1.0, 4000.0));
  };
  // One launch alone is mostly overhead where it is short, so a second look follows.
  double each = launch_seconds(clock.sample(contender, 1, 0));
  if (each < 1e-3) each = launch_seconds(clock.sample(contender, launches_in(1e-3, each), each));
  const int launches = launches_in(seconds, each);
  return {clock.sample(contender, launches, each), launches * each};
}

/// Gives each contender's seconds for one launch in each round. The rounds follow a warm-up with no rest, and every
/// other one goes backwards.
std::vector<std::vector<double>> take_turns(Clock& clock, std::span<const Calibrated> contenders, int rounds) {
  double round_seconds = 0;
  for (const Calibrated& contender : contenders) round_seconds += contender.seconds;
  const int warm_ups = static_cast<int>(std::ceil(warm_up_seconds / round_seconds));

  const std::size_t count = contenders.size();
  const auto who = [&](std::size_t turn) { return turn / count % 2 == 0 ? turn % count : count - 1 - turn % count; };
  std::vector<const Sample*> turns((warm_ups + rounds) * count);
  for (std::size_t turn = 0; turn < turns.size(); ++turn) turns[turn] = &contenders[who(turn)].sample;

  const std::vector<double> seconds = clock.time(turns);
  std::vector<std::vector<double>> each(count);
  for (std::size_t turn = warm_ups * count; turn < turns.size(); ++turn) {
    each[who(turn)].push_back(seconds[turn] / turns[turn]->launches);
  }
  return each;
}

}  // namespace

Sample Clock::sample(const Contender& contender, int launches, double /*launch_seconds*/) {
  return {[launch = contender.launch, launches] {
            for (int i = 0; i < launches; ++i) launch();
          },
          launches};
}

Quartiles quartiles_of(std::vector<double> values) {
  std::ranges::sort(values);
  const auto at = [&](double fraction) {
    const double place = fraction * static_cast<double>(values.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], place - static_cast<double>(below));
  };
  return {at(0.25), at(0.5), at(0.75)};
}

Comparison compare(Clock& clock, const Contender& ours, const Contender& peer) {
  constexpr double sample_seconds = 20e-3;
  const std::array both{calibrate(clock, ours, sample_seconds), calibrate(clock, peer, sample_seconds)};
  const bool long_launches = std::ranges::any_of(
      both, [](const Calibrated& one) { return one.seconds / one.sample.launches > sample_seconds; });
  const int pairs = long_launches ? 5 : 31;
  const auto seconds = take_turns(clock, both, pairs);
  std::vector<double> ratios(pairs);
  for (int pair = 0; pair < pairs; ++pair) ratios[pair] = seconds[1][pair] / seconds[0][pair];
  return {quartiles_of(ratios), quartiles_of(seconds[0]).median, quartiles_of(seconds[1]).median, pairs};
}

std::vector<double> screen(Clock& clock, std::span<const Contender> contenders, int rounds, double sample_seconds) {
  std::vector<Calibrated> samples;
  for (const Contender& contender : contenders) samples.push_back(calibrate(clock, contender, sample_seconds));
  std::vector<double> medians;
  for (const auto& seconds : take_turns(clock, samples, rounds)) medians.push_back(quartiles_of(seconds).median);
  return medians;
}

}  // namespace tegula::bench
