// The small launches before and after the sums of pieces. A warp takes a row.

#include "kernels/exact/device/shared_sum.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

struct ClearWords {
  using Arguments = ClearArguments;
  struct Shared {};
  static constexpr int threads = exact_threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    for (std::int64_t i = grid_warp() * Warp::threads + Warp::thread(); i < in.count; i += grid_warps() * Warp::threads)
      isa::store_global(in.words + i, std::int64_t{0}, {});
  }
};

template <class T>
struct RoundLimbs {
  using Limbs = exact::Limbs<T>;
  using Arguments = LimbArguments;
  struct Shared {};
  static constexpr int threads = exact_threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    const RowPieces& pieces = in.pieces;
    const std::int64_t count = pieces.list != nullptr ? count_of(pieces) : in.results.rows.size();
    TEGULA_ROLLED
    for (std::int64_t place = grid_warp(); place < count; place += grid_warps()) {
      const auto [row, first] =
          pieces.list != nullptr ? GlobalMemory::load(pieces.list + place) : RowPieces::Listed{place, place};
      if (row < 0 || first != place) continue;
      const BatchOffsets at = exact::offsets_of(in.results.rows, row);
      const std::int64_t* limbs = pieces.limbs + (in.finds_limbs_by_offset ? at.a : place) * Limbs::count;
      const auto limb = [limbs](int i) { return GlobalMemory::load(limbs + i); };
      round_limbs<T>(limb, Limbs::marks(limb), in.results, at.out, at.bias);
    }
  }
};

/// A carry goes through the limbs one by one, so they are brought near first.
template <class T>
struct CarryLimbs {
  using Limbs = exact::Limbs<T>;
  using Arguments = LimbArguments;
  using Shared = SharedArray<SharedTile<std::uint8_t, 16, 128>, ExactBlock::warps>;
  static constexpr int threads = exact_threads;

  static_assert(8 * Limbs::count <= Shared::stride);

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const isa::SharedAddress near = shared[ExactBlock::warp()].address();
    const auto get = [near](int i) { return isa::load_shared<std::int64_t>(near + 8 * i, {}); };
    const auto set = [near](int i, std::int64_t limb) { isa::store_shared(near + 8 * i, limb, {}); };
    TEGULA_ROLLED
    for (std::int64_t row = grid_warp(); row < in.results.rows.size(); row += grid_warps()) {
      const BatchOffsets at = exact::offsets_of(in.results.rows, row);
      std::int64_t* limbs = static_cast<std::int64_t*>(in.results.out) + at.out * Limbs::count;
      for (int i = Warp::thread(); i < Limbs::count; i += Warp::threads) {
        const std::int64_t more =
            in.finds_limbs_by_offset ? GlobalMemory::load(in.pieces.limbs + (at.a * Limbs::count + i)) : 0;
        set(i, detail::wrapping_add(GlobalMemory::load(limbs + i), more));
      }
      Warp::sync();
      if (Warp::thread() == 0) Limbs::carry(get, set);
      Warp::sync();
      for (int i = Warp::thread(); i < Limbs::count; i += Warp::threads) isa::store_global(limbs + i, get(i), {});
    }
  }
};

TEGULA_KERNEL(exact_clear, ClearWords);
TEGULA_KERNEL(exact_round_f32, RoundLimbs<float>);
TEGULA_KERNEL(exact_round_f64, RoundLimbs<double>);
TEGULA_KERNEL(exact_carry_f32, CarryLimbs<float>);
TEGULA_KERNEL(exact_carry_f64, CarryLimbs<double>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
LimbKernels limb_kernels<isa::Facts::id>(DType dtype) {
  if (dtype == DType::float32) return {&exact_round_f32, &exact_carry_f32, &exact_clear};
  return {&exact_round_f64, &exact_carry_f64, &exact_clear};
}
#endif

}  // namespace tegula::kernels
