// A pass on a GPU. The block moves its lines in and out together, so that it can follow whichever way they lie in
// memory. In between, each warp works on its own lines alone.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/exact/device/shared_items.hpp"
#include "kernels/fft/line.hpp"
#include "kernels/fft/results.hpp"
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
    const int line_bits = shape.line_bits();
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

/// Lines of any shape. `Rounds::run(team, points, tables, round, lines)` does one round of this warp's lines, of which
/// only so many count.
template <class Rounds>
struct OfAnyShape {
  using Team = LineTeam<>;
  static constexpr int blocks = Rounds::blocks;

  static TEGULA_DEVICE const fft::Shape& shape(const fft::Pass& in) { return in.tables.shape; }

  /// Gives the line's unit.
  static TEGULA_DEVICE int begin(const Team& team, const fft::Pass& in) { return fft::convert(team, in.from); }

  static TEGULA_DEVICE void finish(const Team& team, SharedPoints points, const fft::Pass& in, int lines) {
    const fft::Shape& shape = team.shape();
    const int before = Warp::index() * shape.warp_lines();
    if (before >= lines) return;
    TEGULA_ROLLED
    for (int round = 0; round < shape.round_count; ++round) {
      Warp::sync();
      // As many as the first warp has, so that the count takes no lane's register.
      Rounds::run(team, points.from(before * shape.pitch), in.tables, round, fft::lesser(lines, shape.warp_lines()));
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
    prefetch(in, shape, uniform(block_index().x) + in.blocks_ahead);
    sync_block();

    const Team writer = Team::of(shared.points, shape, in.writes_across);
    const unsigned line = uniform(block_index().x) * shape.block_lines() + writer.line();
    if (line < in.line_count)
      fft::write_results<GlobalMemory>(writer, in, in.lines(line), shared.units.at(writer.line()));
  }

 private:
  /// Brings the lines of the block that will take this one's place into L2, four points at a time. Where they lie
  /// across, neighbouring blocks share the work, so that each asks for fewer and wider pieces.
  static TEGULA_DEVICE void prefetch(const Arguments& in, const fft::Shape& shape, unsigned block) {
    const unsigned thread = isa::thread_index();
    const unsigned own = shape.block_lines();
    unsigned line = block * own + (thread >> shape.lane_bits);
    int point = 4 * (thread % (1U << shape.lane_bits));
    int step = 4 << shape.lane_bits;
    if (in.reads_across) {
      const int width_bits = fft::greater(shape.line_bits(), 4);
      const unsigned index = block * threads + thread;
      line = (block * own >> width_bits << width_bits) + 4 * thread % (1U << width_bits);
      point = static_cast<int>(index >> (width_bits - 2)) % step;
    }
    if (line >= in.line_count) return;
    const std::int64_t* next = in.from.shifted(in.lines(line).a + point * in.from_step).data;
    const std::int64_t words = isa::opaque(in.from.words(step * in.from_step));
    for (; point < shape.length; point += step, next += words) isa::prefetch_early(next);
  }

  static TEGULA_DEVICE void read(const Team& team, const Arguments& in, unsigned line) {
    fft::Side from = in.from.shifted(in.lines(line).a + team.lane() * in.from_step);
    const std::int64_t words = isa::opaque(from.words(team.lanes() * in.from_step));
    const auto each_point = [&](const auto& visit) {
      team.each_own([&](int i, int slot) {
        visit(i, slot, Team::knows_shape || team.lane() + i * team.lanes() < team.shape().length);
        from.data += words;
      });
    };
    // An asynchronous copy across the lines would write each point to shared memory on its own.
    if (from.is_aligned && !in.reads_across) {
      each_point([&](int /*i*/, int slot, bool is_there) { team.fetch(slot, from.data, is_there); });
      load_commit();
      load_wait();
      return;
    }
    std::array<fft::Point, Team::most_points> x;
    const auto load = [&](int i, int /*slot*/, bool is_there) {
      x[i] = is_there ? from.read<GlobalMemory>(0) : fft::Point{};
    };
    // NOLINTNEXTLINE(*-branch-clone): each copy of the loads knows the alignment
    if (from.is_aligned) {
      each_point(load);
    } else {
      each_point(load);
    }
    team.each_own([&](int i, int slot) { team.put(slot, x[i]); });
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
