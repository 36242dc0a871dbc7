// One line, from memory to its results, as the lanes of a GPU and a core of the CPU both do it. A `Team` is
//
//   const Shape& shape();
//   static constexpr bool knows_shape;  // at compile time. Its length is then a power of two.
//   int lane(), lanes();                // of those that share the line
//   static constexpr int most_points;   // of a lane
//   int slots_to(int i);                // from a lane's first point, or a sweep's, to the i'th after it
//   void each_own(visit);               // visit(i, slot) for this lane's points
//   Point get(int slot); void put(int slot, Point);
//   std::uint32_t largest(std::uint32_t), total(std::uint32_t);   // over the lanes
//
// and its lanes must wait for each other between these steps.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "kernels/fft/arithmetic/butterflies.hpp"
#include "kernels/fft/work.hpp"

namespace tegula::fft {

/// The unit in which the line's 2-norm is at most 0.9·2⁶¹. No later value can pass that norm by more than the rounds
/// have grown it. So nothing overflows, whatever the data, and only half of the length's bits are given up.
template <class Form, class Team>
TEGULA_ANYWHERE int unit_of(const Team& team, Form /*form*/) {
  std::array<typename Form::Size, Team::most_points> sizes;  // NOLINT(*-member-init): no more are read than are set
  std::uint32_t rank = 0;
  team.each_own([&](int i, int slot) {
    sizes[i] = Form::size_of(team.get(slot));
    rank = greater(rank, Form::rank(sizes[i]));
  });
  rank = team.largest(rank);
  std::uint32_t squares = 0;
  team.each_own([&](int i, int /*slot*/) { squares += Form::square(sizes[i], rank); });
  squares = team.total(squares);
  const std::uint32_t bound = greater(squares + squares / 2 - squares / 16, 1U << 18U);  // over 1.16/0.9² times
  return Form::ceiling(rank) + (33 - detail::leading_zeros(bound)) / 2 - 10 - 61;
}

/// Turns the line into integers, and gives their unit.
template <class Team>
TEGULA_ANYWHERE int convert(const Team& team, const Side& from) {
  return from.with_form([&](auto form) {
    const int unit = unit_of(team, form);
    for (int first = team.lane(); first < team.shape().covered; first += sweep_points * team.lanes()) {
      std::array<int, sweep_points> slots{};
      std::array<Point, sweep_points> x;
      each_index<sweep_points>([&](int i) { slots[i] = team.shape().slot(first) + team.slots_to(i); });
      each_index<sweep_points>([&](int i) { x[i] = team.get(slots[i]); });
      each_index<sweep_points>([&](int i) { team.put(slots[i], form.fixed(x[i], unit)); });
    }
    return unit;
  });
}

/// It takes `prepared(point)` for each point.
template <int R, class Memory, class Team, class Prepare = std::identity>
TEGULA_ANYWHERE void round_of(const Team& team, const Tables& tables, const Round& round,
                              const Prepare& prepared = {}) {
  // Each comes from the one before, or the compiler would keep all the multiples of an unknown step in registers.
  const auto next = [](int value, int step) { return Team::knows_shape ? value + step : Memory::opaque(value + step); };
  // The gaps are so placed that a transform's slots are evenly spaced.
  const int stride = team.shape().slot(static_cast<int>(round.span));
  for (unsigned index = team.lane(); index < round.in_line; index += team.lanes()) {
    const Start start = Start::of(round, index);
    std::array<int, R> slots{};
    std::array<Point, R> x;
    each_index<R>([&](int j) {
      slots[j] = j == 0 ? next(team.shape().slot(start.point), 0) : next(slots[j - 1], stride);
      x[j] = prepared(team.get(slots[j]));
      if constexpr (butterfly_lifts(R)) x[j] = x[j] << round.lift;
    });
    butterfly<R>(x);
    if (round.span > 1) {
      x[0] = quartered(x[0]);
      int twiddle = round.twiddle_of(0, start.place);
      each_index<R - 1>([&](int k) {
        twiddle = next(twiddle, static_cast<int>(round.span));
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
  const Shape& shape = team.shape();
  Side to = pass.to.shifted(line.out + team.lane() * pass.to_step);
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

  const std::int64_t step = Memory::opaque(2 * team.lanes() * pass.to_step);
  for (int first = team.lane(); first < shape.length; first += sweep_points * team.lanes()) {
    const auto is_there = [&](int i) { return Team::knows_shape || first + i * team.lanes() < shape.length; };
    const auto index = [&](int i) { return is_there(i) ? first + i * team.lanes() : first; };
    std::array<Point, sweep_points> x;
    if constexpr (Team::knows_shape) {
      each_index<sweep_points>(
          [&](int i) { x[i] = team.get(shape.place(first).slot + shape.place(i * team.lanes()).slot); });
    } else {
      std::array<Place, sweep_points> places{};
      each_index<sweep_points>([&](int i) { places[i] = Memory::load(tables.places + index(i)); });
      each_index<sweep_points>([&](int i) { x[i] = team.get(places[i].slot); });
      if (shape.leftover > 1) each_index<sweep_points>([&](int i) { x[i] = leftover_sum(places[i]); });
    }
    if (!pass.scale.factor.is_whole()) each_index<sweep_points>([&](int i) { x[i] = times(x[i], pass.scale.factor); });
    if (tables.turning.whole != 0) each_index<sweep_points>([&](int i) { x[i] = turned(x[i], turning(index(i))); });
    const auto write = [&](const auto& stored) {
      each_index<sweep_points>([&](int i) {
        const Point bits = stored(x[i]);
        if (is_there(i)) to.write<Memory>(0, bits);
        to.data += step;
      });
    };
    const Doubles doubles(to.conjugates);
    if (to.is_packed) {
      write([&](Point result) { return Packed::stored(result, unit); });
    } else if (Doubles::is_ordinary(unit)) {
      write([&](Point result) { return doubles.stored<true>(result, unit); });
    } else {
      write([&](Point result) { return doubles.stored(result, unit); });
    }
  }
}

}  // namespace tegula::fft
