#include "kernels/fft/host/launches.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "kernels/fft/host/lengths.hpp"
#include "kernels/patch.hpp"
#include "plan/axes.hpp"
#include "plan/room.hpp"
#include "runtime/backend.hpp"
#include "runtime/settings.hpp"

namespace tegula::fft {
namespace {

using plan::Axes;
using plan::batch_of;
using plan::each_box;
using plan::entries_in;
using plan::FftProblem;
using Divisor = FftProblem::Divisor;

constexpr std::int64_t point_bytes = sizeof(Point);
/// Of lines or points, so that a kernel counts them in 32 bits.
constexpr std::int64_t most_in_a_launch = std::int64_t{1} << 30;
/// Enough to keep any chip busy.
constexpr std::int64_t most_room = std::int64_t{256} << 20;

Scale scale_for(Divisor divisor, std::int64_t length) {
  if (divisor == Divisor::one) return {};
  const auto n = static_cast<std::uint64_t>(length);
  const int bits = std::bit_width(n) - 1;
  if (divisor == Divisor::points)
    return {Factor::of(static_cast<std::int64_t>(((detail::Uint128{one} << bits) + n / 2) / n)), -bits};
  // The root of 2¹²⁴·4^(bits/2)/n, by its bits. The dividend is too long to be taken in one piece.
  const detail::Uint128 top = detail::Uint128{1} << (84 + bits / 2 * 2);
  const detail::Uint128 square = (top / n << 40U) + (top % n << 40U) / n;
  std::uint64_t root = 0;
  for (std::uint64_t bit = one; bit > 0; bit /= 2)
    root |= detail::Uint128{root | bit} * (root | bit) <= square ? bit : 0;
  return {Factor::of(static_cast<std::int64_t>(root)), -(bits / 2)};
}

Side packed(const Side& side) { return {.data = side.data, .is_aligned = side.is_aligned, .is_packed = true}; }

/// Lines in memory: where the first is, and the strides along them and along each axis of their batch.
struct Lines {
  Side side;
  std::int64_t step = 1;
  std::vector<std::int64_t> strides{};
};

/// Makes the launches for the lines along one axis.
class AxisPlanner {
 public:
  AxisPlanner(const Route& route, runtime::Backend& backend, std::int64_t cap, std::byte* workspace)
      : route_(route), backend_(&backend), cap_(cap), room_(workspace), only_sizes_(workspace == nullptr) {}

  /// In the batch, `a` is `from` and `out` is `to`. Without a workspace it only finds its size. The tables lie at its
  /// start, so it `has_tables` after an axis of the same length.
  void transform(const Side& from, const Side& to, const FftProblem::Axis& axis, const Axes& batch, Divisor divisor,
                 bool has_tables) {
    const bool is_direct = prepare(axis.count);
    const std::int64_t length = is_direct ? axis.count : padded_length(axis.count);
    if (!is_direct) prepare(length);
    const Chirps chirps = is_direct ? Chirps{} : Chirps{take(axis.count), take(length), axis.count, length};

    const int buffers = !is_direct ? 2 : tables_.size() > 1 && from.data == to.data ? 1 : 0;
    const std::int64_t fitting =
        (cap_ - room_.used() - 512) / std::max<std::int64_t>(buffers * length * point_bytes, 1);
    const std::int64_t most =
        buffers == 0 ? entries_in(batch) : std::clamp<std::int64_t>(fitting, 1, entries_in(batch));
    const Side first = buffers > 0 ? take(most * length) : Side{};
    const Side second = buffers > 1 ? take(most * length) : Side{};
    if (only_sizes_) return;

    if (!has_tables) fill_tables(chirps, first);
    each_box(batch, most, [&](const Axes& box, BatchOffsets at) {
      Lines source{from.shifted(at.a), axis.from_stride};
      Lines target{to.shifted(at.out), axis.to_stride};
      counts_.clear();
      for (const auto& [count, stride] : box) {
        counts_.push_back(count);
        source.strides.push_back(stride.a);
        target.strides.push_back(stride.out);
      }
      if (is_direct) return passes(source, buffers > 0 ? dense(first, length, target) : target, target, divisor);
      convolve(source, dense(first, length, target), dense(second, length, target), target, chirps, divisor);
    });
  }

  [[nodiscard]] std::size_t workspace_bytes() const { return room_.used(); }
  std::vector<Launch> launches() && { return std::move(launches_); }

 private:
  Side take(std::int64_t points) {
    return {.data = reinterpret_cast<std::int64_t*>(room_.take(points * point_bytes)), .is_packed = true};
  }

