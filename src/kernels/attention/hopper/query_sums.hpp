// The sums of q's gradient, to which each tile of keys adds its part.
#pragma once

#include <cstdint>

#include "kernels/attention/steps/heads.hpp"
#include "kernels/attention/steps/softmax.hpp"
#include "tegula/tile.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

/// A warp's 16 rows by 64 columns of them. They lie as the registers do, and all in a row.
class QuerySums {
  using Floats = isa::Run<float, 4>;

 public:
  using Piece = RegisterTile<float, 16, 64>;
  /// Its lines are 16 bytes, one for each lane in turn.
  using Outbox = SharedTile<float, Piece::rows * Piece::cols / 4, 4>;

  static TEGULA_DEVICE float* place_of(const Work& in, const Query& first, int col) {
    const std::int64_t head = std::int64_t{first.entry} * in.problem.q.heads + first.head;
    return in.sums + (head * in.padded_rows + first.index) * in.padded_size + Piece::rows * col;
  }

  /// `terms` may be a warp group's, of which this is the warp's part.
  template <class Tile>
  static TEGULA_DEVICE void pack(const Outbox& outbox, const Tile& terms) {
    static_assert(Tile::elements == Piece::elements);
    TEGULA_UNROLL
    for (int i = 0; i < Piece::elements; i += 4) {
      isa::store_shared(outbox.address_of({static_cast<int>(Warp::thread()), 0}, {i / 4 * warp_lanes, 0}),
                        Floats{{terms.get(i), terms.get(i + 1), terms.get(i + 2), terms.get(i + 3)}}, Site{});
    }
  }

  /// Starts to add them, unless there is no place. The outbox is in use until `store_wait`. The lanes could add them
  /// themselves, but the block's reads of shared memory would then queue behind that.
  static TEGULA_DEVICE void send(float* place, const Outbox& outbox) {
    publish<Warp>();
    if (place == nullptr || !Warp::is_leader()) return;
    isa::bulk_add(place, outbox.address(), Outbox::bytes, Site{});
    isa::bulk_commit(Site{});
  }

  static TEGULA_DEVICE Piece load(const float* place) {
    Piece piece;
    TEGULA_UNROLL
    for (int i = 0; i < Piece::elements; i += 4) {
      const Floats four = Memory::load(reinterpret_cast<const Floats*>(place) + Warp::thread() + i / 4 * warp_lanes);
      TEGULA_UNROLL
      for (int j = 0; j < 4; ++j) piece.words[i + j] = four.values[j];
    }
    return piece;
  }
};

/// Scales and rounds the sums. A warp takes 16 rows.
struct RoundQuerySums {
  using Arguments = Work;
  static constexpr int threads = stage_threads;
  static constexpr int warps = threads / warp_lanes;

  struct Shared {
    SharedArray<Staging<bf16>, warps> staging;
  };

  static TEGULA_DEVICE void run(const Work& in, Shared shared) {
    const plan::AttentionProblem& problem = in.problem;
    const unsigned bands = in.padded_rows / QuerySums::Piece::rows;
    const unsigned band = block_index().x * warps + Warp::index();
    const auto head = static_cast<int>(band / bands);
    const Query first{head / problem.q.heads, head % problem.q.heads,
                      static_cast<int>(band % bands * QuerySums::Piece::rows)};
    if (first.entry >= problem.entries) return;
    const float factor = problem.used_keys<Memory>(first.entry).is_faulty != 0 ? +not_a_number : problem.scale;
    const auto query_of = [&](int row) { return Query{first.entry, first.head, first.index + row}; };
    const Staging<bf16> staging = shared.staging[Warp::index()];
    TEGULA_ROLLED
    for (int col = 0; col < problem.q.cols; col += QuerySums::Piece::cols) {
      QuerySums::Piece piece = QuerySums::load(QuerySums::place_of(in, first, col));
      mul(piece, piece, factor);
      if (problem.dtype == DType::bfloat16) {
        store_rows(problem.grad_q, piece, staging, query_of, col);
      } else {
        store_rows(problem.grad_q, piece, Staging<fp16>(staging.address()), query_of, col);
      }
    }
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
