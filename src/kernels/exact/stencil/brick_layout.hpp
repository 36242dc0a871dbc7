#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "kernels/exact/launches.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::kernels {

/// How a stencil's grid is cut into the fewest bricks, and those into stacks.
struct BrickLayout {
  BrickLayout(const plan::ExactProblem& problem, int processors)
      : in{std::get<plan::StencilTerms>(problem.terms), problem.results.out} {
    turn_axes(static_cast<std::int64_t>(size_of(problem.dtype)));
    const std::int64_t in_layer = cut_planes();
    const int depth = in.size[2] * in.fold;
    const std::int64_t layers = std::max<std::int64_t>(ceil_div(in.terms.axes[2].extent, depth), 1);
    bricks = in_layer * layers;
    // About ten stacks for each block that fits, so that all end at nearly one time.
    const std::int64_t most = std::clamp<std::int64_t>(bricks / (std::int64_t{32} * processors), 1, 1024);
    const std::int64_t in_stack = ceil_div(layers, ceil_div(layers, most));
    in.stack_depth = static_cast<int>(in_stack) * depth;
    stacks = in_layer * ceil_div(layers, in_stack);
  }

  BrickArguments in;
  std::int64_t bricks = 0;
  std::int64_t stacks = 0;

 private:
  /// A flat grid has its lines for planes, and a single line its pieces.
  void turn_axes(std::int64_t number_bytes) {
    auto& [x, y, z] = in.terms.axes;
    if (z.extent == 1) std::swap(y, z);
    if (z.extent == 1 && y.width == 1 && z.width == 1) {
      std::swap(x.extent, z.extent);
      z.stride = x.stride;
      z.out_stride = x.out_stride;
      in.fold = exact_threads;
    }
    in.plane_bytes = z.stride * in.fold * number_bytes;
    in.out_plane_bytes = z.out_stride * in.fold * number_bytes;
  }

  /// Gives how many bricks cover a plane.
  std::int64_t cut_planes() {
    const auto& [x, y, z] = in.terms.axes;
    const int depth = (BrickArguments::planes + 1 - z.width) / BrickArguments::together * BrickArguments::together;
    std::int64_t fewest = INT64_MAX;
    // A line of under 16 points would use only a part of what memory fetches.
    for (int bits = 4; 1 << bits <= exact_threads; ++bits) {
      const int pitch = (1 << bits) + x.width - 1;
      const int lines = std::min(exact_threads >> bits, BrickArguments::plane_room / pitch + 1 - y.width);
      if (lines < 1) break;
      const std::array along{ceil_div(x.extent, 1 << bits), ceil_div(y.extent, lines)};
      if (along[0] * along[1] > fewest) continue;
      fewest = along[0] * along[1];
      in.size = {1 << bits, lines, depth};
      in.line_bits = bits;
      in.pitch = static_cast<unsigned>(pitch);
      in.plane_points = pitch * (lines + y.width - 1);
      in.along_line = static_cast<unsigned>(along[0]);
      in.along_plane = static_cast<unsigned>(along[1]);
    }
    return fewest;
  }
};

}  // namespace tegula::kernels
