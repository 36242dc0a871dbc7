// How two things are timed against each other. docs/performance.md gives the reasons.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace tegula::bench {

/// One way of doing the work. `launch` does it once, or on a GPU queues it once.
struct Contender {
  std::string name;
  std::function<void()> launch;
};

/// Launches of one contender, back to back.
struct Sample {
  std::function<void()> run;
  int launches = 1;
};

/// A device's way of timing.
class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  /// `launch_seconds` is about how long one launch takes, or 0 if that is not yet known.
  virtual Sample sample(const Contender& contender, int launches, double launch_seconds);

  /// Runs the samples in turn, and gives the seconds that each took.
  virtual std::vector<double> time(std::span<const Sample* const> samples) = 0;
};

struct Quartiles {
  double lower = 0;
  double median = 0;
  double upper = 0;
};

Quartiles quartiles_of(std::vector<double> values);

struct Comparison {
  Quartiles ratio;         ///< of our speed to the peer's, over the pairs
  double our_seconds = 0;  ///< for one launch, the median
  double peer_seconds = 0;
  int pairs = 0;
};

/// Half a second of load, then 31 pairs of 20 ms samples (5 where a launch is longer), swapping who goes first.
Comparison compare(Clock& clock, const Contender& ours, const Contender& peer);

/// Each contender's median seconds for one launch, over `rounds` in which they take turns. For choosing, not for
/// publishing.
std::vector<double> screen(Clock& clock, std::span<const Contender> contenders, int rounds = 5,
                           double sample_seconds = 2e-3);

}  // namespace tegula::bench
