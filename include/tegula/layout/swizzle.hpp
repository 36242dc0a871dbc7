#pragma once

#include <cstdint>

namespace tegula {

/// A permutation of shared memory that spreads a tile's lines over the banks: `bits` bits of a byte address, from bit
/// `base` up, are XORed with those `shift` places above them.
struct Swizzle {
  int bits = 0;
  int base = 4;
  int shift = 3;

  constexpr std::uint32_t operator()(std::uint32_t address) const {
    return address ^ ((address >> shift) & (((1U << bits) - 1) << base));
  }

  /// The pattern repeats after this many bytes, so a tile must start on a multiple of them.
  [[nodiscard]] constexpr int period() const { return 1 << (bits + base + shift); }

  /// The pattern that Hopper's copy engine and matrix unit apply to lines of 32, 64 or 128 bytes; otherwise none.
  static constexpr Swizzle for_lines_of(int bytes) {
    if (bytes == 128) return {.bits = 3};
    if (bytes == 64) return {.bits = 2};
    return {.bits = bytes == 32 ? 1 : 0};
  }

  friend constexpr bool operator==(Swizzle, Swizzle) = default;
};

/// How a tile lies in shared memory. A line is a row of a row-major tile, or a column of a column-major one. Lines
/// longer than the swizzle is wide are cut into panels, and each panel holds its piece of every line.
struct SharedLayout {
  int line_bytes = 0;   ///< of one line within one panel
  int panel_bytes = 0;  ///< from one panel to the next
  Swizzle swizzle;

  /// Where a byte of a line lies, before the swizzle.
  [[nodiscard]] constexpr std::uint32_t offset(std::uint32_t line, std::uint32_t byte) const {
    return byte / line_bytes * panel_bytes + line * line_bytes + byte % line_bytes;
  }

  /// The widest swizzle that divides lines of `bytes`.
  static constexpr SharedLayout widest(int lines, int bytes) {
    int width = 128;
    while (width > 16 && bytes % width != 0) width /= 2;
    return {width, lines * width, Swizzle::for_lines_of(width)};
  }
};

}  // namespace tegula
