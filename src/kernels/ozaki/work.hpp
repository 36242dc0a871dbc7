// What the stages of Ozaki's product are given, and what they leave for each other. docs/fp64.md has the method.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/ozaki/moduli.hpp"
#include "tegula/layout/batch.hpp"
#include "tegula/layout/divisor.hpp"

namespace tegula::ozaki {

/// What is known of a row of a or a column of b. A complex line counts as twice as many real numbers.
struct alignas(16) Line {
  static constexpr unsigned has_nan = 1;
  static constexpr unsigned has_infinity = 2;

  int size;             ///< at least 256·log₂ of its 2-norm
  std::int16_t top;     ///< every number is under 2^top
  std::int16_t lowest;  ///< and a multiple of 2^lowest
  int first;            ///< only zeros lie before this place
  int end;              ///< and from this one on
  float norm;           ///< at least its 1-norm, in units of 2^grain
  int grain;            ///< the exponent of the unit in which the guard takes its magnitudes
  unsigned faults;
  std::uint32_t signs;  ///< of its first 16 numbers, and above them those of the imaginary parts

  /// The exponent of the unit in which its integers have a 2-norm of at most 2^(`room`/256).
  [[nodiscard]] constexpr int unit(int room) const { return -((room - size) >> 8); }
};

/// For `exact`: how many of a line's numbers do not convert exactly, and where the first of them are.
struct Misfits {
  static constexpr int most = 31;

  int count;
  std::array<int, most> places;
};

struct Operand {
  const void* data = nullptr;
  std::int64_t line_stride = 0;  ///< in real numbers
  std::int64_t step = 0;
  int lines = 0;
  bool is_conjugated = false;
  bool runs_along_k = false;
  Line* summaries = nullptr;  ///< for whole patches of lines, as the rest are
  Misfits* misfits = nullptr;
  std::uint8_t* planes = nullptr;
  std::int64_t plane_bytes = 0;
};

/// out = alpha·sum + beta·out + bias. Strides count real numbers, and factors are the bits of their two parts.
struct Results {
  void* out;
  std::int64_t row_stride;
  std::int64_t col_stride;
  const void* bias;
  std::int64_t bias_row_stride;
  std::int64_t bias_col_stride;
  std::array<std::uint64_t, 2> alpha;
  std::array<std::uint64_t, 2> beta;
  bool is_bias_conjugated;
  bool is_plain;
};

/// The state after one round of deciding.
struct alignas(16) Choice {
  int is_settled;
  int moduli;      ///< 0 leaves the product to the native kernel
  int has_bounds;  ///< a guard has run
  int room;        ///< for `Line::unit`
};

/// Each plane's part in the Chinese remainder theorem, for one part of the result: an integer, and before it that over
/// the product of the moduli, in 32 bits. The same byte of all the planes' lies together.
struct alignas(16) Weights {
  static constexpr int words = 6;
  static constexpr int planes = (most_planes + 15) / 16 * 16;

  std::array<std::array<std::uint8_t, planes>, 4 * (1 + words)> bytes;
};

/// The guard tries a slice of k, and then all of it.
inline constexpr int most_guards = 2;
/// Of moduli, from the usual one up.
inline constexpr int judged_counts = 3;

/// It lies at the start of the workspace.
struct Record {
  struct Tallies {
    /// For each operand, its lines by the fewest moduli that convert them exactly. The last is for all the others.
    std::array<std::array<int, most_moduli + 2>, 2> needs;
    std::array<std::array<int, judged_counts>, most_guards> unproven;
    int doubts;
  };

  Tallies tallies;
  std::array<Choice, most_guards + 1> choices;
  std::array<Weights, 2> weights;
  /// Minus the product of the chosen moduli, in digits of 16 bits.
  alignas(16) std::array<std::uint32_t, 2 * Weights::words> product;
  // The products take these as the ends of groups, which is how the device calls them off.
  std::int32_t guard_end;
  std::int32_t native_end;
  std::array<std::int32_t, most_planes> ends;
};

/// What the device chooses the number of moduli by. Costs are in those of one more modulus.
struct Policy {
  int usual = 0;
  int most = 0;
  bool is_exact = false;
  float tolerance = 0;   ///< the share of |a||b| that conversion may cost an element
  float doubt_cost = 0;  ///< of the dot products that one unproven element of the sample stands for
  float native_cost = 0;
  /// For each count of moduli, 256·log₂ of the largest 2-norm that a scaled line may have.
  std::array<int, most_moduli + 1> rooms{};
};

/// Every stage takes it. Planes of results hold a byte for each element, fragment by fragment, and each lane's
/// together. An element's place there is its `slot`.
struct Work {
  std::int64_t count;  ///< of this stage's indices
  std::array<Operand, 2> sides;
  int k;
  int parts;
  int a_patches;           ///< down a's lines
  detail::Divisor across;  ///< fragments in a row of a plane
  Results results;

  Record* record;
  std::uint8_t* residues;
  std::int64_t slots;     ///< in each plane
  std::uint8_t* bounds;   ///< a plane of lower bounds on |a||b|
  std::uint32_t* doubts;  ///< slots that are left to be mended; with none, all the elements of `batch` are
  Batch batch;

  int round;  ///< the choice that this stage makes or follows
  int last_round;
  int first_k;  ///< where the patches begin
  int gap;      ///< from one run of 16 numbers to the next
  detail::Divisor patches_along;
  int sample_step;          ///< the judge takes one word of bounds in so many
  std::int64_t digit_step;  ///< for the FP8 route, from a residue's first digit to its second; else 0

  Policy policy;
  std::array<Modulus, most_moduli> moduli;
};

/// How a product's sums become bytes.
struct Reducing {
  std::uint8_t* planes = nullptr;
  int across = 0;       ///< fragments
  bool bounds = false;  ///< the sums are of magnitudes, and are not reduced
  bool accumulates = false;
  int factor = 1;  ///< of the sums, where it accumulates
  std::array<Reduction, most_planes> reductions{};
};

/// Planes of bytes, each multiplied by its own. Their rows and columns are whole fragments, and k whole patches.
struct Products {
  const std::uint8_t* a = nullptr;
  const std::uint8_t* b = nullptr;
  int m = 0;
  int n = 0;
  int k = 0;
  int planes = 0;
  const std::int32_t* ends = nullptr;  ///< on the device, counting the rows of all the planes
  Reducing output{};
};

}  // namespace tegula::ozaki
