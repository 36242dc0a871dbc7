// One line, from doubles to its results, as the lanes of a GPU and a core of the CPU both do it. A `Team` is
//
//   int lane(), lanes();                    // of those that share the line
//   Point get(int slot); void put(int slot, Point);
//   std::uint32_t largest(std::uint32_t), total(std::uint32_t);   // over the lanes
//
// and its lanes must wait for each other between these steps.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/fft/arithmetic/butterflies.hpp"
#include "kernels/fft/work.hpp"

namespace tegula::fft {

/// Calls `visit(slot, point)` for each of this lane's points.
template <class Team, class Visitor>
TEGULA_ANYWHERE void sweep(const Team& team, const Shape& shape, const Visitor& visit) {
  for (int first = team.lane(); first < shape.covered; first += sweep_points * team.lanes()) {
    std::array<int, sweep_points> slots{};
    std::array<Point, sweep_points> points;
    each_index<sweep_points>([&](int i) {
      slots[i] = shape.slot(first + i * team.lanes());
      points[i] = team.get(slots[i]);
    });
    each_index<sweep_points>([&](int i) { visit(slots[i], points[i]); });
  }
}

/// Turns the doubles into integers whose 2-norm is at most 0.9·2⁶¹, and gives their unit. No later value can pass that
/// norm by more than the rounds have grown it. So nothing overflows, whatever the data, and only half of the length's
/// bits are given up.
template <class Team>
TEGULA_ANYWHERE int convert(const Team& team, const Shape& shape, const Side& from) {
  std::uint32_t largest = 0;
  sweep(team, shape, [&](int /*slot*/, Point bits) { largest = greater(largest, head_of(bits)); });
  const int field = field_of(team.largest(largest));

  // A head overstates the logarithm by nothing, and understates it by at most 0.087. Each square is taken up to a power
  // of two, in units of 2⁻²⁰ of the largest possible.
  const std::uint32_t top = (static_cast<std::uint32_t>(field + 1) << 20U) - 1;
  const auto square = [&](std::int64_t bits) { return 1U << 20U >> lesser((top - head_of(bits)) >> 19U, 20U); };
  std::uint32_t squares = 0;
  sweep(team, shape, [&](int /*slot*/, Point bits) { squares += square(bits.re) + square(bits.im); });
  squares = team.total(squares);
  const std::uint32_t bound = squares + squares / 2 - squares / 16;  // more than 2^(2·0.087)/0.9² times
  const int unit = ceiling_of(field) + (33 - detail::leading_zeros(bound)) / 2 - 10 - 61;

  sweep(team, shape, [&](int slot, Point bits) { team.put(slot, to_fixed(bits, unit, from.conjugates)); });
  return field == Double::top_field ? spoilt : unit;
}

/// Where small transform `index` of a round begins in its line, and its place in its span.
struct Start {
  int point;
  int place;

