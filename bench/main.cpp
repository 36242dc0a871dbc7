#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <optional>

#include "io/disk.hpp"
#include "io/text/shape.hpp"
#include "io/text/text.hpp"
#include "matmul/shapes.hpp"
#include "model/candidates.hpp"
#include "model/refit.hpp"
#include "report.hpp"
#include "runtime/backend.hpp"
#include "study/study.hpp"
#include "suite.hpp"

namespace tegula::bench {
namespace {

struct Arguments {
  std::vector<std::string> names;
  std::string device;
  std::string json_path;
  std::string dtype = "bf16";
  Manner manner;
  std::string only;
  int seeded = 0;
  unsigned seed = 0;
  bool without_peer = false;
  bool in_full = false;
};

/// What a command gives for `--json`, and whether all went well.
struct Outcome {
  std::string json;
  bool is_sound = true;
};

/// Where none has kernels, one whose failure says why.
Device first_gpu() {
  for (const Device device : {runtime::best_device(), devices().front().device}) {
    if (device.is_gpu()) return device;
  }
  return Device::cuda();
}

/// Opens each device once, since its peer is slow to start.
class Platforms {
 public:
  explicit Platforms(const std::string& name)
      : named_(name.empty() ? std::nullopt : std::optional(Device::parse(name))) {}

  /// What a shape needs, which belongs to no suite.
  [[nodiscard]] Needs usual_needs() const {
    return (named_ ? *named_ : runtime::best_device()) == Device::cpu() ? Needs::cpu : Needs::gpu;
  }

  Platform& of(Needs needs, const std::string& user) {
    const Device device = named_ ? *named_ : needs == Needs::cpu ? Device::cpu() : first_gpu();
    if (needs == Needs::cpu ? device != Device::cpu() : !device.is_gpu()) {
      detail::fail(Error::Kind::value, "'", user, "' runs on a device such as ",
                   needs == Needs::cpu ? Device::cpu() : first_gpu(), ", not on ", device);
    }
    const bool is_amd = device.kind() == Device::Kind::hip;
    if (needs == Needs::nvidia && is_amd) {
      detail::fail(Error::Kind::value, "'", user, "' is for NVIDIA's GPUs alone, and does not run on ", device);
    }
    runtime::backend_of(device);
    auto& platform = open_[device.kind()];
    if (!platform) platform = is_amd ? hip_platform(device) : device.is_gpu() ? cuda_platform(device) : cpu_platform();
    return *platform;
  }

 private:
  std::optional<Device> named_;
  std::map<Device::Kind, std::unique_ptr<Platform>> open_;
};

std::vector<Suite> all_suites() {
  std::vector<Suite> all = matmul_suites();
  std::ranges::copy(fft_suites(), std::back_inserter(all));
  if (const auto suite = cutlass_suite()) all.push_back(*suite);
  return all;
}

/// A name is a suite's, the part before the hyphen of several, or a shape.
std::vector<Suite> suites_named(const Arguments& arguments, const Platforms& platforms) {
  const std::vector<Suite> all = all_suites();
  std::vector<Suite> chosen;
  for (const std::string& name : arguments.names) {
    const std::size_t before = chosen.size();
    std::ranges::copy_if(all, std::back_inserter(chosen),
                         [&](const Suite& suite) { return suite.name == name || suite.name.starts_with(name + '-'); });
    if (chosen.size() > before) continue;
    if (name.empty() || !io::is_digit(name[0])) {
      std::string names;
      for (const Suite& suite : all) names += (names.empty() ? "" : ", ") + suite.name;
      detail::fail(Error::Kind::value, "unknown suite '", name, "'; the suites are ", names);
    }
    const auto [m, n, k] = io::parse_shape(name);
    chosen.push_back(suite_of({m, n, k, parse_dtype(arguments.dtype)}, platforms.usual_needs()));
  }
  return chosen;
}

Outcome run_suites(const std::vector<Suite>& suites, const Manner& manner, Platforms& platforms) {
  std::vector<Results> runs;
  for (const Suite& suite : suites) {
    Platform& platform = platforms.of(suite.needs, suite.name);
    std::cout << table_head(suite, runtime::backend_of(platform.stock().device()).info(), platform.peer())
              << std::flush;
    runs.push_back(
        run(suite, platform, manner, [](const Figure& figure) { std::cout << table_row(figure) << std::flush; }));
    std::cout << table_foot(runs.back()) << std::flush;
  }
  return {to_json(runs), std::ranges::none_of(runs, &Results::is_void)};
}

Outcome run_candidates(const Arguments& arguments, Platforms& platforms) {
  std::vector<Suite> sources = suites_named(arguments, platforms);
  const int seeded = arguments.seeded == 0 && sources.empty() ? 100 : arguments.seeded;
  sources.push_back({"seeded", {}, {}, {}, fitting_shapes(seeded, arguments.seed, parse_dtype(arguments.dtype))});
  Platform& platform = platforms.of(platforms.usual_needs(), "candidates");
  Screenings all{runtime::backend_of(platform.stock().device()).info(), {}};
  bool all_right = true;
  std::cout << "on " << all.device.name << ", by short samples that are not to be published\n" << std::flush;
  for (const Suite& source : sources) {
    for (const ProductShape& shape : source.shapes) {
      all.shapes.push_back(screen_candidates(platform, shape, source.name, arguments.only, !arguments.without_peer));
      std::cout << as_text(all.shapes.back(), arguments.in_full) << std::flush;
      for (const Row& row : all.shapes.back().rows) all_right = all_right && row.seconds;
    }
  }
  return {to_json(all), all_right};
}

Outcome run_study(Platforms& platforms) {
  Platform& platform = platforms.of(Needs::nvidia, "pipeline");
  Study study{runtime::backend_of(platform.stock().device()).info(), {}};
  for (const int side : {1024, 2048, Study::fitted_side, 8192}) {
    std::ranges::copy(measure_pipelines(platform, side), std::back_inserter(study.points));
  }
  fit_models(study);
  std::cout << as_text(study) << std::flush;
  const std::optional<Suite> suite = cutlass_suite();
  if (!suite) std::cout << "This build has no CUTLASS. `make study` builds the whole study.\n";
  const Outcome paired = run_suites(suite ? std::vector{*suite} : std::vector<Suite>{}, {}, platforms);
  return {to_json(study, paired.json), paired.is_sound};
}

void add_common_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--device", arguments.device,
                     "cuda:N or hip:N; by default the first GPU with kernels, or cpu for the suite of that name");
  command.add_option("--json", arguments.json_path, "also write the results to this file")->type_name("FILE");
}

