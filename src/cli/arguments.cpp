#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <functional>

#include "cli/model/arguments.hpp"
#include "cli/options.hpp"
#include "io/messages.hpp"
#include "io/text/number.hpp"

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

constexpr const char* tune_footer = R"(The winners go into the file that TEGULA_TUNING_FILE names, by default
~/.cache/tegula/tuning.txt. A process reads it once, at its first product.

Example:
  tegula tune 512x4096x4096 16x14336x4096 --dtype bf16
)";

CLI::App* add_matmul(CLI::App& program, MatmulRequest& request) {
  CLI::App& command = *program.add_subcommand("matmul", "Multiply two matrices or vectors from files");
  command.footer(std::string(matmul_footer) + '\n' + exit_statuses);
  command.add_option("A", request.a, "The left operand")->required()->type_name("FILE");
  command.add_option("B", request.b, "The right operand")->required()->type_name("FILE");
  add_parsed(command, "-o,--output", "FILE", request.output, std::identity(),
             "Where A@B goes; optional with --check or --explain");
  command.add_flag("--transpose-a", request.transpose_a, "Multiply by A's transpose");
  command.add_flag("--transpose-b", request.transpose_b, "Multiply by B's transpose");
  add_parsed(command, "--dtype", "TYPE", request.dtype, parse_dtype,
             "Round the operands to f16, bf16, f32, f64, c64, c128, e4m3, e5m2 or i8");
  add_parsed(command, "--out-dtype", "TYPE", request.out_dtype, parse_dtype,
             "The result's type: f32 from 16 bits; bf16, f16 or f32 from 8");
  add_parsed(command, "--method", "METHOD", request.method, parse_method,
             "auto (default) or native; for f32, f64, c64 and c128 also ozaki or exact");
  command.add_option("--kernel", request.kernel, "Force a kernel; --explain lists them")->type_name("NAME");
  add_parsed(command, "--device", "DEVICE", request.device, Device::parse,
             "cpu, cuda:N, hip:N or sim:TARGET (default: a GPU that can, else the CPU)");
  command.add_flag("--check", request.check, "Measure the error against a higher precision");
  command.add_flag("--explain", request.explain, "List the device's kernels, and what the planner makes of each");
  return &command;
}

void add_array_options(CLI::App& command, ArrayRequest& request, const std::string& types = "f32 or f64") {
  command.footer(std::string("Files are as for 'tegula matmul'. ") + exit_statuses);
  add_parsed(command, "--dtype", "TYPE", request.dtype, parse_dtype, "Round the inputs to " + types);
  command.add_option("--kernel", request.kernel, "Force a kernel")->type_name("NAME");
  add_parsed(command, "--device", "DEVICE", request.device, Device::parse,
             "cpu, cuda:N, hip:N or sim:TARGET (default: a GPU that has kernels, else the CPU)");
}

CLI::App* add_sum(CLI::App& program, SumRequest& request) {
  CLI::App& command = *program.add_subcommand("sum", "Sum an array from a file, rounding only once");
  command.add_option("X", request.x, "The array")->required()->type_name("FILE");
  command.add_option("--axis", request.axes, "Sum only along this axis; it may be given again")
      ->type_name("NUMBER")
      ->allow_extra_args(false);
  add_parsed(command, "-o,--output", "FILE", request.output, std::identity(),
             "Where the result goes; optional for one number");
  add_array_options(command, request);
  return &command;
}

CLI::App* add_spmv(CLI::App& program, SpmvRequest& request) {
  CLI::App& command = *program.add_subcommand("spmv", "Multiply a sparse matrix by a vector, rounding only once");
  command.add_option("A", request.a, "The matrix")->required()->type_name("FILE");
  command.add_option("X", request.x, "The vector")->required()->type_name("FILE");
  add_parsed(command, "-o,--output", "FILE", request.output, std::identity(), "Where A@X goes");
  add_array_options(command, request);
  return &command;
}

