#include "sim/checks/clock.hpp"

#include <algorithm>

namespace tegula::sim {
namespace {

void raise_to(std::vector<std::uint32_t>& times, const std::vector<std::uint32_t>& other) {
  if (times.size() < other.size()) times.resize(other.size());
  for (std::size_t agent = 0; agent < other.size(); ++agent) times[agent] = std::max(times[agent], other[agent]);
}

}  // namespace

void Clock::learn(Epoch epoch) {
  if (seen_.size() <= epoch.agent) seen_.resize(epoch.agent + 1);
  seen_[epoch.agent] = std::max(seen_[epoch.agent], epoch.time);
}

void Clock::join(const Clock& other) {
  if (other.cluster_ == cluster_) {
    raise_to(seen_, other.seen_);
    raise_to(fenced_, other.fenced_);
  } else if (!other.seen_.empty()) {
    join_other(other.cluster_, std::make_shared<const Times>(other.seen_));
  }
  for (const auto& [cluster, times] : other.others_) join_other(cluster, times);
}

void Clock::join_other(std::uint32_t cluster, const std::shared_ptr<const Times>& times) {
  if (cluster == cluster_) return raise_to(seen_, *times);
  std::shared_ptr<const Times>& known = others_[cluster];
  if (known == times) return;
  const auto both = known ? std::make_shared<Times>(*known) : std::make_shared<Times>();
  raise_to(*both, *times);
  known = *both == *times ? times : both;
}

}  // namespace tegula::sim
