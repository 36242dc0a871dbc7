// A chip's rates, as the TME model takes them, each with its source.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "tegula/core/device.hpp"

namespace tegula::model {

enum class Resource : std::uint8_t {
  memory,       ///< bytes
  fp64,         ///< operations by the lanes; a multiply-add is two
  fp64_matrix,  ///< by the matrix units, or by the lanes where those take no doubles
  int8,
  fp8,
  int32,  ///< operations, as the paper counts them
  issue,  ///< instructions of one lane, on all pipes together
};

inline constexpr std::array<std::string_view, 7> resource_names{"memory", "fp64",  "fp64-matrix", "int8",
                                                                "fp8",    "int32", "issue"};

constexpr std::string_view name_of(Resource resource) { return resource_names.at(static_cast<std::size_t>(resource)); }

struct Rate {
  double a_second = 0;
  std::string_view source;
};

struct Rates {
  std::string_view name;
  std::array<Rate, resource_names.size()> all{};

  [[nodiscard]] double of(Resource resource) const { return all.at(static_cast<std::size_t>(resource)).a_second; }
};

std::span<const Rates> known_rates();

/// Throws if there are none, and names those that there are.
const Rates& rates_named(std::string_view name);

/// From the device's sheet.
Rates rates_of(const DeviceInfo& device);

}  // namespace tegula::model
