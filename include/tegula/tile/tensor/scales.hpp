// Block scales on their way from global memory to the matrix unit. They pass through no register, so nothing can mask
// them: their padding must hold no NaN.
//
// They move in quads: the 512 bytes that the layout `blackwell` has for 128 lines by 4 blocks.
#pragma once

#include <cstdint>

#include "tegula/core/error.hpp"
#include "tegula/core/format.hpp"
#include "tegula/core/tensor_map.hpp"
#include "tegula/tile/cluster.hpp"
#include "tegula/tile/tensor/mma.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// The scales of `Lines` lines of 128 bytes of codes, in shared memory. MXFP8's serve both its formats.
template <Format format, int Lines>
class SharedScales {
  static_assert(format == Format::mxfp8 || format == Format::mxfp4 || format == Format::nvfp4,
                "SharedScales: the format must be mxfp8, mxfp4 or nvfp4");
  static_assert(Lines == 128 || Lines == 256, "SharedScales: it takes 128 or 256 lines");

 public:
  /// @internal
  static constexpr int quad_bytes = 512;
  static constexpr int quads = 128 * tegula::detail::codes_in_byte(format) / tegula::detail::block_length(format) / 4;
  static constexpr int bands = Lines / 128;

  static constexpr int alignment = 128;
  static constexpr int bytes = bands * quads * quad_bytes;

  constexpr explicit SharedScales(isa::SharedAddress address) : address_(address) {}

  [[nodiscard]] constexpr isa::SharedAddress address_of(int band, int quad) const {
    return address_ + (band * quads + quad) * quad_bytes;
  }

 private:
  isa::SharedAddress address_;
};

/// Scales in the layout `blackwell`, as the copy engine moves them. It travels as a `BulkView` does.
template <Format format>
struct BulkScales {
  /// @internal
  using Band = SharedScales<format, 128>;
  /// A box is at most 256 elements long, so the engine is told of the widest.
  static constexpr int word_bytes = 8;

  /// `padded` is the lines and the blocks. The entries of a batch lie `entry_bytes` apart.
  BulkScales(const std::uint8_t* data, Corner padded, Device device, std::int64_t entries = 1,
             std::int64_t entry_bytes = 16) {
    const tegula::detail::TensorMapSpec spec{.address = const_cast<std::uint8_t*>(data),  // NOLINT(*-const-cast)
                                             .length = padded.col * 128 / word_bytes,
                                             .lines = padded.row / 128,
                                             .stride_bytes = padded.col * 128,
                                             .element_bytes = word_bytes,
                                             .box_length = Band::bytes / word_bytes,
                                             .box_lines = 1,
                                             .layers = entries,
                                             .layer_bytes = entry_bytes};
    if (const char* flaw = spec.flaw())
      tegula::detail::fail(Error::Kind::unsupported, "BulkScales: the copy engine cannot move these scales: ", flaw);
    map = tegula::detail::encode(spec, device);
  }

  isa::TensorMap map{};
};

/// Where a tile's scales begin.
struct ScaleCorner {
  int band = 0;  ///< of 128 lines
  int step = 0;  ///< of 128 bytes of codes
  int entry = 0;
};

/// As for a tile. What lies past the padding arrives as zeros.
template <Format format, int Lines, int Count = 1>
TEGULA_DEVICE void load_async(const SharedScales<format, Lines>& scales, const BulkScales<format>& view, ScaleCorner at,
                              Arrival arrival, Sharers<Count> sharers = {}, Site site = {}) {
  using View = BulkScales<format>;
  TEGULA_UNROLL
  for (int first = 0; first < Lines / 128; first += Count) {
    const int band = first + sharers.index;
    if (band >= Lines / 128) break;
    const isa::BoxCorner box{at.step * (View::Band::bytes / View::word_bytes), at.band + band, at.entry};
    if constexpr (Count == 1) {
      isa::bulk_load(scales.address_of(band, 0), view.map, box, arrival.barrier, false, site);
    } else {
      isa::bulk_multicast(scales.address_of(band, 0), view.map, box, arrival.barrier, sharers.blocks, site);
    }
  }
}

/// A handle to the scales of both operands of one product, in tensor memory.
template <Format format, int Cols>
struct TensorScales {
  /// @internal
  static constexpr int quads = SharedScales<format, 128>::quads;

  static constexpr int columns = quads * (128 + Cols) / 32;

  [[nodiscard]] constexpr isa::TensorAddress of_a(int quad) const { return address.moved(0, quad * (128 + Cols) / 32); }
  [[nodiscard]] constexpr isa::TensorAddress of_b(int quad) const { return of_a(quad).moved(0, 128 / 32); }

  isa::TensorAddress address;
};

/// The thread that multiplies starts to copy them. The last product that read this place must have been waited for.
template <Format format, int Cols>
TEGULA_DEVICE void load_async(const TensorScales<format, Cols>& scales, const SharedScales<format, 128>& a,
                              const SharedScales<format, Cols>& b, Site site = {}) {
  const auto copy = [&](isa::TensorAddress to, isa::SharedAddress from) {
    // A quad is 32 lines of 16 bytes, with no swizzle.
    isa::tensor_copy_scales(to, tegula::detail::MatrixDescriptor{from, 0, 8 * 16}.encode_for_tensor_memory(), site);
  };
  isa::tensor_fence_after_waits(site);
  TEGULA_UNROLL
  for (int quad = 0; quad < scales.quads; ++quad) {
    copy(scales.of_a(quad), a.address_of(0, quad));
    TEGULA_UNROLL
    for (int band = 0; band < Cols / 128; ++band) copy(scales.of_b(quad).moved(0, 4 * band), b.address_of(band, quad));
  }
}

/// Which of MXFP8's operands are in E5M2.
struct WideRanges {
  bool a = false;
  bool b = false;
};

/// Starts sum += a·bᵀ, for shared tiles of 128 bytes of codes. It follows the `load_async` of their scales, with no
/// wait between the two.
template <int Cols, AnySharedTile A, AnySharedTile B, Format format>
TEGULA_DEVICE void mma_abt(const TensorTile<float, Cols>& sum, const A& a, const B& b,
                           const TensorScales<format, Cols>& scales, Into into = Into::add, WideRanges e5m2 = {},
                           Site site = {}) {
  static_assert(A::bytes == 128 * 128 && A::rows == 128 && A::order == Order::row_major && B::bytes == Cols * 128 &&
                    B::rows == Cols && B::order == Order::row_major,
                "mma: A must have 128 rows and B the sum's columns, each of 128 bytes of codes");
  using Instruction = tile_detail::InstructionDescriptor;
  using enum isa::TensorKind;
  constexpr isa::TensorKind kind = format == Format::nvfp4 ? mxf4nvf4 : format == Format::mxfp4 ? mxf4 : mxf8f6f4;
  const auto type = [](bool is_wide) {
    return format != Format::mxfp8 ? Instruction::packed_e2m1 : is_wide ? Instruction::e5m2 : Instruction::e4m3;
  };
  TEGULA_UNROLL
  for (int slice = 0; slice < 4; ++slice) {
    const int block = slice * tegula::detail::scales_in_instruction(kind);
    const Instruction instruction{kind, Cols, type(e5m2.a), type(e5m2.b), false, false, block % 4U};
    isa::tensor_scaled_mma<kind>(sum.address, tile_detail::describe_for_tensor_memory(a, slice * A::cols / 4),
                                 tile_detail::describe_for_tensor_memory(b, slice * B::cols / 4), instruction.encode(),
                                 scales.of_a(block / 4), scales.of_b(block / 4), slice > 0 || into == Into::add, site);
  }
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
