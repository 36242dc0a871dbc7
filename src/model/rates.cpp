#include "model/rates.hpp"

#include "model/find_sheet.hpp"
#include "model/sheet.hpp"

namespace tegula::model {
namespace {

constexpr std::string_view paper = "Matsuoka, arXiv 2606.23698";
constexpr std::string_view like_the_paper = "its FP32 rate, as the paper takes a B300's";
constexpr std::string_view by_fp32 = "half its FP32 rate: one instruction a lane and cycle";

/// Hopper's lanes do half the doubles that its matrix units do. Up to Ada, half of the lanes take integers.
Rates from_sheet(const Sheet& sheet, std::string_view source) {
  const bool is_hopper = sheet.name.starts_with('h');
  const Rate int32 =
      sheet.name == "b200" ? Rate{sheet.peaks.floats, like_the_paper} : Rate{sheet.peaks.floats / 2, source};
  const Rate bytes{2 * sheet.peaks.halves, source};
  // A GeForce halves only its sums of floats.
  const Rate int8{bytes.a_second * (sheet.name.starts_with("rtx") ? 2 : 1), source};
  return {sheet.name,
          {{{sheet.dram_rate, source},
            {sheet.peaks.doubles / (is_hopper ? 2 : 1), source},
            {sheet.peaks.doubles, source},
            int8,
            bytes,
            int32,
            {sheet.peaks.floats / 2, by_fp32}}}};
}

}  // namespace

std::span<const Rates> known_rates() {
  constexpr std::string_view hgx = "NVIDIA's figures for an HGX B300";
  constexpr std::string_view rubin = "NVIDIA's preliminary figures for Rubin";
  static const std::array table{
      from_sheet(sheet_named("h100"), "NVIDIA's figures for an H100 SXM"),
      from_sheet(sheet_named("h200"), "NVIDIA's figures for an H200 SXM"),
      from_sheet(sheet_named("b200"), "NVIDIA's figures for an HGX B200"),
      Rates{"b300",
            {{{8e12, paper},
              {1.3e12, paper},
              {1.3e12, paper},
              {150e12, hgx},
              {4500e12, hgx},
              {75e12, paper},
              {37.5e12, by_fp32}}}},
      Rates{"rubin",
            {{{22e12, rubin},
              {33e12, rubin},
              {33e12, rubin},
              {250e12, rubin},
              {17500e12, rubin},
              {130e12, like_the_paper},
              {65e12, by_fp32}}}},
      from_sheet(sheet_named("rtx4090"), "NVIDIA's figures for an RTX 4090"),
  };
  return table;
}

const Rates& rates_named(std::string_view name) { return find_sheet(known_rates(), name); }

Rates rates_of(const DeviceInfo& device) { return from_sheet(sheet_of(device), "the device's sheet"); }

}  // namespace tegula::model
