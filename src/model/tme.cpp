#include "model/tme.hpp"

#include <algorithm>
#include <cmath>

namespace tegula::model {
namespace {

/// The paper's figure for the integer pipes. Tegula's ways take it too, but where an H100 has shown their own.
constexpr double integer_efficiency = 0.63;
/// A copy reaches this much of an H100's bandwidth.
constexpr double memory_efficiency = 0.9;

constexpr Demand instructions(double count) { return {Resource::issue, count, integer_efficiency}; }
constexpr Demand moving(double bytes) { return {Resource::memory, bytes, memory_efficiency}; }

/// Instructions for each point on lines of 512 and 1024, from the loops of the code for sm90 and from Nsight Compute. A
/// pass is the mean of a cube's three.
constexpr double fixed_pass_instructions = 86;
constexpr double ozaki_pass_instructions = 100;
constexpr double bit_instructions = 12;
constexpr double int8_round_instructions = 279;
constexpr double fp8_round_instructions = 935;

/// Fitted to an H100's times for 512³ and 1024³.
constexpr double fixed_issue_efficiency = 0.48;
constexpr double int8_issue_efficiency = 0.76;
constexpr double fp8_issue_efficiency = 0.67;

constexpr std::string_view fp8_advice = "the fp8 route, which Tegula has only for Hopper";

Floor floor_of(std::string_view name, const Demand& demand, double bytes) {
  return {name, demand.resource, demand.count / bytes};
}

/// Each element of the result is an item. Converting two operands, guarding and rebuilding take about 700 instructions,
/// and the residues travel: 122 bytes with 14 moduli.
Workload matmul(double n) {
  constexpr double moduli = 14;
  const Way native{"native", "matmul with method=\"native\"", {Resource::fp64_matrix, 2 * n, 0.82}, moving(24)};
  const Way int8{"ozaki, int8",
                 "matmul with method=\"ozaki\"",
                 {Resource::int8, moduli * 2 * n, 0.8},
                 moving(122),
                 instructions(700)};
  const Way fp8{
      "ozaki, fp8", fp8_advice, {Resource::fp8, 3 * moduli * 2 * n, 0.75}, moving(3 * 122), instructions(1400)};
  return {n * n,
          24,
          {native, int8, fp8},
          {floor_of("native", native.work, 24), floor_of("int8 products", int8.work, 24),
           floor_of("fp8 products", fp8.work, 24)}};
}

/// Each number is used too few times for residues to pay, so Tegula multiplies the significands directly.
Workload streaming(double items, double bytes, double operations, double exact_instructions,
                   std::string_view native_call, std::string_view exact_call) {
  const Way native{"native", native_call, {Resource::fp64, operations}, moving(bytes)};
  const Way exact{"exact", exact_call, instructions(exact_instructions), moving(bytes)};
  return {items,
          bytes,
          {native, exact},
          {floor_of("native", native.work, bytes), floor_of("integer products", exact.work, bytes)}};
}

/// The paper has 12 moduli and 11 slices, and three real products for each round of each axis.
Workload fft(double n) {
  const double bits = std::log2(n);
  const FftPath path{3 * std::ceil(bits / 10), 3 * bits, 3 * std::ceil(bits / 5)};
  const double bytes = 32 * path.passes;
  constexpr double moduli = 12;
  constexpr double slices = 11;
  const double outputs = 3 * path.rounds;
  const Demand products{Resource::fp8, outputs * moduli * (64 + slices)};
  const Demand roof{Resource::memory, bytes};
  const Demand in_fp64{Resource::fp64, outputs * slices};
  const Demand by_kulisch{Resource::int32, 4 * outputs * slices, integer_efficiency};
  const Way native{"native", "cuFFT", {Resource::fp64, 5 * path.bits}, moving(bytes)};
  return {n * n * n,
          bytes,
          {native,
           {"paper, recursive Garner", "", products, roof, Demand{Resource::int32, outputs * 7 * moduli * moduli}},
           {"paper, Phase B in FP64", "", products, roof, in_fp64},
           {"paper, Phase B by Kulisch", "", products, roof, by_kulisch},
           ozaki_fft(path, Resource::int8),
           ozaki_fft(path, Resource::fp8),
           fixed_fft(path)},
          {floor_of("native", native.work, bytes), floor_of("Phase B in FP64", in_fp64, bytes),
           floor_of("Phase B by Kulisch", by_kulisch, bytes), floor_of("matrix units", products, bytes)}};
}

}  // namespace

Way fixed_fft(FftPath path) {
  const double count = path.passes * fixed_pass_instructions + path.bits * bit_instructions;
  return {"fixed",
          "fftn with method=\"fixed\"",
          {Resource::issue, count, fixed_issue_efficiency},
          moving(32 * path.passes)};
}

Way ozaki_fft(FftPath path, Resource matrix_unit) {
  const bool is_fp8 = matrix_unit == Resource::fp8;
  // Each of a point's two parts has 16 moduli of 32 terms. Its residues take as much again, and Phase A 10 slices
  // of 64.
  const auto products = [&](Resource unit, int terms) { return Demand{unit, 2 * 2.0 * terms * path.rounds, 2.0 / 3}; };
  const double count =
      path.passes * ozaki_pass_instructions + path.rounds * (is_fp8 ? fp8_round_instructions : int8_round_instructions);
  return {.name = is_fp8 ? "ozaki, fp8" : "ozaki, int8",
          .advice = is_fp8 ? fp8_advice : "fftn with method=\"ozaki\"",
          .work = products(matrix_unit, (is_fp8 ? 4 : 1) * 16 * 32),
          .traffic = moving(32 * path.passes),
          .rebuild = Demand{Resource::issue, count, is_fp8 ? fp8_issue_efficiency : int8_issue_efficiency},
          .phase_a = products(Resource::int8, 16 * 32 + 10 * 64),
          .is_fused = true};
}

Workload workload_of(Operation operation, std::int64_t side) {
  const auto n = static_cast<double>(side);
  switch (operation) {
    case Operation::matmul: return matmul(n);
    case Operation::gemv: return streaming(n * n, 8, 2, 47, "cuBLAS", "matmul with method=\"exact\"");
    case Operation::spmv: return streaming(27 * n * n * n, 12 + 20.0 / 27, 2, 63, "cuSPARSE", "spmv");
    case Operation::stencil: return streaming(n * n * n, 16, 13, 220, "a plain FP64 kernel", "stencil");
    case Operation::fft: break;
  }
  return fft(n);
}

WayTime time_of(const Way& way, double items, const Rates& rates) {
  const auto seconds = [&](const Demand& demand) {
    return items * demand.count / (rates.of(demand.resource) * demand.efficiency);
  };
  const Demand phase_a = way.phase_a.value_or(Demand{});
  WayTime time{seconds(way.work) + seconds(phase_a), seconds(way.traffic), way.rebuild ? seconds(*way.rebuild) : 0};
  // The traffic goes on beside this much. Only the longer of the two counts, and so can be the bound.
  const double beside = time.work + (way.is_fused ? time.rebuild : 0);
  time.total = std::max(beside, time.traffic) + (way.is_fused ? 0 : time.rebuild);
  const bool hides_traffic = beside > time.traffic;
  if (hides_traffic) time.bound = seconds(phase_a) > seconds(way.work) ? phase_a.resource : way.work.resource;
  if (way.rebuild && time.rebuild > (hides_traffic ? time.work : time.traffic)) time.bound = way.rebuild->resource;
  return time;
}

const Way& best_way(const Workload& workload, const Rates& rates) {
  return *std::ranges::min_element(workload.ways, {}, [&](const Way& way) {
    return std::pair(way.advice.empty(), time_of(way, workload.items, rates).total);
  });
}

}  // namespace tegula::model
