// `tegula quantize` and `tegula dequantize`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/messages.hpp"
#include "tegula/tegula.hpp"

namespace tegula::cli {

struct CheckpointRequest {
  std::string input;
  std::string output;
  std::optional<Format> format;  ///< with none, it dequantises
  ScaleRule rule = ScaleRule::floor;
  std::int64_t axis = -1;
  std::vector<std::string> kept;  ///< patterns of names
  std::optional<DType> dtype;
  std::optional<Device> device;
};

/// Of a result against what it was made from, over the elements that are finite in both.
struct ConversionError {
  double largest = 0;
  double squares = 0;
  double squares_of_input = 0;
  std::int64_t lost = 0;  ///< finite elements that are no longer so

  /// In the Euclidean norm.
  [[nodiscard]] double relative() const;
};

struct CheckpointReport {
  struct Tensor {
    std::string name;
    std::string from;  ///< a type or a format
    std::string to{};
    Extents shape{};
    ConversionError error{};
    std::string why_kept{};  ///< empty for one that is converted
  };

  std::vector<Tensor> tensors{};
  DeviceInfo device{};
  std::uint64_t input_bytes = 0;
  std::uint64_t output_bytes = 0;  ///< these two are of the tensors
  io::Notes notes{};
};

/// It prints only a progress bar, and only to a terminal.
CheckpointReport run_checkpoint(const CheckpointRequest& request);

}  // namespace tegula::cli
