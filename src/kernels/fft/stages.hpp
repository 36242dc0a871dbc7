// The stages around the passes, as kernels/each.hpp takes them.
#pragma once

#include <cstdint>

#include "kernels/fft/arithmetic/roots.hpp"
#include "kernels/fft/work.hpp"

namespace tegula::fft {

template <class Memory>
struct FillTables {
  using Arguments = Tables;
  const Tables& in;

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const { return in.count(); }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    if (index < in.shape.length) return Memory::store(in.places + index, in.shape.place(index));
    index -= in.shape.length;
    const int spots = in.spots != nullptr ? in.shape.round_count * most_tiles * tile_points : 0;
    if (index < spots) return fill_spot(static_cast<unsigned>(index));
    index -= spots;
    const int lanes = in.weights != nullptr ? tile_lanes : 0;
    if (index < lanes) return fill_weights(static_cast<unsigned>(index));
    index -= lanes;
    const std::int64_t roots = in.shape.twiddle_count + in.turning.count();
    const Angle angle = index < in.shape.twiddle_count ? twiddle_angle(static_cast<int>(index))
                        : index < roots                ? turn_angle(index - in.shape.twiddle_count)
                                                       : entry_angle(Entry::at(index - roots));
    const Point value = angle.whole == 0 ? Point{} : root(angle.part % angle.whole, angle.whole);
    if (index < in.shape.twiddle_count) return Memory::store(in.twiddles + index, Twiddle::of(value));
    if (index < roots) return Memory::store(in.turns + (index - in.shape.twiddle_count), value);
    fill_entry(Entry::at(index - roots), value);
  }

 private:
  /// Of a turn. With a whole of 0 the value is zero.
  struct Angle {
    std::int64_t part;
    std::int64_t whole;
  };

  /// A row is a sum, and a column a point.
  struct Entry {
    int round;
    int row;
    int col;

    static constexpr Entry at(std::int64_t index) {
      const auto small = static_cast<int>(index);
      return {small / matrix_bytes, small / row_points % row_points, small % row_points};
    }
  };

  TEGULA_ANYWHERE void fill_weights(unsigned lane) const {
    const auto fill = [&]<class Table>(Table& table) {
      const auto own = Table::of_lane(lane);
      each_index<Table::count>([&](int i) { Memory::store(&table.fragments[i][lane], own[i]); });
    };
    fill(in.weights->digits);
    fill(in.weights->slices);
  }

  TEGULA_ANYWHERE void fill_spot(unsigned index) const {
    const unsigned own = index % tile_lane_points;
    const unsigned lane = index / tile_lane_points % tile_lanes;
    const unsigned tile = index / tile_points % most_tiles;
    const Round& round = in.shape.rounds[index / tile_points / most_tiles];
    const auto width = static_cast<unsigned>(width_of(round.radix));
    struct Spot {
      int slot;
      int twiddle;
    };
    // Of point k of the transform that has this column.
    const auto spot = [&](unsigned col, int k) {
      const unsigned transform = (tile * round.in_row + col / width) * tile_rows + lane / 4;
      const bool is_there =
          col / width < round.in_row && transform < in.shape.warp_lines() * round.in_line && k < round.radix;
      const unsigned taken = is_there ? transform : tile * round.in_row * tile_rows;
      const Start start = Start::of(round, taken % round.in_line);
      const int slot = static_cast<int>(taken / round.in_line) * in.shape.pitch +
                       in.shape.slot(start.point + (is_there ? k : 0) * static_cast<int>(round.span));
      return Spot{slot, is_there ? round.twiddle_of(k, start.place) : -1};
    };
    const unsigned col = column_of(lane % 4, own);
    const unsigned first_sum = 2 * column_of(lane % 4, own / 2);
    const Spot from = spot(col, static_cast<int>(col % width));
    const Spot to = spot(first_sum, result_of(round.radix, static_cast<int>(first_sum % width + own % 2)));
    Spots& spots = in.spots[index / tile_points];
    Memory::store(&spots.from[lane][own], static_cast<std::int16_t>(from.slot));
    Spots::Pair& pair = spots.to[own / 2 * tile_lanes + lane];
    if (own % 2 == 0) Memory::store(&pair.is_first, first_sum % width == 0 ? 1U : 0U);
    Memory::store(&pair.slots[own % 2], to.twiddle < 0 ? -1 : to.slot);
    Memory::store(&pair.twiddles[own % 2], static_cast<std::uint16_t>(greater(to.twiddle, 0)));
  }

