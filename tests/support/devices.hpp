#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <string>

#include "runtime/backend.hpp"
#include "tegula/tegula.hpp"

namespace tegula::test {

/// Why a test cannot run on `device`, if it cannot.
inline std::optional<std::string> unusable(Device device) {
  try {
    const DeviceInfo& info = runtime::backend_of(device).info();
    if (info.target == Target::other) return "there is no kernel for " + info.name;
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

/// A test that runs once for each of a list of devices, and is skipped on those that are absent.
class OnDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (const auto why = unusable(device())) GTEST_SKIP() << *why;
  }

  static Device device() { return GetParam(); }
  static bool is_metal() { return device() == Device::sim(Target::apple); }
};

inline auto every_device() {
  return testing::Values(Device::cpu(), Device::sim(Target::sm80), Device::sim(Target::sm90),
                         Device::sim(Target::sm100), Device::sim(Target::sm120), Device::sim(Target::gfx942),
                         Device::sim(Target::gfx950), Device::sim(Target::apple), Device::cuda(), Device::hip());
}

inline std::string device_label(const testing::TestParamInfo<Device>& info) {
  std::string label = info.param.name();
  std::ranges::replace(label, ':', '_');
  return label;
}

}  // namespace tegula::test
