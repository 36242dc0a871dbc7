// What the host gives the exact kernels.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/for_targets.hpp"
#include "plan/exact_problem.hpp"
#include "tegula/core/launch.hpp"
#include "tegula/layout/divisor.hpp"

namespace tegula::kernels {

/// The most of each factor in a piece. With more, the blocks would end too far apart.
inline constexpr int piece_bytes = 128 << 10;
/// Past this a sparse row goes in pieces. A warp needs tens of microseconds for it, as each load waits for an index.
inline constexpr int longest_sparse_row = 4096;
/// A lane's terms in a tile of the scans. It is odd, so that lanes which read them in step use different banks.
inline constexpr int scan_share = 9;

/// Rows that are cut into pieces, each of which a block adds to the row's limbs.
struct RowPieces {
  /// A long row of a sparse matrix is found only on the device, and put on a list: once for each of its pieces.
  struct alignas(16) Listed {
    std::int64_t row;    ///< −1 for none
    std::int64_t first;  ///< the row's first place on the list, which is also that of its limbs
  };

  std::int64_t length = 0;
  std::int64_t in_row = 1;  ///< without a list
  std::int64_t count = 0;   ///< with a list, the most that it holds
  std::int64_t* limbs = nullptr;
  Listed* list = nullptr;
  std::int64_t* listed = nullptr;  ///< how many places have been asked for
};

/// Rows that are cut into parts, each of which a team has summed in a window.
struct RowParts {
  static constexpr int bytes = 32;

  void* sums = nullptr;
  int in_row = 0;
  int length = 0;
  std::array<std::int64_t, 2> steps{};  ///< in bytes, from one of a lane's factors to its next
  bool are_contiguous = false;          ///< and a whole warp has each
};

/// The rows that one launch leaves to the next. That takes all of them if there is no list, or if it has overflowed.
struct RowList {
  std::int64_t* rows = nullptr;
  std::int64_t* listed = nullptr;  ///< how many places have been asked for
  std::int64_t room = 0;
};

struct TeamShape {
  int bits = 0;  ///< two to this power is the lanes that share a row
  /// Whether neighbouring lanes take neighbouring rows, and not one row's neighbouring terms.
  bool is_interleaved = false;
};

template <class Terms>
struct RowsArguments {
  Terms terms;
  plan::ExactResults results;
  std::int64_t rows = 0;
  TeamShape teams{};
  RowPieces pieces{};
  RowParts parts{};
  RowList left{};
  unsigned blocks = 0;  ///< of the launch that rounds rows, which on AMD has no register left to ask for them
};

/// A stencil's grid in bricks, each of which a block holds with its border. A block has a stack of them along the last
/// axis.
struct BrickArguments {
  /// Both count the border. A block then has 60 of the 64 KiB of shared memory that AMD's gfx942 allows.
  static constexpr int planes = 10;
  static constexpr int plane_room = 352;
  /// A thread sums so many results at once, for which it reads each weight once.
  static constexpr int together = 4;

  plan::StencilTerms terms;
  void* out = nullptr;
  /// How far the planes are apart on the last axis. Over 1, the grid is one line along that axis, and a plane is a
  /// piece of it.
  int fold = 1;
  std::int64_t plane_bytes = 0;
  std::int64_t out_plane_bytes = 0;
  std::array<int, 3> size{};  ///< in results
  int line_bits = 0;          ///< two to this power is the first of those
  detail::Divisor pitch{};    ///< a line's points
  int plane_points = 0;
  detail::Divisor along_line{};  ///< stacks
  detail::Divisor along_plane{};
  int stack_depth = 0;
  RowList left{};
};

/// Rounds the limbs of `pieces`' rows. Where the results are limbs, it adds those to them, if there are any, and
/// carries.
struct LimbArguments {
  plan::ExactResults results;
  RowPieces pieces;
  bool finds_limbs_by_offset = false;  ///< as an accumulator's own are; else they are in the order of the rows
};

struct ClearArguments {
  std::int64_t* words;
  std::int64_t count;
};

/// In a block of each but the scans, which have one warp.
inline constexpr int exact_threads = 256;

/// For one type of number and one kind of terms.
struct RowKernels {
  const Kernel* rounds = nullptr;
  const Kernel* adds_pieces = nullptr;
  const Kernel* sums_parts = nullptr;
};

struct LimbKernels {
  const Kernel* rounds;
  const Kernel* carries;
  const Kernel* clears;
};

TEGULA_DECLARE_FOR_TARGETS(RowKernels, dense_kernels, DType dtype, bool has_products);
TEGULA_DECLARE_FOR_TARGETS(RowKernels, sparse_kernels, DType dtype);
TEGULA_DECLARE_FOR_TARGETS(const Kernel&, scan_kernel, DType dtype);
TEGULA_DECLARE_FOR_TARGETS(RowKernels, stencil_kernels, DType dtype);
TEGULA_DECLARE_FOR_TARGETS(const Kernel&, brick_kernel, DType dtype);
TEGULA_DECLARE_FOR_TARGETS(LimbKernels, limb_kernels, DType dtype);

}  // namespace tegula::kernels
