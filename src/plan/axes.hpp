// The axes of a batch, before there is a limit to their number.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tegula/layout/batch.hpp"

namespace tegula::plan {

using Axes = std::vector<Batch::Axis>;

/// Drops the axes of one element, puts the nearest steps first, and joins what continues.
Axes simplified(Axes axes);

std::int64_t entries_in(const Axes& axes);

/// Cuts a batch along its slowest axes, into boxes of at most `most` entries and of no more axes than a `Batch` has.
/// `visit` is also given each box's `a`, `out` and `bias` offsets, counted from `first`.
void each_box(Axes axes, std::int64_t most, const std::function<void(const Axes&, BatchOffsets)>& visit,
              BatchOffsets first = {});

/// They must fit.
Batch batch_of(const Axes& axes);

}  // namespace tegula::plan
