// What the host tells the kernels. A pass transforms lines of up to 1024 points, each in rounds of small transforms.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/fft/arithmetic/residues.hpp"
#include "tegula/layout/batch.hpp"
#include "tegula/layout/divisor.hpp"

namespace tegula::fft {

inline constexpr int longest_line = 1024;
/// A warp holds as many lines as fit in the longest, and a lane has at most this many of a line's points.
inline constexpr int lane_points = 32;
/// A lane takes its points so many at a time, to have that many loads in flight.
inline constexpr int sweep_points = 4;
inline constexpr int block_warps = 4;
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
  int first_twiddle = 0;  ///< result k of the transform at place j in its span has that at k·span + j from here
  /// For the products.
  detail::Divisor by_radix;
  detail::Divisor in_line;  ///< how many small transforms a line has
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
  std::array<Round, 6> rounds{};
  int round_count = 0;
  /// A prime that has no round, or 1. Each result sums that many neighbours on its way out.
  int leftover = 1;
  int leftover_lift = 0;
  int first_leftover_twiddle = 0;
  int twiddle_count = 0;
  int gain_bits = 0;  ///< the rounds multiply by 2 to this

  [[nodiscard]] constexpr int slot(int point) const { return point + (point >> gap_bits[0]) + (point >> gap_bits[1]); }
  [[nodiscard]] constexpr int block_lines() const { return block_warps * 32 >> lane_bits; }
};

/// Where a result lies after the rounds.
struct Place {
  std::uint16_t slot;
  std::uint16_t digit;  ///< which of the leftover's results it is
};

/// For a pass that is not a long line's last. Result k of the line numbered r is turned by k·r/`whole`: the product of
/// two roots, which are chosen by the low and the high bits of k·r.
struct Turning {
  std::int64_t whole = 0;
  int low_bits = 0;

  [[nodiscard]] constexpr std::int64_t lows() const { return std::int64_t{1} << low_bits; }
  [[nodiscard]] constexpr std::int64_t count() const { return whole == 0 ? 0 : lows() + (whole >> low_bits) + 1; }
};

/// A launch before the passes fills them.
struct Tables {
  Shape shape;
  Turning turning;
  Digits digits = Digits::int8;
  Twiddle* twiddles = nullptr;
  Place* places = nullptr;
  Point* turns = nullptr;
  std::uint8_t* matrices = nullptr;  ///< by round, modulus, plane, result and point; null for butterflies

  [[nodiscard]] constexpr int round_bytes() const { return moduli * planes_of(digits) * matrix_bytes; }
  /// Of the indices that `FillTables` has.
  [[nodiscard]] constexpr std::int64_t count() const {
    return shape.twiddle_count + shape.length + turning.count() +
           (matrices != nullptr ? shape.round_count * matrix_bytes : 0);
  }
};

/// An array that is read or written. Its offsets count elements, which are one double or two.
struct Side {
  std::int64_t* data = nullptr;
  bool is_real = false;
  bool is_aligned = true;  ///< to 16 bytes
  bool conjugates = false;

  [[nodiscard]] constexpr Side shifted(std::int64_t offset) const {
    return {data + (is_real ? offset : 2 * offset), is_real, is_aligned, conjugates};
  }

  /// These two leave the conjugation to the conversions.
  template <class Memory>
  [[nodiscard]] TEGULA_ANYWHERE Point read(std::int64_t offset) const {
    const std::int64_t* const at = shifted(offset).data;
    if (is_aligned) return Memory::load(reinterpret_cast<const Point*>(at));
    return {Memory::load(at), is_real ? 0 : Memory::load(at + 1)};
  }

  template <class Memory>
  TEGULA_ANYWHERE void write(std::int64_t offset, Point bits) const {
    if (is_aligned) return Memory::store(reinterpret_cast<Point*>(data + 2 * offset), bits);
    Memory::store(data + 2 * offset, bits.re);
    Memory::store(data + 2 * offset + 1, bits.im);
  }
};

/// `factor`·2^`exponent`.
struct Scale {
  Factor factor;
  int exponent = 0;
};

struct Pass {
  Tables tables;
  Side from;
  Side to;
  std::int64_t from_step = 1;  ///< along a line
  std::int64_t to_step = 1;
  /// `a` is `from` and `out` is `to`. `bias` and `first_number` add up to a line's number, for the turning.
  Batch lines;
  std::int64_t first_number = 0;
  unsigned line_count = 1;
  /// Whether neighbouring lines lie closer than a line's own points.
  bool reads_across = false;
  bool writes_across = false;
  Scale scale;
};

/// Bluestein's steps between its transforms: to = from·factors[j]·scale where j < `length`, and else zero.
struct Products {
  Side from;
  Side to;
  Side factors;
  Batch points;  ///< as a pass's lines, with j for their number
  std::int64_t first_number = 0;
  std::int64_t length = 0;
  Scale scale;
};

/// `chirp[j]` is exp(−πi·j²/length). `filter` is its conjugate at j and at −j modulo `padded`, with zeros between.
struct Chirps {
  Side chirp;
  Side filter;
  std::int64_t length = 0;
  std::int64_t padded = 0;
};

}  // namespace tegula::fft
