// What the host gives the exact kernels.
#pragma once

#include <cstdint>

#include "kernels/for_targets.hpp"
#include "plan/exact_problem.hpp"
#include "tegula/core/launch.hpp"
#include "tegula/layout/divisor.hpp"

namespace tegula::kernels {

/// Rows that are cut into pieces, each of which a block adds to the row's limbs.
struct RowPieces {
  /// A long row of a sparse matrix is found only on the device, and put on a list: once for each of its pieces.
  /// So is a point that a stencil's brick could not do.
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

template <class Terms>
struct RowsArguments {
  Terms terms;
  plan::ExactResults results;
  std::int64_t rows = 0;
  int team_bits = 0;  ///< two to this power is the lanes that share a row
  /// Whether neighbouring lanes take neighbouring rows, and not one row's neighbouring terms.
  bool is_interleaved = false;
  RowPieces pieces{};
  unsigned blocks = 0;  ///< of the launch that rounds rows, which on AMD has no register left to ask for them
};

/// A stencil's grid in bricks, each of which a block holds with its border. A thread has one place in every plane.
struct BrickArguments {
  /// With the border. A block then has 52 kB of shared memory, and AMD's gfx942 allows 64.
  static constexpr int planes = 12;

  plan::StencilTerms terms;
  void* out = nullptr;
  int line_bits = 0;           ///< two to this power is the threads along the fastest axis
  detail::Divisor along_line;  ///< bricks
  detail::Divisor along_plane;
  unsigned bricks = 0;
  RowPieces left{};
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

/// Each has this many threads, and a grid of any size will do.
inline constexpr int exact_threads = 256;

/// For one type of number and one kind of terms.
struct RowKernels {
  const Kernel* rounds = nullptr;
  const Kernel* adds_pieces = nullptr;
};

struct LimbKernels {
  const Kernel* rounds;
  const Kernel* carries;
  const Kernel* clears;
};

TEGULA_DECLARE_FOR_TARGETS(RowKernels, dense_kernels, DType dtype, bool has_products);
TEGULA_DECLARE_FOR_TARGETS(RowKernels, sparse_kernels, DType dtype);
TEGULA_DECLARE_FOR_TARGETS(RowKernels, stencil_kernels, DType dtype);
TEGULA_DECLARE_FOR_TARGETS(const Kernel&, brick_kernel, DType dtype);
TEGULA_DECLARE_FOR_TARGETS(LimbKernels, limb_kernels, DType dtype);

}  // namespace tegula::kernels
