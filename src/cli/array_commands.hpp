// `tegula sum`, `tegula spmv` and `tegula fft`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/matmul.hpp"

namespace tegula::cli {

struct ArrayReport {
  std::vector<std::pair<std::string, ArrayFacts>> arrays;  ///< the inputs, and then "out"
  DeviceInfo device{};
  std::string kernel{};
  std::optional<double> value{};  ///< of a result with no axes
  io::Notes notes{};
};

/// These print nothing, so that a failure is the only line.
ArrayReport run_sum(const SumRequest& request);
ArrayReport run_spmv(const SpmvRequest& request);
ArrayReport run_fft(const FftRequest& request);

}  // namespace tegula::cli
