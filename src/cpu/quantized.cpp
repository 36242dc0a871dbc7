// The host's build of the stages for quantised tensors.

#include "cpu/quantized.hpp"

#include <cmath>
#include <concepts>

#include "cpu/each.hpp"
#include "kernels/quantized/conversion/scale_stages.hpp"
#include "kernels/quantized/conversion/value_stages.hpp"

namespace tegula::cpu {
namespace {

struct HostMachine : HostMemory {
  static constexpr bool narrows_to_fp8 = false;

  template <class T>
  static std::uint32_t narrow_pair(float low, float high) {
    const auto narrow = [](float x) -> std::uint32_t {
      if constexpr (!std::same_as<T, bf16>) return T(x).bits();
      const std::uint32_t word = detail::word_of(x);
      return std::isnan(x) ? bf16::nan : (word + 0x7fffU + (word >> 16U & 1U)) >> 16U;
    };
    return narrow(low) | narrow(high) << 16U;
  }
};

quantized::Stages stages_on(const DeviceInfo& /*device*/) {
  using namespace quantized;
  return {&each<Quantize<HostMachine>>, &each<Dequantize<HostMachine>>, &each<Recast<HostMachine>>,
          &each<Survey<HostMachine>>,   &each<Gather<HostMachine>>,     &each<Relay<HostMachine>>};
}

}  // namespace

quantized::Route quantized_route() { return {Target::host, stages_on}; }

}  // namespace tegula::cpu