void add_shape_options(CLI::App& command, Arguments& arguments, const std::string& by_default) {
  command.add_option("SUITE", arguments.names, "suites, or shapes such as 512x4096x4096; by default " + by_default);
  command.add_option("--dtype", arguments.dtype, "of the shapes that are no suite's; by default bf16");
  add_common_options(command, arguments);
}

int run_program(int argc, char** argv) {
  // The figures are the untuned planner's, unless a file is asked for.
  setenv("TEGULA_TUNING_FILE", "", 0);  // NOLINT(concurrency-mt-unsafe): no other thread yet
  std::string listing = "Suites:\n";
  for (const Suite& suite : all_suites()) listing += "  " + suite.name + ": " + suite.summary + '\n';

  Arguments arguments;
  CLI::App program("Times Tegula against the best library for the same work, in one process.", "tegula-bench");
  program.require_subcommand(0, 1);
  program.footer(listing + "\nExit status: 0; 1 for a wrong result or a void run; 2 for bad input.");
  add_shape_options(program, arguments, "square where there is a GPU, else cpu");
  auto* kernel = program.add_option("--kernel", arguments.manner.kernel, "force one of ours")->type_name("NAME");
  auto* quick = program.add_flag("--quick", arguments.manner.quick, "take short samples, not to be published");

  CLI::App& candidates = *program.add_subcommand("candidates", "Screen every kernel that can do each shape");
  add_shape_options(candidates, arguments, "100 seeded shapes");
  candidates.add_option("--seeded", arguments.seeded, "add this many seeded shapes")->check(CLI::Range(1, 100000));
  candidates.add_option("--seed", arguments.seed, "of those shapes");
  candidates.add_option("--only", arguments.only, "just the kernels with this in their names");
  candidates.add_flag("--no-peer", arguments.without_peer, "leave the peer out");
  candidates.add_flag("--all", arguments.in_full, "print each kernel's time and estimate");
  candidates.excludes(kernel)->excludes(quick);

  CLI::App& pipeline = *program.add_subcommand("pipeline", "Time the pyramid at each depth of pipeline and occupancy");
  add_common_options(pipeline, arguments);
  pipeline.excludes(kernel)
      ->excludes(quick)
      ->excludes(program.get_option("SUITE"))
      ->excludes(program.get_option("--dtype"));

  std::vector<std::string> screenings;
  std::string source_path;
  CLI::App& fit = *program.add_subcommand("fit", "Judge the model by what candidates measured, or fit it anew");
  fit.add_option("FILE", screenings, "from candidates --json, all of one device")->required();
  fit.add_option("-o,--output", source_path, "fit, and write the constants: src/model/fitted.cpp")->type_name("FILE");
  fit.add_flag("--all", arguments.in_full, "print the worst picks");
  for (CLI::Option* other : program.get_options()) fit.excludes(other);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return program.exit(help);
  }

  if (fit.parsed()) {
    std::cout << refit(screenings, source_path, arguments.in_full);
    return 0;
  }
  std::optional<io::OutputFile> json;
  if (!arguments.json_path.empty()) json.emplace(arguments.json_path);
  Platforms platforms(arguments.device);
  const Outcome outcome = [&] {
    if (candidates.parsed()) return run_candidates(arguments, platforms);
    if (pipeline.parsed()) return run_study(platforms);
    if (arguments.names.empty()) arguments.names = {platforms.usual_needs() == Needs::cpu ? "cpu" : "square"};
    return run_suites(suites_named(arguments, platforms), arguments.manner, platforms);
  }();
  if (json) {
    json->write(outcome.json);
    json->commit();
  }
  return outcome.is_sound ? 0 : 1;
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
