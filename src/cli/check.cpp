#include "cli/check.hpp"

#include <algorithm>

#include "cli/child.hpp"
#include "cli/tuning_file.hpp"
#include "conformance/attention/cases.hpp"
#include "conformance/blackwell_cases.hpp"
#include "conformance/matmul_cases.hpp"
#include "conformance/quantized_cases.hpp"
#include "conformance/trials.hpp"
#include "io/messages.hpp"
#include "plan/proof.hpp"
#include "runtime/backend.hpp"
#include "runtime/settings.hpp"
#include "runtime/simulated_backend.hpp"

namespace tegula::cli {
namespace {

/// The first letter of each of the child's lines.
enum Tag : char {
  device = 'd',
  device_name = 'n',
  subject = 's',
  product = 'p',
  fault = 'f',
  refusal = 'r',
  proof_device = 'k',
  proof_problem = 'q'
};

template <class Case>
std::vector<Case> evenly_among(const std::vector<Case>& cases, std::size_t most) {
  std::vector<Case> chosen(std::min(most, cases.size()));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = cases[i * cases.size() / chosen.size()];
  return chosen;
}

void check(const CheckRequest& request, const LineSink& send) {
  const auto say = [&](Tag tag, const auto& what) {
    send(static_cast<char>(tag) + io::printable(detail::concat(what)));
  };
  Device device;
  try {
    device = request.device ? *request.device : runtime::best_device();
    say(Tag::device, device);
    const DeviceInfo& info = runtime::backend_of(device).info();
    say(Tag::device_name, info.name);
    if (plan::needs_proof(info)) {
      plan::waive_proof();
      say(Tag::proof_device, plan::proof_of(info).device);
      say(Tag::proof_problem, plan::proof_of(info).problem);
    }
    conformance::whole_trial({.m = 1, .n = 1, .k = 1}, device);
    if (device.kind() == Device::Kind::sim) {
      // A malformed setting is bad input, and no fault of the device.
      runtime::sim_seed();
      runtime::sim_seconds();
    }
  } catch (const std::exception& error) {
    return say(Tag::refusal, error.what());
  }

  const DeviceInfo& info = runtime::backend_of(device).info();
  if (detail::is_blackwell(info.target) && !plan::lack_of_proof(info, {})) {
    say(Tag::subject, detail::concat("the kernels for ", name_of(info.target)));
    try {
      const auto begin = [&](const std::string& product) { say(Tag::product, product); };
      if (const auto fault = conformance::fault_of_own_kernels(device, begin)) say(Tag::fault, *fault);
    } catch (const std::exception& error) {
      say(Tag::fault, error.what());
    }
  }

  const auto check_subject = [&](const std::string& name, const auto& cases, const auto& fault_of) {
    say(Tag::subject, name);
    for (const auto& one : cases) {
      say(Tag::product, one);
      try {
        if (const conformance::Fault fault = fault_of(one)) return say(Tag::fault, *fault);
      } catch (const std::exception& error) {
        return say(Tag::fault, detail::concat(error.what(), ", for ", one));
      }
    }
  };

  const bool is_simulated = device.kind() == Device::Kind::sim;
  const std::size_t most = is_simulated ? 2 : 16;
  std::size_t turn = 0;
  for (auto [name, cases] : conformance::matmul_subjects(static_cast<int>(most))) {
    std::erase_if(cases, [&](const auto& product) { return !conformance::is_offered(product, device); });
    if (cases.empty()) continue;
    check_subject("matmul: " + name, evenly_among(cases, most), [&](const conformance::ProductCase& product) {
      conformance::Trial trial = conformance::whole_trial(product, device);
      // The simulator has time for the planner's choice and one other.
      if (is_simulated && trial.kernels.size() > 1)
        trial.kernels = {trial.kernels.front(), trial.kernels[1 + turn++ % (trial.kernels.size() - 1)]};
      return conformance::fault_of(trial, device);
    });
  }

  if (info.target == Target::apple) return;
  check_subject("quantised tensors", conformance::quantized_cases(),
                [&](const auto& product) { return conformance::fault_of(product, device); });
  auto attention = conformance::attention_cases();
  if (is_simulated) std::erase_if(attention, [](const auto& spec) { return spec.queries * spec.keys > 1000; });
  check_subject("attention", attention, [&](const conformance::AttentionCase& spec) {
    const conformance::Fault fault = conformance::forward_fault_of(spec, device);
    return fault ? fault : conformance::backward_fault_of(spec, device);
  });
}

/// The entry of the tuning file that turns a device's own kernels on.
class Proof {
 public:
  /// A pass from before must not outlive a check that fails, hangs or is killed.
  Proof(plan::Tuning::Key key, io::Notes& notes) : key_(std::move(key)), notes_(&notes) {
    if (!path_.empty() && plan::TuningFile(path_).tuning.winners.contains(key_))
      update_tuning(path_, notes, [&](plan::Tuning& tuning) { tuning.winners.erase(key_); });
  }

  void settle(const CheckReport& report) const {
    if (!report.passed()) return io::note(*notes_, report.device, "its own kernels are off");
    if (path_.empty()) {
      return io::note(*notes_, report.device,
                      "its own kernels stay off, since there is no file to record the pass in; set TEGULA_TUNING_FILE");
    }
    try {
      update_tuning(path_, *notes_, [&](plan::Tuning& tuning) { tuning.winners[key_] = {"passed"}; });
    } catch (const Error& error) {
      return io::note(*notes_, report.device,
                      "its own kernels stay off, since the pass cannot be recorded: ", error.what());
    }
    io::note(*notes_, report.device, "its own kernels are now on, for programs that read ", path_);
  }

 private:
  plan::Tuning::Key key_;
  io::Notes* notes_;
  std::string path_ = plan::tuning_path();
};

}  // namespace

bool CheckReport::passed() const {
  return std::ranges::none_of(subjects, [](const Subject& one) { return one.fault.has_value(); });
}

CheckReport run_check(const CheckRequest& request) {
  CheckReport report;
  std::string last_product;
  plan::Tuning::Key key = plan::Tuning::key_of({}, {});
  std::optional<Proof> proof;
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
      case Tag::proof_device: key.device = text; break;
      case Tag::proof_problem:
        key.problem = text;
        proof.emplace(key, report.notes);
        break;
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
  if (proof) proof->settle(report);
  return report;
}

}  // namespace tegula::cli