CLI::App* add_fft(CLI::App& program, FftRequest& request) {
  CLI::App& command = *program.add_subcommand("fft", "Take the Fourier transform of an array from a file");
  command.add_option("X", request.x, "The array")->required()->type_name("FILE");
  add_parsed(command, "-o,--output", "FILE", request.output, std::identity(),
             "Where the transform goes, as complex128");
  command.get_option("--output")->required();
  command.add_option("--axis", request.axes, "Transform only along this axis; it may be given again")
      ->type_name("NUMBER")
      ->allow_extra_args(false);
  command.add_flag("--inverse", request.is_inverse, "Take the inverse transform");
  add_parsed(command, "--norm", "NORM", request.norm, parse_fft_norm,
             "backward (default), ortho or forward, as in NumPy");
  add_parsed(command, "--method", "METHOD", request.method, parse_fft_method, "auto (default), fixed or ozaki");
  add_array_options(command, request, "f64 or c128");
  return &command;
}

CLI::App& add_checkpoint(CLI::App& program, const char* name, const char* purpose, CheckpointRequest& request) {
  CLI::App& command = *program.add_subcommand(name, purpose);
  command.footer(std::string("It also reads gpt-oss's NAME_blocks and NAME_scales. ") + exit_statuses);
  command.add_option("IN", request.input, "The model, a .safetensors file")->required()->type_name("FILE");
  command.add_option("-o,--output", request.output, "Where the result goes")->required()->type_name("FILE");
  command
      .add_option("--keep", request.kept,
                  "Leave the tensors with such names as they are, as in '*embed*'; it may be given again")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  add_parsed(command, "--device", "DEVICE", request.device, Device::parse,
             "cpu, cuda:N, hip:N or sim:TARGET (default: a GPU that has kernels, else the CPU)");
  return command;
}

CLI::App* add_quantize(CLI::App& program, CheckpointRequest& request) {
  CLI::App& command = add_checkpoint(program, "quantize", "Quantise the matrices of a model", request);
  add_parsed(command, "--format", "FORMAT", request.format, parse_format,
             "mxfp8, mxfp8_e5m2, mxfp6, mxfp6_e3m2, mxfp4 or nvfp4");
  command.get_option("--format")->required();
  add_parsed(command, "--rule", "RULE", request.rule, parse_scale_rule, "For MX's scales: floor (default) or rceil");
  command.add_option("--axis", request.axis, "That the blocks run along (default: -1, a linear layer's inputs)")
      ->type_name("NUMBER");
  return &command;
}

CLI::App* add_dequantize(CLI::App& program, CheckpointRequest& request) {
  CLI::App& command =
      add_checkpoint(program, "dequantize", "Turn a model's quantised tensors back into values", request);
  add_parsed(command, "--dtype", "TYPE", request.dtype, parse_dtype,
             "f32, bf16 or f16 (default: what each was, or bf16)");
  return &command;
}

CLI::App* add_devices(CLI::App& program, DevicesRequest& request) {
  CLI::App& command = *program.add_subcommand("devices", "List this machine's GPUs and its CPU");
  add_parsed(command, "--device", "DEVICE", request.device, Device::parse,
             "Describe only cpu, cuda:N, hip:N or sim:TARGET");
  return &command;
}

double parse_time_limit(const std::string& text) {
  constexpr double day = 86400;
  if (const auto seconds = io::parse_number(text); seconds && *seconds > 0 && *seconds <= day) return *seconds;
  detail::fail(Error::Kind::value, io::excerpt(text), " is no number of seconds above 0 and up to ", day);
}

CLI::App* add_check(CLI::App& program, CheckRequest& request) {
  CLI::App& command = *program.add_subcommand("check", "Test every kernel of a device against a higher precision");
  command.footer(exit_statuses);
  add_parsed(command, "--device", "DEVICE", request.device, Device::parse,
             "cpu, cuda:N, hip:N or sim:TARGET (default: a GPU that has kernels, else the CPU)");
  add_parsed(command, "--time-limit", "SECONDS", request.time_limit, parse_time_limit,
             "Past this the check fails (default: 120)");
  return &command;
}

Order parse_order(const std::string& text) {
  if (text == "rows" || text == "columns") return text == "rows" ? Order::row_major : Order::col_major;
  detail::fail(Error::Kind::value, io::excerpt(text), " is neither rows nor columns");
}

