// `tegula model fp64`
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/tme.hpp"

namespace tegula::cli {

inline constexpr std::array<std::string_view, 5> operation_names{"matmul", "gemv", "spmv", "stencil", "fft"};

struct Fp64Request {
  std::optional<model::Rates> sheet;
  std::optional<Device> device;
  /// The user's own, in 10¹² a second, for each resource.
  std::array<std::optional<double>, model::resource_names.size()> rates;
  model::Operation operation = model::Operation::fft;
  std::optional<std::int64_t> side;
};

struct Fp64Report {
  std::string_view operation;
  std::int64_t side = 0;
  model::Workload workload;
  std::vector<model::Rates> chips;
};

/// Throws if the user's own sheet lacks a rate.
Fp64Report run_fp64(const Fp64Request& request);

}  // namespace tegula::cli
