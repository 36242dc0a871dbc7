// Where a thread's points and results lie, in a stencil's grid and in the bricks that a block holds of it.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/exact/device/warps.hpp"
#include "kernels/exact/terms.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// A block's bricks, one behind another.
struct Stack {
  TEGULA_DEVICE explicit Stack(const BrickArguments& in) {
    const unsigned index = block_index().x;
    const unsigned line = index / in.along_line;
    const unsigned layer = line / in.along_plane;
    across = static_cast<int>(index - line * in.along_line) * in.size[0];
    down = static_cast<int>(line - layer * in.along_plane) * in.size[1];
    first = static_cast<int>(layer) * in.stack_depth;
    end = exact::lesser(first + in.stack_depth, static_cast<int>(in.terms.axes[2].extent));
  }

  // Of the results in the grid.
  int across;
  int down;
  int first;
  int end;
};

/// The points at one place of some of each brick's planes.
template <class Bits, int Planes>
class Pillar {
 public:
  TEGULA_DEVICE Pillar(const BrickArguments& in, const Stack& stack, int place, int first_plane)
      : index_(place < in.plane_points ? first_plane * BrickArguments::plane_room + place : -1) {
    const auto& [x, y, z] = in.terms.axes;
    const auto down = static_cast<int>(static_cast<unsigned>(place) / in.pitch);
    const int across = stack.across + place - down * static_cast<int>(in.pitch) - x.width / 2;
    const std::array at{in.fold > 1 ? 0 : wrapped(in, 0, across), wrapped(in, 1, stack.down + down - y.width / 2)};
    if (exists() && at[0] >= 0 && at[1] >= 0)
      line_ = static_cast<const Bits*>(in.terms.grid) + (at[0] * x.stride + at[1] * y.stride);
    ahead_ = in.fold > 1 ? across + first_plane * in.fold : first_plane - z.width / 2;
  }

  using Points = std::array<Bits, Planes>;

  [[nodiscard]] TEGULA_DEVICE bool exists() const { return index_ >= 0; }
  [[nodiscard]] TEGULA_DEVICE int index(int plane) const { return index_ + plane * BrickArguments::plane_room; }

  /// For the brick whose first results are so deep in the grid.
  TEGULA_DEVICE void load(Points& points, const BrickArguments& in, int depth) const {
    const auto& z = in.terms.axes[2];
    const int front = depth + ahead_;
    if (line_ != nullptr && front >= 0 && front + (Planes - 1) * in.fold < static_cast<int>(z.extent)) [[likely]] {
      const Bits* point = line_ + front * z.stride;
      exact::each_index<Planes>([&](int i) {
        points[i] = GlobalMemory::load(point);
        point = exact::next<GlobalMemory>(point, in.plane_bytes);
      });
      // Between them, neighbouring lanes touch what the next brick adds.
      constexpr int more = BrickArguments::planes - 2;
      if (Planes == BrickArguments::planes && front + (Planes + more) * in.fold < static_cast<int>(z.extent))
        GlobalMemory::prefetch(exact::next<GlobalMemory>(point, in.plane_bytes * (Warp::thread() % more)));
    } else if (line_ != nullptr) {
      exact::each_index<Planes>([&](int i) {
        const int at = wrapped(in, 2, front + i * in.fold);
        points[i] = at >= 0 ? GlobalMemory::load(line_ + at * z.stride) : 0;
      });
    } else {
      points = {};
    }
  }

 private:
  /// Negative for one of the zeros outside.
  static TEGULA_DEVICE int wrapped(const BrickArguments& in, int axis, int at) {
    const auto extent = static_cast<int>(in.terms.axes[axis].extent);
    if (in.terms.is_periodic) at += at < 0 ? extent : at >= extent ? -extent : 0;
    return at < extent ? at : -1;
  }

  const Bits* line_ = nullptr;  ///< none outside the grid
  int index_;
  int ahead_;
};

/// A thread's own, at one place of every plane.
template <class Bits>
struct BrickResults {
  TEGULA_DEVICE BrickResults(const BrickArguments& in, const Stack& stack) {
    const auto& [x, y, z] = in.terms.axes;
    const auto thread = static_cast<int>(isa::opaque(ExactBlock::thread()));
    const std::array mine{thread & (in.size[0] - 1), thread >> in.line_bits};
    const std::array at{in.fold > 1 ? 0 : stack.across + mine[0], stack.down + mine[1]};
    ahead = in.fold > 1 ? mine[0] : 0;
    end = mine[1] < in.size[1] && at[0] < x.extent && at[1] < y.extent ? stack.end - ahead : 0;
    corner = mine[1] * static_cast<int>(in.pitch) + mine[0];
    number = at[0] + x.extent * at[1];
    out = static_cast<Bits*>(in.out) + (at[0] * x.out_stride + at[1] * y.out_stride + ahead * z.out_stride);
  }

  Bits* out;            ///< at a depth of 0
  std::int64_t number;  ///< within a plane of the grid
  int ahead;            ///< of the depth
  int end;              ///< of the depths at which there is one
  int corner;           ///< of the first one's stencil, in the brick
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
