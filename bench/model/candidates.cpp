#include "model/candidates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "io/messages.hpp"
#include "io/text/text.hpp"
#include "ops/matmul_choice.hpp"

namespace tegula::model {

// NOLINTBEGIN(misc-use-internal-linkage): the library of JSON finds these by their arguments
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint, threads, registers, shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TiledKernel, rows, cols, depth, stages, cluster_rows, cluster_cols, block, unit,
                                   operand_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Work, m, n, k, entries, out_bytes, slices, sharers, alignment, out_alignment,
                                   entries_a_b, repacked_bytes, activates)
// NOLINTEND(misc-use-internal-linkage)

}  // namespace tegula::model

namespace tegula::bench {
namespace {

using Json = nlohmann::json;

constexpr std::string_view format_name = "tegula-bench candidates";
constexpr int format_version = 1;

double seconds_or_infinity(const Row& row) { return row.seconds.value_or(std::numeric_limits<double>::infinity()); }

Json json_of(std::optional<double> seconds) { return seconds ? Json(*seconds) : Json(); }

Json json_of(const Row& row) {
  Json json{{"kernel", row.kernel}, {"seconds", json_of(row.seconds)}, {"estimate", row.estimate.seconds}};
  if (row.estimate.kernel) json.update({{"tiled", *row.estimate.kernel}, {"work", row.estimate.work}});
  return json;
}

Row row_of(const Json& json) {
  Row row{json.at("kernel"), json.at("estimate").get<double>()};
  if (!json.at("seconds").is_null()) row.seconds = json.at("seconds");
  if (!json.contains("tiled")) return row;
  const auto& kernel = row.estimate.kernel.emplace(json.at("tiled").get<model::TiledKernel>());
  row.estimate.work = json.at("work");
  for (const int count :
       {kernel.rows, kernel.cols, kernel.depth, kernel.stages, kernel.cluster_rows, kernel.cluster_cols,
        kernel.block.threads, kernel.block.registers, kernel.operand_bytes, row.estimate.work.slices}) {
    if (count < 1 || count > 1 << 15) throw std::out_of_range(detail::concat("a kernel has a count of ", count));
  }
  return row;
}

}  // namespace

std::vector<Row> rows_for(const Product& product) {
  const Product::Views& in = product.views();
  const auto problem = ops::planned_matmul(in.a, in.b, in.out, product.options());
  std::vector<Row> rows;
  for (const auto& verdict : ops::matmul_chooser().verdicts(problem, runtime::backend_of(in.a.device))) {
    // The model has no constants for a row that is made of other products.
    if (!verdict.refusal && !verdict.candidate->cuts_to_fit)
      rows.push_back({verdict.candidate->name, verdict.estimate});
  }
  return rows;
}

Screening screen_candidates(Platform& platform, const ProductShape& shape, std::string source, const std::string& part,
                            bool with_peer) {
  const auto product = std::make_shared<Product>(shape, platform.stock(), 12);
  std::vector<Row> rows = rows_for(*product);
  std::erase_if(rows, [&](const Row& row) { return row.kernel.find(part) == std::string::npos; });
  if (rows.empty()) detail::fail(Error::Kind::value, "no kernel for ", shape.label(), " has '", part, "' in its name");
  const auto pick = std::ranges::min_element(rows, {}, [](const Row& row) { return row.estimate.seconds; });
  Screening screening{std::move(source), shape.label(), shape.dtype, pick->kernel, rows};
  std::vector<Contender> ways;
  std::vector<Row*> timed;
  for (Row& row : screening.rows) {
    const Contender way = product->by_library(row.kernel);
    if (!product->is_right(way)) continue;
    ways.push_back(way);
    timed.push_back(&row);
  }
  with_peer = with_peer && shape.entries == 1 && !platform.peer_lacks(shape);
  if (with_peer) ways.push_back(best_of_peer(platform, product, {.rounds = 1, .sample_seconds = 0.5e-3}));
  if (ways.empty()) return screening;
  const std::vector<double> seconds = screen(platform, ways, {.rounds = 3, .sample_seconds = 1e-3});
  for (std::size_t i = 0; i < timed.size(); ++i) timed[i]->seconds = seconds[i];
  if (with_peer) screening.peer_seconds = seconds.back();
  return screening;
}

std::string as_text(const Screening& screening, bool in_full) {
  std::vector<Row> rows = screening.rows;
  std::ranges::sort(rows, {}, seconds_or_infinity);
  const Row& pick = *std::ranges::find(rows, screening.pick, &Row::kernel);
  std::string text = fmt::format("{:<30} pick {:>8.1f} us {:<24} best {:>8.1f} us {:<24}", screening.label,
                                 1e6 * seconds_or_infinity(pick), pick.kernel, 1e6 * seconds_or_infinity(rows.front()),
                                 rows.front().kernel);
  if (screening.peer_seconds) text += fmt::format(" peer {:>8.1f} us", 1e6 * *screening.peer_seconds);
  text += '\n';
  for (const Row& row : rows) {
    if (!row.seconds) {
      text += fmt::format("  {:<28} is WRONG\n", row.kernel);
    } else if (in_full) {
      text += fmt::format("  {:<28} {:>8.1f} us, estimated at {:.1f}\n", row.kernel, 1e6 * *row.seconds,
                          1e6 * row.estimate.seconds);
    }
  }
  return text;
}

std::string to_json(const Screenings& screenings) {
  Json shapes = Json::array();
  for (const Screening& one : screenings.shapes) {
    Json rows = Json::array();
    for (const Row& row : one.rows) rows.push_back(json_of(row));
    shapes.push_back({{"source", one.source},
                      {"case", one.label},
                      {"dtype", name_of(one.dtype)},
                      {"pick", one.pick},
                      {"peer_seconds", json_of(one.peer_seconds)},
                      {"rows", rows}});
  }
  const DeviceInfo& device = screenings.device;
  return Json{{"format", format_name}, {"format_version", format_version},    {"tegula", version()},
              {"device", device.name}, {"architecture", device.architecture}, {"processors", device.processors},
              {"shapes", shapes}}
             .dump() +
         '\n';
}

Screenings read_screenings(const std::string& path) {
  const std::string text = io::read_text(io::InputFile(path));
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != format_name || json.at("format_version") != format_version) {
      throw std::out_of_range(detail::concat("it is not in version ", format_version, " of that format"));
    }
    Screenings screenings;
    screenings.device.name = json.at("device");
    screenings.device.architecture = json.at("architecture");
    screenings.device.processors = std::max(json.at("processors").get<int>(), 1);
    for (const Json& shape : json.at("shapes")) {
      auto& one = screenings.shapes.emplace_back(Screening{shape.at("source"),
                                                           shape.at("case"),
                                                           parse_dtype(shape.at("dtype").get<std::string>()),
                                                           shape.at("pick"),
                                                           {}});
      for (const Json& row : shape.at("rows")) one.rows.push_back(row_of(row));
      if (!shape.at("peer_seconds").is_null()) one.peer_seconds = shape.at("peer_seconds");
    }
    return screenings;
  } catch (const std::exception& error) {
    io::refuse(path, "it is not from '", format_name, "': ", io::printable(error.what()));
  }
}

}  // namespace tegula::bench
