#include "suite.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/backend.hpp"

namespace tegula::bench {

double Results::geometric_mean() const {
  double logs = 0;
  for (const Figure& figure : figures) logs += std::log(figure.comparison.ratio.median);
  return std::exp(logs / static_cast<double>(figures.size()));
}

double Results::worst() const {
  double least = std::numeric_limits<double>::infinity();
  for (const Figure& figure : figures) least = std::min(least, figure.comparison.ratio.median);
  return least;
}

Results run(const Suite& suite, Platform& platform, Device device,
            const std::function<void(const Figure&)>& on_figure) {
  Results results{suite.name, runtime::backend_of(device).info(), platform.peer(), {}};
  for (const Case& next : suite.cases) {
    const Match match = next.prepare(platform, device);
    if (results.figures.empty()) results.peer_against_itself = compare(platform, match.peer, match.peer).ratio.median;
    results.figures.push_back(
        {next.label, match.ours.name, match.peer.name, match.operations, compare(platform, match.ours, match.peer)});
    on_figure(results.figures.back());
  }
  return results;
}

}  // namespace tegula::bench
