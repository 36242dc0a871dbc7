// The two ways to sum rows of terms, whatever reads them.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include "kernels/exact/shared_sum.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Sums and rounds whole rows. A team of lanes sums a row in windows, which drop the low bits of small terms. Where
/// those could change the result, the warp sums the row again with nothing dropped.
template <class Reader>
class RowRounder {
  using Summand = typename Reader::Summand;
  using T = typename Summand::Number;
  using Row = typename Reader::Row;
  using Arguments = RowsArguments<typename Reader::Terms>;
  static constexpr bool is_ragged = std::same_as<typename Reader::Terms, plan::SparseTerms>;

 public:
  using Shared = SharedArray<SharedSum<T>, ExactBlock::warps>;

  /// `rows_of(in)` counts the rows, and `reader_of(in)` makes their reader.
  template <class Counter, class Maker>
  static TEGULA_DEVICE void run(const Arguments& arguments, const Counter& rows_of, const Maker& reader_of,
                                Shared shared) {
    TEGULA_ROLLED
    for (std::int64_t turn = grid_warp();; turn += std::int64_t{isa::afresh(arguments).blocks} * ExactBlock::warps) {
      const Arguments& in = isa::afresh(arguments);
      const int teams = Warp::threads >> in.team_bits;
      const std::int64_t first = turn * teams;
      if (first >= rows_of(in)) break;
      const int lane = Warp::thread();
      const int team = in.is_interleaved ? lane & (teams - 1) : lane >> in.team_bits;
      const int member = in.is_interleaved ? lane << in.team_bits >> lane_bits : lane & ((1 << in.team_bits) - 1);

      const bool exists = first + team < rows_of(in);
      const Reader reader = reader_of(in);
      const Row row = reader.row(exists ? first + team : first);
      const bool fits = exists && (!is_ragged || row.count <= longest_for(in));
      const bool is_done = try_row(in, reader, row, fits, member, 1 << in.team_bits, in.is_interleaved ? teams : 1);
      each_lane_left(exists && !is_done ? team : Warp::threads, [&](int next) {
        if constexpr (is_ragged) {
          const Arguments& now = isa::afresh(arguments);
          if (try_long_row(now, reader_of(now), first + next)) return;
        }
        const Arguments& again = isa::afresh(arguments);
        sum_again(again, reader_of(again), first + next, shared[ExactBlock::warp()]);
      });
    }
  }

 private:
  static constexpr int lane_bits = std::countr_zero(unsigned{Warp::threads});

  /// A longer row of a sparse matrix would keep the other teams waiting.
  static TEGULA_DEVICE int longest_for(const Arguments& in) { return 32 << in.team_bits; }

  /// All lanes call it. The members of a team are `stride` lanes apart. Only the first is told if the row is not done.
  static TEGULA_DEVICE bool try_row(const Arguments& in, const Reader& reader, const Row& row, bool takes_part,
                                    int member, int team, int stride) {
    exact::Window<Summand, GlobalMemory> window;
    window.mark(row.marks);
    reader.each_run(row, 0, takes_part ? row.count : 0, [&](int count, const auto& read) {
      exact::each_chunk(count, read, member, team, [&](const auto& terms) { window.add(terms); });
    });
    window.reduce(team, [](std::uint32_t word, unsigned bits) { return isa::shuffle_xor(word, bits, {}); }, stride);
    if (member != 0) return true;
    typename Summand::Bits result = 0;
    if (!takes_part || !window.round_into(result, isa::afresh(in.results), row.out, row.bias)) return false;
    isa::store_global(static_cast<typename Summand::Bits*>(in.results.out) + row.out, result, {});
    return true;
  }

