#include <fmt/format.h>

#include <initializer_list>

#include "cli/report.hpp"

namespace tegula::cli {
namespace {

/// In the first of `units` that leaves the value under 1000; each is 1000 times the one before.
std::string scaled(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, *unit);
}

std::string describe(const ArrayFacts& array) {
  return detail::concat(array.shape, ' ', array.dtype, ", ", array.file.value_or("not written"));
}

std::string describe(const ops::Accuracy& accuracy, std::int64_t elements) {
  const std::string compared = accuracy.checked == elements
                                   ? io::count_of(elements, "element")
                                   : fmt::format("a sample of {} of {} elements", accuracy.checked, elements);
  return fmt::format("{}: {:.3g} of the bound; largest error {:.3g}, relative error {:.3g}, over {}",
                     accuracy.within_bound() ? "passed" : "FAILED", accuracy.share_of_bound, accuracy.largest_error,
                     accuracy.relative_error, compared);
}

}  // namespace

std::string as_text(const MatmulReport& report) {
  std::string text;
  const auto line = [&](std::string_view label, const auto&... parts) {
    text += fmt::format("{:<8}{}\n", label, io::printable(detail::concat(parts...)));
  };
  line("a", describe(report.a));
  line("b", describe(report.b));
  line("out", describe(report.out));
  line("device", report.device.device, ", ", report.device.name);
  for (const auto& [device, reason] : report.passed_over) line("", "not ", device, ": ", reason);
  line("kernel", report.plan.kernel);
  if (report.explain) {
    for (const auto& [kernel, reason] : report.plan.candidates) {
      line("", kernel == report.plan.kernel ? "* " : "  ", kernel, ": ", reason);
    }
    line("", "workspace: ", report.plan.workspace_bytes, " bytes");
  }
  line("time", scaled(report.seconds * 1e6, {"us", "ms", "s"}),
       report.device.device.kind() == Device::Kind::sim ? ", of the simulation" : "");
  line("rate", scaled(report.flops, {"FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s"}));
  if (report.accuracy) line("check", describe(*report.accuracy, element_count(report.out.shape)));
  return text;
}

std::string as_text(const CheckReport& report) {
  std::string text = fmt::format("device  {}, {}\n", report.device, report.device_name);
  for (const auto& [name, cases, fault] : report.subjects) {
    text +=
        fmt::format("{:<8}{}: {}\n", fault ? "FAILED" : "passed", name, fault.value_or(io::count_of(cases, "case")));
  }
  return text;
}

std::string as_text(const std::vector<DeviceInfo>& devices) {
  std::string text;
  for (const DeviceInfo& info : devices) {
    text += fmt::format("{:<7} {}: {}, {}, {:.1f} GiB\n", info.device.name(), info.name, info.architecture,
                        io::count_of(info.processors, info.device == Device::cpu() ? "thread" : "multiprocessor"),
                        static_cast<double>(info.memory_bytes) / 0x1p30);
  }
  return text;
}

}  // namespace tegula::cli
