#pragma once

#include <cstdint>

namespace tegula::detail {

/// The `.kind` of a `tcgen05.mma`. Each takes 32 bytes of k.
enum class TensorKind : std::uint8_t { f16, f8f6f4, i8, mxf8f6f4, mxf4, mxf4nvf4 };

constexpr bool is_block_scaled(TensorKind kind) { return kind >= TensorKind::mxf8f6f4; }

/// How many of a line's scales one instruction takes. From the PTX manual, "Valid combinations of scale_vectorsize with
/// types and MMA-Kind".
constexpr int scales_in_instruction(TensorKind kind) {
  return kind == TensorKind::mxf4nvf4 ? 4 : kind == TensorKind::mxf4 ? 2 : 1;
}

/// What a `tcgen05.mma` multiplies: dense, with 128 rows, and into sums of 32 bits that do not saturate. Each field is
/// from the three tables of the PTX manual's "Instruction descriptor", under the name that is quoted.
struct InstructionDescriptor {
  // "atype" and "btype", for each kind.
  static constexpr unsigned f16 = 0;
  static constexpr unsigned bf16 = 1;
  static constexpr unsigned e4m3 = 0;
  static constexpr unsigned e5m2 = 1;
  static constexpr unsigned s8 = 1;
  static constexpr unsigned packed_e2m1 = 1;

  TensorKind kind = TensorKind::f16;
  int n = 0;                  ///< bits 17 to 22, "N, Dimension of Matrix B", in eights
  unsigned a_type = 0;        ///< bits 7 to 9, "atype"
  unsigned b_type = 0;        ///< bits 10 to 12, "btype"
  bool a_transposed = false;  ///< bit 15, "Transpose A Matrix": its lines run along m
  bool b_transposed = false;  ///< bit 16, "Transpose B Matrix"
  /// Bits 29 to 30 and 4 to 5, "Matrix A Scale Factor Data ID" and B's: the first byte to take of a word of scales.
  unsigned scale_byte = 0;

  [[nodiscard]] constexpr std::uint32_t encode() const {
    // Bits 24 to 28, "M, Dimension of Matrix A", in sixteens. The scaled kinds name only the top two, to the same
    // effect.
    constexpr std::uint32_t rows = 128U / 16 << 24U;
    const std::uint32_t shape = a_type << 7U | b_type << 10U | (a_transposed ? 1U << 15U : 0) |
                                (b_transposed ? 1U << 16U : 0) | static_cast<unsigned>(n / 8) << 17U | rows;
    // Bits 4 to 5, "dtype": 1 is F32, and 2 is S32.
    if (!is_block_scaled(kind)) return shape | (kind == TensorKind::i8 ? 2U : 1U) << 4U;
    // Bit 23, "Scale Matrix Type": 1 is UE8M0, and 0 is UE4M3.
    return shape | (kind == TensorKind::mxf4nvf4 ? 0 : 1U << 23U) | scale_byte << 29U | scale_byte << 4U;
  }

  /// Bits that this cannot say are lost, so that the result encodes differently.
  static constexpr InstructionDescriptor decode(TensorKind kind, std::uint32_t bits) {
    return {kind,
            static_cast<int>(bits >> 17U & 63U) * 8,
            bits >> 7U & 7U,
            bits >> 10U & 7U,
            (bits >> 15U & 1U) != 0,
            (bits >> 16U & 1U) != 0,
            is_block_scaled(kind) ? bits >> 29U & 3U : 0};
  }
};

/// A place in tensor memory, which has 128 lanes of 512 words. From the PTX manual, "Tensor Memory Addressing".
struct TensorAddress {
  static constexpr int lanes = 128;
  static constexpr int columns = 512;

  std::uint32_t bits = 0;  ///< the lane in bits 16 to 31, and the column below

  [[nodiscard]] constexpr int lane() const { return static_cast<int>(bits >> 16U); }
  [[nodiscard]] constexpr int column() const { return static_cast<int>(bits & 0xffffU); }

  [[nodiscard]] constexpr TensorAddress moved(int down, int across) const {
    return {bits + static_cast<std::uint32_t>(down * 0x10000 + across)};
  }
};

}  // namespace tegula::detail