  [[nodiscard]] TEGULA_ANYWHERE Angle twiddle_angle(int index) const {
    if (index >= in.shape.first_leftover_twiddle) return {index - in.shape.first_leftover_twiddle, in.shape.leftover};
    int r = in.shape.round_count - 1;
    while (index < in.shape.rounds[r].first_twiddle) --r;
    const Round& round = in.shape.rounds[r];
    const auto within = static_cast<unsigned>(index - round.first_twiddle);
    const unsigned k = within / round.span;
    return {std::int64_t{k} * (within - k * round.span), std::int64_t{round.span} * round.radix};
  }

  [[nodiscard]] TEGULA_ANYWHERE Angle turn_angle(std::int64_t index) const {
    const std::int64_t high = index - in.turning.lows();
    return {high < 0 ? index : high << in.turning.low_bits, in.turning.whole};
  }

  /// A row of points holds as many whole transforms as fit, so the matrix is blocks on its diagonal.
  [[nodiscard]] TEGULA_ANYWHERE Angle entry_angle(Entry entry) const {
    const int radix = in.shape.rounds[entry.round].radix;
    const int width = width_of(radix);
    const int sum = entry.row % width;
    const int j = entry.col % width;
    const bool is_in_block = entry.row / width == entry.col / width && j < radix;
    return {std::int64_t{result_of(radix, sum == 1 ? 1 : sum - sum % 2)} * j, is_in_block ? radix : 0};
  }

  TEGULA_ANYWHERE void fill_entry(Entry entry, Point w) const {
    const Round& round = in.shape.rounds[entry.round];
    const int sum = entry.row % width_of(round.radix);
    const std::int64_t value = matrix_entry(sum % 2 != 0 && sum > 1 ? w.im : w.re, round.lift);
    std::uint8_t* const first =
        in.matrices + (entry.round * round_bytes(in.digits) + entry_offset(entry.row, entry.col));
    const int planes = planes_of(in.digits);
    each_modulus([&](auto m) {
      Memory::rolled(planes, [&](int plane) {
        Memory::store(first + std::ptrdiff_t{m.index * planes + plane} * matrix_bytes,
                      matrix_byte(value, m, in.digits, plane));
      });
    });
  }
};

template <class Memory>
struct FillChirps {
  using Arguments = Chirps;
  const Chirps& in;

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const { return in.padded; }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const auto j = static_cast<std::uint64_t>(lesser(index, in.padded - index));
    const auto length = static_cast<std::uint64_t>(in.length);
    const Point w = j < length ? root(j * j % (2 * length), 2 * length) : Point{};
    const Point stored = Packed::stored(Packed::rounded(w), -62);
    if (index < in.length) in.chirp.write<Memory>(index, stored);
    in.filter.write<Memory>(index, stored);
  }
};

template <class Memory>
struct Multiply {
  using Arguments = Products;
  const Products& in;

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const { return in.points.size(); }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const BatchOffsets at = in.points(static_cast<unsigned>(index));
    const std::int64_t j = at.bias + in.first_number;
    if (j >= in.length) return in.to.write<Memory>(at.out, {});
    Scaled x = read(in.from, at.a, 62);
    if (in.conjugates) x.point.im = -x.point.im;
    const Scaled w = read(in.factors, j, 61);
    Point product = times(turned(x.point, Twiddle::of(w.point)), in.scale.factor);
    if (in.to.is_packed) product = Packed::rounded(product);
    const int unit = x.unit + w.unit + 64 + in.scale.exponent;
    in.to.write<Memory>(at.out, in.to.with_form([&](auto form) { return form.stored(product, unit); }));
  }

 private:
  struct Scaled {
    Point point;
    int unit;
  };

  /// Its parts are at most 2^`bits`.
  static TEGULA_ANYWHERE Scaled read(const Side& side, std::int64_t offset, int bits) {
    const Point stored = side.read<Memory>(offset);
    return side.with_form([&](auto form) {
      const int unit = form.ceiling(form.rank(form.size_of(stored))) - bits;
      return Scaled{form.fixed(stored, unit), unit};
    });
  }
};

}  // namespace tegula::fft
