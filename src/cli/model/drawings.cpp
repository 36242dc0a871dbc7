// The reports that are drawn in characters.

#include <fmt/core.h>

#include <algorithm>

#include "cli/report.hpp"
#include "io/messages.hpp"

namespace tegula::cli {
namespace {

std::string drawing_of(const detail::ChipletOrder& order, const model::ChipletSheet& sheet) {
  const int rows = std::min(order.rows, 64);
  const int cols = std::min(order.cols, 120);
  std::vector<std::string> lines(rows, std::string(cols, '.'));
  const int wave = sheet.chiplets * sheet.processors;
  for (int block = 0; block < std::min(2 * wave, order.size()); ++block) {
    const auto [row, col] = order(block);
    if (row < rows && col < cols)
      lines[row][col] = static_cast<char>((block < wave ? '0' : 'a') + block % sheet.chiplets);
  }
  std::string text = "The chiplet of each tile: from 0 in the first wave, and from a in the second.\n";
  if (rows * cols < order.size()) text += fmt::format("Only the first {} by {} are drawn.\n", rows, cols);
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

/// A line for each cycle, with each lane under the first of its banks.
std::string drawing_of(const model::Access& access, const model::XorSwizzle& swizzle) {
  const auto& [rule, offsets] = access;
  const int places = 4 * rule.banks / rule.bytes;
  std::string text = "  bank   ";
  for (int place = 0; place < places; ++place) text += fmt::format("{:>3}", place * rule.bytes / 4);
  for (std::size_t phase = 0; phase < rule.phases.size(); ++phase) {
    std::vector<std::vector<int>> lanes_at(places);
    std::size_t cycles = 0;
    for (const int lane : rule.phases[phase]) {
      std::vector<int>& lanes = lanes_at[swizzle(offsets[lane]) / rule.bytes % places];
      lanes.push_back(lane);
      cycles = std::max(cycles, lanes.size());
    }
    for (std::size_t cycle = 0; cycle < cycles; ++cycle) {
      text += cycle == 0 ? fmt::format("\n  phase {}", phase) : "\n         ";
      for (const auto& lanes : lanes_at) text += cycle < lanes.size() ? fmt::format("{:>3}", lanes[cycle]) : "  .";
    }
  }
  return text + '\n';
}

/// Such as "{0-3, 12-15}".
std::string runs_of(const std::vector<int>& lanes) {
  std::string text;
  for (std::size_t first = 0, end = 1; first < lanes.size(); first = end++) {
    while (end < lanes.size() && lanes[end] == lanes[end - 1] + 1) ++end;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", lanes[first]);
    if (end - first > 1) text += fmt::format("-{}", lanes[end - 1]);
  }
  return '{' + text + '}';
}

}  // namespace

std::string as_text(const GridReport& report) {
  const auto& [request, order, rates, row_by_row] = report;
  const model::ChipletSheet& sheet = request.sheet;
  const auto line = [&, plain = row_by_row](const std::string& name, const model::HitRates& of) {
    return fmt::format("{:<28} {:>6.0f}% {:>14.0f}% {:>16.2f}\n", name, 100 * of.l2, 100 * of.last,
                       of.cost() / plain.cost());
  };
  return fmt::format(
             "Predictions, not measurements.\n"
             "sheet   {}: {} chiplets, each of {} processors and {:g} MB of L2; {:g} MB in the last level\n"
             "grid    {} by {} tiles\n\n"
             "order                        L2 hits last level hits  cost of misses\n",
             sheet.name, sheet.chiplets, sheet.processors, sheet.l2_bytes / 0x1p20, sheet.shared_bytes / 0x1p20,
             order.rows, order.cols) +
         line("row by row", row_by_row) +
         line(fmt::format("window {}, chunk {}", order.window, unsigned{order.chunk}), rates) + '\n' +
         drawing_of(order, sheet);
}

std::string as_text(const BanksReport& report) {
  const auto& [request, accesses, swizzle] = report;
  std::string terms;
  for (const auto [to, from] : swizzle.terms)
    terms += fmt::format("{}bit {} ^= bit {}", terms.empty() ? "" : ", ", to, from);
  std::string text = fmt::format("tile     {}x{} of 16 bits, on {}\nswizzle  {}\n", request.tile[0], request.tile[1],
                                 request.sheet.name, terms.empty() ? "none" : terms + ", of the offset in bytes");
  if (std::ranges::any_of(accesses, [&](const auto& one) { return model::conflicts_of(one, report.swizzle) > 0; })) {
    const int widest = std::ranges::max(accesses, {}, [](const auto& one) { return one.rule.bytes; }).rule.bytes;
    text += fmt::format("Conflicts remain under any swizzle of up to {} terms that keeps a lane's {} bytes together.\n",
                        model::most_swizzle_terms, widest);
  }
  for (const model::Access& access : accesses) {
    for (const auto& [when, under] : {std::pair("before", model::XorSwizzle{}), {"after", swizzle}}) {
      text += fmt::format("\n{}, {}: {}\n", access.rule.instruction, when,
                          io::count_of(model::conflicts_of(access, under), "conflict")) +
              drawing_of(access, under);
    }
  }
  return text;
}

std::string as_text(const ProbeReport& report) {
  std::string text = fmt::format("Shared memory of {}, from its times.\n", report.device.name());
  for (const ops::ProbedInstruction& one : report.instructions) {
    const auto& [assumed, found] = one;
    if (found.doubt) {
      text += fmt::format("\n{}: not found, because {}\n", assumed.instruction, *found.doubt);
      continue;
    }
    text += fmt::format("\n{}: {} banks, {}\n  phases   ", assumed.instruction, found.banks,
                        one.is_as_assumed() ? "as the library assumes" : "NOT as the library assumes");
    for (const std::vector<int>& lanes : found.phases) text += ' ' + runs_of(lanes);
    text += fmt::format("\n  conflict  {:.2f} cycles\n  predicts  {:.0f}% of random patterns\n", found.conflict_time,
                        100 * found.predicted);
  }
  return text;
}

}  // namespace tegula::cli
