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
    const int spots = in.spots != nullptr ? in.shape.round_count * Spot::count : 0;
    if (index < spots) return Memory::store(in.spots + index, spot_at(index));
    index -= spots;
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

  /// A row is a result's real or imaginary part, and a column a point's.
  struct Entry {
    int round;
    int row;
    int col;

    static constexpr Entry at(std::int64_t index) {
      const auto small = static_cast<int>(index);
      return {small / matrix_bytes, small / matrix_side % matrix_side, small % matrix_side};
    }
  };

  [[nodiscard]] TEGULA_ANYWHERE Spot spot_at(unsigned index) const {
    const Round& round = in.shape.rounds[index / Spot::count];
    const unsigned radix = round.radix;
    const unsigned in_row = round.in_row;
    const unsigned row = index % Spot::count / row_points;
    const unsigned col = index % row_points;
    const bool is_there = col / radix < in_row && row * in_row + col / radix < in.shape.warp_lines() * round.in_line;
    const unsigned transform = is_there ? row * in_row + col / radix : (row - row % Spot::tile_rows) * in_row;
    const int k = is_there ? static_cast<int>(col % radix) : 0;
    const Start start = Start::of(round, transform % round.in_line);
    const int slot = static_cast<int>(transform / round.in_line) * in.shape.pitch +
                     in.shape.slot(start.point + k * static_cast<int>(round.span));
    return {static_cast<std::uint16_t>(slot),
            static_cast<std::int16_t>(is_there ? round.twiddle_of(k, start.place) : -1)};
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
    const int k = entry.row / 2;
    const int j = entry.col / 2;
    const bool is_in_block = k / radix == j / radix && k / radix < row_points / radix;
    return {std::int64_t{k} * j, is_in_block ? radix : 0};
  }

  TEGULA_ANYWHERE void fill_entry(Entry entry, Point w) const {
    const std::int64_t part = entry.row % 2 == entry.col % 2 ? w.re : entry.row % 2 != 0 ? w.im : -w.im;
    const std::int64_t value = matrix_entry(part, in.shape.rounds[entry.round].lift);
    std::uint8_t* const first = in.matrices + (entry.round * in.round_bytes() + entry.row * matrix_side + entry.col);
    const int planes = planes_of(in.digits);
    each_modulus([&](int i, const Modulus& m) {
      Memory::rolled(planes, [&](int plane) {
        Memory::store(first + std::ptrdiff_t{i * planes + plane} * matrix_bytes,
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
    const Point stored = Packed::stored(w, -62);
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
    const Point product = times(turned(x.point, Twiddle::of(w.point)), in.scale.factor);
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
