#include "cli/model/tune.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <sstream>

#include "cli/tuning_file.hpp"
#include "io/text/shape.hpp"
#include "io/text/text.hpp"
#include "ops/matmul_arguments.hpp"
#include "ops/matmul_choice.hpp"
#include "timing/product.hpp"

namespace tegula::cli {
namespace {

using timing::ProductShape;

ProductShape shape_of(std::string_view text, ProductShape shape, const std::string& dtype = {}) {
  std::tie(shape.m, shape.n, shape.k) = std::tuple_cat(io::parse_shape(text));
  if (!dtype.empty()) shape.dtype = parse_dtype(dtype);
  ops::check_matmul_result("tune", shape.dtype, shape.dtype, shape.result_dtype(), false);
  // Large weights under a few rows are a step of decoding, which finds none of them in the cache.
  shape.cold = shape.m <= 64 && shape.n * shape.k >= 1 << 22;
  return shape;
}

std::vector<ProductShape> shapes_of(const TuneRequest& request) {
  std::vector<ProductShape> shapes;
  shapes.reserve(request.shapes.size());
  for (const std::string& text : request.shapes) shapes.push_back(shape_of(text, request.like));
  if (!request.file) return shapes;
  const std::string& path = *request.file;
  std::istringstream lines(io::naming_the_file(path, path, [&] { return io::read_text(io::InputFile(path)); }));
  std::string line;
  for (std::int64_t number = 1; std::getline(lines, line); ++number) {
    std::string sides, dtype, more;
    std::istringstream(line.substr(0, line.find('#'))) >> sides >> dtype >> more;
    if (sides.empty()) continue;
    try {
      shapes.push_back(shape_of(sides, request.like, dtype));
      if (!more.empty()) detail::fail(Error::Kind::value, io::excerpt(more), " follows the shape and its type");
    } catch (const Error& error) {
      io::refuse(io::at_line(path, number), error.what());
    }
  }
  if (shapes.size() == request.shapes.size()) io::refuse(path, "it holds no shape");
  return shapes;
}

Device device_for(const TuneRequest& request) {
  if (request.device && request.device->kind() == Device::Kind::sim) {
    detail::fail(Error::Kind::unsupported, "tune: a simulation's time says nothing of a kernel's; name a real device");
  }
  return request.device ? *request.device : runtime::best_device();
}

/// A GPU can finish small products faster than the host queues them. So each sample is queued while the GPU is busy
/// with something else.
class QueuedClock final : public timing::Clock {
 public:
  explicit QueuedClock(timing::Stock& stock) : backend_(runtime::backend_of(stock.device())) {
    if (stock.device() == Device::cpu()) return;
    constexpr double busy_seconds = 3e-3;
    const auto other = std::make_shared<timing::Product>(ProductShape{2048, 2048, 2048}, stock, 1)->by_library();
    const double each = timing::screen(*this, std::array{other}).front();
    busy_ = Clock::sample(other, static_cast<int>(std::ceil(busy_seconds / each)), each);
  }

  std::vector<double> time(std::span<const timing::Sample* const> samples) override {
    std::vector<double> seconds;
    for (const timing::Sample* sample : samples) {
      if (busy_) busy_->run();
      seconds.push_back(backend_.time({}, sample->run));
    }
    return seconds;
  }

 private:
  runtime::Backend& backend_;
  std::optional<timing::Sample> busy_;
};

/// On standard error, where that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::size_t count) : count_(count) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { draw(""); }

  void show(std::size_t done, const std::string& label) const {
    constexpr std::size_t width = 24;
    const std::size_t filled = width * done / count_;
    draw(detail::concat('[', std::string(filled, '#'), std::string(width - filled, '-'), "] ", done, '/', count_, ' ',
                        label));
  }

 private:
  static void draw(const std::string& line) {
    if (isatty(STDERR_FILENO) != 0) std::cerr << "\r\x1b[K" << line;
  }

  std::size_t count_;
};

/// Times the candidates that are right, and gives the problem's name in the tuning file.
std::string measure(const ProductShape& shape, timing::Stock& stock, timing::Clock& clock, TuneReport& report) {
  const auto product = std::make_shared<timing::Product>(shape, stock, 16);
  const auto& in = product->views();
  const plan::MatmulProblem problem = ops::planned_matmul(in.a, in.b, in.out, product->options());
  auto verdicts = ops::matmul_chooser().verdicts(problem, runtime::backend_of(stock.device()));
  std::erase_if(verdicts, [](const auto& verdict) { return verdict.refusal.has_value(); });
  std::ranges::sort(verdicts, {}, [](const auto& one) { return std::pair(one.estimate.seconds, one.candidate); });

  std::vector<timing::Contender> ways;
  for (const auto& verdict : verdicts) {
    if (const auto way = product->by_library(verdict.candidate->name); product->is_right(way)) {
      ways.push_back(way);
    } else {
      io::note(report.notes, shape.label(), "the result of ", way.name, " is wrong");
      report.all_right = false;
    }
  }
  if (ways.empty()) detail::fail(Error::Kind::device, shape.label(), ": every kernel's result is wrong");
  const std::vector<double> seconds = timing::screen(clock, ways, {.rounds = 7, .sample_seconds = 0.5e-3});
  auto& tuned = report.shapes.emplace_back(TuneReport::Shape{shape.label(), verdicts.front().candidate->name, {}});
  for (std::size_t i = 0; i < ways.size(); ++i) tuned.timings.push_back({ways[i].name, seconds[i]});
  std::ranges::sort(tuned.timings, {}, &TuneReport::Timing::seconds);
  return *problem.tuning_name();
}

}  // namespace

TuneReport run_tune(const TuneRequest& request) {
  const std::vector<ProductShape> shapes = shapes_of(request);
  TuneReport report{runtime::backend_of(device_for(request)).info(), plan::tuning_path()};
  if (report.path.empty()) detail::fail(Error::Kind::value, "tune: there is no tuning file; set TEGULA_TUNING_FILE");
  for (const ProductShape& shape : shapes) {
    if (shape.bytes() <= static_cast<double>(report.device.memory_bytes) / 2) continue;
    detail::fail(Error::Kind::memory, "tune: ", shape.label(), " takes more than half the memory of ",
                 report.device.device);
  }
  // A file that cannot be written fails before the work.
  update_tuning(report.path, report.notes, [](plan::Tuning& /*as it is*/) {});

  timing::Stock stock(report.device.device, {});
  QueuedClock clock(stock);
  const ProgressBar bar(shapes.size());
  for (const ProductShape& shape : shapes) {
    bar.show(report.shapes.size(), shape.label());
    const std::string problem = measure(shape, stock, clock, report);
    const TuneReport::Timing& winner = report.shapes.back().timings.front();
    update_tuning(report.path, report.notes, [&](plan::Tuning& tuning) {
      tuning.winners[plan::Tuning::key_of(report.device, problem)] = {winner.kernel, winner.seconds};
    });
  }
  return report;
}

}  // namespace tegula::cli