  /// The whole warp takes a row that was too long for its team.
  static TEGULA_DEVICE bool try_long_row(const Arguments& in, const Reader& reader, std::int64_t index) {
    const Row row = reader.row(index);
    if (row.count > in.pieces.length) return enlist(in.pieces, index, ceil_div(row.count, in.pieces.length));
    if (row.count <= longest_for(in)) return false;
    return !Warp::any(!try_row(in, reader, row, true, lane_afresh(), Warp::threads, 1));
  }

  static TEGULA_DEVICE void sum_again(const Arguments& in, const Reader& reader, std::int64_t index, SharedSum<T> sum) {
    const Row row = reader.row(index);
    const unsigned marks = sum.template sum<Warp>(reader, row, 0, row.count);
    round_limbs<T>([sum](int i) { return sum.limb(i); }, marks, isa::afresh(in.results), row.out, row.bias);
  }

  /// Leaves a row to the later launches. False if the list is full, which takes rows that overlap.
  static TEGULA_DEVICE bool enlist(const RowPieces& pieces, std::int64_t row, std::int64_t count) {
    const int lane = lane_afresh();
    const std::int64_t first = over_warp(lane == 0 ? isa::atomic_add(pieces.listed, count, {}) : 0,
                                         [](std::int64_t a, std::int64_t b) { return a | b; });
    const bool fits = first + count <= pieces.count;
    for (std::int64_t i = first + lane; i < exact::lesser(first + count, pieces.count); i += Warp::threads)
      isa::store_global(pieces.list + i, RowPieces::Listed{fits ? row : -1, first}, {});
    for (int i = lane; fits && i < exact::Limbs<T>::count; i += Warp::threads)
      isa::store_global(pieces.limbs + (first * exact::Limbs<T>::count + i), std::int64_t{0}, {});
    return fits;
  }
};

template <class Reader>
struct RoundRows {
  using Arguments = RowsArguments<typename Reader::Terms>;
  using Shared = typename RowRounder<Reader>::Shared;
  static constexpr int threads = exact_threads;
  static constexpr int blocks = 2;

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    RowRounder<Reader>::run(
        in, [](const Arguments& now) { return now.rows; },
        [](const Arguments& now) { return Reader{now.terms, now.results.rows}; }, shared);
  }
};

/// Each block sums a piece of a row with nothing dropped, and adds that to the row's limbs.
template <class Reader>
struct AddPieces {
  using T = typename Reader::Summand::Number;
  using Limbs = exact::Limbs<T>;
  using Arguments = RowsArguments<typename Reader::Terms>;
  using Shared = SharedSum<T>;
  static constexpr int threads = exact_threads;
  static constexpr int blocks = 3;

  static TEGULA_DEVICE void run(const Arguments& in, Shared sum) {
    const Reader reader{in.terms, in.results.rows};
    const RowPieces& pieces = in.pieces;
    const std::int64_t count = count_of(pieces);
    TEGULA_ROLLED
    for (std::int64_t piece = block_index().x; piece < count; piece += grid_size().x) {
      const bool is_listed = pieces.list != nullptr;
      RowPieces::Listed listed{piece / pieces.in_row, piece - piece % pieces.in_row};
      if (is_listed) listed = GlobalMemory::load(pieces.list + piece);
      const auto [index, first] = listed;
      if (index < 0) continue;
      const auto row = reader.row(index);
      const std::int64_t begin = (piece - first) * pieces.length;
      const unsigned marks =
          sum.template sum<ExactBlock>(reader, row, begin, exact::lesser(begin + pieces.length, row.count));

      std::int64_t* limbs = pieces.limbs + (is_listed ? first : in.results.is_limbs ? row.out : index) * Limbs::count;
      const int i = ExactBlock::thread();
      if (const std::int64_t limb = i < Limbs::digits ? sum.limb(i) : 0; limb != 0)
        isa::atomic_add(limbs + i, limb, {});
      if (const unsigned mark = Warp::thread(); mark < exact::Marks::count && (marks >> mark & 1U) != 0)
        isa::atomic_add(limbs + Limbs::digits + mark, 1, {});
    }
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
