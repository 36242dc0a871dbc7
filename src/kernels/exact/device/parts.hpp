// Long dense rows, in a kernel that only sums. It rounds nothing, so it needs few registers, and many loads are under
// way.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/exact/device/warps.hpp"
#include "kernels/exact/terms.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The short sums of a row's parts, in the workspace.
template <class Sum>
class StoredParts {
  using Words = std::array<std::uint32_t, sizeof(Sum) / 4>;
  using Quad = isa::Run<std::uint32_t, 4>;
  static_assert(sizeof(Sum) <= RowParts::bytes && RowParts::bytes == 2 * sizeof(Quad));

 public:
  TEGULA_DEVICE StoredParts(const RowParts& parts, std::int64_t row)
      : first_(static_cast<Quad*>(parts.sums) + 2 * row * parts.in_row) {}

  TEGULA_DEVICE void put(int part, const Sum& sum) const {
    const auto words = std::bit_cast<Words>(sum);
    std::array<Quad, 2> quads{};
    exact::each_index<Words{}.size()>([&](int i) { quads[i / 4].values[i % 4] = words[i]; });
    exact::each_index<2>([&](int i) { GlobalMemory::store(first_ + (2 * part + i), quads[i]); });
  }

  [[nodiscard]] TEGULA_DEVICE Sum at(int part) const {
    const std::array quads{GlobalMemory::load(first_ + 2 * part), GlobalMemory::load(first_ + (2 * part + 1))};
    Words words{};
    exact::each_index<Words{}.size()>([&](int i) { words[i] = quads[i / 4].values[i % 4]; });
    return std::bit_cast<Sum>(words);
  }

 private:
  Quad* first_;
};

/// A team of lanes sums one part of a row of one line. A block's warps have the same part of neighbouring rows, and so
/// share a vector that all rows are multiplied by.
template <class Reader>
struct SumParts {
  using Summand = typename Reader::Summand;
  using Bits = typename Summand::Bits;
  using Window = exact::Window<Summand, GlobalMemory>;
  using Arguments = RowsArguments<plan::DenseTerms>;
  struct Shared {};
  static constexpr int threads = exact_threads;
  static constexpr int blocks = 3;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    const Teams teams(in.teams);
    const auto part = static_cast<int>(block_index().y);
    const std::int64_t index = grid_warp() * teams.count + teams.mine;
    const bool exists = index < in.rows;
    const auto row = Reader{in.terms, in.results.rows}.row(exists ? index : 0);
    const int first = part * in.parts.length + teams.member;
    const int end = exists ? exact::lesser(static_cast<int>(in.terms.length), (part + 1) * in.parts.length) : 0;

    std::array lines{row.x + first * in.terms.x_step, row.y + first * in.terms.y_step};
    // Between them, neighbouring lanes touch each sector of a later chunk of the first factors.
    const Bits* later = exact::next<GlobalMemory>(
        lines[0], (chunks_ahead * chunk_size + Warp::thread() % chunk_size) * in.parts.steps[0]);
    Window window;
    TEGULA_ROLLED
    for (int left = (end - first + teams.size - 1) >> in.teams.bits; left > 0; left -= chunk_size) {
      if (left >= (chunks_ahead + 1) * chunk_size) GlobalMemory::prefetch(later);
      later = exact::next<GlobalMemory>(later, chunk_size * in.parts.steps[0]);
      window.add(read_chunk(lines, in.parts, left));
    }
    auto sum = window.sum();
    teams.reduce(sum);
    if (exists && teams.member == 0) StoredParts<decltype(sum)>(in.parts, index).put(part, sum);
  }

 private:
  static constexpr int factors = Summand::factor_count;
  static constexpr int chunk_size = 32 / sizeof(Bits);
  static constexpr int chunks_ahead = 2;

  /// It is filled up with −0 if fewer terms are `left`.
  static TEGULA_DEVICE std::array<Summand, chunk_size> read_chunk(std::array<const Bits*, 2>& lines,
                                                                  const RowParts& parts, int left) {
    std::array<Summand, chunk_size> chunk;
    const auto load = [](int side, const Bits* at) {
      return side == 0 ? GlobalMemory::load_once(at) : GlobalMemory::load(at);
    };
    const auto read = [&](int count) {
      exact::each_index<factors>([&](int side) {
        exact::each_index<chunk_size>([&](int i) {
          if (i < count) chunk[i].factors[side] = load(side, lines[side]);
          lines[side] = exact::next<GlobalMemory>(lines[side], parts.steps[side]);
        });
      });
    };
    if (left < chunk_size) {
      read(left);
    } else if (!parts.are_contiguous) {
      read(chunk_size);
    } else {
      // A known step goes into the loads themselves.
      exact::each_index<factors>([&](int side) {
        exact::each_index<chunk_size>(
            [&](int i) { chunk[i].factors[side] = load(side, lines[side] + i * Warp::threads); });
        lines[side] = GlobalMemory::opaque(lines[side] + chunk_size * Warp::threads);
      });
    }
    return chunk;
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
