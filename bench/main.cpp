#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <optional>

#include "io/disk.hpp"
#include "report.hpp"
#include "runtime/backend.hpp"
#include "suite.hpp"

namespace tegula::bench {
namespace {

const Suite& find_suite(const std::vector<Suite>& suites, const std::string& name) {
  std::string names;
  for (const Suite& suite : suites) {
    if (suite.name == name) return suite;
    names += (names.empty() ? "" : ", ") + suite.name;
  }
  detail::fail(Error::Kind::value, "unknown suite '", name, "'; the suites are ", names);
}

Results run_and_print(const Suite& suite, const std::string& device_name) {
  const bool on_cpu = suite.device == Device::Kind::cpu;
  const Device usual = on_cpu ? Device::cpu() : Device::cuda();
  const Device device = device_name.empty() ? usual : Device::parse(device_name);
  if (device.kind() != suite.device) {
    detail::fail(Error::Kind::value, "the suite '", suite.name, "' runs on a device such as ", usual, ", not on ",
                 device);
  }
  const DeviceInfo& info = runtime::backend_of(device).info();
  const auto platform = on_cpu ? cpu_platform() : cuda_platform(device);
  std::cout << table_head(suite, info, platform->peer()) << std::flush;
  Results results =
      run(suite, *platform, device, [](const Figure& figure) { std::cout << table_row(figure) << std::flush; });
  std::cout << table_foot(results) << std::flush;
  return results;
}

int run_program(int argc, char** argv) {
  const std::vector<Suite> suites = matmul_suites();
  std::vector<std::string> names;
  std::string device;
  std::string json_path;
  std::string listing = "Suites:\n";
  for (const Suite& suite : suites) listing += "  " + suite.name + ": " + suite.summary + '\n';

  CLI::App program("Times Tegula against the best library for the same work, in one process.", "tegula-bench");
  program.add_option("SUITE", names, "one or more; by default square where there is a GPU, else cpu");
  program.add_option("--device", device, "by default cuda:0, or cpu for the suite of that name");
  program.add_option("--json", json_path, "also write the results to this file")->type_name("FILE");
  program.footer(listing + "\nExit status: 0; 1 for a wrong result or a void run; 2 for bad input.");
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return program.exit(help);
  }

  if (names.empty()) {
    const Device best = device.empty() ? devices().front().device : Device::parse(device);
    names.emplace_back(best == Device::cpu() ? "cpu" : "square");
  }
  for (const std::string& name : names) find_suite(suites, name);
  std::optional<io::OutputFile> json;
  if (!json_path.empty()) json.emplace(json_path);

  std::vector<Results> runs;
  runs.reserve(names.size());
  for (const std::string& name : names) runs.push_back(run_and_print(find_suite(suites, name), device));
  if (json) {
    json->write(to_json(runs));
    json->commit();
  }
  return std::ranges::any_of(runs, &Results::is_void) ? 1 : 0;
}

}  // namespace
}  // namespace tegula::bench

int main(int argc, char** argv) {
  try {
    return tegula::bench::run_program(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "tegula-bench: " << error.what() << '\n';
    return dynamic_cast<const tegula::bench::WrongResult*>(&error) != nullptr ? 1 : 2;
  }
}
