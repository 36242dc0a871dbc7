#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tegula/tegula.hpp"

namespace tegula::conformance {

enum class Lay : std::uint8_t {
  dense,
  by_tokens,  ///< [batch, length, heads, size], with gaps between the rows
  awkward,    ///< from an odd element, with the features far apart and the rows backwards
};

/// [batch, heads, rows, cols] on a device. All its memory that has not been given a value is NaN.
class HeadArray {
 public:
  HeadArray(DType dtype, const Extents& shape, Lay lay, Device device);

  /// The host's copy, as the device has it after `send` or `fetch`.
  [[nodiscard]] double& at(std::int64_t entry, std::int64_t head, std::int64_t row, std::int64_t col = 0);
  void send();
  /// False if anything outside the view was written.
  bool fetch();

  [[nodiscard]] MutableTensorView view() const { return view_; }
  /// Without its last axis.
  [[nodiscard]] MutableTensorView rows() const;

 private:
  MutableTensorView view_;
  std::int64_t first_ = 0;
  std::vector<double> host_;
  std::optional<Tensor> memory_;
};

/// Calls `visit(entry, head, row, col)`.
template <class Visitor>
void each_element(const Extents& shape, const Visitor& visit) {
  for (std::int64_t i = 0; i < element_count(shape); ++i) {
    const std::int64_t row = i / shape[3];
    visit(static_cast<int>(row / shape[2] / shape[1]), static_cast<int>(row / shape[2] % shape[1]),
          static_cast<int>(row % shape[2]), static_cast<int>(i % shape[3]));
  }
}

}  // namespace tegula::conformance
