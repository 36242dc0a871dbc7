#include "conformance/attention/cases.hpp"

#include "ops/attention.hpp"

namespace tegula::conformance {
namespace {

constexpr DType half = DType::float16;

std::vector<std::string> able(const Explanation& explanation) {
  std::vector<std::string> names = able_kernels(explanation);
  if (explanation.device == Device::sim(Target::sm90))
    std::erase_if(names, [](const std::string& kernel) { return !kernel.starts_with("attention_hopper"); });
  return names;
}

}  // namespace

std::vector<AttentionCase> attention_cases() {
  return {
      {.name = "a length that does not fill the last tile", .queries = 385, .keys = 385, .causal = true},
      {.name = "several steps with no mask", .dtype = half, .queries = 70, .keys = 400, .size = 128},
      {.name = "NaN in the unused part of a cache",
       .dtype = half,
       .entries = 2,
       .queries = 1,
       .keys = 70,
       .lengths = {1, 3}},
      {.name = "more queries than keys",
       .heads = 2,
       .queries = 150,
       .keys = 20,
       .size = 72,
       .causal = true,
       .lay = Lay::by_tokens},
      {.name = "entries with no keys",
       .entries = 3,
       .queries = 5,
       .keys = 9,
       .size = 8,
       .starts = {0, 9, 2},
       .lengths = {0, 0, 4},
       .has_sinks = true},
      {.name = "a window of one", .queries = 40, .keys = 140, .size = 16, .causal = true, .window = 1},
      {.name = "a window of several tiles",
       .queries = 200,
       .keys = 330,
       .size = 96,
       .value_size = 40,
       .causal = true,
       .window = 150},
      {.name = "a left-padded batch",
       .entries = 2,
       .queries = 33,
       .keys = 33,
       .size = 32,
       .causal = true,
       .starts = {0, 3}},
      {.name = "shared keys within a cache",
       .dtype = half,
       .entries = 2,
       .heads = 6,
       .key_heads = 2,
       .queries = 7,
       .keys = 160,
       .size = 40,
       .causal = true,
       .scale = 0.3,
       .starts = {21, 3},
       .lengths = {133, 60},
       .has_sinks = true,
       .lay = Lay::by_tokens},
      {.name = "decoding from a long cache",
       .heads = 4,
       .keys = 1100,
       .size = 128,
       .starts = {30},
       .lengths = {700},
       .has_sinks = true},
      {.name = "a chunk of queries and a long cache",
       .dtype = half,
       .heads = 2,
       .queries = 70,
       .keys = 1500,
       .size = 72,
       .value_size = 8,
       .causal = true,
       .scale = 0.4,
       .starts = {9},
       .lengths = {410},
       .has_sinks = true},
      {.name = "the largest size", .queries = 70, .keys = 150, .size = 256, .causal = true},
      {.name = "a large size between the instances",
       .dtype = half,
       .heads = 2,
       .queries = 3,
       .keys = 290,
       .size = 136,
       .value_size = 200,
       .lay = Lay::awkward},
      {.name = "awkward strides",
       .entries = 2,
       .heads = 2,
       .queries = 19,
       .keys = 37,
       .size = 24,
       .lengths = {37, 20},
       .has_sinks = true,
       .lay = Lay::awkward},
      {.name = "weights that outgrow float16", .dtype = half, .queries = 20, .keys = 520, .scale = 0.6},
      {.name = "weights that outgrow the sums", .queries = 20, .keys = 400, .size = 72, .causal = true, .scale = 2.5},
      {.name = "logits on both sides of large", .queries = 20, .keys = 400, .size = 16, .scale = 8},
      {.name = "many heads and few keys",
       .heads = 7,
       .queries = 9,
       .keys = 30,
       .size = 24,
       .causal = true,
       .starts = {4}},
      {.name = "no keys at all", .queries = 3, .keys = 0, .size = 8},
      {.name = "no queries", .queries = 0, .keys = 3, .size = 8, .has_sinks = true},
      {.name = "no entries", .entries = 0, .size = 8, .has_sinks = true},
  };
}

std::vector<std::string> forward_kernels(const AttentionCase& spec, Device device) {
  const Attended one(spec, device);
  return able(explain_attention(one.q.view(), one.k.view(), one.v.view(), one.out.view(), one.options));
}

std::vector<std::string> backward_kernels(const AttentionCase& spec, Device device, bool deterministic) {
  Attended one(spec, device);
  one.options.deterministic = deterministic;
  return able(ops::explain_attention_backward(one.q.view(), one.k.view(), one.v.view(), one.results(), one.gradients(),
                                              one.options));
}

Fault forward_fault_of(const AttentionCase& spec, Device device) {
  for (const std::string& kernel : forward_kernels(spec, device)) {
    Attended one(spec, device);
    one.forward(kernel);
    if (const Fault fault = one.forward_fault()) return detail::concat(*fault, ", by ", kernel, ", for ", spec);
  }
  return std::nullopt;
}

Fault backward_fault_of(const AttentionCase& spec, Device device) {
  for (const std::string& kernel : backward_kernels(spec, device)) {
    Attended one(spec, device);
    one.forward_on_host();
    one.backward(kernel);
    if (const Fault fault = one.backward_fault()) return detail::concat(*fault, ", by ", kernel, ", for ", spec);
  }
  return std::nullopt;
}

}  // namespace tegula::conformance
