// The two ways to sum rows of terms, whatever reads them.
#pragma once

#include <concepts>
#include <cstdint>

#include "kernels/exact/device/bins.hpp"
#include "kernels/exact/device/parts.hpp"
#include "kernels/exact/device/shared_sum.hpp"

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
  using Window = exact::Window<Summand, GlobalMemory>;
  using Sum = typename Window::Sum;
  static constexpr bool is_dense = std::same_as<typename Reader::Terms, plan::DenseTerms>;
  static constexpr bool is_ragged = std::same_as<typename Reader::Terms, plan::SparseTerms>;

 public:
  using Shared = SharedArray<SharedSum<T>, ExactBlock::warps>;

  /// `reader_of(in)` makes the rows' reader.
  template <class Maker>
  static TEGULA_DEVICE void run(const Arguments& arguments, const Maker& reader_of, Shared shared) {
    TEGULA_ROLLED
    for (std::int64_t turn = grid_warp();; turn += std::int64_t{isa::afresh(arguments).blocks} * ExactBlock::warps) {
      const Arguments& in = isa::afresh(arguments);
      const Teams teams(in.teams);
      const std::int64_t first = turn * teams.count;
      const std::int64_t listed = is_dense || in.left.rows == nullptr ? INT64_MAX : GlobalMemory::load(in.left.listed);
      const bool is_listed = !is_dense && listed <= in.left.room;
      const std::int64_t rows = is_listed ? listed : in.rows;
      if (first >= rows) break;

      const bool exists = first + teams.mine < rows;
      const std::int64_t place = exists ? first + teams.mine : first;
      const std::int64_t index = is_listed ? GlobalMemory::load(in.left.rows + place) : place;
      const Reader reader = reader_of(in);
      const Row row = reader.row(index);
      const bool fits = exists && (!is_ragged || row.count <= longest_for(in));
      // AMD would keep each condition in two scalar registers, and has none left.
      const int state = isa::opaque(fits ? 2 : exists ? 1 : 0);
      const Sum sum = fits ? share(in, reader, row, index, teams) : Sum{};
      const bool is_done = try_row(isa::afresh(arguments), row, state == 2, teams, sum);
      each_lane_left(state > 0 && !is_done ? Warp::thread() : Warp::threads, [&](int lane) {
        const std::int64_t next = from_lane(index, lane);
        if constexpr (is_ragged) {
          const Arguments& now = isa::afresh(arguments);
          if (try_long_row(now, reader_of(now), next)) return;
        }
        const Arguments& again = isa::afresh(arguments);
        sum_again(again, reader_of(again), next, shared[ExactBlock::warp()]);
      });
    }
  }

 private:
  /// A longer row of a sparse matrix would keep the other teams waiting.
  static TEGULA_DEVICE int longest_for(const Arguments& in) { return 32 << in.teams.bits; }

  /// This lane's share of its team's row: of the terms, or of the parts that an earlier launch has summed.
  static TEGULA_DEVICE Sum share(const Arguments& in, const Reader& reader, const Row& row, std::int64_t index,
                                 const Teams& teams) {
    if (is_dense && in.parts.in_row > 0) {
      Sum sum;
      TEGULA_ROLLED
      for (int part = teams.member; part < in.parts.in_row; part += teams.size)
        sum.merge(StoredParts<Sum>(in.parts, index).at(part));
      return sum;
    }
    Window window;
    reader.each_run(row, 0, row.count, [&](int count, const auto& read) {
      exact::each_chunk(count, read, teams.member, teams.size, [&](const auto& terms) { window.add(terms); });
    });
    return window.sum();
  }

  /// All lanes call it. Only a team's first is told if the row is not done.
  static TEGULA_DEVICE bool try_row(const Arguments& in, const Row& row, bool takes_part, const Teams& teams, Sum sum) {
    teams.reduce(sum);
    if (teams.member != 0) return true;
    sum.mark(row.marks);
    typename Summand::Bits result = 0;
    if (!takes_part || !sum.round_into(result, in.results, row.out, row.bias)) return false;
    isa::store_global(static_cast<typename Summand::Bits*>(in.results.out) + row.out, result, {});
    return true;
  }

  /// The whole warp takes a row that was too long for its team.
  static TEGULA_DEVICE bool try_long_row(const Arguments& in, const Reader& reader, std::int64_t index) {
    const Row row = reader.row(index);
    if (row.count > longest_sparse_row) return enlist(in.pieces, index, ceil_div(row.count, in.pieces.length));
    if (row.count <= longest_for(in)) return false;
    const Teams whole(lane_afresh());
    const Sum sum = share(in, reader, row, index, whole);
    return !any_lane(!try_row(isa::afresh(in), row, true, whole, sum));
  }

  static TEGULA_DEVICE void sum_again(const Arguments& in, const Reader& reader, std::int64_t index, SharedSum<T> sum) {
    const Row row = reader.row(index);
    const unsigned marks = sum.sum(reader, row);
    round_limbs<T>([sum](int i) { return sum.limb(i); }, marks, isa::afresh(in.results), row.out, row.bias);
  }

  /// Leaves a row to the later launches. False if the list is full, which takes rows that overlap.
  static TEGULA_DEVICE bool enlist(const RowPieces& pieces, std::int64_t row, std::int64_t count) {
    const int lane = lane_afresh();
    const std::int64_t first = from_lane(lane == 0 ? isa::atomic_add(pieces.listed, count, {}) : 0, 0);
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
    RowRounder<Reader>::run(in, [](const Arguments& now) { return Reader{now.terms, now.results.rows}; }, shared);
  }
};

/// Each block sums a piece of a row with nothing dropped, and adds that to the row's limbs.
template <class Reader>
struct AddPieces {
  using T = typename Reader::Summand::Number;
  using Limbs = exact::Limbs<T>;
  using Arguments = RowsArguments<typename Reader::Terms>;
  using Shared = SharedBins<typename Reader::Summand>;
  static constexpr int threads = exact_threads;
  static constexpr int blocks = Reader::Summand::factor_count == 1 ? 4 : 3;

  static TEGULA_DEVICE void run(const Arguments& in, Shared bins) {
    const Reader reader{in.terms, in.results.rows};
    const RowPieces& pieces = in.pieces;
    const std::int64_t count = count_of(pieces);
    if (block_index().x < count) bins.clear();
    TEGULA_ROLLED
    for (std::int64_t piece = block_index().x; piece < count; piece += grid_size().x) {
      const bool is_listed = pieces.list != nullptr;
      RowPieces::Listed listed{piece / pieces.in_row, piece - piece % pieces.in_row};
      if (is_listed) listed = GlobalMemory::load(pieces.list + piece);
      const auto [index, first] = listed;
      if (index < 0) continue;
      const auto row = reader.row(index);
      const std::int64_t begin = (piece - first) * pieces.length;
      const unsigned marks = bins.sum(reader, row, begin, exact::lesser(begin + pieces.length, row.count));

      std::int64_t* limbs = pieces.limbs + (is_listed ? first : in.results.is_limbs ? row.out : index) * Limbs::count;
      bins.empty_into(limbs);
      if (const unsigned mark = Warp::thread(); mark < exact::Marks::count && (marks >> mark & 1U) != 0)
        isa::atomic_add(limbs + Limbs::digits + mark, 1, {});
    }
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
