#pragma once

#include <cstdint>

namespace tegula::detail {

/// How `wgmma` and `tcgen05` find an operand in shared memory. From the PTX manual, "Matrix Descriptor Format" and
/// "Shared memory descriptor", whose fields lie alike.
struct MatrixDescriptor {
  /// Bits 46 to 48, which `tcgen05` wants to be 1.
  static constexpr std::uint64_t tensor_memory_mark = std::uint64_t{1} << 46U;

  /// Bits 0 to 13, "Matrix start address": of the first element, before the swizzle.
  std::uint32_t address = 0;
  /// Bits 16 to 29, "Leading dimension byte offset": from panel to panel, where the operand's lines run along m or n.
  std::uint32_t leading_bytes = 0;
  /// Bits 32 to 45, "Stride dimension byte offset": from eight lines to the next eight.
  std::uint32_t stride_bytes = 0;
  /// Bits 62 to 63, the swizzling mode: 32, 64 or 128, or 0 for none. `tcgen05` has a bit below them, which is 0.
  int swizzle_bytes = 0;

  [[nodiscard]] constexpr std::uint64_t encode() const {
    const std::uint64_t mode = swizzle_bytes == 0 ? 0 : swizzle_bytes == 32 ? 3 : 128 / swizzle_bytes;
    return field(address) | field(leading_bytes) << 16U | field(stride_bytes) << 32U | mode << 62U;
  }

  [[nodiscard]] constexpr std::uint64_t encode_for_tensor_memory() const { return encode() | tensor_memory_mark; }

  static constexpr MatrixDescriptor decode(std::uint64_t bits) {
    const auto bytes = [&](unsigned from) { return static_cast<std::uint32_t>(bits >> from & 0x3fffU) << 4U; };
    const auto mode = static_cast<unsigned>(bits >> 62U);
    return {bytes(0), bytes(16), bytes(32), mode == 0 ? 0 : 256 >> mode};
  }

  /// An encoded descriptor whose address is `bytes` later. Shared memory ends before the field could overflow, so only
  /// the low word changes.
  static constexpr std::uint64_t advance(std::uint64_t bits, std::uint32_t bytes) {
    return (bits & ~std::uint64_t{0xffffffff}) | (static_cast<std::uint32_t>(bits) + (bytes >> 4U));
  }

 private:
  static constexpr std::uint64_t field(std::uint32_t bytes) { return (bytes & 0x3ffffU) >> 4U; }
};

}  // namespace tegula::detail
