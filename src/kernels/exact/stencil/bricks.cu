// A stencil in fixed point. The points of a brick share one unit, and the weights another, so each number is taken
// apart once and a term is only multiplications. A result that needs a number which does not fit is left on a list.

#include "kernels/exact/device/shared_items.hpp"
#include "kernels/exact/stencil/brick_grid.hpp"
#include "kernels/exact/stencil/fixed.hpp"
#include "kernels/exact/stencil/shared_taps.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class T>
class Bricks {
  using Bits = typename exact::Ieee<T>::Bits;
  using Fixed = kernels::Fixed<T>;
  using Values = typename Fixed::Values;
  using Columns = typename Fixed::Columns;
  using Sums = typename Fixed::Sums;
  using Results = BrickResults<Bits>;
  using Pair = std::array<std::int32_t, 2>;
  static constexpr int planes = BrickArguments::planes;
  static constexpr int plane_room = BrickArguments::plane_room;
  static constexpr int together = BrickArguments::together;

 public:
  using Arguments = BrickArguments;
  static constexpr int threads = exact_threads;
  static constexpr int blocks = 3;

  struct Shared {
    SharedItems<Values, planes * plane_room> points;
    SharedItems<Values, exact::Tap::most> weights;
    /// For each weight, its point's place from the corner of the stencil, and its first digit. Each is read a tap
    /// early, so there is one more.
    SharedItems<Pair, exact::Tap::most + 1> places;
    SharedItems<std::array<std::uint32_t, 2>, ExactBlock::warps> heights;
    SharedTaps taps;
  };

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const Weights weights = fix_weights(in, shared);
    if (weights.taps == 0 || !weights.scale.all_fit) return leave_all(in.left);

