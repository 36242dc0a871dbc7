#pragma once

#include <algorithm>
#include <cstdint>

#include "tegula/core/device.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::kernels {

/// A block's share of a matrix that may lie in either order: 16 lines by 128 elements. A thread takes eight elements of
/// one line, 16 apart. Either way a warp reads whole sectors, and writes whole sectors of lines.
struct Patch {
  static constexpr int lines = 16;
  static constexpr int lanes = 16;
  static constexpr int each = 8;
  static constexpr int length = lanes * each;
  static constexpr int threads = lines * lanes;

  static constexpr int line(unsigned thread, bool runs_along_lines) {
    return static_cast<int>(runs_along_lines ? thread / lanes : thread % 8 + thread / 128 * 8);
  }
  static constexpr int lane(unsigned thread, bool runs_along_lines) {
    return static_cast<int>((runs_along_lines ? thread : thread / 8) % lanes);
  }

  /// For `count` indices. It is short enough to cost little when it is called off.
  static constexpr Grid grid(std::int64_t count, const DeviceInfo& device) {
    return {static_cast<unsigned>(std::clamp<std::int64_t>(ceil_div(count, threads), 1, 48 * device.processors))};
  }
};

}  // namespace tegula::kernels
