// How a line of up to 1024 points is transformed: its rounds of small transforms, and its place in shared memory.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "kernels/fft/arithmetic/residues.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/layout/divisor.hpp"

namespace tegula::fft {

inline constexpr int longest_line = 1024;
/// A warp holds as many lines as fit in the longest, and a lane has at most this many of a line's points.
inline constexpr int lane_points = 32;
/// A lane takes its points so many at a time, to have that many loads in flight.
inline constexpr int sweep_points = 4;
inline constexpr int most_rounds = 6;
inline constexpr int block_warps = 4;
inline constexpr int block_thread_bits = std::countr_zero(32U * block_warps);
/// Of the longest line, or of the lines that take its place, with their gaps.
inline constexpr int warp_slots = 1168;

/// A twiddle takes two bits off a point, and a transform of R points may not grow it back as much. So a round first
/// multiplies by 2^lift. A larger butterfly loses half a bit at most, and does without.
constexpr bool butterfly_lifts(int radix) { return radix < 8; }

/// In place, by decimation in frequency: each small transform takes `radix` points that lie `span` apart.
struct Round {
  int radix = 1;
  int lift = 0;
  detail::Divisor span;
  int first_twiddle = 0;
  unsigned in_line = 0;  ///< how many small transforms a line has
  unsigned in_row = 0;   ///< and a row of a product

  /// For result k of the transform at that place in its span.
  [[nodiscard]] constexpr int twiddle_of(int k, int place) const {
    return first_twiddle + k * static_cast<int>(span) + place;
  }
  bool operator==(const Round&) const = default;
};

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

/// Where a result lies after the rounds.
struct Place {
  std::uint16_t slot;
  std::uint16_t digit;  ///< which of the leftover's results it is
};

/// All that follows from a line's length and the method.
struct Shape {
  int length = 1;
  int lane_bits = 0;  ///< 2 to this many lanes share a line
  int covered = 0;    ///< the length, and the zeros that fill the last sweep
  int pitch = 0;      ///< in slots, from a line to the next
  /// A slot is left out after each 2^bits points, so that the last round and the results' order miss each other's
  /// banks.
  std::array<int, 2> gap_bits{31, 31};
  std::array<int, lane_points> lane_slots{};  ///< of the first lane's points
  std::array<Round, most_rounds> rounds{};
  int round_count = 0;
  /// A prime that has no round, or 1. Each result sums that many neighbours on its way out.
  int leftover = 1;
  int leftover_lift = 0;
  int first_leftover_twiddle = 0;
  int twiddle_count = 0;
  int gain_bits = 0;  ///< the rounds multiply by 2 to this

  [[nodiscard]] constexpr int slot(int point) const { return point + (point >> gap_bits[0]) + (point >> gap_bits[1]); }
  [[nodiscard]] constexpr int warp_lines() const { return 32 >> lane_bits; }
  [[nodiscard]] constexpr int line_bits() const { return block_thread_bits - lane_bits; }
  [[nodiscard]] constexpr int block_lines() const { return 1 << line_bits(); }

  [[nodiscard]] TEGULA_ANYWHERE Place place(unsigned result) const {
    unsigned point = 0;
    each_index<most_rounds>([&](int r) {
      if (r >= round_count) return;
      const auto radix = static_cast<unsigned>(rounds[r].radix);
      point += result % radix * rounds[r].span;
      result /= radix;
    });
    return {static_cast<std::uint16_t>(slot(static_cast<int>(point))), static_cast<std::uint16_t>(result)};
  }

  bool operator==(const Shape&) const = default;
};

constexpr Shape shape_of(std::span<const int> radices, int leftover, bool has_residues) {
  int length = leftover;
  for (const int radix : radices) length *= radix;
  Shape shape{.length = length, .leftover = leftover};
  shape.lane_bits = std::bit_width(static_cast<unsigned>((length - 1) / lane_points));
  shape.covered = round_up(length, sweep_points << shape.lane_bits);
  // The square of the bound on the line's norm, as a share of what it was at first. A value has room for 16.
  double square = 1;
  const auto lift_for = [&](double growth, int most) {
    int lift = most;
    square *= growth * (1 << 2 * most) / 16;
    while (square > 1) {
      square /= 4;
      --lift;
    }
    shape.gain_bits += lift;
    return lift;
  };
  unsigned span = length;
  for (const int radix : radices) {
    span /= radix;
    // A matrix's entry has room for one bit.
    const int lift = lift_for(radix, has_residues ? 1 : butterfly_lifts(radix) ? 2 : 0);
    shape.rounds.at(shape.round_count++) = {radix,
                                            lift,
                                            span,
                                            shape.twiddle_count,
                                            static_cast<unsigned>(length / radix),
                                            static_cast<unsigned>(row_points / width_of(radix))};
    shape.twiddle_count += span > 1 ? static_cast<int>(span) * radix : 0;
    shape.gain_bits -= span > 1 ? 2 : 0;
  }
  shape.first_leftover_twiddle = shape.twiddle_count;
  if (leftover > 1) {
    shape.leftover_lift = lift_for(leftover / 16.0, 3);
    shape.twiddle_count += leftover;
    shape.gain_bits -= 2;
  } else if (const unsigned last = length > 1 ? radices.back() : 1; last >= 8 && std::has_single_bit(last)) {
    shape.gap_bits[0] = std::countr_zero(last);
    const unsigned first_span = shape.rounds[0].span;
    if (first_span >= 8 * last && std::has_single_bit(first_span)) shape.gap_bits[1] = std::countr_zero(first_span);
  }
  for (int i = 0; i < lane_points; ++i) shape.lane_slots.at(i) = shape.slot(i << shape.lane_bits);
  // Across the lines, eight neighbouring lanes then have different banks.
  const int lanes_of_eight = shape.block_lines() < 8 ? 8 / shape.block_lines() : 1;
  shape.pitch = round_up(shape.slot(shape.covered - 1) + 1 + lanes_of_eight, 2 * lanes_of_eight) - lanes_of_eight;
  return shape;
}

}  // namespace tegula::fft
