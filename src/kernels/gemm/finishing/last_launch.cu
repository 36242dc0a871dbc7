// The small launches that end a product: the sum over slices of k, and the rows that are in no group.

#include <array>

#include "tegula/gemm/linear_output.hpp"
#include "tegula/tile.hpp"

#if !TEGULA_ON_GPU
#include "kernels/gemm/finishing/last_launch.hpp"
#include "kernels/gemm/instances.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Each block adds up one piece of the result, in a fixed order, and applies the epilogue.
template <class T>
struct SumSlices {
  using Piece = RegisterTile<SumOf<T>, 16, 16>;
  using Block = Warps<4>;
  static constexpr int together = 4;  ///< slices that a warp loads at once

  struct Arguments {
    GlobalView<const SumOf<T>> partials;  ///< the first slice of the first entry, in whole pieces
    int slices;
    Batch batch;
    LinearOutput<T> finish;

    [[nodiscard]] constexpr unsigned across() const { return partials.cols / Piece::cols; }
    [[nodiscard]] constexpr unsigned pieces() const { return partials.rows / Piece::rows * across(); }
  };

  /// A row of a panel is what neighbouring lanes hold, so a warp's accesses are contiguous. AMD's go down a column.
  static constexpr int line_bytes = isa::is_cdna ? 16 : 8 * sizeof(SumOf<T>);
  using Buffer = SharedTile<SumOf<T>, Piece::rows, Piece::cols, Order::row_major,
                            SharedLayout{line_bytes, Piece::rows * line_bytes, {}}>;
  using Shared = SharedArray<Buffer, Block::warps - 1>;

  static constexpr int threads = Block::threads;
  static constexpr bool starts_early = true;

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const unsigned entry = block_index().x / in.pieces();
    const unsigned piece = block_index().x % in.pieces();
    const Corner corner{piece / in.across() * std::int64_t{Piece::rows},
                        piece % in.across() * std::int64_t{Piece::cols}};
    const OutputPlace place{corner, in.batch(entry)};
    const std::int64_t slice_size = in.partials.rows * in.partials.cols;
    const auto partials =
        shifted(in.partials, std::int64_t{entry} * in.slices * slice_size + corner.row * in.partials.cols + corner.col);
    wait_for_earlier_launches();

    // A warp's time is mostly its count of instructions, so the warps share the slices.
    Piece sum{};
    TEGULA_ROLLED
    for (int first = Block::warp(); first < in.slices; first += together * Block::warps) {
      std::array<Piece, together> parts{};
      TEGULA_UNROLL
      for (int i = 0; i < together; ++i) {
        if (const int slice = first + i * Block::warps; slice < in.slices)
          load<Fit::whole>(parts[i], shifted(partials, slice * slice_size), {});
      }
      TEGULA_UNROLL
      for (const Piece& part : parts) add_to(sum, part);
    }
    if (Block::warp() > 0) store(shared[Block::warp() - 1], sum);
    sync_block();
    if (Block::warp() > 0) return;
    TEGULA_UNROLL
    for (int other = 0; other < Block::warps - 1; ++other) {
      Piece part;
      load(part, shared[other]);
      add_to(sum, part);
    }
    in.finish.write(sum, place);
  }

  static TEGULA_DEVICE void add_to(Piece& sum, const Piece& part) {
    map(sum, sum, part, [](auto x, auto y) { return detail::wrapping_add(x, y); });
  }
};

/// Zeroes the rows past the last group. If the groups' ends are faulty, it spoils every row instead.
template <class Bits>
struct FinishGroups {
  using Block = Warps<8>;

  struct Arguments {
    GlobalView<Bits> out;
    GlobalView<const std::int32_t> ends;  ///< one row
    Bits spoiled;
  };

  struct Shared {};

  static constexpr int threads = Block::threads;
  static constexpr bool starts_early = true;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    wait_for_earlier_launches();
    int faults = 0;
    for (std::int64_t group = Warp::thread(); group < in.ends.cols; group += Warp::threads) {
      const int end = load_element(in.ends, {0, group});
      if (end < load_element(in.ends, {0, group - 1}) || end < 0 || end > in.out.rows) faults = 1;
    }
    const bool is_faulty = Warp::any(faults != 0);
    const std::int64_t first = is_faulty ? 0 : load_element(in.ends, {0, in.ends.cols - 1});
    for (std::int64_t row = first + block_index().x; row < in.out.rows; row += grid_size().x) {
      for (std::int64_t col = Block::thread(); col < in.out.cols; col += threads)
        store_element(in.out, is_faulty ? in.spoiled : Bits{}, {row, col});
    }
  }
};

TEGULA_KERNEL(sum_slices_bf16, SumSlices<bf16>);
TEGULA_KERNEL(sum_slices_fp16, SumSlices<fp16>);
TEGULA_KERNEL(sum_slices_int32, SumSlices<std::int8_t>);
TEGULA_KERNEL(sum_slices_fp64, SumSlices<double>);
TEGULA_KERNEL(finish_groups_16, FinishGroups<std::uint16_t>);
TEGULA_KERNEL(finish_groups_32, FinishGroups<std::uint32_t>);
TEGULA_KERNEL(finish_groups_64, FinishGroups<std::uint64_t>);

#if !TEGULA_ON_GPU
namespace {

template <class T>
Launch sum_slices_by(const Kernel& kernel, const plan::Matrix<void>& partials, int slices,
                     const plan::MatmulProblem& problem) {
  const typename SumSlices<T>::Arguments arguments{view_of<const SumOf<T>>(partials), slices, problem.batch,
                                                   linear_output<T>(problem)};
  const std::int64_t blocks = problem.batch.size() * arguments.pieces();
  return {kernel, {static_cast<unsigned>(blocks)}, arguments};
}

template <class Bits>
Launch finish_groups_by(const Kernel& kernel, const plan::MatmulProblem& problem, int processors) {
  // All ones is a NaN in every type.
  const auto spoiled = static_cast<Bits>(problem.out.dtype == DType::int32 ? 1ULL << 31U : ~0ULL);
  const auto blocks = static_cast<unsigned>(std::min<std::int64_t>(problem.m(), std::int64_t{2} * processors));
  return {kernel,
          {blocks},
          typename FinishGroups<Bits>::Arguments{
              view_of<Bits>(problem.out), {problem.batch.group_ends, 1, problem.batch.size(), 0, 1}, spoiled}};
}

Launch sum_slices(const plan::Matrix<void>& partials, int slices, const plan::MatmulProblem& problem) {
  if (partials.dtype == DType::float64) return sum_slices_by<double>(sum_slices_fp64, partials, slices, problem);
  if (partials.dtype == DType::int32) return sum_slices_by<std::int8_t>(sum_slices_int32, partials, slices, problem);
  if (problem.out.dtype == DType::float16) return sum_slices_by<fp16>(sum_slices_fp16, partials, slices, problem);
  return sum_slices_by<bf16>(sum_slices_bf16, partials, slices, problem);
}

Launch finish_groups(const plan::MatmulProblem& problem, const DeviceInfo& device) {
  switch (size_of(problem.out.dtype)) {
    case 2: return finish_groups_by<std::uint16_t>(finish_groups_16, problem, device.processors);
    case 4: return finish_groups_by<std::uint32_t>(finish_groups_32, problem, device.processors);
    default: return finish_groups_by<std::uint64_t>(finish_groups_64, problem, device.processors);
  }
}

}  // namespace
#endif

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
LastLaunches last_launches<isa::Facts::id>() {
  return {sum_slices, finish_groups};
}
#endif

}  // namespace tegula::kernels
