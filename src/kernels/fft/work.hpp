// What the host tells the kernels.
#pragma once

#include <cstdint>

#include "kernels/fft/arithmetic/forms.hpp"
#include "kernels/fft/arithmetic/residues.hpp"
#include "kernels/fft/shape.hpp"
#include "kernels/fft/tiles.hpp"
#include "tegula/layout/batch.hpp"

namespace tegula::fft {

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
  std::uint8_t* matrices = nullptr;  ///< by round, modulus and plane; null for butterflies
  Spots* spots = nullptr;            ///< by round and tile; likewise
  Weights* weights = nullptr;        ///< likewise

  /// Of the indices that `FillTables` has.
  [[nodiscard]] constexpr std::int64_t count() const {
    return shape.twiddle_count + shape.length + turning.count() +
           (matrices != nullptr ? shape.round_count * (most_tiles * tile_points + matrix_bytes) + tile_lanes : 0);
  }
};

/// An array that is read or written. Its offsets count elements, which are a point or, if `is_real`, one double.
struct Side {
  std::int64_t* data = nullptr;
  bool is_real = false;
  bool is_aligned = true;   ///< to 16 bytes
  bool conjugates = false;  ///< only doubles can
  bool is_packed = false;

  /// Calls `visit(form)`.
  template <class Visitor>
  TEGULA_ANYWHERE auto with_form(const Visitor& visit) const {
    return is_packed ? visit(Packed{}) : visit(Doubles(conjugates));
  }

  [[nodiscard]] constexpr std::int64_t words(std::int64_t elements) const { return is_real ? elements : 2 * elements; }
  [[nodiscard]] constexpr Side shifted(std::int64_t offset) const {
    return {data + words(offset), is_real, is_aligned, conjugates, is_packed};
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
  unsigned blocks_ahead = 0;  ///< to the block whose lines are prefetched
  /// Whether neighbouring lines lie closer than a line's own points.
  bool reads_across = false;
  bool writes_across = false;
  Scale scale;
};

/// Bluestein's steps between its transforms: to = from·factors[j]·scale where j < `length`, and else zero.
struct Products {
  Side from{};
  Side to{};
  Side factors{};
  Batch points{};  ///< as a pass's lines, with j for their number
  std::int64_t first_number = 0;
  std::int64_t length = 0;
  bool conjugates = false;  ///< what it reads
  Scale scale{};
};

/// `chirp[j]` is exp(−πi·j²/length). `filter` has it at j and at −j modulo `padded`, with zeros between.
struct Chirps {
  Side chirp;
  Side filter;
  std::int64_t length = 0;
  std::int64_t padded = 0;
};

}  // namespace tegula::fft
