// Codes by codes on sm100: Blackwell's main loop, with scales that go from shared memory straight to tensor memory.

#include "kernels/quantized/product/block_epilogue.hpp"
#include "kernels/quantized/scaled/slots.hpp"
#include "tegula/gemm/tensor_gemm.hpp"

#if !TEGULA_ON_GPU
#include "kernels/quantized/scaled/kernels.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The plain product's tile. Its depth counts bytes.
constexpr GemmConfig scaled_tile{.rows = 128, .cols = 256, .depth = 128, .stages = 4, .cluster_rows = 2};

/// Scales in the layout `blackwell`. Past the end of k the codes arrive as zeros, and the padding's zeros keep them so.
template <Format format>
struct TiledScales {
  using Blocks = Cluster<scaled_tile.cluster_rows, scaled_tile.cluster_cols>;
  using Place = TensorScales<format, scaled_tile.cols>;
  static constexpr int columns = Place::columns;

  struct Side {
    BulkScales<format> bulk;
    plan::BlockScales scales;

    /// Of the tile that begins at a line, in the entry whose codes lie `shift` later.
    [[nodiscard]] TEGULA_DEVICE ScaleCorner corner(int line, std::int64_t shift) const {
      return {.band = static_cast<int>(slot_of(scales, line) >> 7),
              .entry = scales.entry_scales == 0 ? 0 : static_cast<int>(shift / scales.entry_codes)};
    }
  };

  struct Arguments {
    Side a;
    Side b;
    WideRanges e5m2;
  };

  struct Stage {
    SharedScales<format, scaled_tile.rows> a;
    SharedScales<format, scaled_tile.cols> b;
  };

  class Loader {
   public:
    TEGULA_DEVICE Loader(const Arguments& in, const TileWork& work, const BatchOffsets& entry)
        : in_(&in), a_(in.a.corner(work.row, entry.a)), b_(in.b.corner(work.col, entry.b)) {}

    TEGULA_DEVICE void load_async(const Stage& stage, int step, Arrival arrival) const {
      tegula::load_async(stage.a, in_->a.bulk, {a_.band, step, a_.entry}, arrival, Blocks::same_row());
      tegula::load_async(stage.b, in_->b.bulk, {b_.band, step, b_.entry}, arrival, Blocks::same_column());
    }

   private:
    const Arguments* in_;
    ScaleCorner a_;
    ScaleCorner b_;
  };
};

/// The stages leave little room for it.
using NarrowEpilogue = BlockEpilogue<GemmSum<fp8_e4m3, scaled_tile>, scaled_tile.consumers * WarpGroup::warps, 64>;

template <Format format>
using ScaledTensorGemm = TensorGemm<fp8_e4m3, scaled_tile, NarrowEpilogue, fp8_e4m3, TiledScales<format>>;

TEGULA_KERNEL(scaled_128x256_mxfp8, ScaledTensorGemm<Format::mxfp8>);
TEGULA_KERNEL(scaled_128x256_mxfp4, ScaledTensorGemm<Format::mxfp4>);
TEGULA_KERNEL(scaled_128x256_nvfp4, ScaledTensorGemm<Format::nvfp4>);

#if !TEGULA_ON_GPU
namespace {

template <Format format, const Kernel& kernel>
CodeKernel kernel_of() {
  const auto launch = [](const plan::MatmulProblem& problem, Device device, int resident_blocks) {
    const auto side = [&](const plan::BlockScales& scales, Shifts shifts) -> typename TiledScales<format>::Side {
      const Corner padded{scales.map.lines, scales.map.blocks};
      if (scales.entry_scales == 0) return {{scales.data, padded, device}, scales};
      return {{scales.data, padded, device, shifts.span / scales.entry_codes + 1, scales.entry_scales}, scales};
    };
    const auto a = view_of<const fp8_e4m3>(as_bytes(problem.a, format));
    const auto b = view_of<const fp8_e4m3>(as_bytes(problem.b.transposed(), format));
    const Shifts a_shifts = Shifts::of(problem.batch, &BatchOffsets::a);
    const Shifts b_shifts = Shifts::of(problem.batch, &BatchOffsets::b);
    typename ScaledTensorGemm<format>::Arguments arguments{
        .a = {a, device, a_shifts},
        .b = {b, device, b_shifts},
        .finish = block_output(problem),
        .schedule = {static_cast<int>(a.rows), static_cast<int>(b.rows), static_cast<int>(a.cols), resident_blocks,
                     problem.batch},
        .scales = {side(*problem.a_blocks, a_shifts),
                   side(*problem.b_blocks, b_shifts),
                   {problem.a_blocks->format == Format::mxfp8_e5m2, problem.b_blocks->format == Format::mxfp8_e5m2}}};
    // Groups begin on any row.
    if (problem.batch.group_ends == nullptr) arguments.a.skip_missing_rows(a, device, a_shifts);
    arguments.b.skip_missing_rows(b, device, b_shifts);
    return Launch(kernel, arguments.schedule.grid(), arguments);
  };
  return {&kernel, scaled_tile.rows, scaled_tile.cols, scaled_tile.depth * detail::codes_in_byte(format), launch};
}

}  // namespace
#endif

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
std::optional<CodeKernel> scaled_in_tensor_memory(Format a, Format b) {
  if (is_mxfp8(a) && is_mxfp8(b)) return kernel_of<Format::mxfp8, scaled_128x256_mxfp8>();
  if (a == b && a == Format::mxfp4) return kernel_of<Format::mxfp4, scaled_128x256_mxfp4>();
  if (a == b && a == Format::nvfp4) return kernel_of<Format::nvfp4, scaled_128x256_nvfp4>();
  return std::nullopt;
}
#endif

}  // namespace tegula::kernels
