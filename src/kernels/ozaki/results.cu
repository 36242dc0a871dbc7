// The stages after the products.

#include "kernels/each.hpp"
#include "kernels/exact/device/shared_sum.hpp"
#include "kernels/ozaki/launches.hpp"
#include "kernels/ozaki/stages/mend.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// A warp looks at some of the doubts, and takes the dot products of those that are left, one after another.
template <class K>
struct Dots {
  using T = typename K::Number;
  using Arguments = ozaki::Work;
  using Sums = SharedArray<SharedSum<T>, K::parts>;
  using Shared = SharedArray<Sums, ExactBlock::warps>;
  static constexpr int threads = exact_threads;
  static constexpr int blocks = 2;

  static TEGULA_DEVICE void run(const Arguments& arguments, Shared shared) {
    const std::int64_t count = ozaki::Doubt::count<GlobalMemory>(arguments);
    // Few doubts are spread over all the warps.
    const int lanes = count >= grid_warps() * 4 * Warp::threads ? Warp::threads : 1;
    TEGULA_ROLLED
    for (std::int64_t first = grid_warp() * lanes; first < count; first += grid_warps() * lanes) {
      const int lane = lane_afresh();
      const bool is_left = lane < lanes && first + lane < count &&
                           ozaki::Doubt::is_left<GlobalMemory>(isa::afresh(arguments), first + lane);
      each_lane_left(is_left ? lane : Warp::threads,
                     [&](int next) { dot(isa::afresh(arguments), first + next, shared[ExactBlock::warp()]); });
    }
  }

 private:
  static TEGULA_DEVICE void dot(const Arguments& in, std::int64_t index, Sums sums) {
    const ozaki::DotReader<K, GlobalMemory> reader{in};
    // AMD has no scalar registers left for what follows from the index.
    const ozaki::Doubt doubt = ozaki::Doubt::at<GlobalMemory>(in, isa::opaque(index));
    std::array<unsigned, K::parts> marks{};
    TEGULA_ROLLED
    for (int part = 0; part < K::parts; ++part) {
      const auto row = reader.row(doubt, part);
      marks.front() = marks.back();
      marks.back() = sums[part].sum(reader, row);
    }
    const int lane = lane_afresh();
    const exact::Span span =
        span_of_limbs<T>([&](int i) { return sums[0].limb(i) | sums[K::parts - 1].limb(i); }, lane);
    if (lane != 0) return;
    const ozaki::Result<K, GlobalMemory> result(isa::afresh(in.results), doubt.row, doubt.col, doubt.entry);
    result.write([&](int part) {
      const auto bits = result.ending(part).round([&](int own, int i) { return sums[own ^ part].limb(i); }, span,
                                                  exact::Limbs<T>::unit, marks);
      ozaki::swap_ends(marks);
      return bits;
    });
  }
};

// NOLINTBEGIN(*-macro-parentheses): `T` is a type
#define TEGULA_DEFINE_STAGES(name, T, parts)                                                                        \
  TEGULA_KERNEL(ozaki_rebuild_##name, Each<ozaki::Rebuild<ozaki::Kind<T, parts>, GlobalMemory>>);                   \
  TEGULA_KERNEL(ozaki_rebuild_exact_##name,                                                                         \
                Each<ozaki::Rebuild<ozaki::Kind<T, parts, true>, GlobalMemory>, 3 - parts>);                        \
  TEGULA_KERNEL(ozaki_add_back_##name, Each<ozaki::AddBack<ozaki::Kind<T, parts, true>, GlobalMemory>, 3 - parts>); \
  TEGULA_KERNEL(ozaki_dots_##name, Dots<ozaki::Kind<T, parts>>);

#define TEGULA_FIND_STAGES(name, T, parts)                                           \
  if (ozaki::is_type<T, parts>(dtype)) {                                             \
    stages.rebuild = is_exact ? &ozaki_rebuild_exact_##name : &ozaki_rebuild_##name; \
    stages.add_back = &ozaki_add_back_##name;                                        \
    stages.dots = &ozaki_dots_##name;                                                \
  }
// NOLINTEND(*-macro-parentheses)

TEGULA_IN_OZAKI_TYPES(TEGULA_DEFINE_STAGES)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
void find_result_stages<isa::Facts::id>(ozaki::Stages& stages, DType dtype, bool is_exact) {
  TEGULA_IN_OZAKI_TYPES(TEGULA_FIND_STAGES)
}
#endif

}  // namespace tegula::kernels
