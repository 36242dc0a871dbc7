#include "conformance/blackwell_cases.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "conformance/matmul_cases.hpp"
#include "conformance/quantized_cases.hpp"
#include "conformance/trials.hpp"
#include "runtime/backend.hpp"

namespace tegula::conformance {
namespace {

constexpr DType e4m3 = DType::float8_e4m3fn;
constexpr DType e5m2 = DType::float8_e5m2;

Cases plain_cases(int processors) {
  Cases cases;
  for (const DType dtype : {DType::bfloat16, DType::float16}) {
    for (const Placement& a : {by_rows, by_columns}) {
      for (const Placement& b : {by_rows, by_columns})
        cases.push_back({.m = 136, .n = 200, .k = 136, .dtype = dtype, .a = a, .b = b});
    }
  }
  for (const auto& [a, b] :
       {std::pair(e4m3, e4m3), {e4m3, e5m2}, {e5m2, e4m3}, {e5m2, e5m2}, {DType::int8, DType::int8}})
    cases.push_back({.m = 136, .n = 200, .k = 144, .dtype = a, .b = by_columns, .b_dtype = b});
  // Round the ring and through the sharing of k; round the sums in tensor memory; and Ozaki's planes.
  cases.push_back({.m = 24, .n = 40, .k = 1792, .b = by_columns});
  cases.push_back({.m = 8, .n = 400 * std::int64_t{processors}, .k = 16, .b = by_columns});
  cases.push_back({.m = 40, .n = 24, .k = 32, .dtype = DType::float64});
  return cases;
}

/// Each takes an instruction round its ring, past the end of k, through groups or through a NaN. The last takes a block
/// from tile to tile.
std::vector<QuantizedCase> scaled_cases(const DeviceInfo& device) {
  using enum Format;
  using enum ScaleLayout;
  constexpr DType bf16 = DType::bfloat16;
  const Format last_b = device.target == Target::sm100 ? mxfp8_e5m2 : mxfp8;
  return {{130, 140, 736, mxfp8, mxfp8, {}, blackwell},
          {20, 260, 160, mxfp8_e5m2, mxfp8, {}, rows, DType::float16, true},
          {20, 40, 144, mxfp8, last_b, mxfp4, cdna4},
          {70, 200, 1120, mxfp4, mxfp4, {}, blackwell},
          {100, 160, 1184, nvfp4, nvfp4, {}, blackwell},
          {150, 140, 96, nvfp4, nvfp4, {}, blackwell, bf16, true, 0, {0, 5, 140}},
          {9, 40, 64, mxfp8, mxfp8, mxfp8, blackwell, bf16, false, 0, {}, true},
          {9, 40, 64, mxfp4, mxfp4, mxfp8, blackwell, bf16, false, 0, {}, true},
          {9, 40, 64, nvfp4, nvfp4, mxfp8, blackwell, bf16, false, 0, {}, true},
          {8, 512 * std::int64_t{device.processors}, 32, mxfp8, mxfp8, mxfp8, blackwell}};
}

std::vector<QuantizedCase> quantizing_cases() {
  std::vector<QuantizedCase> cases;
  for (const DType plain : {DType::bfloat16, DType::float16}) {
    for (const bool b_runs_along_n : {false, true})
      cases.push_back(
          {.m = 70, .n = 264, .k = 72, .out = Format::mxfp8, .plain = plain, .b_runs_along_n = b_runs_along_n});
  }
  return cases;
}

/// The PTX manual does not say how many bits a sum of fp8 products keeps. Each small term here is float32's last.
Fault fault_of_a_long_sum(Device device, const std::string& kernel) {
  constexpr std::int64_t k = 2048;
  constexpr float exact = 8 * 256 * 256 + (k - 8) / 16.0F;
  std::vector<float> line(k, 0.25);
  std::fill_n(line.begin(), 8, 256);
  Tensor values(DType::float32, {1, k}, device);
  Tensor codes(DType::uint8, {1, k}, device);
  Tensor scales(DType::uint8, {1, k / 32}, device);
  Tensor out(DType::float32, {1, 1}, device);
  if (kernel.starts_with("scaled")) {
    const MutableQuantizedView a{
        .format = Format::mxfp8, .shape = {1, k}, .codes = codes.view(), .scales = scales.view()};
    copy({line.data(), DType::float32, {1, k}}, values.view());
    quantize(values.view(), a);
    matmul(a, a.transposed(), out.view(), {.kernel = kernel});
  } else {
    const MutableTensorView a(codes.view().data, e4m3, {1, k}, device);
    copy({line.data(), DType::float32, {1, k}}, a);
    matmul(a, a.transposed(), out.view(), {.kernel = kernel});
  }
  float sum = 0;
  copy(out.view(), {&sum, DType::float32, {1, 1}});
  if (std::abs(sum - exact) <= 8) return std::nullopt;
  return detail::concat("a sum of ", k, " products of fp8 is off by ", sum - exact, " in ", exact, ", by ", kernel);
}

using Begin = std::function<void(const std::string&)>;

Fault fault_of_plain_kernels(const DeviceInfo& device, const Begin& begin) {
  std::set<std::string> own = own_kernels(Device::sim(device.target));
  own.insert("ozaki_sm100");
  std::set<std::string> unmet = own;
  for (const ProductCase& product : plain_cases(device.processors)) {
    begin(detail::concat(product));
    Trial trial = whole_trial(product, device.device);
    std::erase_if(trial.kernels, [&](const std::string& kernel) { return !own.contains(kernel); });
    for (const std::string& kernel : trial.kernels) unmet.erase(kernel);
    if (trial.kernels.empty()) return detail::concat("none of them can do ", product);
    if (Fault fault = fault_of(trial, device.device)) return fault;
  }
  if (!unmet.empty()) return "no case has reached " + *unmet.begin();
  return std::nullopt;
}

Fault fault_of_kernel(const std::string& kernel, const std::vector<QuantizedCase>& cases, Device device,
                      const Begin& begin) {
  for (const QuantizedCase& product : cases) {
    begin(detail::concat(product));
    std::vector<std::string> tried;
    if (Fault fault = fault_of(product, device, kernel, &tried)) return fault;
    if (tried.empty()) return detail::concat(kernel, " cannot do ", product);
  }
  return std::nullopt;
}

}  // namespace

Fault fault_of_own_kernels(Device device, const Begin& begin) {
  const DeviceInfo& info = runtime::backend_of(device).info();
  const std::string scaled = info.target == Target::sm100 ? "scaled_128x256_sm100" : "scaled_128x128_sm120";
  if (Fault fault = fault_of_kernel(scaled, scaled_cases(info), device, begin)) return fault;
  begin("long sums of fp8");
  if (Fault fault = fault_of_a_long_sum(device, scaled); fault || info.target != Target::sm100) return fault;
  if (Fault fault = fault_of_a_long_sum(device, "blackwell_128x256")) return fault;
  if (Fault fault = fault_of_plain_kernels(info, begin)) return fault;
  return fault_of_kernel("blackwell_128x256_quantizing", quantizing_cases(), device, begin);
}

}  // namespace tegula::conformance