    // The places past the threads' own are halved, for the registers' sake.
    static_assert(plane_room <= threads + threads / 2 && planes % 2 == 0);
    const auto thread = static_cast<int>(ExactBlock::thread());
    const Stack stack(in);
    const Pillar<Bits, planes> own(in, stack, thread, 0);
    const Pillar<Bits, planes / 2> more(in, stack, threads + thread / 64 * 32 + thread % 32,
                                        thread / 32 % 2 * (planes / 2));
    Results mine(in, stack);
    TEGULA_ROLLED
    for (int depth = stack.first; depth < stack.end; depth += in.size[2] * in.fold) {
      const Scale points = fix_points(isa::afresh(in), own, more, depth, shared);
      const int unit = weights.scale.unit + points.unit - Fixed::doublings;
      const unsigned zeros = round_all(isa::afresh(in), mine, depth, unit, weights, shared);
      if ((zeros != 0 || !points.all_fit) &&
          !inspect(isa::afresh(in), depth, mine.end, points.all_fit, zeros, weights.taps, shared))
        mine.end = 0;
    }
  }

 private:
  struct Scale {
    int unit;
    bool all_fit;
  };

  struct Weights {
    Scale scale;
    int taps;
    bool have_first_digits;
  };

  /// The largest height, and the least of any number but zero.
  struct Heights {
    std::uint32_t most = 0;
    std::uint32_t least = ~0U;
  };

  /// It also waits until every thread has done with the last brick.
  static TEGULA_DEVICE Heights over_block(Heights mine, Shared shared) {
    const std::array warps{isa::most_in_warp(mine.most, {}), isa::most_in_warp(~mine.least, {})};
    if (Warp::thread() == 0) shared.heights.put(static_cast<int>(ExactBlock::thread()) / Warp::threads, warps);
    sync_block();
    const auto theirs = shared.heights.at(Warp::thread() % ExactBlock::warps);
    return {isa::most_in_warp(theirs[0], {}), ~isa::most_in_warp(theirs[1], {})};
  }

  static TEGULA_DEVICE Weights fix_weights(const Arguments& in, Shared shared) {
    const int taps = shared.taps.template gather<T>(in.terms);
    const int mine = ExactBlock::thread();
    exact::Tap tap{};
    if (mine < taps) tap = shared.taps[mine];
    const std::uint32_t height = Fixed::height_of(static_cast<Bits>(tap.weight));
    const Heights heights = over_block(mine < taps ? Heights{height, height} : Heights{}, shared);
    const Fixed fixed = Fixed::for_weights(heights.most, taps);
    if (mine < taps) {
      const auto [values, first_digit] = fixed.weight(static_cast<Bits>(tap.weight));
      const auto from_corner = [&](int axis) { return tap.step(axis) + in.terms.axes[axis].width / 2; };
      shared.weights.put(mine, values);
      shared.places.put(
          mine,
          {from_corner(0) + from_corner(1) * static_cast<int>(in.pitch) + from_corner(2) * plane_room, first_digit});
    }
    if (mine == taps) shared.places.put(mine, {});
    sync_block();
    int first_digits = 0;
    TEGULA_ROLLED
    for (int i = Warp::thread(); i < taps; i += Warp::threads) first_digits |= shared.places.at(i)[1];
    return {{fixed.unit(), fixed.fits(heights.least)}, static_cast<int>(uniform(taps)), any_lane(first_digits != 0)};
  }

  template <class Own, class More>
  static TEGULA_DEVICE Scale fix_points(const Arguments& in, const Own& own, const More& more, int depth,
                                        Shared shared) {
    typename Own::Points own_points;
    typename More::Points more_points;
    const auto each_pillar = [&](const auto& visit) {
      if (own.exists()) visit(own, own_points);
      if (more.exists()) visit(more, more_points);
    };
    const auto each_point = [&](const auto& visit) {
      each_pillar([&]<std::size_t Count>(const auto& pillar, const std::array<Bits, Count>& points) {
        exact::each_index<Count>([&](int i) { visit(points[i], pillar.index(i)); });
      });
    };
    own.load(own_points, in, depth);
    more.load(more_points, in, depth);

    Heights mine;
    each_point([&](Bits point, int /*index*/) {
      mine = {exact::greater(mine.most, Fixed::height_of(point)), exact::lesser(mine.least, Fixed::height_of(point))};
    });
    const std::uint32_t lowest = mine.least;
    if (lowest <= Fixed::height_of(0)) {
      mine.least = ~0U;
      each_point([&](Bits point, int /*index*/) {
        if (point << 1U != 0) mine.least = exact::lesser(mine.least, Fixed::height_of(isa::opaque(point)));
      });
    }
    const Heights heights = over_block(mine, shared);
    const Fixed fixed = Fixed::for_points(heights.most);

    each_point([&](Bits point, int index) { shared.points.put(index, fixed.point(point)); });
    if (!fixed.fits(lowest)) {
      each_point([&](Bits point, int index) {
        if (!fixed.fits(Fixed::height_of(isa::opaque(point)))) shared.points.put(index, Fixed::other_point(point));
      });
    }
    sync_block();
    return {fixed.unit(), fixed.fits(heights.least)};
  }

  /// Of the stencils whose corners are at `corner`, and at that place of the next planes.
  static TEGULA_DEVICE std::array<Sums, together> sum(int corner, const Weights& weights, Shared shared) {
    std::array<Sums, together> sums{};
    int next = shared.places.at(0)[0];
    const auto add_tap = [&](int tap) {
      const Values weight = shared.weights.at(tap);
      const int place = corner + next;
      next = shared.places.at(tap + 1)[0];
      exact::each_index<together>([&](int i) { sums[i].add(shared.points.at(place + i * plane_room), weight); });
    };
    add_tap(0);
    TEGULA_ROLLED
    for (int tap = 1; tap < weights.taps; ++tap) add_tap(tap);

    if (weights.have_first_digits) {
      TEGULA_ROLLED
      for (int tap = 0; tap < weights.taps; ++tap) {
        const Pair place = shared.places.at(tap);
        if (place[1] == 0) continue;
        exact::each_index<together>(
            [&](int i) { sums[i].add(shared.points.at(corner + place[0] + i * plane_room), place[1]); });
      }
    }
    return sums;
  }

  /// Stores results as if all points had fitted and no zero were negative. Gives a bit for each plane's that is zero.
  static TEGULA_DEVICE unsigned round_all(const Arguments& in, const Results& mine, int depth, int unit,
                                          const Weights& weights, Shared shared) {
    const bool are_normal = Columns::template are_large_normal<T>(unit);
    unsigned zeros = 0;
    TEGULA_ROLLED
    for (int plane = 0; plane < in.size[2] && depth < mine.end; plane += together) {
      const std::array<Sums, together> sums = sum(mine.corner + plane * plane_room, weights, shared);
      Bits* out = mine.out + isa::opaque(depth) * in.terms.axes[2].out_stride;
      exact::each_index<together>([&](int i) {
        Columns columns = sums[i].columns();
        columns.carry();
        Bits result = columns.template nearest_to_large<T>(unit);
        if (!are_normal || !columns.is_large()) [[unlikely]] {
          const auto whole = columns.template joined<sizeof(T) / 2 + 2>();
          result = whole.is_zero() ? 0 : whole.template nearest<T>(unit);
          if (whole.is_zero()) zeros |= 1U << (plane + i);
        }
        if (depth < mine.end) GlobalMemory::store(out, result);
        out = exact::next<GlobalMemory>(out, in.out_plane_bytes);
        depth += in.fold;
      });
    }
    return zeros;
  }

  /// Gives zeros their signs, and leaves on the list what needs a point that did not fit. False if that is full.
  static TEGULA_DEVICE bool inspect(const Arguments& in, int depth, int end, bool all_fit, unsigned zeros, int taps,
                                    Shared shared) {
    const Results mine(in, Stack(in));
    const auto& [x, y, z] = in.terms.axes;
    TEGULA_ROLLED
    for (int plane = 0; plane < in.size[2] && depth < end; ++plane, depth += in.fold) {
      bool is_minus_zero = (zeros >> plane & 1U) != 0;
      bool is_sound = true;
      TEGULA_ROLLED
      for (int tap = 0; tap < taps && (is_minus_zero || !all_fit); ++tap) {
        const Values point = shared.points.at(mine.corner + plane * plane_room + shared.places.at(tap)[0]);
        const bool is_negative = (shared.taps[tap].weight & exact::Ieee<T>::sign) != 0;
        is_sound &= point[0] != Fixed::unfit;
        is_minus_zero &= is_negative ? (point[0] | point[1] | point.back()) == 0 : point[0] == Fixed::minus_zero;
      }
      if (is_minus_zero) GlobalMemory::store(mine.out + depth * z.out_stride, Bits{exact::Ieee<T>::sign});
      if (is_sound) continue;
      const std::int64_t place = isa::atomic_add(in.left.listed, std::int64_t{1}, {});
      if (place >= in.left.room) return false;
      GlobalMemory::store(in.left.rows + place, mine.number + x.extent * y.extent * (depth + mine.ahead));
    }
    return true;
  }

  static TEGULA_DEVICE void leave_all(const RowList& list) {
    if (block_index().x == 0 && ExactBlock::thread() == 0) isa::atomic_add(list.listed, list.room + 1, {});
  }
};

TEGULA_KERNEL(exact_bricks_f32, Bricks<float>);
TEGULA_KERNEL(exact_bricks_f64, Bricks<double>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
const Kernel& brick_kernel<isa::Facts::id>(DType dtype) {
  return dtype == DType::float32 ? exact_bricks_f32 : exact_bricks_f64;
}
#endif

}  // namespace tegula::kernels
