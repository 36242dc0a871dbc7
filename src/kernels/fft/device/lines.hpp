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
class LineTeam : public SharedPoints {
 public:
  /// A team is neighbouring lanes. Or `across`, neighbouring lanes have neighbouring lines; it then cannot reduce.
  static TEGULA_DEVICE LineTeam of(SharedPoints all, const fft::Shape& shape, bool across = false) {
    const auto thread = static_cast<int>(isa::thread_index());
    const int line_bits = std::countr_zero(unsigned{fft::block_warps * warp_lanes}) - shape.lane_bits;
    const int line = across ? thread & ((1 << line_bits) - 1) : thread >> shape.lane_bits;
    const int lane = across ? thread >> line_bits : thread & ((1 << shape.lane_bits) - 1);
    return {all.from(line * shape.pitch), line, lane, 1 << shape.lane_bits};
  }

  [[nodiscard]] TEGULA_DEVICE int line() const { return line_; }
  [[nodiscard]] TEGULA_DEVICE int lane() const { return lane_; }
  [[nodiscard]] TEGULA_DEVICE int lanes() const { return lanes_; }

  [[nodiscard]] TEGULA_DEVICE std::uint32_t largest(std::uint32_t x, Site site = {}) const {
    for (int bit = 1; bit < lanes_; bit *= 2) x = fft::greater(x, isa::shuffle_xor(x, bit, site));
    return x;
  }
  [[nodiscard]] TEGULA_DEVICE std::uint32_t total(std::uint32_t x, Site site = {}) const {
    for (int bit = 1; bit < lanes_; bit *= 2) x += isa::shuffle_xor(x, bit, site);
    return x;
  }

 private:
  TEGULA_DEVICE LineTeam(SharedPoints points, int line, int lane, int lanes)
      : SharedPoints(points), line_(line), lane_(lane), lanes_(lanes) {}

  int line_;
  int lane_;
  int lanes_;
};

/// `Rounds::run(points, tables, round, lines)` does one round of this warp's lines. Only the block's first `lines`
/// count.
template <class Rounds>
struct TransformLines {
  using Arguments = fft::Pass;
  static constexpr int threads = fft::block_warps * warp_lanes;
  static constexpr int blocks = Rounds::blocks;

  struct Shared {
    SharedPoints points;
    SharedItems<int, threads> units;
  };

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const fft::Shape& shape = in.tables.shape;
    const unsigned first_line = block_index().x * shape.block_lines();

    const LineTeam reader = LineTeam::of(shared.points, shape, in.reads_across);
    read(reader, in, first_line + reader.line());
    sync_block();

    const LineTeam team = LineTeam::of(shared.points, shape);
    const int unit = fft::convert(team, shape, in.from);
    if (team.lane() == 0) shared.units.put(team.line(), unit);
    TEGULA_ROLLED
    for (int round = 0; round < shape.round_count; ++round) {
      Warp::sync();
      Rounds::run(shared.points, in.tables, round, static_cast<int>(in.line_count - first_line));
    }
    sync_block();

    const LineTeam writer = LineTeam::of(shared.points, shape, in.writes_across);
    const unsigned line = first_line + writer.line();
    if (line < in.line_count)
      fft::write_results<GlobalMemory>(writer, in, in.lines(line), shared.units.at(writer.line()));
  }

 private:
  /// A line past the last is zeros.
  static TEGULA_DEVICE void read(const LineTeam& team, const Arguments& in, unsigned line) {
    const fft::Shape& shape = in.tables.shape;
    const int length = line < in.line_count ? shape.length : 0;
    const fft::Side from = in.from.shifted(in.lines(line < in.line_count ? line : 0).a);
    TEGULA_ROLLED
    for (int first = team.lane(); first < shape.covered; first += fft::sweep_points * team.lanes()) {
      const auto point = [&](int i) { return first + i * team.lanes(); };
      if (from.is_aligned) {
        fft::each_index<fft::sweep_points>([&](int i) {
          const int j = point(i) < length ? point(i) : 0;
          team.fetch(shape.slot(point(i)), from.data + 2 * in.from_step * j, point(i) < length);
        });
      } else {
        std::array<fft::Point, fft::sweep_points> x;
        fft::each_index<fft::sweep_points>([&](int i) {
          if (point(i) < length) x[i] = from.read<GlobalMemory>(point(i) * in.from_step);
        });
        fft::each_index<fft::sweep_points>([&](int i) { team.put(shape.slot(point(i)), x[i]); });
      }
    }
    load_commit();
    load_wait();
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
