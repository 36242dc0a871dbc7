#include <algorithm>
#include <cmath>
#include <complex>
#include <random>

#include "fft/rebuilding.hpp"
#include "kernels/fft/arithmetic/residues.hpp"
#include "model/tme.hpp"
#include "peers/cufft.hpp"
#include "runtime/backend.hpp"
#include "suite.hpp"
#include "tegula/launch.hpp"

namespace tegula::bench {
namespace {

using Complex = std::complex<double>;

/// Runs of points from all over the result, which is poisoned first.
std::vector<Complex> sample_of(Stock& stock, const Contender& contender, const MutableTensorView& out) {
  constexpr std::int64_t run = 1024;
  constexpr std::int64_t runs = 61;
  const std::int64_t points = element_count(out.shape);
  stock.poison(out.data, points * sizeof(Complex));
  contender.launch();
  std::vector<Complex> sample(run * runs);
  for (std::int64_t i = 0; i < runs; ++i) {
    const Complex* const first = static_cast<const Complex*>(out.data) + (points - run) * i / (runs - 1);
    copy({first, out.dtype, {run}, out.device}, {&sample.at(i * run), out.dtype, {run}}, stock.stream());
  }
  return sample;
}

Case cube_case(std::int64_t side, const std::string& kernel, std::string_view way_name) {
  const auto prepare = [=](Platform& platform, const Manner& manner) {
    Stock& stock = platform.stock();
    const std::int64_t points = side * side * side;
    const DeviceInfo& device = runtime::backend_of(stock.device()).info();
    if (!manner.kernel.empty() && manner.kernel != kernel) throw Skipped("another kernel is forced");
    if (kernel.ends_with("sm90") && device.target != Target::sm90) throw Skipped("it is for Hopper");
    // The operand, the result, cuFFT's workspace, and what the smaller cubes still hold.
    if (3.5 * sizeof(Complex) * static_cast<double>(points) > static_cast<double>(device.memory_bytes))
      throw Skipped("the device has too little memory");
    const auto input = stock.numbers(Stock::Role::a, DType::float64, 2 * points).memory;
    const auto room = stock.room(points * sizeof(Complex));
    const TensorView x(input->view().data, DType::complex128, {side, side, side}, stock.device());
    const MutableTensorView out(room->view().data, x.dtype, x.shape, x.device);
    const FftOptions options{.kernel = kernel, .stream = stock.stream(), .allocator = &stock};
    const Contender ours{options.kernel, [=, held = std::pair(input, room)] { fftn(x, out, options); }};
    const Contender peer = cufft_transform(x, out, stock.stream());

    // Each is the other's reference. The results' root mean square is √(2·points), and their peaks are far higher.
    const double tolerance = 1e-12 * std::sqrt(static_cast<double>(points));
    const auto is_near = [&](Complex a, Complex b) { return std::abs(a - b) <= tolerance; };
    if (!std::ranges::equal(sample_of(stock, ours, out), sample_of(stock, peer, out), is_near))
      throw WrongResult(ours.name + " and cuFFT disagree");

    const model::Workload workload = model::workload_of(model::Operation::fft, side);
    const model::Way way = *std::ranges::find(workload.ways, way_name, &model::Way::name);
    const double projected = time_of(way, workload.items, model::rates_of(device)).total;
    const auto shares = [=](const Comparison& taken) {
      return Shares{{"projected over measured", projected / taken.our_seconds}};
    };
    return Match{ours, peer, 5 * workload.items * std::log2(workload.items), shares};
  };
  return {detail::concat(side, "^3, ", way_name), prepare};
}

Case rebuilding_case(const RebuildingWay& way) {
  const auto prepare = [=](Platform& platform, const Manner& /*manner*/) {
    Stock& stock = platform.stock();
    const DeviceInfo& device = runtime::backend_of(stock.device()).info();
    const unsigned blocks = 64 * device.processors;
    const std::int64_t numbers = std::int64_t{blocks} * RebuildingWork::block_numbers;
    // Any bytes are some number's residues.
    const auto input = stock.numbers(Stock::Role::b, DType::float64, 2 * numbers).memory;
    const auto room = stock.room(numbers * sizeof(double));
    const RebuildingWork work{static_cast<const std::uint32_t*>(input->view().data),
                              static_cast<double*>(room->view().data), 64};
    const auto contender = [&](const RebuildingWay& one) {
      check_rebuilding(one, stock.device(), stock.stream());
      return Contender{std::string(one.name), [=, &stock, held = std::pair(input, room)] {
                         launch({*one.kernel, {blocks}, work}, stock.device(), stock.stream());
                       }};
    };
    const double outputs = static_cast<double>(numbers) * work.repeats;
    // One pipe takes every other instruction that could be issued.
    const double pipe_rate = model::rates_of(device).of(model::Resource::issue) / 2;
    const auto shares = [=](const Comparison& taken) {
      return Shares{{"instructions an output", way.instructions},
                    {"of one integer pipe", way.instructions * outputs / taken.our_seconds / pipe_rate}};
    };
    return Match{contender(way), contender(rebuilding_ways().front()), outputs, shares};
  };
  return {std::string(way.name), prepare};
}

}  // namespace

void check_rebuilding(const RebuildingWay& way, Device device, Stream stream) {
  constexpr std::int64_t count = RebuildingWork::block_numbers;
  std::vector<std::uint8_t> bytes(count * fft::moduli);
  std::mt19937 random(1);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  Tensor residues(DType::uint8, {count, fft::moduli}, device);
  Tensor results(DType::float64, {count}, device);
  std::vector<double> found(count, std::nan(""));
  copy({bytes.data(), DType::uint8, {count, fft::moduli}}, residues.view(), stream);
  copy({found.data(), DType::float64, {count}}, results.view(), stream);
  const RebuildingWork work{static_cast<const std::uint32_t*>(residues.view().data),
                            static_cast<double*>(results.view().data), 1};
  launch({*way.kernel, {}, work}, device, stream);
  copy(results.view(), {found.data(), DType::float64, {count}}, stream);

  for (std::int64_t number = 0; number < count; ++number) {
    detail::Uint128 sum = 0;
    for (int i = 0; i < fft::moduli; ++i) {
      const std::uint32_t p = ozaki::real_moduli.at(i);
      sum = (sum + fft::all_moduli / p * (bytes.at(number * fft::moduli + i) % p)) % fft::all_moduli;
    }
    const double wanted = static_cast<double>(sum) / static_cast<double>(fft::all_moduli);
    if (!(std::abs(std::remainder(found.at(number) * way.scale - wanted, 1)) <= 0x1p-50))
      throw WrongResult(detail::concat(way.name, " gives ", found.at(number) * way.scale, " for ", wanted));
  }
}

std::vector<Suite> fft_suites() {
  Suite cubes{"fft-cubes", "complex128 cubes by each kernel, out of place", Needs::nvidia, {}, {}, "cuFFT"};
  for (const std::int64_t side : {256, 512, 1024}) {
    cubes.cases.push_back(cube_case(side, "fft_fixed", "fixed"));
    cubes.cases.push_back(cube_case(side, "fft_ozaki", "ozaki, int8"));
    cubes.cases.push_back(cube_case(side, "fft_ozaki_fp8_sm90", "ozaki, fp8"));
  }
  Suite rebuilding{
      "fft-rebuilding",    "from 16 residues to a double; an operation is one output", Needs::nvidia, {}, {},
      "Phase B by Kulisch"};
  for (const RebuildingWay& way : rebuilding_ways()) rebuilding.cases.push_back(rebuilding_case(way));
  return {cubes, rebuilding};
}

}  // namespace tegula::bench
