#include "cli/model/fp64.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "cli/model/device_sheet.hpp"
#include "cli/report.hpp"

namespace tegula::cli {
namespace {

std::vector<model::Rates> chips_for(const Fp64Request& request) {
  const bool has_own = std::ranges::any_of(request.rates, &std::optional<double>::has_value);
  std::optional sheet = request.sheet;
  if (request.device) {
    const DeviceInfo& info = modelled(*request.device);
    sheet = model::rates_of(info);
    sheet->name = info.name;
  }
  if (!has_own && !sheet) return {model::known_rates().begin(), model::known_rates().end()};
  model::Rates chip = sheet.value_or(model::Rates{});
  if (has_own) chip.name = "yours";
  for (std::size_t i = 0; i < chip.all.size(); ++i) {
    if (const std::optional<double> rate = request.rates.at(i)) chip.all.at(i) = {*rate * 1e12, "yours"};
    if (chip.all.at(i).a_second == 0)
      detail::fail(Error::Kind::value, "your sheet lacks --", model::resource_names.at(i),
                   "; give it, or start from a --sheet");
  }
  return {chip};
}

std::string milliseconds(double seconds) {
  return seconds >= 1 ? fmt::format("{:.0f}", seconds * 1e3) : fmt::format("{:.3g}", std::min(seconds * 1e3, 999.0));
}

std::string describe(const model::Workload& workload, const model::Rates& chip) {
  std::string text = fmt::format("\n{}\n  {:<28}{:>9}  source\n", chip.name, "rate", "10^12/s");
  for (std::size_t i = 0; i < chip.all.size(); ++i)
    text += fmt::format("  {:<28}{:>9.5g}  {}\n", model::resource_names.at(i), chip.all.at(i).a_second / 1e12,
                        chip.all.at(i).source);

  text += fmt::format("\n  {:<28}{:>9}{:>9}  for each byte\n", "floor", "needs", "has");
  for (const model::Floor& floor : workload.floors) {
    text += fmt::format("  {:<28}{:>9.{}f}{:>9.{}f}  of {}: {}\n", floor.name, floor.needed, floor.needed < 100 ? 2 : 0,
                        floor.had(chip), floor.had(chip) < 100 ? 2 : 0, name_of(floor.resource),
                        floor.is_met(chip) ? "met" : "missed");
  }

  text += fmt::format("\n  {:<28}{:>9}{:>9}{:>9}{:>9}  bound by\n", "way, in ms", "work", "memory", "rebuild", "total");
  for (const model::Way& way : workload.ways) {
    const model::WayTime time = time_of(way, workload.items, chip);
    text +=
        fmt::format("  {:<28}{:>9}{:>9}{:>9}{:>9}  {}\n", way.name, milliseconds(time.work), milliseconds(time.traffic),
                    way.rebuild ? milliseconds(time.rebuild) : "", milliseconds(time.total), name_of(time.bound));
  }
  return text + fmt::format("\n  The memory's roof is {} ms. Use {}.\n", milliseconds(workload.roof(chip)),
                            best_way(workload, chip).advice);
}

}  // namespace

Fp64Report run_fp64(const Fp64Request& request) {
  constexpr std::array<std::int64_t, operation_names.size()> usual_sides{8192, 16384, 256, 512, 1024};
  const auto index = static_cast<std::size_t>(request.operation);
  const std::int64_t side = request.side.value_or(usual_sides.at(index));
  return {operation_names.at(index), side, model::workload_of(request.operation, side), chips_for(request)};
}

std::string as_text(const Fp64Report& report) {
  std::string text =
      fmt::format("{} with a side of {}, projected from counts of operations\n", report.operation, report.side);
  for (const model::Rates& chip : report.chips) text += describe(report.workload, chip);
  return text;
}

}  // namespace tegula::cli
