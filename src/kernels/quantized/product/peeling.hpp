// A product as a simpler one, with launches before and after it.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "kernels/gemm/row.hpp"
#include "kernels/quantized/conversion/launches.hpp"

namespace tegula::quantized {

/// Each of its steps takes one thing off `inner`.
class Peeling {
 public:
  Peeling(const plan::MatmulProblem& problem, const Route& route, const DeviceInfo& device, std::byte* workspace)
      : inner(problem), room(workspace), converter_(route, device) {}

  /// The quantised operand with the fewer lines becomes bfloat16.
  void widen();
  /// A quantised result is made from a float32 one.
  void quantize_afterwards();
  /// Scales in groups become plain matrices, and so do those of a grouped product's result.
  void ungroup();
  /// Both operands' scales take the layout, and a's the product's groups.
  void lay_for_cdna4() { lay_in(ScaleLayout::cdna4, 4); }
  void lay_for_blackwell() { lay_in(ScaleLayout::blackwell, 16); }

  plan::MatmulProblem inner;
  std::vector<Launch> before;
  std::vector<Launch> after;
  Room room;
  double seconds = 0;  ///< of those launches

 private:
  using Stride = std::int64_t BatchOffsets::*;

  /// Gives `matrix` dense rows in the workspace, for each entry that does not share it. In the batch that it returns,
  /// `a` is the old matrix and `out` the new.
  template <class Data>
  Batch move_to_workspace(plan::Matrix<Data>& matrix, Stride stride, DType dtype, std::int64_t cols);
  void widen_a();
  /// Scales that are in the layout stay where they are, if each entry's begin on `alignment` bytes.
  void lay_in(ScaleLayout layout, int alignment);
  /// Puts `anew` in the place of a matrix's scales, and copies into it or, for the result's, out of it.
  void relay(plan::BlockScales& scales, plan::BlockScales anew, std::int64_t length, Stride stride);

  Converter converter_;
};

/// Whether a product has scales that only `ungroup` can deal with.
bool has_grouped_scales(const plan::MatmulProblem& problem);

/// `inner` does what `step` leaves. With `cuts`, a product whose copies would be too large goes in slabs.
kernels::Row peeled(const std::string& name, const Route& route, void (Peeling::*step)(), bool cuts,
                    const kernels::Row& inner);

}  // namespace tegula::quantized
