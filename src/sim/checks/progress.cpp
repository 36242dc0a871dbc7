// The reports on a launch that does not end.

#include <set>

#include "sim/machine.hpp"

namespace tegula::sim {
namespace {

/// As in "warps 1, 4 to 7".
std::string listed(const char* noun, const std::set<std::size_t>& numbers) {
  std::string text = detail::concat(noun, numbers.size() > 1 ? "s" : "");
  for (const std::size_t number : numbers) {
    if (!numbers.contains(number - 1)) {
      text += detail::concat(number == *numbers.begin() ? " " : ", ", number);
    } else if (!numbers.contains(number + 1)) {
      text += detail::concat(" to ", number);
    }
  }
  return text;
}

/// Names those that a thread waits for at a meeting, and that have ended.
std::string ended_among(const Thread& waiter) {
  const std::size_t group = waiter.waits_among;
  if (group == 0) return {};
  const std::size_t lanes = waiter.warp->lanes.size();
  for (const Block& block : waiter.block->cluster->blocks) {
    const bool is_own = &block == waiter.block;
    if (!is_own && group <= block.threads.size()) continue;
    std::set<std::size_t> threads;
    std::set<std::size_t> warps;
    for (const Thread& thread : block.threads) {
      if (!thread.ended || thread.place.thread / group != waiter.place.thread / group) continue;
      threads.insert(thread.place.thread);
      warps.insert(thread.warp->index);
    }
    if (threads.empty()) continue;
    const bool whole_warps = threads.size() == warps.size() * lanes;
    const std::set<std::size_t>& ended = whole_warps ? warps : threads;
    return detail::concat(", but ", listed(whole_warps ? "warp" : "thread", ended),
                          is_own ? "" : detail::concat(" of the cluster's block ", block.threads.front().place.rank),
                          ended.size() > 1 ? " have" : " has", " ended");
  }
  return {};
}

}  // namespace

/// A line for each place that threads are at.
std::string Machine::whereabouts() const {
  std::set<std::string> told;
  std::string text;
  for (const Cluster& cluster : clusters_) {
    for (const Block& block : cluster.blocks) {
      for (const Thread& thread : block.threads) {
        if (thread.ended || thread.last_seen.file == nullptr) continue;
        const Access at{.done = {}, .block = block.index, .warp = thread.warp->index, .site = thread.last_seen};
        const std::string state =
            thread.waits_for == nullptr ? "runs" : detail::concat("waits for ", thread.waits_for, ended_among(thread));
        const std::string line = detail::concat(at.site.file, ':', at.site.line, ": ", state);
        if (told.insert(line).second) text += detail::concat("\n  ", line, " (", who(at), ")");
      }
    }
  }
  return text;
}

void Machine::check_deadline() const {
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began_;
  if (taken.count() <= chip_.deadline_seconds) return;
  detail::fail(Error::Kind::device, kernel().name, " has not ended after ", chip_.deadline_seconds,
               " s; if it needs longer, raise TEGULA_SIM_SECONDS. Its threads are at:", whereabouts());
}

}  // namespace tegula::sim
