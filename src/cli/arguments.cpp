#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <functional>

#include "io/messages.hpp"

namespace tegula::cli {
namespace {

constexpr const char* exit_statuses = "Exit status: 0, 1 for a failed check, 2 for bad input.";
constexpr const char* matmul_footer = R"(Files:
  NAME.npy, NAME.safetensors:TENSOR, NAME.csv and NAME.tsv are read and written;
  NAME.mtx and NAME.txt are read. Text and integers are read as float64.

Examples:
  tegula matmul a.npy b.csv --dtype f64 -o c.npy
  tegula matmul model.safetensors:up model.safetensors:down --dtype bf16 --check
)";

/// Adds an option whose text goes through `parse`, which throws if it is wrong.
template <class Value, class Parse>
void add_parsed(CLI::App& command, const std::string& name, const std::string& placeholder, Value& value, Parse parse,
                const std::string& help) {
  const auto take = [&value, parse, name](const std::string& text) {
    try {
      value = parse(text);
    } catch (const Error& error) {
      detail::fail(error.kind(), name, ": ", error.what());
    }
  };
  command.add_option_function<std::string>(name, take, help)->type_name(placeholder);
}

void check_method(const std::string& method) {
  if (method == "auto" || method == "native") return;
  if (method == "ozaki" || method == "exact") {
    detail::fail(Error::Kind::unsupported, "--method: ", method, " is not supported; the methods are auto, native");
  }
  detail::fail(Error::Kind::value, "--method: unknown method ", io::excerpt(method), "; the methods are auto, native");
}

CLI::App* add_matmul(CLI::App& program, MatmulRequest& request) {
  CLI::App& command = *program.add_subcommand("matmul", "Multiply two matrices or vectors from files");
  command.footer(std::string(matmul_footer) + '\n' + exit_statuses);
  command.add_option("A", request.a, "The left operand")->required()->type_name("FILE");
  command.add_option("B", request.b, "The right operand")->required()->type_name("FILE");
  add_parsed(command, "-o,--output", "FILE", request.output, std::identity(),
             "Where A@B goes; optional with --check or --explain");
  command.add_flag("--transpose-a", request.transpose_a, "Multiply by A's transpose");
  command.add_flag("--transpose-b", request.transpose_b, "Multiply by B's transpose");
  add_parsed(command, "--dtype", "TYPE", request.dtype, parse_dtype, "Round the operands to f16, bf16, f32 or f64");
  add_parsed(command, "--out-dtype", "TYPE", request.out_dtype, parse_dtype,
             "The result's type: the operands' (default), or f32 from 16 bits");
  command.add_option_function<std::string>("--method", check_method, "auto (default) or native")->type_name("METHOD");
  command.add_option("--kernel", request.kernel, "Force a kernel; --explain lists them")->type_name("NAME");
  add_parsed(command, "--device", "DEVICE", request.device, Device::parse,
             "cpu, cuda:N or sim:TARGET (default: a GPU that can, else the CPU)");
  command.add_flag("--check", request.check, "Measure the error against a higher precision");
  command.add_flag("--explain", request.explain, "List the device's kernels, and what the planner makes of each");
  return &command;
}

CLI::App* add_devices(CLI::App& program, DevicesRequest& request) {
  CLI::App& command = *program.add_subcommand("devices", "List this machine's GPUs and its CPU");
  add_parsed(command, "--device", "DEVICE", request.device, Device::parse, "Describe only cpu, cuda:N or sim:TARGET");
  return &command;
}

double parse_time_limit(const std::string& text) {
  constexpr double day = 86400;
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (error == std::errc{} && end == text.data() + text.size() && seconds > 0 && seconds <= day) return seconds;
  detail::fail(Error::Kind::value, io::excerpt(text), " is no number of seconds above 0 and up to ", day);
}

CLI::App* add_check(CLI::App& program, CheckRequest& request) {
  CLI::App& command = *program.add_subcommand("check", "Test every kernel of a device against a higher precision");
  command.footer(exit_statuses);
  add_parsed(command, "--device", "DEVICE", request.device, Device::parse,
             "cpu, cuda:N or sim:TARGET (default: a GPU that has kernels, else the CPU)");
  add_parsed(command, "--time-limit", "SECONDS", request.time_limit, parse_time_limit,
             "Past this the check fails (default: 120)");
  return &command;
}

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  CLI::App program("Tile kernels for the matrix units of GPUs", "tegula");
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.set_version_flag("--version", detail::concat("tegula ", version()), "Print the version and exit");
  program.require_subcommand(0, 1)->group("Commands")->footer(exit_statuses);

  MatmulRequest matmul;
  DevicesRequest devices;
  CheckRequest check;
  bool json = false;
  CLI::App* matmul_command = add_matmul(program, matmul);
  CLI::App* devices_command = add_devices(program, devices);
  CLI::App* check_command = add_check(program, check);
  for (CLI::App* command : {matmul_command, devices_command, check_command})
    command->add_flag("--json", json, "Print JSON");

  const auto usage_error = [&](std::string_view why) {
    const auto commands = program.get_subcommands();
    return Error(Error::Kind::value, detail::concat(why, "; see 'tegula ",
                                                    commands.empty() ? "" : commands[0]->get_name() + ' ', "--help'"));
  };
  try {
    program.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {Message{program.help()}};
  } catch (const CLI::CallForVersion&) {
    return {Message{program.version() + '\n'}};
  } catch (const CLI::ParseError& error) {
    throw usage_error(error.what());
  }
  if (devices_command->parsed()) return {devices, json};
  if (check_command->parsed()) return {check, json};
  if (!matmul_command->parsed()) throw usage_error("name a command: matmul, devices or check");
  if (!matmul.output && !matmul.check && !matmul.explain) throw usage_error("name the output with -o FILE");
  return {matmul, json};
}

}  // namespace tegula::cli
