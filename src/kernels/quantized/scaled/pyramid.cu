// Codes by codes on sm120: the portable pyramid, with the block-scaled instruction under it.

#include "tegula/gemm/pyramid.hpp"

#include "kernels/quantized/scaled/slots.hpp"
#include "tegula/isa/scaled_mma.hpp"

#if !TEGULA_ON_GPU
#include "kernels/quantized/scaled/kernels.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

namespace {

/// A step is 128 codes, and the stages fill shared memory. The depth counts bytes.
constexpr PyramidConfig scaled_tile(Format format) {
  return detail::codes_in_byte(format) == 1 ? PyramidConfig{.depth = 128, .stages = 3}
                                            : PyramidConfig{.depth = 64, .stages = 5};
}

}  // namespace

/// Scales in the layout `blackwell`. A lane hands the instruction their words as they are, padding and all.
template <Format A, Format B>
struct ScaledInstruction {
  using Element = float;

  /// A quad is the 512 bytes of 128 lines by 4 blocks. Chunk c of it has the words of lines c, c + 32, c + 64 and c
  /// + 96.
  static constexpr int quads = 128 / detail::block_length(A) / 4;
  static constexpr int blocks_in_slice = 32 * detail::codes_in_byte(A) / detail::block_length(A);

  /// Each of the four warps fetches one quad, if there are so many: A's and then B's. The swizzle keeps apart the
  /// chunks that are 8 apart, which neighbouring lanes read together.
  using Buffer = SharedTile<std::int32_t, 2 * quads * 32, 4, Order::row_major,
                            SharedLayout{16, 2 * quads * 512, Swizzle{.bits = 1, .base = 6, .shift = 1}}>;

  struct Arguments {
    plan::BlockScales a;
    plan::BlockScales b;
  };

  class Walk {
   public:
    TEGULA_DEVICE Walk(const Arguments& in, Position corner, const BatchOffsets& entry, int step) {
      const int warp = Warp::index();
      const auto begin = [&](const plan::BlockScales& scales, int line, std::int64_t shift) {
        const int quad = step * quads + warp % quads;
        left_ = static_cast<int>(scales.map.blocks / 4) - quad;
        next_ = scales.data + (scales.shift_for(shift) + slot_of(scales, line) * scales.map.blocks +
                               std::int64_t{quad} * 512 + Warp::thread() * 16);
      };
      if (warp < quads) {
        begin(in.a, corner.row, entry.a);
      } else {
        begin(in.b, corner.col, entry.b);
      }
    }

    TEGULA_DEVICE void load_async(const Buffer& buffer, Site site = {}) {
      const auto chunk = static_cast<int>(isa::thread_index());
      if (chunk < Buffer::rows) isa::copy_async_if(left_ > 0, buffer.address_of({chunk, 0}), next_, site);
      next_ += quads * 512;
      left_ -= quads;
    }

   private:
    const std::uint8_t* next_ = nullptr;
    int left_ = 0;  ///< quads, from this warp's next on
  };

  /// One slice of 32 bytes, for the warp at `warp` among two by two.
  template <class Sum, class ATile, class BTile>
  static TEGULA_DEVICE void multiply(Sum& sum, const ATile& a, const BTile& b, const Buffer& buffer, Position warp,
                                     int slice, Site site = {}) {
    const int block = slice * blocks_in_slice;
    const int lane = static_cast<int>(Warp::thread());
    // Those of a line and of the one 32 later.
    const auto words = [&](Position mine, int further) {
      return isa::load_shared<isa::Run<std::uint32_t, 2>>(buffer.address_of(mine, {block / 4 * 32 + further, 0}), site);
    };
    std::array<isa::Run<std::uint32_t, 2>, 2> of_a{};
    std::array<isa::Run<std::uint32_t, 2>, 4> of_b{};
    TEGULA_UNROLL
    for (int i = 0; i < 2; ++i) of_a[i] = words({lane / 4 + lane % 2 * 8, 2 * warp.row}, 16 * i);
    TEGULA_UNROLL
    for (int i = 0; i < 4; ++i) of_b[i] = words({lane / 4, 2 * warp.col}, quads * 32 + 8 * i);

    RegisterTile<std::int8_t, Sum::rows, 32> left;
    RegisterTile<std::int8_t, Sum::cols, 32> right;
    load(left, a, site);
    load<Operand::b>(right, b, site);
    TEGULA_UNROLL
    for (int i = 0; i < Sum::bands * Sum::across; ++i) {
      const auto [row, col] = Position{i / Sum::across, i % Sum::across};
      const isa::MmaScales scales{of_a[row % 2].values[row / 2],
                                  {of_b[col % 2 * 2].values[col / 2], of_b[col % 2 * 2 + 1].values[col / 2]}};
      isa::scaled_mma<A, B>(sum.fragment(row, col), left.fragment(row, 0), right.fragment(col, 0), scales, block % 4,
                            site);
    }
  }
};

template <Format A, Format B>
using ScaledPyramid = PyramidGemm<std::int8_t, scaled_tile(A), BlockOutput, ScaledInstruction<A, B>>;

// A gradient in E5M2 meets weights and activations in E4M3.
#define TEGULA_INSTANCES(X) X(mxfp8, mxfp8) X(mxfp8_e5m2, mxfp8) X(mxfp4, mxfp4) X(nvfp4, nvfp4)

#define TEGULA_DEFINE_FOR(a, b) TEGULA_KERNEL(scaled_128x128_##a, ScaledPyramid<Format::a, Format::b>);
TEGULA_INSTANCES(TEGULA_DEFINE_FOR)

#if !TEGULA_ON_GPU
namespace {

template <Format A, Format B, const Kernel& kernel>
CodeKernel kernel_of() {
  const auto launch = [](const plan::MatmulProblem& problem, Device /*device*/, int resident_blocks) {
    const typename ScaledPyramid<A, B>::Arguments arguments{
        {view_of<const std::int8_t>(as_bytes(problem.a, A)),
         view_of<const std::int8_t>(as_bytes(problem.b.transposed(), B)), block_output(problem), problem.batch,
         resident_blocks},
        {*problem.a_blocks, *problem.b_blocks}};
    return Launch(kernel, arguments.grid(), arguments);
  };
  return {&kernel, scaled_tile(A).rows, scaled_tile(A).cols, 128, launch};
}

}  // namespace
#endif

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
std::optional<CodeKernel> scaled_pyramid(Format a, Format b) {
#define TEGULA_FIND(left, right) \
  if (a == Format::left && b == Format::right) return kernel_of<Format::left, Format::right, scaled_128x128_##left>();
  TEGULA_INSTANCES(TEGULA_FIND)
  return std::nullopt;
}
#endif

}  // namespace tegula::kernels
