#pragma once

#include <concepts>

#include "tegula/gemm/config.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// One consumer's share of an output tile.
template <GemmConfig config>
using GemmSum = RegisterTile<float, config.rows / config.consumers, config.cols, WarpGroup>;

/// What becomes of a product's sums. Each consumer thread makes one, from the kernel's arguments, the block's shared
/// storage and the index of its warp among the consumers' warps.
///
///   finish(sum, corner)          takes a finished sum. It may keep some of the work for later, but not the sum itself.
///   finish.advance(step, steps)  is called at every step of k, while the matrix unit is busy: the time for that work.
///   finish.close()               does all that is left, before the block ends.
template <class Epilogue, class Sum>
concept GemmEpilogue =
    std::constructible_from<Epilogue, const typename Epilogue::Arguments&, typename Epilogue::Shared, int> &&
    requires(Epilogue finish, const Sum& sum, Corner corner) {
      finish(sum, corner);
      finish.advance(0, 1);
      finish.close();
    };

}  // namespace TEGULA_TARGET
}  // namespace tegula
