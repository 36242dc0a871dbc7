// A pass on a GPU. The block moves its lines in and out together, so that it can follow whichever way they lie in
// memory. In between, each warp works on its own lines alone.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/exact/device/shared_items.hpp"
#include "kernels/fft/line.hpp"
#include "kernels/global_memory.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The slots of a block's lines.
class SharedPoints {
 public:
  static constexpr int alignment = 128;
  static constexpr int bytes = fft::block_warps * fft::warp_slots * sizeof(fft::Point);

  constexpr explicit SharedPoints(isa::SharedAddress address) : address_(address) {}

  [[nodiscard]] TEGULA_DEVICE SharedPoints from(int slot) const { return SharedPoints(place(slot)); }
  [[nodiscard]] TEGULA_DEVICE fft::Point get(int slot, Site site = {}) const {
    return isa::load_shared<fft::Point>(place(slot), site);
  }
  TEGULA_DEVICE void put(int slot, fft::Point x, Site site = {}) const { isa::store_shared(place(slot), x, site); }

  /// Starts to copy a point, or zeros.
  TEGULA_DEVICE void fetch(int slot, const std::int64_t* from, bool is_read, Site site = {}) const {
    isa::copy_async_if(is_read, place(slot), from, site);
  }

 private:
  [[nodiscard]] TEGULA_DEVICE isa::SharedAddress place(int slot) const { return address_ + slot * sizeof(fft::Point); }

  isa::SharedAddress address_;
};

/// This thread's part in one of the block's lines.
template <bool KnowsShape = false>
class LineTeam : public SharedPoints {
 public:
  static constexpr bool knows_shape = KnowsShape;
  static constexpr int most_points = fft::lane_points;

  /// A team is neighbouring lanes. Or `across`, neighbouring lanes have neighbouring lines; it then cannot reduce.
  static TEGULA_DEVICE LineTeam of(SharedPoints all, const fft::Shape& shape, bool across = false) {
    const auto thread = static_cast<int>(isa::thread_index());
    const int line_bits = std::countr_zero(unsigned{fft::block_warps * warp_lanes}) - shape.lane_bits;
    const int line = across ? thread & ((1 << line_bits) - 1) : thread >> shape.lane_bits;
    const int lane = across ? thread >> line_bits : thread & ((1 << shape.lane_bits) - 1);
    return {all.from(line * shape.pitch), shape, line, lane};
  }

  [[nodiscard]] TEGULA_DEVICE const fft::Shape& shape() const { return shape_; }
  [[nodiscard]] TEGULA_DEVICE int line() const { return line_; }
  [[nodiscard]] TEGULA_DEVICE int lane() const { return lane_; }
  [[nodiscard]] TEGULA_DEVICE int lanes() const { return 1 << shape_.lane_bits; }
  [[nodiscard]] TEGULA_DEVICE int slots_to(int i) const { return shape_.lane_slots[i]; }

  template <class Visitor>
  TEGULA_DEVICE void each_own(const Visitor& visit) const {
    fft::each_index<most_points / fft::sweep_points>([&](int sweep) {
      const int first = sweep * fft::sweep_points;
      if (first * lanes() >= shape_.covered) return;
      fft::each_index<fft::sweep_points>([&](int i) { visit(first + i, shape_.slot(lane_) + slots_to(first + i)); });
    });
  }

  [[nodiscard]] TEGULA_DEVICE std::uint32_t largest(std::uint32_t x, Site site = {}) const {
    each_partner([&](int bit) { x = fft::greater(x, isa::shuffle_xor(x, bit, site)); });
    return x;
  }
  [[nodiscard]] TEGULA_DEVICE std::uint32_t total(std::uint32_t x, Site site = {}) const {
    each_partner([&](int bit) { x += isa::shuffle_xor(x, bit, site); });
    return x;
  }

 private:
  TEGULA_DEVICE LineTeam(SharedPoints points, const fft::Shape& shape, int line, int lane)
      : SharedPoints(points), shape_(shape), line_(line), lane_(lane) {}

  template <class Visitor>
  TEGULA_DEVICE void each_partner(const Visitor& visit) const {
    fft::each_index<std::countr_zero(unsigned{warp_lanes})>([&](int bit) {
      if (bit < shape_.lane_bits) visit(1 << bit);
    });
  }

  const fft::Shape& shape_;
  int line_;
  int lane_;
};

/// Lines of any shape. `Rounds::run(points, tables, round, lines)` does one round of this warp's lines, and only the
/// block's first `lines` count.
template <class Rounds>
struct OfAnyShape {
  using Team = LineTeam<>;
  static constexpr int blocks = Rounds::blocks;

  static TEGULA_DEVICE const fft::Shape& shape(const fft::Pass& in) { return in.tables.shape; }

  /// Gives the line's unit.
  static TEGULA_DEVICE int begin(const Team& team, const fft::Pass& in) { return fft::convert(team, in.from); }

  static TEGULA_DEVICE void finish(const Team& team, SharedPoints points, const fft::Pass& in, int lines) {
    TEGULA_ROLLED
    for (int round = 0; round < team.shape().round_count; ++round) {
      Warp::sync();
      Rounds::run(points, in.tables, round, lines);
    }
  }
};

template <class Lines>
struct TransformLines {
  using Arguments = fft::Pass;
  using Team = typename Lines::Team;
  static constexpr int threads = fft::block_warps * warp_lanes;
  static constexpr int blocks = Lines::blocks;

  struct Shared {
    SharedPoints points;
    SharedItems<int, threads> units;
  };

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const fft::Shape& shape = Lines::shape(in);
    const unsigned first_line = block_index().x * shape.block_lines();

    // Past the last line, that one is transformed again and not written.
    const Team reader = Team::of(shared.points, shape, in.reads_across);
    read(reader, in, fft::lesser(first_line + reader.line(), in.line_count - 1));
    sync_block();

    const Team team = Team::of(shared.points, shape);
    const int unit = Lines::begin(team, in);
    if (team.lane() == 0) shared.units.put(team.line(), unit);
    Lines::finish(team, shared.points, in, static_cast<int>(in.line_count - first_line));
    sync_block();

    const Team writer = Team::of(shared.points, shape, in.writes_across);
    const unsigned line = first_line + writer.line();
    if (line < in.line_count)
      fft::write_results<GlobalMemory>(writer, in, in.lines(line), shared.units.at(writer.line()));
  }

 private:
  static TEGULA_DEVICE void read(const Team& team, const Arguments& in, unsigned line) {
    const fft::Side from = in.from.shifted(in.lines(line).a + team.lane() * in.from_step);
    const std::int64_t step = team.lanes() * in.from_step;
    const auto is_there = [&](int i) {
      return Team::knows_shape || team.lane() + i * team.lanes() < team.shape().length;
    };
    if (from.is_aligned) {
      const std::int64_t* next = from.data;
      const std::int64_t words = isa::opaque(2 * step);
      team.each_own([&](int i, int slot) {
        team.fetch(slot, next, is_there(i));
        next += words;
      });
      load_commit();
      load_wait();
    } else {
      std::array<fft::Point, fft::sweep_points> x;
      // A sweep's loads are in flight together.
      team.each_own([&](int i, int slot) {
        if (i % fft::sweep_points == 0) {
          fft::each_index<fft::sweep_points>(
              [&](int j) { x[j] = is_there(i + j) ? from.read<GlobalMemory>((i + j) * step) : fft::Point{}; });
        }
        team.put(slot, x[i % fft::sweep_points]);
      });
    }
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
