#include <fmt/format.h>

#include <initializer_list>
#include <ranges>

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
    for (const auto& [kernel, reason] : report.plan.reasons) {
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

std::string as_text(const ArrayReport& report) {
  std::string text;
  for (const auto& [name, array] : report.arrays)
    text += fmt::format("{:<8}{}\n", name, io::printable(describe(array)));
  text += fmt::format("device  {}, {}\nkernel  {}\n", report.device.device.name(), report.device.name, report.kernel);
  if (!report.value) return text;
  // The fewest digits that give the number back.
  const bool is_single = report.arrays.back().second.dtype == DType::float32;
  return text + (is_single ? fmt::format("sum     {}\n", static_cast<float>(*report.value))
                           : fmt::format("sum     {}\n", *report.value));
}

std::string as_text(const CheckpointReport& report) {
  std::string text;
  for (const auto& [name, from, to, shape, error, why_kept] : report.tensors) {
    text += io::printable(name) + ": ";
    text += why_kept.empty() ? fmt::format("{} {} to {}; relative error {:.3g}, largest {:.3g}\n",
                                           detail::concat(shape), from, to, error.relative(), error.largest)
                             : fmt::format("kept as {}; {}\n", io::printable(from), why_kept);
  }
  const auto size = [](std::uint64_t bytes) {
    return scaled(static_cast<double>(bytes), {"B", "kB", "MB", "GB", "TB"});
  };
  return text + fmt::format("{} to {}, on {}\n", size(report.input_bytes), size(report.output_bytes),
                            report.device.device.name());
}

std::string as_text(const CheckReport& report) {
  std::string text = fmt::format("device  {}, {}\n", report.device, report.device_name);
  for (const auto& [name, cases, fault] : report.subjects) {
    text +=
        fmt::format("{:<8}{}: {}\n", fault ? "FAILED" : "passed", name, fault.value_or(io::count_of(cases, "case")));
  }
  return text;
}

std::string as_text(const TuneReport& report) {
  std::string text = fmt::format("device  {}, {}\nfile    {}\n", report.device.device.name(), report.device.name,
                                 io::printable(report.path));
  const auto time = [](double seconds) { return scaled(seconds * 1e6, {"us", "ms", "s"}); };
  for (const auto& [label, untuned, timings] : report.shapes) {
    text += fmt::format("{}: {}, {}", label, timings.front().kernel, time(timings.front().seconds));
    for (const auto& [kernel, seconds] : timings | std::views::drop(1)) {
      if (kernel == untuned) text += fmt::format("; untuned {}, {}", kernel, time(seconds));
    }
    text += '\n';
  }
  return text;
}

std::string as_text(const PipelineReport& report) {
  const auto& [sheet, kernel, work, depths, study] = report;
  std::string text = fmt::format(
      "Predictions, not measurements. Rates are in TFLOP/s.\n"
      "sheet   {}: {} multiprocessors with {} KB of shared memory each; peak {:.4g}\n"
      "kernel  {}x{}x{} tiles, {} threads of {} registers; efficiency {:g}, kappa {:g}, lambda {:g}\n"
      "work    {}x{}x{}\n\n"
      "stages  shared KB  blocks  limited by     occupancy  S/(S+kappa)  gamma   simple  extended    whole  bound by\n",
      sheet.name, sheet.processors, sheet.limits.shared_bytes >> 10,
      1e-12 * sheet.peak(kernel.unit, kernel.operand_bytes), kernel.rows, kernel.cols, kernel.depth,
      kernel.block.threads, kernel.block.registers, kernel.fit.efficiency, kernel.fit.kappa, kernel.fit.lambda, work.m,
      work.n, work.k);
  for (const PipelineReport::Depth& one : depths) {
    text += fmt::format("{:>6} {:>10g} {:>7}  {:<14} {:>8.1f}% {:>12.3f} {:>6.3f} {:>8.4g} {:>9.4g} {:>8.4g}  {}\n",
                        one.stages, one.shared_bytes / 1024.0, one.occupancy.blocks, one.occupancy.limit,
                        100 * one.occupancy.share, one.depth_factor, one.occupancy_factor, 1e-12 * one.simple,
                        1e-12 * one.extended, 1e-12 * one.whole, one.bound);
  }
  text +=
      "\nsimple = peak * efficiency * S/(S+kappa); extended = simple * gamma; whole adds waves, memory and fixed "
      "costs.\n";

  text += fmt::format(
      "\nFreitag (2026) measured CUTLASS on an RTX 4060, in f16 with sums in f32, at 8192 cubed. For 256x128x32 "
      "tiles,\n"
      "with that study's peak of {:.4g} and kappa = {:.2f} fitted to three stages:\n\n"
      "stages  shared KB  blocks  measured   simple  error  extended  error     roof  error\n",
      1e-12 * study.peak, study.kappa);
  for (const auto& [measured, one] : study.depths) {
    text += fmt::format("{:>6} {:>10g} {:>7} {:>9.1f}", one.stages, one.shared_bytes / 1024.0, one.occupancy.blocks,
                        1e-12 * measured);
    for (const auto& [rate, width] : {std::pair(one.simple, 8), {one.extended, 9}, {one.whole, 8}}) {
      text += fmt::format(" {:>{}.1f} {:>+5.0f}%", 1e-12 * rate, width, 100 * (rate / measured - 1));
    }
    text += '\n';
  }
  return text + R"(
The study puts the fall at four stages down to two blocks becoming one. By the chip's limits there is one block at
each depth, so gamma is the same for all and cannot mend the simple model. Its peak is also the rate for sums in f16.
With sums in f32 the roof is half of that at the nominal clock, so from three stages on these kernels were at it.
)";
}

std::string as_text(const std::vector<DeviceInfo>& devices) {
  std::string text;
  for (const DeviceInfo& info : devices) {
    text += fmt::format("{:<7} {}: {}, {}, {:.1f} GiB\n", info.device.name(), info.name, info.architecture,
                        io::count_of(info.processors, info.device == Device::cpu() ? "thread" : "multiprocessor"),
                        static_cast<double>(info.memory_bytes) / 0x1p30);
    if (const auto note = note_on(info)) text += fmt::format("{:<7} {}\n", "", *note);
  }
  return text;
}

}  // namespace tegula::cli
