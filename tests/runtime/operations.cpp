#include "runtime/operations.hpp"

#include <algorithm>
#include <random>

#include "conformance/product.hpp"
#include "runtime/hip/library.hpp"
#include "support/devices.hpp"

namespace tegula::test {
namespace {

using Views = std::span<const MutableTensorView>;

constexpr DType bf16 = DType::bfloat16;
constexpr DType f32 = DType::float32;
constexpr DType f64 = DType::float64;

/// Forces a kernel that takes workspace, if one does: for so small a product the planner would not choose it.
template <class Explain>
MatmulOptions with_workspace(MatmulOptions options, const Explain& explain) {
  for (const std::string& kernel : conformance::able_kernels(explain(options))) {
    options.kernel = kernel;
    if (explain(options).workspace_bytes > 0) break;
  }
  return options;
}

/// With an odd k, some kernels copy the operands first.
template <Method method>
Operation product(const std::string& name, DType dtype) {
  const auto call = [](Views v, const Where& where) {
    const auto explain = [&](const MatmulOptions& options) { return explain_matmul(v[0], v[1], v[2], options); };
    matmul(v[0], v[1], v[2], with_workspace(where.with(MatmulOptions{.method = method}), explain));
  };
  return {name, {{dtype, {24, 45}}, {dtype, {45, 40}}}, {{dtype, {24, 40}}}, call};
}

void grouped(Views v, const Where& where) {
  const auto explain = [&](const MatmulOptions& one) { return explain_grouped_matmul(v[0], v[1], v[2], v[3], one); };
  grouped_matmul(v[0], v[1], v[2], v[3], with_workspace(where.with(MatmulOptions{}), explain));
}

void there_and_back(Views v, const Where& where) {
  const auto options = where.with(QuantizeOptions{});
  const MutableQuantizedView coded{
      .format = Format::nvfp4, .shape = v[0].shape, .codes = v[2], .scales = v[3], .tensor_scale = v[1]};
  find_tensor_scale(v[0], v[1], options);
  quantize(v[0], coded, options);
  dequantize(coded, v[4], options);
}

void by_quantized_weights(Views v, const Where& where) {
  const MutableQuantizedView weights{.format = Format::mxfp4, .shape = v[1].shape, .codes = v[2], .scales = v[3]};
  quantize(v[1], weights, where.with(QuantizeOptions{}));
  matmul(v[0], weights.transposed(), v[4], where.with(MatmulOptions{}));
}

void attend_and_differentiate(Views v, const Where& where) {
  const auto options = where.with(AttentionOptions{.causal = true, .lse = v[5], .deterministic = true});
  attention(v[0], v[1], v[2], v[4], options);
  attention_backward(v[0], v[1], v[2], {v[4], v[5], v[3]}, {v[6], v[7], v[8]}, options);
}

void add_up(Views v, const Where& where) { sum(v[0], v[1], where.with(SumOptions{})); }
void add_products(Views v, const Where& where) { dot(v[0], v[1], v[2], where.with(ExactOptions{})); }
void sparse(Views v, const Where& where) { spmv({3, 4, v[0], v[1], v[2]}, v[3], v[4], where.with(SpmvOptions{})); }
void correlate(Views v, const Where& where) { stencil(v[0], v[1], v[2], where.with(StencilOptions{})); }

void accumulate(Views v, const Where& where) {
  const auto options = where.with(ExactOptions{});
  Accumulator total(v[1].shape, f64, v[0].device);
  total.add(v[0], options);
  total.add_products(v[0], v[0], options);
  total.value(v[1], options);
  synchronize(v[0].device, where.stream);
}

void transform(Views v, const Where& where) {
  fftn(v[0], v[1], where.with(FftOptions{}));
  ifftn(v[1], v[2], where.with(FftOptions{}));
}

Tensor filled(const Operation::Array& array, Device home, std::mt19937_64& random) {
  Tensor tensor(array.dtype, array.shape, home);
  std::vector<double> values = array.values;
  values.resize(element_count(array.shape));
  if (array.values.empty() && !is_integer(array.dtype))
    std::ranges::generate(values, [&] { return std::normal_distribution()(random); });
  // Codes are not converted from numbers, but the bytes of zeros are zeros.
  copy({values.data(), array.dtype == DType::uint8 ? array.dtype : f64, array.shape}, tensor.view());
  return tensor;
}

}  // namespace

const std::vector<Operation>& every_operation() {
  const Operation::Array head{bf16, {1, 1, 20, 64}};
  const Operation::Array codes{DType::uint8, {16, 32}};
  const Operation::Array grid{DType::complex128, {4, 16}};
  static const std::vector<Operation> all{
      product<Method::automatic>("matmul", bf16),
      product<Method::ozaki>("ozaki", f32),
      product<Method::exact>("exact", f32),
      {"grouped", {{bf16, {24, 45}}, {bf16, {2, 45, 40}}, {DType::int32, {2}, {5, 24}}}, {{bf16, {24, 40}}}, grouped},
      {"quantize", {{f32, {16, 64}}}, {{f32, {}}, codes, {DType::uint8, {16, 4}}, {f32, {16, 64}}}, there_and_back},
      {"quantized_matmul",
       {{bf16, {3, 64}}, {bf16, {16, 64}}},
       {codes, {DType::uint8, {16, 2}}, {bf16, {3, 16}}},
       by_quantized_weights},
      {"attention", {head, head, head, head}, {head, {f32, {1, 1, 20}}, head, head, head}, attend_and_differentiate},
      {"sum", {{f64, {20000}}}, {{f64, {}}}, add_up},
      {"dot", {{f64, {3000}}, {f64, {3000}}}, {{f64, {}}}, add_products},
      {"spmv",
       {{DType::int32, {4}, {0, 2, 2, 5}}, {DType::int32, {5}, {0, 3, 2, 1, 1}}, {f64, {5}}, {f64, {4}}},
       {{f64, {3}}},
       sparse},
      {"stencil", {{f64, {9, 10}}, {f64, {3, 3}}}, {{f64, {9, 10}}}, correlate},
      {"accumulator", {{f64, {50, 3}}}, {{f64, {3}}}, accumulate},
      {.name = "fft", .inputs = {grid}, .outputs = {grid, grid}, .call = transform, .runs_on_amd = false},
  };
  return all;
}

Call::Call(const Operation& operation, Device home, unsigned seed) : operation_(&operation) {
  std::mt19937_64 random(seed);
  for (const Operation::Array& input : operation.inputs) arrays_.push_back(filled(input, home, random));
  // The outputs start alike whatever the seed, so a difference between them is the operation's doing.
  random.seed();
  for (const Operation::Array& output : operation.outputs) arrays_.push_back(filled(output, home, random));
  for (Tensor& array : arrays_) views_.push_back(array.view());
}

std::string Call::bits(Stream stream) const {
  std::string all;
  for (const MutableTensorView& view : Views(views_).last(operation_->outputs.size())) {
    Tensor here(view.dtype, view.shape);
    copy(view, here.view(), stream);
    all.append(static_cast<const char*>(here.view().data), element_count(view.shape) * size_of(view.dtype));
  }
  return all;
}

std::shared_ptr<void> new_hip_stream(Device device) {
  const runtime::hip::Library& hip = runtime::hip::library();
  int callers = 0;
  hip.hipGetDevice(&callers);
  hip.hipSetDevice(device.index());
  auto stream = hip.own(hip.hipStreamCreate, hip.hipStreamDestroy, "create a stream");
  hip.hipSetDevice(callers);
  return stream;
}

std::string EveryOperation::label(const testing::TestParamInfo<ParamType>& info) {
  return std::get<Operation>(info.param).name + '_' + device_label({std::get<Place>(info.param).device, 0});
}

void EveryOperation::SetUp() {
  if (const auto why = unusable(device())) GTEST_SKIP() << *why;
  if (device().kind() != Device::Kind::hip) return;
  if (!operation().runs_on_amd) GTEST_SKIP() << "it has no kernel for AMD's GPUs";
  try {
    Call(every_operation().front(), device(), 0).run();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::unsupported) throw;
    GTEST_SKIP() << error.what();
  }
}

}  // namespace tegula::test
