#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <new>
#include <system_error>

#include "cli/arguments.hpp"
#include "cli/check.hpp"
#include "cli/matmul.hpp"
#include "cli/report.hpp"
#include "runtime/backend.hpp"

namespace tegula::cli {
namespace {

enum Status : std::uint8_t { success = 0, failed_check = 1, bad_input = 2 };

void print(const std::string& text) {
  if (std::cout << text << std::flush) return;
  detail::fail(Error::Kind::value, "cannot write to standard output: ", std::generic_category().message(errno));
}

/// Whatever an argument or a file put in the message, it stays one line of plain text.
void tell(std::string_view message) { std::cerr << "tegula: " + io::printable(message) + '\n'; }

Status run(const Message& message, bool /*json*/) {
  print(message.text);
  return success;
}

Status run(const DevicesRequest& request, bool json) {
  const auto found = request.device ? std::vector{runtime::backend_of(*request.device).info()} : devices();
  print(json ? as_json(found) : as_text(found));
  return success;
}

Status run(const MatmulRequest& request, bool json) {
  const MatmulReport report = run_matmul(request);
  print(json ? as_json(report) : as_text(report));
  for (const std::string& note : report.notes) tell(note);
  if (!report.accuracy || report.accuracy->within_bound()) return success;
  tell(detail::concat("the check failed: an error of ", report.plan.kernel, " is ", report.accuracy->share_of_bound,
                      " times its bound"));
  return failed_check;
}

Status run(const CheckRequest& request, bool json) {
  const CheckReport report = run_check(request);
  print(json ? as_json(report) : as_text(report));
  for (const std::string& note : report.notes) tell(note);
  if (report.passed()) return success;
  tell("the check failed");
  return failed_check;
}

Status run(const TuneRequest& request, bool json) {
  const TuneReport report = run_tune(request);
  print(json ? as_json(report) : as_text(report));
  for (const std::string& note : report.notes) tell(note);
  return report.all_right ? success : failed_check;
}

template <class Report>
Status show(const Report& report, bool json) {
  print(json ? as_json(report) : as_text(report));
  return success;
}

template <class Report>
Status show_with_notes(const Report& report, bool json) {
  show(report, json);
  for (const std::string& note : report.notes) tell(note);
  return success;
}

Status run(const SumRequest& request, bool json) { return show_with_notes(run_sum(request), json); }
Status run(const SpmvRequest& request, bool json) { return show_with_notes(run_spmv(request), json); }
Status run(const FftRequest& request, bool json) { return show_with_notes(run_fft(request), json); }
Status run(const CheckpointRequest& request, bool json) { return show_with_notes(run_checkpoint(request), json); }
Status run(const PipelineRequest& request, bool json) { return show(run_pipeline(request), json); }
Status run(const Fp64Request& request, bool json) { return show(run_fp64(request), json); }
Status run(const GridRequest& request, bool json) { return show(run_grid(request), json); }

Status run(const BanksRequest& request, bool json) {
  if (request.probe && request.device)
    return show(ProbeReport{*request.device, ops::probe_banks(*request.device)}, json);
  return show(run_banks(request), json);
}

Status run_program(int argc, char** argv) {
  try {
    const Arguments arguments = parse_arguments(argc, argv);
    return std::visit([&](const auto& request) { return run(request, arguments.json); }, arguments.request);
  } catch (const std::bad_alloc&) {
    std::cerr << "tegula: too little memory\n";
  } catch (const std::exception& error) {
    tell(error.what());
  }
  return bad_input;
}

}  // namespace
}  // namespace tegula::cli

int main(int argc, char** argv) {
  using namespace tegula::cli;
  // Past a limit on the size of files, a write then fails as on a full disk, where it would kill the program.
  std::signal(SIGXFSZ, SIG_IGN);
  // With too little memory for its threads, OpenMP says so and exits with the status of a failed check.
  static bool finished = false;
  std::atexit([] {
    if (!finished) std::_Exit(bad_input);
  });
  const Status status = run_program(argc, argv);
  finished = true;
  return status;
}