CLI::App* add_tune(CLI::App& program, TuneRequest& request) {
  CLI::App& command = *program.add_subcommand("tune", "Time every kernel on some shapes, and store the fastest");
  command.footer(std::string(tune_footer) + '\n' + exit_statuses);
  command.add_option("SHAPE", request.shapes, "Such as 512x4096x4096")->type_name("MxNxK");
  add_parsed(command, "--from", "FILE", request.file, std::identity(),
             "More shapes, one a line; a type may follow each");
  add_parsed(command, "--dtype", "TYPE", request.like.dtype, parse_dtype, "The operands' type (default: bf16)");
  add_parsed(command, "--out-dtype", "TYPE", request.like.out_dtype, parse_dtype,
             "The result's (default: as matmul's)");
  add_parsed(command, "--a-by", "ORDER", request.like.a_order, parse_order,
             "How A is stored: rows (default) or columns");
  add_parsed(command, "--b-by", "ORDER", request.like.b_order, parse_order,
             "How B is stored: rows, or columns (default) as a linear layer's weights are");
  add_parsed(command, "--device", "DEVICE", request.device, Device::parse,
             "cpu, cuda:N or hip:N (default: a GPU that has kernels, else the CPU)");
  return &command;
}

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  CLI::App program("Tile kernels for the matrix units of GPUs", "tegula");
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.set_version_flag("--version", detail::concat("tegula ", version()), "Print the version and exit");
  program.require_subcommand(0, 1)->group("Commands")->footer(exit_statuses);

  MatmulRequest matmul;
  SumRequest sum;
  SpmvRequest spmv;
  FftRequest fft;
  CheckpointRequest checkpoint;
  DevicesRequest devices;
  CheckRequest check;
  TuneRequest tune;
  PipelineRequest pipeline;
  GridRequest grid;
  BanksRequest banks;
  Fp64Request fp64;
  bool json = false;
  CLI::App* matmul_command = add_matmul(program, matmul);
  CLI::App* sum_command = add_sum(program, sum);
  CLI::App* spmv_command = add_spmv(program, spmv);
  CLI::App* fft_command = add_fft(program, fft);
  CLI::App* quantize_command = add_quantize(program, checkpoint);
  CLI::App* dequantize_command = add_dequantize(program, checkpoint);
  CLI::App* devices_command = add_devices(program, devices);
  CLI::App* check_command = add_check(program, check);
  CLI::App* tune_command = add_tune(program, tune);
  CLI::App& models = *program.add_subcommand("model", "Show what a model of the hardware predicts");
  CLI::App* pipeline_command = add_pipeline(models, pipeline);
  CLI::App* grid_command = add_grid(models, grid);
  CLI::App* banks_command = add_banks(models, banks);
  CLI::App* fp64_command = add_fp64(models, fp64);
  for (CLI::App* command :
       {matmul_command, sum_command, spmv_command, fft_command, quantize_command, dequantize_command, devices_command,
        check_command, tune_command, pipeline_command, grid_command, banks_command, fp64_command})
    command->add_flag("--json", json, "Print JSON");

  const auto usage_error = [&](std::string_view why) {
    std::string path;
    for (auto chosen = program.get_subcommands(); !chosen.empty(); chosen = chosen[0]->get_subcommands()) {
      path += chosen[0]->get_name() + ' ';
    }
    return Error(Error::Kind::value, detail::concat(why, "; see 'tegula ", path, "--help'"));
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
  if (sum_command->parsed()) return {sum, json};
  if (spmv_command->parsed() && !spmv.output) throw usage_error("name the output with -o FILE");
  if (spmv_command->parsed()) return {spmv, json};
  if (fft_command->parsed()) return {fft, json};
  if (quantize_command->parsed() || dequantize_command->parsed()) return {checkpoint, json};
  if (devices_command->parsed()) return {devices, json};
  if (check_command->parsed()) return {check, json};
  if (tune_command->parsed() && tune.shapes.empty() && !tune.file) throw usage_error("name a shape, or --from FILE");
  if (tune_command->parsed()) return {tune, json};
  if (pipeline_command->parsed()) return {pipeline, json};
  if (grid_command->parsed()) return {grid, json};
  if (banks_command->parsed()) return {banks, json};
  if (fp64_command->parsed()) return {fp64, json};
  if (models.parsed()) throw usage_error("name a model: pipeline, grid, banks or fp64");
  if (!matmul_command->parsed())
    throw usage_error("name a command: matmul, sum, spmv, fft, quantize, dequantize, devices, check, tune or model");
  if (!matmul.output && !matmul.check && !matmul.explain) throw usage_error("name the output with -o FILE");
  return {matmul, json};
}

}  // namespace tegula::cli
