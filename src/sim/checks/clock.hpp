// Happens-before, by vector clocks. A race is found from what the kernel's synchronisation guarantees, so it does not
// matter whether this run happened to go wrong.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <vector>

namespace tegula::sim {

/// A moment in the life of an agent: a thread, or a stream of asynchronous work. Agents are numbered within a cluster.
struct Epoch {
  /// The time of what nothing in this launch can wait for.
  static constexpr std::uint32_t never = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t cluster = 0;
  std::uint32_t agent = 0;
  std::uint32_t time = 0;  ///< from 1
};

/// All that is known to have happened before some point.
class Clock {
 public:
  /// The default belongs to no cluster: it is that of a place in global memory.
  explicit Clock(std::uint32_t cluster = Epoch::never) : cluster_(cluster) {}

  [[nodiscard]] bool knows(Epoch epoch) const {
    if (epoch.cluster == cluster_) return has(seen_, epoch);
    const auto other = others_.find(epoch.cluster);
    return other != others_.end() && has(*other->second, epoch);
  }

  /// Whether a proxy fence lies between the epoch, which is of this cluster, and now.
  [[nodiscard]] bool knows_fenced(Epoch epoch) const { return has(fenced_, epoch); }

  /// The epoch is of this cluster.
  void learn(Epoch epoch);
  void join(const Clock& other);
  void fence() { fenced_ = seen_; }

 private:
  using Times = std::vector<std::uint32_t>;

  static bool has(const Times& times, Epoch epoch) {
    return epoch.agent < times.size() && times[epoch.agent] >= epoch.time;
  }
  void join_other(std::uint32_t cluster, const std::shared_ptr<const Times>& times);

  std::uint32_t cluster_;
  Times seen_;
  Times fenced_;
  /// Learnt through atomics. Threads pass these on far more often than they change, so they share them.
  std::map<std::uint32_t, std::shared_ptr<const Times>> others_;
};

}  // namespace tegula::sim
