#include "cli/model/arguments.hpp"

#include <algorithm>
#include <type_traits>

#include "cli/options.hpp"
#include "io/messages.hpp"
#include "io/text/number.hpp"
#include "io/text/shape.hpp"

namespace tegula::cli {
namespace {

/// Unlike CLI11's own test of a range, this refuses a NaN.
template <class Number>
Number parse_number(const std::string& text, Number least, Number most) {
  const auto parsed = [&] {
    if constexpr (std::is_integral_v<Number>) {
      return io::parse_integer(text);
    } else {
      return io::parse_number(text);
    }
  }();
  if (parsed && *parsed >= least && *parsed <= most) return static_cast<Number>(*parsed);
  detail::fail(Error::Kind::value, io::excerpt(text), " is no number from ", least, " to ", most);
}

template <class Number>
void add_number(CLI::App& command, const std::string& name, std::optional<Number>& value, Number least, Number most,
                const std::string& help) {
  add_parsed(
      command, name, "NUMBER", value, [=](const std::string& text) { return parse_number(text, least, most); }, help);
}

std::array<int, 2> parse_sides(const std::string& text) {
  const std::size_t cross = text.find_first_of("xX");
  if (cross == std::string::npos) detail::fail(Error::Kind::value, io::excerpt(text), " is no shape ROWSxCOLUMNS");
  return {parse_number(text.substr(0, cross), 16, 256), parse_number(text.substr(cross + 1), 16, 256)};
}

std::vector<model::TileUse> parse_uses(const std::string& text) {
  constexpr std::array<std::string_view, 3> names{"read", "transposed", "write"};
  std::vector<model::TileUse> uses;
  for (std::size_t first = 0; first <= text.size();) {
    const std::string word = text.substr(first, text.find(',', first) - first);
    const auto* const found = std::ranges::find(names, word);
    if (found == names.end()) detail::fail(Error::Kind::value, io::excerpt(word), " is not read, transposed or write");
    const auto use = static_cast<model::TileUse>(found - names.begin());
    if (std::ranges::count(uses, use) == 0) uses.push_back(use);
    first += word.size() + 1;
  }
  return uses;
}

/// `--device` is the other way to choose a sheet.
template <class Sheet, class Parse>
void add_sheet(CLI::App& command, Sheet& sheet, std::optional<Device>& device, const Parse& parse,
               const std::string& help) {
  add_parsed(command, "--sheet", "NAME", sheet, parse, help);
  add_parsed(command, "--device", "DEVICE", device, Device::parse, "Take the sheet of a real or simulated GPU");
  command.get_option("--device")->excludes("--sheet");
}

model::Operation parse_operation(const std::string& text) {
  const auto* const found = std::ranges::find(operation_names, text);
  if (found != operation_names.end()) return static_cast<model::Operation>(found - operation_names.begin());
  detail::fail(Error::Kind::value, io::excerpt(text), " is not matmul, gemv, spmv, stencil or fft");
}

}  // namespace

CLI::App* add_pipeline(CLI::App& models, PipelineRequest& request) {
  CLI::App& command = *models.add_subcommand("pipeline", "A tiled product's speed by the depth of its pipeline");
  add_sheet(command, request.sheet, request.device, model::sheet_named,
            "h100 (default), h200, b200, a100, rtx4060, rtx4090, rtx5090, mi300x, mi355x or m3max");
  add_parsed(command, "--tile", "MxNxK", request.tile, io::parse_shape,
             "A block's part of one stage (default: 128x128x32)");
  add_number(command, "--stages", request.stages, 1, 64,
             "One depth of pipeline (default: each that fits, from 2 to 12)");
  add_parsed(command, "--shape", "MxNxK", request.shape, io::parse_shape, "The product (default: 8192x8192x8192)");
  add_parsed(command, "--dtype", "TYPE", request.dtype, parse_dtype, "The operands' type (default: f16)");
  command.add_flag("--warp-group", request.warp_group, "Multiply by Hopper's wgmma, not by mma.sync");
  add_number(command, "--threads", request.threads, 32, 1024, "In a block (default: 128 sums a thread)");
  add_number(command, "--registers", request.registers, 1, 255, "A thread's (default: its sums and 96 more)");
  add_number(command, "--efficiency", request.efficiency, 0.01, 1.0, "The part of the peak that could be reached");
  add_number(command, "--kappa", request.kappa, 0.0, 100.0, "The stages that latency uses up");
  add_number(command, "--lambda", request.lambda, 0.0, 100.0, "How much low occupancy costs");
  return &command;
}

CLI::App* add_grid(CLI::App& models, GridRequest& request) {
  CLI::App& command =
      *models.add_subcommand("grid", "The order of tiles on a chip of chiplets, and its caches' hit rates");
  add_sheet(command, request.sheet, request.device, model::chiplet_sheet_named, "mi355x (default) or mi300x");
  add_parsed(command, "--tile", "MxNxK", request.tile, io::parse_shape,
             "A block's part of one step (default: 256x256x64)");
  add_parsed(command, "--shape", "MxNxK", request.shape, io::parse_shape, "The product (default: 8192x8192x8192)");
  add_parsed(command, "--dtype", "TYPE", request.dtype, parse_dtype, "The operands' type (default: bf16)");
  constexpr int most = model::TiledGrid::most_tiles;
  add_number(command, "--window", request.window, 1, most, "Rows of tiles in a window (default: the model's choice)");
  add_number(command, "--chunk", request.chunk, 1, most, "Tiles in a chiplet's run");
  command.get_option("--window")->needs("--chunk");
  command.get_option("--chunk")->needs("--window");
  return &command;
}

CLI::App* add_banks(CLI::App& models, BanksRequest& request) {
  CLI::App& command =
      *models.add_subcommand("banks", "The swizzle that spreads a tile best over the banks of shared memory");
  add_sheet(command, request.sheet, request.device, model::sheet_named,
            "mi355x (default), mi300x, or any of NVIDIA's, such as h100");
  add_parsed(command, "--tile", "RxC", request.tile, parse_sides, "Of 16-bit elements (default: 16x32)");
  add_parsed(command, "--uses", "LIST", request.uses, parse_uses,
             "Any of read (default), transposed and write, with commas");
  command.add_flag("--probe", request.probe, "Instead, find the --device's banks and phases by timing it")
      ->needs("--device")
      ->excludes("--tile", "--uses");
  return &command;
}

CLI::App* add_fp64(CLI::App& models, Fp64Request& request) {
  CLI::App& command = *models.add_subcommand("fp64", "What bounds FP64 work on a chip, and which method to use there");
  command.footer("Rates are in 10^12 a second. They change those of the --sheet, or without one make a whole sheet.");
  add_sheet(command, request.sheet, request.device, model::rates_named,
            "h100, h200, b200, b300, rubin or rtx4090 (default: each)");
  add_parsed(command, "--operation", "NAME", request.operation, parse_operation,
             "fft (default), matmul, gemv, spmv or stencil");
  add_number<std::int64_t>(command, "--side", request.side, 2, 1 << 20, "Of the matrix, or of the cube of points");
  constexpr std::array<const char*, model::resource_names.size()> meanings{
      "Bytes",
      "FP64 operations by the lanes",
      "FP64 operations in a matrix product",
      "int8 operations by the matrix units",
      "fp8 operations by the matrix units",
      "32-bit integer operations",
      "Instructions of one lane: half the FP32 rate"};
  for (std::size_t i = 0; i < meanings.size(); ++i)
    add_number(command, "--" + std::string(model::resource_names.at(i)), request.rates.at(i), 1e-6, 1e9,
               meanings.at(i));
  return &command;
}

}  // namespace tegula::cli
