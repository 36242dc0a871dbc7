#include "plan/axes.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

namespace tegula::plan {
namespace {

bool continues(const Batch::Axis& inner, const Batch::Axis& outer) {
  return std::ranges::all_of(std::array{&BatchOffsets::a, &BatchOffsets::b, &BatchOffsets::out, &BatchOffsets::bias},
                             [&](auto matrix) { return outer.stride.*matrix == inner.count * (inner.stride.*matrix); });
}

}  // namespace

std::vector<Batch::Axis> simplified(std::vector<Batch::Axis> axes) {
  if (std::ranges::find(axes, 0, &Batch::Axis::count) != axes.end()) return {{0, {}}};
  std::erase_if(axes, [](const Batch::Axis& axis) { return axis.count == 1; });
  std::ranges::sort(axes, {}, [](const Batch::Axis& axis) {
    return std::pair(std::max(std::abs(axis.stride.a), std::abs(axis.stride.b)), std::abs(axis.stride.out));
  });
  std::vector<Batch::Axis> joined;
  for (const Batch::Axis& axis : axes) {
    if (!joined.empty() && continues(joined.back(), axis)) {
      joined.back().count *= axis.count;
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

}  // namespace tegula::plan
