// A line's results on their way out, in their natural order. line.hpp says what a `Team` is.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/fft/work.hpp"

namespace tegula::fft {

/// Result `place.digit` of the transform that has no round.
template <class Memory, class Team>
TEGULA_ANYWHERE Point leftover_sum(const Team& team, const Tables& tables, Place place) {
  const Shape& shape = team.shape();
  Point sum;
  for (int j = 0, turn = 0; j < shape.leftover; ++j) {
    sum = sum + turned(team.get(place.slot + j) << shape.leftover_lift,
                       Memory::load(tables.twiddles + shape.first_leftover_twiddle + turn));
    turn += turn + place.digit < shape.leftover ? place.digit : place.digit - shape.leftover;
  }
  return sum;
}

template <class Memory>
TEGULA_ANYWHERE Twiddle turning_by(const Tables& tables, std::int64_t turn) {
  const Point low = Memory::load(tables.turns + (turn & (tables.turning.lows() - 1)));
  const Point high = Memory::load(tables.turns + tables.turning.lows() + (turn >> tables.turning.low_bits));
  return Twiddle::of(turned(low, Twiddle::of(high)) << 2);
}

/// If it `IsPlain`, there is nothing to do but to convert them, for memory that is aligned.
template <class Memory, bool IsPlain, class Team, class Convert>
TEGULA_ANYWHERE void write_sweeps(const Team& team, const Pass& pass, const BatchOffsets& line,
                                  const Convert& convert) {
  constexpr int at_once = Team::knows_shape && IsPlain ? 2 * sweep_points : sweep_points;
  const Tables& tables = pass.tables;
  const Shape& shape = team.shape();
  Side to = pass.to.shifted(line.out + team.lane() * pass.to_step);
  to.is_aligned = to.is_aligned || IsPlain;
  const std::int64_t step = 2 * team.lanes() * pass.to_step;
  const int own_slot = Team::knows_shape ? shape.place(team.lane()).slot : 0;
  Memory::rolled(ceil_div(shape.length, at_once * team.lanes()), [&](int sweep) {
    const int before = sweep * at_once * team.lanes();
    const auto number = [&](int i) { return before + team.lane() + i * team.lanes(); };
    const auto is_there = [&](int i) { return Team::knows_shape || number(i) < shape.length; };
    const auto index = [&](int i) { return is_there(i) ? number(i) : 0; };
    std::array<Point, at_once> x;
    if constexpr (Team::knows_shape) {
      const int first = own_slot + shape.place(before).slot;
      each_index<at_once>([&](int i) { x[i] = team.get(first + shape.place(i * team.lanes()).slot); });
    } else {
      std::array<Place, at_once> places{};
      each_index<at_once>([&](int i) { places[i] = Memory::load(tables.places + index(i)); });
      each_index<at_once>([&](int i) { x[i] = team.get(places[i].slot); });
      if (!IsPlain && shape.leftover > 1)
        each_index<at_once>([&](int i) { x[i] = leftover_sum<Memory>(team, tables, places[i]); });
    }
    if (!IsPlain && !pass.scale.factor.is_whole())
      each_index<at_once>([&](int i) { x[i] = times(x[i], pass.scale.factor); });
    if (!IsPlain && tables.turning.whole != 0) {
      each_index<at_once>(
          [&](int i) { x[i] = turned(x[i], turning_by<Memory>(tables, index(i) * (line.bias + pass.first_number))); });
    }
    x = convert(x);
    each_index<at_once>([&](int i) {
      if (is_there(i)) to.write<Memory>(0, x[i]);
      to.data += step;
    });
  });
}

template <class Memory, class Team>
TEGULA_ANYWHERE void write_results(const Team& team, const Pass& pass, const BatchOffsets& line, int unit) {
  const bool turns = pass.tables.turning.whole != 0;
  unit += pass.scale.exponent - team.shape().gain_bits + (turns ? 2 : 0);
  if (pass.to.is_aligned && team.shape().leftover == 1 && pass.scale.factor.is_whole() && !turns) {
    pass.to.with_form([&](auto form) {
      write_sweeps<Memory, true>(team, pass, line, [&](const auto& x) { return form.stored(x, unit); });
    });
  } else {
    write_sweeps<Memory, false>(team, pass, line, [&](const auto& x) {
      return pass.to.with_form([&](auto form) { return form.stored(x, unit); });
    });
  }
}

}  // namespace tegula::fft
