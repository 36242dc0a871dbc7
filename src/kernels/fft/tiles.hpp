// Where the points and the entries of a round's residue products lie, for the lanes of a warp.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/fft/arithmetic/residues.hpp"

namespace tegula::fft {

/// A warp's lines are taken as rows, each with as many small transforms as fit, and so over half full. Four lanes share
/// a row. Neighbouring rows have neighbouring transforms.
inline constexpr int tile_rows = 8;
inline constexpr int tile_lanes = 4 * tile_rows;
inline constexpr int tile_points = tile_rows * row_points;
inline constexpr int tile_lane_points = tile_points / tile_lanes;
inline constexpr int tile_lane_pairs = tile_lane_points / 2;
inline constexpr int most_tiles = 8;

/// Of a row's points, or of its pairs of sums, the i'th that one of its lanes has. Two rows then miss each other's
/// banks.
constexpr unsigned column_of(unsigned lane, unsigned i) { return i / 2 * 8 + 2 * lane + i % 2; }

/// In a matrix, where each lane finds 8 bytes for each pair that it makes. A sum's entries lie together.
constexpr int entry_offset(int sum, int col) {
  const int pair = sum / 16 * 2 + sum / 2 % 2;
  const int lane = (sum % 16 / 4 * 2 + sum % 2) * 4 + col % 8 / 2;
  return (pair * tile_lanes + lane) * 8 + col / 8 * 2 + col % 2;
}

/// 16 bytes for each lane.
using Fragments = std::array<Bytes<16>, tile_lanes>;

/// A table that has a row of bytes for each sum, as the matrix units take it. An instruction sums over the four lanes
/// that share a row, but each lane has numbers of its own. So the weights are blocks on a diagonal, which give each
/// lane's bytes back to the columns that the same lane holds, and nothing has to change lanes.
template <auto Table>
struct Diagonals {
  static constexpr int words = Table[0].size();
  static constexpr int count = Table.size() / 2 * words / 4;

  /// A lane's words, for one pair of sums after another.
  std::array<Fragments, count> fragments;

  static TEGULA_ANYWHERE std::array<Bytes<16>, count> of_lane(unsigned lane) {
    static constexpr auto table = Table;
    const unsigned column = lane / 4;
    std::array<Bytes<16>, count> own{};
    each_index<4 * count>([&](int i) {
      const std::uint32_t even = table[i / words * 2][i % words];
      const std::uint32_t odd = table[i / words * 2 + 1][i % words];
      own[i / 4][i % 4] = column / 2 != lane % 4 ? 0 : column % 2 == 0 ? even : odd;
    });
    return own;
  }
};

struct Weights {
  Diagonals<digit_weights> digits;
  Diagonals<weight_slices> slices;
};

/// For each lane of a tile. Slots count from the warp's first.
struct Spots {
  using Own = std::array<std::int16_t, tile_lane_points>;

  struct Pair {
    std::array<std::int32_t, 2> slots;  ///< negative where there is no result
    std::array<std::uint16_t, 2> twiddles;
    std::uint32_t is_first;  ///< of its transform
  };

  /// Where the row has no point, it is the tile's first, which meets only zeros.
  std::array<Own, tile_lanes> from;
  std::array<Pair, tile_points / 2> to;  ///< the lanes' first pairs come first
};

}  // namespace tegula::fft