  /// Finds room for the tables of each pass, if the length can be cut into passes.
  bool prepare(std::int64_t length) {
    for (const Shape& shape : passes_for(length, route_.has_residues)) {
      Tables tables{.shape = shape, .turning = {}, .digits = route_.digits};
      if (length > shape.length) tables.turning = {length, static_cast<int>(std::bit_width<std::uint64_t>(length)) / 2};
      length /= shape.length;
      tables.twiddles = reinterpret_cast<Twiddle*>(room_.take(shape.twiddle_count * point_bytes));
      tables.places = reinterpret_cast<Place*>(room_.take(shape.length * std::int64_t{sizeof(Place)}));
      tables.turns = reinterpret_cast<Point*>(room_.take(tables.turning.count() * point_bytes));
      if (route_.has_residues) {
        tables.matrices = room_.take(std::int64_t{shape.round_count} * round_bytes(route_.digits));
        tables.spots =
            reinterpret_cast<Spots*>(room_.take(std::int64_t{sizeof(Spots)} * shape.round_count * most_tiles));
        tables.weights = reinterpret_cast<Weights*>(room_.take(sizeof(Weights)));
      }
      tables_.push_back(tables);
    }
    return !tables_.empty();
  }

  /// `room` holds a padded line.
  void fill_tables(const Chirps& chirps, const Side& room) {
    for (const Tables& tables : tables_) each(route_.kernels.fill_tables, tables.count(), tables);
    if (chirps.length == 0) return;
    each(route_.kernels.fill_chirps, chirps.padded, Chirps{chirps.chirp, room, chirps.length, chirps.padded});
    passes({room}, {chirps.filter}, {chirps.filter}, Divisor::points);
  }

  /// Room for the box's lines, in the order that `like` has its axes.
  [[nodiscard]] Lines dense(const Side& side, std::int64_t length, const Lines& like) const {
    Lines lines{side, 1, std::vector<std::int64_t>(counts_.size())};
    std::int64_t stride = 1;
    for (const bool is_inner : {true, false}) {
      for (std::size_t axis = 0; axis < counts_.size(); ++axis) {
        if (is_inner == (std::abs(like.strides[axis]) < std::abs(like.step)))
          lines.strides[axis] = std::exchange(stride, stride * counts_[axis]);
      }
      if (is_inner) lines.step = std::exchange(stride, stride * length);
    }
    return lines;
  }

  [[nodiscard]] Axes box_between(const Lines& from, const Lines& to) const {
    Axes axes;
    for (std::size_t axis = 0; axis < from.strides.size(); ++axis)
      axes.push_back({counts_[axis], {.a = from.strides[axis], .out = to.strides[axis]}});
    return axes;
  }

  /// Bailey's steps. A point's index has a digit for each pass, the first pass's highest. That pass reverses their
  /// order as it writes to `through`, so the others work in place, and leave the results in their natural order.
  void passes(const Lines& from, const Lines& through, const Lines& to, Divisor divisor) {
    const std::size_t count = tables_.size();
    std::vector<std::int64_t> below(count + 1, 1);
    for (std::size_t i = 0; i < count; ++i) below[i + 1] = below[i] * tables_[i].shape.length;
    const auto above = [&](std::size_t digit) { return below[count] / below[digit + 1]; };
    const Lines between{packed(through.side), through.step, through.strides};

    for (std::size_t i = 0; i < count; ++i) {
      const Lines& source = i == 0 ? from : between;
      const Lines& target = i + 1 == count ? to : between;
      const auto from_stride = [&](std::size_t digit) { return source.step * (i == 0 ? above(digit) : below[digit]); };
      Axes axes = box_between(source, target);
      for (std::size_t digit = 0; digit < count; ++digit) {
        const BatchOffsets stride{
            .a = from_stride(digit), .out = target.step * below[digit], .bias = digit > i ? above(digit) : 0};
        if (digit != i) axes.push_back({tables_[digit].shape.length, stride});
      }
      pass({.tables = tables_[i],
            .from = source.side,
            .to = target.side,
            .from_step = from_stride(i),
            .to_step = target.step * below[i],
            .lines = {},
            .scale = scale_for(divisor, tables_[i].shape.length)},
           axes);
    }
  }

  void pass(const Pass& whole, const Axes& axes) {
    const Kernel& kernel = route_.kernels.for_lines_of(whole.tables.shape);
    // A block that ends is followed by one that is about so far ahead. L2 has no room for a longer lead.
    const int blocks_ahead = backend_->resident_blocks(kernel) * 11 / 12;
    each_box(plan::simplified(axes), most_in_a_launch, [&](const Axes& box, BatchOffsets at) {
      Pass part = whole;
      part.blocks_ahead = blocks_ahead;
      part.from = whole.from.shifted(at.a);
      part.to = whole.to.shifted(at.out);
      part.lines = batch_of(box);
      part.first_number = at.bias;
      part.line_count = static_cast<unsigned>(entries_in(box));
      part.reads_across = !box.empty() && std::abs(box[0].stride.a) < std::abs(whole.from_step);
      part.writes_across = !box.empty() && std::abs(box[0].stride.out) < std::abs(whole.to_step);
      launches_.emplace_back(kernel, Grid{ceil_div(part.line_count, part.tables.shape.block_lines())}, part);
    });
  }

