#include "report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace tegula::bench {

std::string table_head(const Suite& suite, const DeviceInfo& device, const std::string& peer) {
  return fmt::format("{}: {}\non {} ({} {}), against {}\n{:<38} {:>11} {:>8} {:>8} {:>6} {:>13}  {}\n", suite.name,
                     suite.summary, device.name, device.processors,
                     device.device == Device::cpu() ? "threads" : "multiprocessors", peer, "case", "us", "TFLOP/s",
                     "peer's", "ratio", "quartiles", "kernel; peer's");
}

std::string table_row(const Figure& figure) {
  const Comparison& taken = figure.comparison;
  return fmt::format("{:<38} {:>11.1f} {:>8.4g} {:>8.4g} {:>6.3f}   {:.3f}-{:.3f}  {}; {}\n", figure.label,
                     1e6 * taken.our_seconds, 1e-12 * figure.operations / taken.our_seconds,
                     1e-12 * figure.operations / taken.peer_seconds, taken.ratio.median, taken.ratio.lower,
                     taken.ratio.upper, figure.kernel, figure.peer_kernel);
}

std::string table_foot(const Results& results) {
  return fmt::format("geometric mean {:.3f}, worst {:.3f}; the peer against itself {:.3f}{}\n",
                     results.geometric_mean(), results.worst(), results.peer_against_itself,
                     results.is_void() ? ", outside 0.98-1.02: this run is VOID" : "");
}

std::string to_json(const std::vector<Results>& runs) {
  using Json = nlohmann::ordered_json;
  Json suites = Json::array();
  for (const Results& results : runs) {
    Json figures = Json::array();
    for (const Figure& figure : results.figures) {
      const Comparison& taken = figure.comparison;
      figures.push_back({{"case", figure.label},
                         {"kernel", figure.kernel},
                         {"peer_kernel", figure.peer_kernel},
                         {"operations", figure.operations},
                         {"seconds", taken.our_seconds},
                         {"peer_seconds", taken.peer_seconds},
                         {"ratio", taken.ratio.median},
                         {"quartiles", {taken.ratio.lower, taken.ratio.upper}},
                         {"pairs", taken.pairs}});
    }
    suites.push_back({{"suite", results.suite},
                      {"device", results.device.name},
                      {"processors", results.device.processors},
                      {"peer", results.peer},
                      {"geometric_mean", results.geometric_mean()},
                      {"worst", results.worst()},
                      {"peer_against_itself", results.peer_against_itself},
                      {"void", results.is_void()},
                      {"figures", figures}});
  }
  return Json{{"format", "tegula-bench"}, {"format_version", 1}, {"tegula", version()}, {"suites", suites}}.dump(2) +
         '\n';
}

}  // namespace tegula::bench
