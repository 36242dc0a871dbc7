#include "plan/proof.hpp"

#include <atomic>

#include "runtime/settings.hpp"
#include "tegula/core/error.hpp"

namespace tegula::plan {
namespace {

std::atomic<bool> is_waived = false;

#ifdef TEGULA_WITHOUT_BLACKWELL
constexpr bool is_built = false;
#else
constexpr bool is_built = true;
#endif

bool has_code(const DeviceInfo& device) { return is_built || !device.device.is_gpu(); }

}  // namespace

bool needs_proof(const DeviceInfo& device) {
  return detail::is_blackwell(device.target) && has_code(device) &&
         (device.device.is_gpu() || runtime::number_in("TEGULA_SIM_UNPROVEN", 0) != 0);
}

Tuning::Key proof_of(const DeviceInfo& device) {
  return Tuning::key_of(device, detail::concat("check of the kernels for ", name_of(device.target)));
}

std::optional<std::string> lack_of_proof(const DeviceInfo& device, const Tuning& tuning) {
  const auto off = [&](const auto&... why) {
    return detail::concat("the kernels for ", name_of(device.target), " are off, and the portable ones stand in",
                          why...);
  };
  if (detail::is_blackwell(device.target) && !has_code(device)) return off("; build Tegula with nvcc 12.8 or later");
  if (!needs_proof(device) || is_waived || tuning.winners.contains(proof_of(device))) return std::nullopt;
  return off(", until `tegula check --device ", device.device, "` has passed");
}

void waive_proof() { is_waived = true; }

}  // namespace tegula::plan
