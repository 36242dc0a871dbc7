#include "cli/check.hpp"

#include <algorithm>

#include "cli/child.hpp"
#include "conformance/matmul_cases.hpp"
#include "conformance/quantized_cases.hpp"
#include "conformance/trials.hpp"
#include "io/messages.hpp"
#include "runtime/backend.hpp"
#include "runtime/settings.hpp"
#include "runtime/simulated_backend.hpp"

namespace tegula::cli {
namespace {

/// The first letter of each of the child's lines.
enum Tag : char { device = 'd', device_name = 'n', subject = 's', product = 'p', fault = 'f', refusal = 'r' };

void check(const CheckRequest& request, const LineSink& send) {
  const auto say = [&](Tag tag, const auto& what) {
    send(static_cast<char>(tag) + io::printable(detail::concat(what)));
  };
  Device device;
  try {
    device = request.device ? *request.device : runtime::best_device();
    say(Tag::device, device);
    say(Tag::device_name, runtime::backend_of(device).info().name);
    conformance::whole_trial({.m = 1, .n = 1, .k = 1}, device);
    if (device.kind() == Device::Kind::sim) {
      // A malformed setting is bad input, and no fault of the device.
      runtime::sim_seed();
      runtime::sim_seconds();
    }
  } catch (const std::exception& error) {
    return say(Tag::refusal, error.what());
  }

  const bool is_simulated = device.kind() == Device::Kind::sim;
  const std::size_t most = is_simulated ? 2 : 16;
  std::size_t turn = 0;
  for (auto [name, cases] : conformance::matmul_subjects(static_cast<int>(most))) {
    std::erase_if(cases, [&](const auto& product) { return !conformance::is_offered(product, device); });
    if (cases.empty()) continue;
    say(Tag::subject, "matmul: " + name);
    const std::size_t count = std::min(most, cases.size());
    conformance::Fault fault;
    for (std::size_t i = 0; i < count && !fault; ++i) {
      const conformance::ProductCase& product = cases[i * cases.size() / count];
      say(Tag::product, product);
      try {
        conformance::Trial trial = conformance::whole_trial(product, device);
        // The simulator has time for the planner's choice and one other.
        if (is_simulated && trial.kernels.size() > 1) {
          trial.kernels = {trial.kernels.front(), trial.kernels[1 + turn++ % (trial.kernels.size() - 1)]};
        }
        fault = conformance::fault_of(trial, device);
      } catch (const std::exception& error) {
        fault = detail::concat(error.what(), ", for ", product);
      }
    }
    if (fault) say(Tag::fault, *fault);
  }

  if (runtime::backend_of(device).info().target == Target::apple) return;
  say(Tag::subject, "quantised tensors");
  for (const conformance::QuantizedCase& product : conformance::quantized_cases()) {
    say(Tag::product, product);
    try {
      if (const auto fault = conformance::fault_of(product, device)) return say(Tag::fault, *fault);
    } catch (const std::exception& error) {
      return say(Tag::fault, detail::concat(error.what(), ", for ", product));
    }
  }
}

}  // namespace

bool CheckReport::passed() const {
  return std::ranges::none_of(subjects, [](const Subject& one) { return one.fault.has_value(); });
}

CheckReport run_check(const CheckRequest& request) {
  CheckReport report;
  std::string last_product;
  const auto hear = [&](const std::string& line) {
    const std::string text = line.substr(1);
    switch (static_cast<Tag>(line[0])) {
      case Tag::device: report.device = text; break;
      case Tag::device_name: report.device_name = text; break;
      case Tag::subject: report.subjects.push_back({text}); break;
      case Tag::product:
        last_product = ", at " + text;
        ++report.subjects.back().cases;
        break;
      case Tag::fault: report.subjects.back().fault = text; break;
      case Tag::refusal: throw Error(Error::Kind::device, text);
    }
  };
  const auto ending = run_in_child([&](const LineSink& send) { check(request, send); }, hear,
                                   std::chrono::duration<double>(request.time_limit));
  if (ending) {
    if (report.subjects.empty()) report.subjects.push_back({"opening the device"});
    auto& fault = report.subjects.back().fault;
    if (!fault) fault = "the check " + *ending + last_product;
  }
  return report;
}

}  // namespace tegula::cli
