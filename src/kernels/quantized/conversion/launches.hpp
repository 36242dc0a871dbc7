// The host's side of the stages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/quantized/conversion/pieces.hpp"
#include "kernels/quantized/conversion/stages.hpp"
#include "plan/conversion_problem.hpp"
#include "plan/room.hpp"

namespace tegula::quantized {

/// A target, and how to find the stages for one of its devices.
struct Route {
  Target target;
  Stages (*stages)(const DeviceInfo& device);

  /// Of its row in a catalogue.
  [[nodiscard]] std::string name(const std::string& stem) const;
};

std::vector<Route> gpu_routes();

using plan::Room;

/// Kernels' arguments do not tell what is only read from what is written.
template <class Data>
plan::Matrix<void> unconst(const plan::Matrix<Data>& matrix) {
  // NOLINTNEXTLINE(*-const-cast)
  return {const_cast<void*>(matrix.data), matrix.dtype, matrix.rows, matrix.cols, matrix.row_stride, matrix.col_stride};
}

/// Whether each line is contiguous, and begins on a multiple of `bytes` in every entry of the batch.
bool is_aligned(const plan::Matrix<void>& lines, Shifts entries, int bytes);

template <class Data>
CodedLines coded_lines(const plan::Matrix<Data>& codes, const plan::BlockScales& scales, Shifts entries = {}) {
  const plan::Matrix<void> lines = unconst(codes);
  return {static_cast<std::uint8_t*>(lines.data),
          lines.row_stride,
          lines.col_stride,
          lines.rows,
          lines.cols,
          is_aligned(lines, entries, piece_length / detail::codes_in_byte(scales.format)),
          scales,
          detail::CodeForm::of(scales.format)};
}

/// Dense scales for the same codes, in another layout, with no address yet.
plan::BlockScales laid_anew(const plan::BlockScales& scales, std::int64_t lines, std::int64_t length,
                            ScaleLayout layout, const std::int32_t* group_ends = nullptr, std::int64_t groups = 0);

/// Why the one-pass kernels cannot convert this, or null.
const char* flaw_for_runs(const plan::ConversionProblem& problem);

/// Makes the launches for one device. The scales have groups only in `relay`.
class Converter {
 public:
  Converter(const Route& route, const DeviceInfo& device) : stages_(route.stages(device)), device_(&device) {}

  [[nodiscard]] Launch quantize(const plan::ConversionProblem& problem, bool may_use_runs = true) const;
  [[nodiscard]] Launch dequantize(const plan::ConversionProblem& problem, bool may_use_runs = true) const;
  [[nodiscard]] std::vector<Launch> find_tensor_scale(const plan::ConversionProblem& problem, Room& room) const;

  /// The batch's `out` is `from`, and its `bias` is `to`.
  [[nodiscard]] Launch relay(const plan::BlockScales& from, const plan::BlockScales& to, std::int64_t length,
                             const Batch& entries = {}) const;

  /// The batch's `a` is `from`, and its `out` is `to`. If that is twice as wide, it takes the `HalfParts`.
  [[nodiscard]] Launch recast(const plan::Matrix<void>& from, const plan::Matrix<void>& to, const Batch& entries) const;

  [[nodiscard]] Launch finish_groups(const plan::MatmulProblem& problem) const;

  /// A guess at the time of a launch that moves so many bytes.
  [[nodiscard]] double seconds_for(double bytes) const;

 private:
  template <class Arguments>
  [[nodiscard]] Launch each(const Kernel* stage, std::int64_t count, const Arguments& arguments) const;

  Stages stages_;
  const DeviceInfo* device_;
};

}  // namespace tegula::quantized
