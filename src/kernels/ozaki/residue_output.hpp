// The epilogue that reduces a product's sums modulo p.
#pragma once

#include <cstdint>

#include "kernels/global_memory.hpp"
#include "kernels/ozaki/launches.hpp"
#include "kernels/ozaki/stages/planes.hpp"
#include "tegula/gemm/linear_output.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The planes are groups, and the offset of a group's bias is its number. Each lane's bytes lie together, so they go
/// straight from registers in whole sectors.
struct ResidueOutput : ozaki::Reducing {
  template <AnyRegisterTile Sum>
  TEGULA_DEVICE void write(const Sum& sum, const OutputPlace& place) const {
    using Parts = Pieces<Sum, 32>;
    using Bytes = isa::Run<std::uint32_t, Sum::Fragment::elements / 4>;
    const ozaki::Reduction reduce = reductions[place.entry.bias];
    TEGULA_ROLLED
    for (int index = 0; index < Parts::count; ++index) {
      const auto piece = Parts::get(sum, index);
      const Corner corner = place.corner + Parts::corner(index);
      const std::int64_t first = corner.col / ozaki::fragment_side;
      Bytes* const to = reinterpret_cast<Bytes*>(planes) +
                        ((corner.row / ozaki::fragment_side * across + first) * Warp::threads + Warp::thread());
      TEGULA_UNROLL
      for (int col = 0; col < Parts::Piece::across; ++col) {
        if (corner.row >= place.row_end || first + col >= across) continue;
        Bytes bytes{};
        TEGULA_UNROLL
        for (int word = 0; word < Sum::Fragment::elements / 4; ++word) {
          const auto element = [&](int i) { return static_cast<std::int32_t>(piece.fragment(0, col)[4 * word + i]); };
          bytes.values[word] =
              ozaki::reduced<GlobalMemory>(*this, reduce, element, &to[col * Warp::threads].values[word]);
        }
        GlobalMemory::store(to + col * Warp::threads, bytes);
      }
    }
  }
};

#if !TEGULA_ON_GPU
/// Products of planes, as a main loop takes them.
template <class T>
struct PlaneOperands {
  explicit PlaneOperands(const ozaki::Products& in)
      : a{reinterpret_cast<const T*>(in.a), std::int64_t{in.planes} * in.m, in.k, in.k, 1},
        b{reinterpret_cast<const T*>(in.b), in.n, in.k, in.k, 1},
        batch{.axes = {{{in.planes, {.b = std::int64_t{in.n} * in.k, .bias = 1}}}}, .rank = 1, .group_ends = in.ends} {}

  GlobalView<const T> a;
  GlobalView<const T> b;
  Batch batch;
};
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
