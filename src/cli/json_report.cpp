#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/report.hpp"

namespace tegula::cli {
namespace {

using Json = nlohmann::ordered_json;

/// ASCII, and valid even if a path is not UTF-8. An infinite number becomes null.
std::string dump(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n'; }

Json describe(const ArrayFacts& array) {
  return {{"file", array.file ? Json(*array.file) : Json()},
          {"shape", std::vector(array.shape.begin(), array.shape.end())},
          {"dtype", name_of(array.dtype)}};
}

Json describe(const ops::Accuracy& accuracy) {
  return {{"passed", accuracy.within_bound()},
          {"share_of_bound", accuracy.share_of_bound},
          {"largest_error", accuracy.largest_error},
          {"relative_error", accuracy.relative_error},
          {"elements", accuracy.checked}};
}

Json describe(const Explanation& plan) {
  Json reasons = Json::array();
  for (const auto& [kernel, why] : plan.reasons) reasons.push_back({{"kernel", kernel}, {"why", why}});
  return {{"workspace_bytes", plan.workspace_bytes}, {"reasons", reasons}};
}

Json describe(const PipelineReport::Depth& depth) {
  return {{"stages", depth.stages},
          {"shared_bytes", depth.shared_bytes},
          {"blocks", depth.occupancy.blocks},
          {"limited_by", depth.occupancy.limit},
          {"occupancy", depth.occupancy.share},
          {"depth_factor", depth.depth_factor},
          {"gamma", depth.occupancy_factor},
          {"simple", depth.simple},
          {"extended", depth.extended},
          {"whole", depth.whole},
          {"bound_by", depth.bound}};
}

}  // namespace

std::string as_json(const MatmulReport& report) {
  Json passed_over = Json::array();
  for (const auto& [device, reason] : report.passed_over) {
    passed_over.push_back({{"device", device.name()}, {"reason", reason}});
  }
  Json json{{"a", describe(report.a)},           {"b", describe(report.b)},
            {"out", describe(report.out)},       {"device", report.device.device.name()},
            {"device_name", report.device.name}, {"passed_over", passed_over},
            {"kernel", report.plan.kernel},      {"seconds", report.seconds},
            {"flops_per_second", report.flops},  {"notes", report.notes}};
  if (report.explain) json["explain"] = describe(report.plan);
  if (report.accuracy) json["check"] = describe(*report.accuracy);
  return dump(json);
}

std::string as_json(const ArrayReport& report) {
  Json json;
  for (const auto& [name, array] : report.arrays) json[name] = describe(array);
  json["device"] = report.device.device.name();
  json["device_name"] = report.device.name;
  json["kernel"] = report.kernel;
  if (const auto value = report.value)
    json["sum"] = std::isfinite(*value) ? Json(*value) : Json(std::isnan(*value) ? "nan" : *value > 0 ? "inf" : "-inf");
  json["notes"] = report.notes;
  return dump(json);
}

std::string as_json(const CheckpointReport& report) {
  Json tensors = Json::array();
  for (const auto& [name, from, to, shape, error, why_kept] : report.tensors) {
    Json one{{"name", name}, {"from", from}, {"to", to}, {"kept", why_kept.empty() ? Json() : Json(why_kept)}};
    if (why_kept.empty()) {
      one["shape"] = std::vector(shape.begin(), shape.end());
      one["relative_error"] = error.relative();
      one["largest_error"] = error.largest;
    }
    tensors.push_back(one);
  }
  return dump({{"tensors", tensors},
               {"input_bytes", report.input_bytes},
               {"output_bytes", report.output_bytes},
               {"device", report.device.device.name()},
               {"notes", report.notes}});
}

std::string as_json(const CheckReport& report) {
  Json subjects = Json::array();
  for (const auto& [name, cases, fault] : report.subjects) {
    subjects.push_back({{"name", name}, {"cases", cases}, {"fault", fault ? Json(*fault) : Json()}});
  }
  return dump({{"device", report.device},
               {"device_name", report.device_name},
               {"passed", report.passed()},
               {"subjects", subjects},
               {"notes", report.notes}});
}

std::string as_json(const TuneReport& report) {
  Json shapes = Json::array();
  for (const auto& [label, untuned, timings] : report.shapes) {
    Json candidates = Json::array();
    for (const auto& [kernel, seconds] : timings) candidates.push_back({{"kernel", kernel}, {"seconds", seconds}});
    shapes.push_back(
        {{"shape", label}, {"kernel", timings.front().kernel}, {"untuned", untuned}, {"candidates", candidates}});
  }
  return dump({{"device", report.device.device.name()},
               {"device_name", report.device.name},
               {"file", report.path},
               {"shapes", shapes},
               {"notes", report.notes}});
}

std::string as_json(const PipelineReport& report) {
  const auto& [sheet, kernel, work, depths, study] = report;
  Json predicted = Json::array();
  for (const PipelineReport::Depth& depth : depths) predicted.push_back(describe(depth));
  Json published = Json::array();
  for (const auto& [measured, depth] : study.depths) {
    published.push_back({{"stages", depth.stages},
                         {"shared_bytes", depth.shared_bytes},
                         {"blocks", depth.occupancy.blocks},
                         {"measured", measured},
                         {"simple", depth.simple},
                         {"extended", depth.extended},
                         {"roof", depth.whole}});
  }
  return dump({{"sheet", sheet.name},
               {"processors", sheet.processors},
               {"peak", sheet.peak(kernel.unit, kernel.operand_bytes)},
               {"tile", {kernel.rows, kernel.cols, kernel.depth}},
               {"threads", kernel.block.threads},
               {"registers", kernel.block.registers},
               {"efficiency", kernel.fit.efficiency},
               {"kappa", kernel.fit.kappa},
               {"lambda", kernel.fit.lambda},
               {"shape", {work.m, work.n, work.k}},
               {"depths", predicted},
               {"rtx4060", {{"peak", study.peak}, {"kappa", study.kappa}, {"depths", published}}}});
}

std::string as_json(const GridReport& report) {
  const auto& [request, order, rates, row_by_row] = report;
  const auto hits = [](const model::HitRates& of) {
    return Json{{"l2", of.l2}, {"last_level", of.last}, {"cost", of.cost()}};
  };
  return dump({{"sheet", request.sheet.name},
               {"tile", request.tile},
               {"shape", request.shape},
               {"grid", {order.rows, order.cols}},
               {"window", order.window},
               {"chunk", unsigned{order.chunk}},
               {"hits", hits(rates)},
               {"row_by_row", hits(row_by_row)}});
}

std::string as_json(const Fp64Report& report) {
  const model::Workload& workload = report.workload;
  Json chips = Json::array();
  for (const model::Rates& rates : report.chips) {
    Json& chip = chips.emplace_back(Json{{"name", rates.name}});
    for (std::size_t i = 0; i < rates.all.size(); ++i)
      chip["rates"][std::string(model::resource_names.at(i))] = {{"a_second", rates.all.at(i).a_second},
                                                                 {"source", rates.all.at(i).source}};
    for (const model::Floor& floor : workload.floors) {
      chip["floors"].push_back({{"name", floor.name},
                                {"resource", name_of(floor.resource)},
                                {"needs", floor.needed},
                                {"has", floor.had(rates)},
                                {"met", floor.is_met(rates)}});
    }
    for (const model::Way& way : workload.ways) {
      const model::WayTime time = time_of(way, workload.items, rates);
      chip["ways"].push_back({{"name", way.name},
                              {"work_seconds", time.work},
                              {"memory_seconds", time.traffic},
                              {"rebuild_seconds", time.rebuild},
                              {"seconds", time.total},
                              {"bound", name_of(time.bound)}});
    }
    chip["roof_seconds"] = workload.roof(rates);
    chip["best"] = best_way(workload, rates).name;
    chip["use"] = best_way(workload, rates).advice;
  }
  return dump({{"format", "tegula-model-fp64"},
               {"format_version", 1},
               {"operation", report.operation},
               {"side", report.side},
               {"chips", chips}});
}

std::string as_json(const BanksReport& report) {
  Json terms = Json::array();
  for (const auto [to, from] : report.swizzle.terms) terms.push_back({{"to", to}, {"from", from}});
  Json accesses = Json::array();
  for (const model::Access& access : report.accesses) {
    accesses.push_back({{"instruction", access.rule.instruction},
                        {"conflicts_before", model::conflicts_of(access)},
                        {"conflicts_after", model::conflicts_of(access, report.swizzle)}});
  }
  return dump({{"sheet", report.request.sheet.name},
               {"tile", report.request.tile},
               {"swizzle", terms},
               {"accesses", accesses}});
}

std::string as_json(const ProbeReport& report) {
  Json list = Json::array();
  for (const ops::ProbedInstruction& one : report.instructions) {
    list.push_back({{"instruction", one.assumed.instruction},
                    {"banks", one.found.banks},
                    {"phases", one.found.phases},
                    {"conflict_cycles", one.found.conflict_time},
                    {"predicted", one.found.predicted},
                    {"as_assumed", one.is_as_assumed()},
                    {"doubt", one.found.doubt ? Json(*one.found.doubt) : Json()}});
  }
  return dump({{"device", report.device.name()}, {"instructions", list}});
}

std::string as_json(const std::vector<DeviceInfo>& devices) {
  Json list = Json::array();
  for (const DeviceInfo& info : devices) {
    const std::optional<std::string> note = note_on(info);
    list.push_back({{"device", info.device.name()},
                    {"name", info.name},
                    {"architecture", info.architecture},
                    {"processors", info.processors},
                    {"memory_bytes", info.memory_bytes},
                    {"note", note ? Json(*note) : Json()}});
  }
  return dump({{"devices", list}});
}

}  // namespace tegula::cli
