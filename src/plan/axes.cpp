#include "plan/axes.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <utility>

namespace tegula::plan {
namespace {

bool continues(const Batch::Axis& inner, const Batch::Axis& outer) {
  return std::ranges::all_of(std::array{&BatchOffsets::a, &BatchOffsets::b, &BatchOffsets::out, &BatchOffsets::bias},
                             [&](auto matrix) { return outer.stride.*matrix == inner.count * (inner.stride.*matrix); });
}

}  // namespace

Axes simplified(Axes axes) {
  if (std::ranges::find(axes, 0, &Batch::Axis::count) != axes.end()) return {{0, {}}};
  std::erase_if(axes, [](const Batch::Axis& axis) { return axis.count == 1; });
  std::ranges::sort(axes, {}, [](const Batch::Axis& axis) {
    return std::pair(std::max(std::abs(axis.stride.a), std::abs(axis.stride.b)), std::abs(axis.stride.out));
  });
  Axes joined;
  for (const Batch::Axis& axis : axes) {
    if (!joined.empty() && continues(joined.back(), axis)) {
      joined.back().count *= axis.count;
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

std::int64_t entries_in(const Axes& axes) {
  return std::transform_reduce(axes.begin(), axes.end(), std::int64_t{1}, std::multiplies{},
                               std::mem_fn(&Batch::Axis::count));
}

void each_box(Axes axes, std::int64_t most, const std::function<void(const Axes&, BatchOffsets)>& visit,
              BatchOffsets first) {
  const bool has_too_many_axes = axes.size() > Batch{}.axes.size();
  if (entries_in(axes) <= most && !has_too_many_axes) return visit(axes, first);
  const auto [count, stride] = axes.back();
  const std::int64_t each = has_too_many_axes ? 1 : std::max<std::int64_t>(most / (entries_in(axes) / count), 1);
  axes.pop_back();
  for (std::int64_t at = 0; at < count; at += each) {
    Axes part = axes;
    if (each > 1) part.push_back({std::min(each, count - at), stride});
    each_box(part, most, visit,
             {.a = first.a + at * stride.a, .out = first.out + at * stride.out, .bias = first.bias + at * stride.bias});
  }
}

Batch batch_of(const Axes& axes) {
  Batch batch{.rank = static_cast<int>(axes.size())};
  std::ranges::copy(axes, batch.axes.begin());
  return batch;
}

}  // namespace tegula::plan