  /// Bluestein's algorithm. The transform back is one between two conjugations, and the filter is held conjugated.
  void convolve(const Lines& from, const Lines& first, const Lines& second, const Lines& to, const Chirps& chirps,
                Divisor divisor) {
    multiply(from, first, chirps.padded, {.factors = chirps.chirp, .length = chirps.length});
    passes(first, second, second, Divisor::one);
    multiply(second, second, chirps.padded, {.factors = chirps.filter, .length = chirps.padded, .conjugates = true});
    passes(second, first, first, Divisor::one);
    multiply(first, to, chirps.length,
             {.factors = chirps.chirp,
              .length = chirps.length,
              .conjugates = true,
              .scale = scale_for(divisor, chirps.length)});
  }

  void multiply(const Lines& from, const Lines& to, std::int64_t written, Products products) {
    Axes axes = box_between(from, to);
    axes.push_back({written, {.a = from.step, .out = to.step, .bias = 1}});
    each_box(plan::simplified(axes), most_in_a_launch, [&](const Axes& box, BatchOffsets at) {
      products.from = from.side.shifted(at.a);
      products.to = to.side.shifted(at.out);
      products.points = batch_of(box);
      products.first_number = at.bias;
      each(route_.kernels.multiply, entries_in(box), products);
    });
  }

  template <class Arguments>
  void each(const Kernel* stage, std::int64_t count, const Arguments& arguments) {
    launches_.emplace_back(*stage, kernels::Patch::grid(count, backend_->info()), arguments);
  }

  Route route_;
  runtime::Backend* backend_;
  std::int64_t cap_;  ///< of the workspace
  plan::Room room_;
  bool only_sizes_;
  std::vector<Tables> tables_;
  std::vector<std::int64_t> counts_;  ///< of the box in hand
  std::vector<Launch> launches_;
};

Side side_of(const void* data, bool is_real, bool conjugates) {
  // NOLINTNEXTLINE(*-const-cast): a kernel's arguments do not tell what is only read
  return {static_cast<std::int64_t*>(const_cast<void*>(data)), is_real,
          !is_real && reinterpret_cast<std::uintptr_t>(data) % point_bytes == 0, conjugates};
}

}  // namespace

std::vector<std::size_t> axes_in_turn(const FftProblem& problem) {
  std::vector<std::size_t> order;
  for (std::size_t axis = 0; axis < problem.rank; ++axis) {
    if (problem.axes()[axis].is_transformed) order.push_back(axis);
  }
  const std::size_t any = order.back();
  std::erase_if(order, [&](std::size_t axis) { return problem.axes()[axis].count == 1; });
  if (order.empty()) return {any};
  std::ranges::reverse(order);
  return order;
}

plan::Plan plan_for(const FftProblem& problem, const Route& route, runtime::Backend& backend) {
  const std::vector<std::size_t> order = axes_in_turn(problem);
  // Another thread may change the limit between the sizing and the launches.
  const auto cap = static_cast<std::int64_t>(std::min<std::size_t>(runtime::workspace_cap(backend.info()), most_room));
  std::vector<plan::Plan> plans;
  std::int64_t last_length = 0;
  for (const std::size_t along : order) {
    const bool is_first = along == order.front();
    const Side out = side_of(problem.to, false, problem.conjugates_to);
    const Side to = along == order.back() ? out : packed(out);
    const Side from = is_first ? side_of(problem.from, problem.is_from_reals, problem.conjugates_from) : packed(out);
    FftProblem::Axis line;
    Axes batch;
    for (std::size_t axis = 0; axis < problem.rank; ++axis) {
      FftProblem::Axis here = problem.axes()[axis];
      if (!is_first) here.from_stride = here.to_stride;
      if (axis == along) line = here;
      if (axis != along) batch.push_back({here.count, {.a = here.from_stride, .out = here.to_stride}});
    }
    const bool has_tables = std::exchange(last_length, line.count) == line.count;
    const auto planned = [=, &backend, batch = plan::simplified(batch),
                          divisor = problem.divisor](std::byte* workspace) {
      AxisPlanner planner(route, backend, cap, workspace);
      planner.transform(from, to, line, batch, divisor, has_tables);
      return planner;
    };
    plans.push_back(
        {planned(nullptr).workspace_bytes(), [=](std::byte* workspace) { return planned(workspace).launches(); }});
  }
  return plan::in_sequence(std::move(plans));
}

}  // namespace tegula::fft