  static constexpr Start of(const Round& round, unsigned index) {
    const unsigned spans = index / round.span;
    const unsigned place = index - spans * round.span;
    return {static_cast<int>(spans * round.span * round.radix + place), static_cast<int>(place)};
  }
};

/// Result k of a product, made ready for the next round.
template <class Memory>
TEGULA_ANYWHERE Point twiddled(Point x, const Tables& tables, const Round& round, int k, int place) {
  return turned(x, Memory::load(tables.twiddles + (round.first_twiddle + k * static_cast<int>(round.span) + place)));
}

template <int R, class Memory, class Team>
TEGULA_ANYWHERE void round_of(const Team& team, const Tables& tables, const Round& round) {
  // The gaps are so placed that a transform's slots are evenly spaced.
  const int stride = tables.shape.slot(static_cast<int>(round.span));
  for (unsigned index = team.lane(); index < round.in_line; index += team.lanes()) {
    const Start start = Start::of(round, index);
    std::array<int, R> slots{};
    std::array<Point, R> x;
    each_index<R>([&](int j) {
      // Each comes from the one before, or the compiler would keep all the multiples of the stride in registers.
      slots[j] = Memory::opaque(j == 0 ? tables.shape.slot(start.point) : slots[j - 1] + stride);
      x[j] = team.get(slots[j]);
      if constexpr (butterfly_lifts(R)) x[j] = x[j] << round.lift;
    });
    butterfly<R>(x);
    if (round.span > 1) {
      x[0] = {(x[0].re + 2) >> 2, (x[0].im + 2) >> 2};
      int twiddle = round.first_twiddle + start.place;
      each_index<R - 1>([&](int k) {
        twiddle = Memory::opaque(twiddle + static_cast<int>(round.span));
        x[k + 1] = turned(x[k + 1], Memory::load(tables.twiddles + twiddle));
      });
    }
    each_index<R>([&](int k) { team.put(slots[k], x[k]); });
  }
}

template <class Memory, class Team, int... R>
TEGULA_ANYWHERE void round_by_butterflies(const Team& team, const Tables& tables, const Round& round,
                                          std::integer_sequence<int, R...> /*radices*/) {
  ((round.radix == R ? round_of<R, Memory>(team, tables, round) : void()), ...);
}

/// Takes a line's results out, in their natural order.
template <class Memory, class Team>
TEGULA_ANYWHERE void write_results(const Team& team, const Pass& pass, const BatchOffsets& line, int unit) {
  const Tables& tables = pass.tables;
  const Shape& shape = tables.shape;
  const Side to = pass.to.shifted(line.out);
  unit += pass.scale.exponent - shape.gain_bits + (tables.turning.whole != 0 ? 2 : 0);

  const auto leftover_sum = [&](Place place) {
    Point sum;
    for (int j = 0, turn = 0; j < shape.leftover; ++j) {
      sum = sum + turned(team.get(place.slot + j) << shape.leftover_lift,
                         Memory::load(tables.twiddles + shape.first_leftover_twiddle + turn));
      turn += turn + place.digit < shape.leftover ? place.digit : place.digit - shape.leftover;
    }
    return sum;
  };
  const auto turning = [&](int k) {
    const std::int64_t turn = k * (line.bias + pass.first_number);
    const Point low = Memory::load(tables.turns + (turn & (tables.turning.lows() - 1)));
    const Point high = Memory::load(tables.turns + tables.turning.lows() + (turn >> tables.turning.low_bits));
    const Point quarter = turned(low, Twiddle::of(high));
    return Twiddle::of(quarter << 2);
  };

  for (int first = team.lane(); first < shape.length; first += sweep_points * team.lanes()) {
    const auto index = [&](int i) { return lesser(first + i * team.lanes(), shape.length - 1); };
    std::array<Place, sweep_points> places{};
    std::array<Point, sweep_points> x;
    each_index<sweep_points>([&](int i) { places[i] = Memory::load(tables.places + index(i)); });
    each_index<sweep_points>([&](int i) { x[i] = team.get(places[i].slot); });
    if (shape.leftover > 1) each_index<sweep_points>([&](int i) { x[i] = leftover_sum(places[i]); });
    if (!pass.scale.factor.is_whole()) each_index<sweep_points>([&](int i) { x[i] = times(x[i], pass.scale.factor); });
    if (tables.turning.whole != 0) each_index<sweep_points>([&](int i) { x[i] = turned(x[i], turning(index(i))); });
    if (is_ordinary(unit)) {
      each_index<sweep_points>([&](int i) { x[i] = to_doubles<true>(x[i], unit, to.conjugates); });
    } else {
      each_index<sweep_points>([&](int i) { x[i] = to_doubles(x[i], unit, to.conjugates); });
    }
    each_index<sweep_points>([&](int i) {
      const int k = first + i * team.lanes();
      if (k < shape.length) to.write<Memory>(k * pass.to_step, x[i]);
    });
  }
}

}  // namespace tegula::fft
