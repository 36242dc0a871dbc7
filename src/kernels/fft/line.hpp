// One line, from its points to its results, as the lanes of a GPU and a core of the CPU both do it. A `Team` is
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

}  // namespace tegula::fft
