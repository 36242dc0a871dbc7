#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "plan/block_scales.hpp"
#include "plan/matmul_problem.hpp"

namespace tegula::plan {

/// One of the operations between values and a quantised tensor, checked, on a batch of matrices whose rows are the
/// lines. Each kind has only what it reads or writes, but `codes` always has the shape.
struct ConversionProblem {
  enum class Kind : std::uint8_t { quantize, dequantize, find_tensor_scale, import_scales };

  Kind kind = Kind::quantize;
  Matrix<void> values{};
  Matrix<void> codes{};  ///< as in a `MatmulProblem`
  BlockScales scales{};
  BlockScales imported{};
  float* found = nullptr;
  Batch batch{};  ///< `a` is the values, `b` the codes, `out` the scales, and `bias` the imported ones

  /// Whether nothing is to be written. Padding is, and so is the tensor scale of no values.
  [[nodiscard]] bool is_empty() const {
    if (kind == Kind::find_tensor_scale) return false;
    const detail::ScaleMap& written = kind == Kind::import_scales ? imported.map : scales.map;
    const bool has_none =
        kind == Kind::dequantize ? codes.rows == 0 || codes.cols == 0 : written.lines == 0 || written.blocks == 0;
    return has_none || batch.size() == 0;
  }

  [[nodiscard]] Signature signature() const {
    const auto misalignment = [](const void* data) { return reinterpret_cast<std::uintptr_t>(data) % 16; };
    Signature result;
    result.add(kind, values.dtype, codes.rows, codes.cols, scales.format, scales.groups, batch.rank);
    for (const auto* matrix : {&values, &codes})
      result.add(misalignment(matrix->data), matrix->row_stride, matrix->col_stride);
    result.add(scales.map.lines, scales.map.blocks);
    for (int axis = 0; axis < batch.rank; ++axis) result.add(batch.axes[axis]);
    return result;
  }

  [[nodiscard]] static std::optional<std::string> tuning_name() { return std::nullopt; }

  [[nodiscard]] double operand_bytes() const {
    return static_cast<double>(batch.size()) * static_cast<double>(codes.rows) * static_cast<double>(codes.cols) *
           (static_cast<double>(size_of(values.dtype)) + 1.0 / detail::codes_in_byte(scales.format));
  }
};

}  // namespace tegula::plan
