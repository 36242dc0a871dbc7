#include "conformance/trials.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>

#include "conformance/reference.hpp"
#include "runtime/backend.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::conformance {
namespace {

/// The products that the simulator makes, if the tiles are 128×128, weighed by their operands' bytes.
std::int64_t work_of(const ProductCase& product) {
  const auto bytes = static_cast<std::int64_t>(size_of(product.dtype));
  return product.b_batch().value_or(1) * round_up(product.m, 128) * round_up(product.n, 128) * (product.k + 1) * bytes;
}

/// About a tenth of a second.
bool is_quick(const ProductCase& product) { return work_of(product) < 20'000'000; }

std::set<std::string> all_kernels(Device device) {
  std::set<std::string> names;
  for (const auto& reason : Product({.m = 1, .n = 1, .k = 1}, device).explain().reasons) names.insert(reason.kernel);
  return names;
}

}  // namespace

std::set<std::string> own_kernels(Device device) {
  std::set<std::string> names = all_kernels(device);
  const Target target = runtime::backend_of(device).info().target;
  if (device.kind() == Device::Kind::sim && target != Target::sm80 && detail::runs(target, Target::sm80)) {
    for (const std::string& older : all_kernels(Device::sim(Target::sm80))) names.erase(older);
  }
  return names;
}

Trial whole_trial(const ProductCase& product, Device device) {
  const Product probe(product, device);
  Trial trial{product, probe.kernels()};
  std::iter_swap(trial.kernels.begin(), std::ranges::find(trial.kernels, probe.explain().kernel));
  return trial;
}

std::vector<Trial> trials_of(std::span<const ProductCase> cases, Device device) {
  std::vector<Trial> whole;
  whole.reserve(cases.size());
  for (const ProductCase& product : cases) whole.push_back(whole_trial(product, device));
  if (device.kind() != Device::Kind::sim) return whole;

  const std::set<std::string> own = own_kernels(device);
  std::map<std::string, int> turns;
  for (Trial& trial : whole) {
    const std::string chosen = trial.kernels.front();
    std::erase_if(trial.kernels, [&](const std::string& one) { return one != chosen && !own.contains(one); });
    ++turns[chosen];
  }
  std::vector<Trial> trials;
  for (const auto& [product, able] : whole) {
    trials.push_back({product, {able.front()}});
    if (able.size() == 1 || !is_quick(product)) continue;
    const auto next =
        std::ranges::min_element(able.begin() + 1, able.end(), {}, [&](const auto& one) { return turns[one]; });
    trials.back().kernels.push_back(*next);
    ++turns[*next];
  }

  std::multimap<std::int64_t, std::size_t> by_size;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (cases[i].batch.value_or(1) * cases[i].m * cases[i].n > 0) by_size.emplace(work_of(cases[i]), i);
  }
  for (const auto& [size, i] : by_size) {
    for (const std::string& kernel : whole[i].kernels) {
      if (turns[kernel]++ == 0) trials[i].kernels.push_back(kernel);
    }
  }
  return trials;
}

void* DirtyAllocator::allocate(std::size_t bytes, Stream stream) {
  const MutableTensorView memory =
      memory_.emplace_back(DType::int8, Extents{static_cast<std::int64_t>(bytes)}, device_).view();
  const std::vector<std::int8_t> ones(bytes, -1);
  copy({ones.data(), DType::int8, memory.shape}, memory, stream);
  return memory.data;
}

Fault fault_of(const Trial& trial, Device device) {
  Product product(trial.product, device);
  const Reference reference(product);
  for (const std::string& kernel : trial.kernels) {
    if (&kernel != trial.kernels.data()) product.reset();
    DirtyAllocator dirty(device);
    try {
      product.run({.kernel = kernel, .allocator = &dirty});
      if (const Fault found = reference.fault_in(product.out)) return *found + ", by " + kernel;
    } catch (const Error& error) {
      return detail::concat(error.what(), ", for ", trial.product, ", by ", kernel);
    }
  }
  return std::nullopt;
}

}  // namespace tegula::conformance
