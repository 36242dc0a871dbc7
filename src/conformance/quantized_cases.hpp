// Quantised tensors that every device must get right, bit for bit.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "conformance/product.hpp"

namespace tegula::conformance {

/// A product of whole numbers that every format holds, so that its sums are exact. A matrix with no format is plain.
struct QuantizedCase {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  std::optional<Format> a{};
  std::optional<Format> b{};
  std::optional<Format> out{};
  ScaleLayout layout = ScaleLayout::rows;
  DType plain = DType::bfloat16;
  bool activates = false;  ///< a bias, and relu
  /// Elements before each array and after each of its lines. A multiple of 16 keeps them aligned.
  std::int64_t skew = 0;
  std::vector<std::int32_t> group_ends{};
  bool has_nan = false;  ///< as the first scale of a. The result must be quantised, since the bits of a NaN may differ.
  bool b_runs_along_n = false;  ///< if it is plain
};

std::ostream& operator<<(std::ostream& stream, const QuantizedCase& product);

/// Between them they reach every kernel.
std::vector<QuantizedCase> quantized_cases();

/// Quantises the operands on the device and takes them back, and then multiplies them by each kernel that can, or only
/// by those whose names begin with `only`. All memory is full of ones beforehand, and all of it is compared.
Fault fault_of(const QuantizedCase& product, Device device, const std::string& only = {},
               std::vector<std::string>* tried = nullptr);

}  // namespace tegula::conformance
