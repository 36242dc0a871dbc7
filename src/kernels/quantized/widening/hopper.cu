// Up to some hundred rows of 16 bits by quantised weights, which are widened in registers, on Hopper.

#include "kernels/for_targets.hpp"
#include "kernels/quantized/product/block_output.hpp"
#include "kernels/quantized/widening/hopper_stage.hpp"
#include "tegula/gemm/schedule.hpp"

#if !TEGULA_ON_GPU
#include "kernels/quantized/widening/kernels.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Widening takes about as long as the codes take to arrive, and is bound by the instructions that a multiprocessor can
/// issue. So there are four warp groups: two teams, which take the steps of k in turn. Each team has two stages, and
/// each stage a warp that fills it. With more stages, memory would serve the blocks less evenly.
template <bool IsPacked, int Rows>
struct HopperWidening {
  static constexpr bool takes_halves = Rows <= 32;
  using Stage = WideningStage<IsPacked, Rows, takes_halves>;
  using Sum = typename Stage::Sum;
  static constexpr int teams = 2;
  static constexpr GemmConfig config{.rows = Rows, .cols = Stage::lines, .depth = Stage::depth, .stages = 2};
  using Team = Warps<8>;
  using Consumers = Warps<teams * Team::warps>;
  using Stages = Ring<Stage, config.stages, Team::warps, 1, Producer::warp>;
  using Works = Mailbox<TileWork, Consumers::warps>;

  /// A warp's share of the result.
  using Piece = RegisterTile<float, 16, 32>;
  static constexpr int across = config.cols / Piece::cols;
  static constexpr int pieces = Sum::across * across;
  /// Padding keeps the banks apart. A swizzle would take a register for each address, all through the main loop.
  static constexpr int padded_cols = config.cols + 4;
  template <int Cols>
  using Padded = SharedTile<float, Piece::rows, Cols, Order::row_major, SharedLayout{4 * padded_cols, 0, {}}>;
  using Sums = SharedArray<Padded<padded_cols>, teams>;

  template <int Cols>
  static TEGULA_DEVICE Padded<Cols> slice_of(Sums sums, int team, int index) {
    return Padded<Cols>(sums[team].address() + index * Cols * sizeof(float));
  }

  struct Shared {
    SharedArray<Stages, teams> rings;
    Sums sums;
    Works works;
  };

  struct Arguments {
    typename Stage::Operands operands;
    BlockOutput finish;
    TileSchedule<config> schedule;
    Handover<Piece> handover;
  };

  static constexpr int threads = Consumers::threads + teams * config.stages * Warp::threads;
  static constexpr bool starts_early = true;

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const int feeder = Warp::index() - Consumers::warps;
    if (feeder >= 0) return feed(in, shared, feeder);
    open(shared);
    consume(in, shared);
  }

 private:
  static TEGULA_DEVICE void open(Shared shared) {
    shared.works.open();
    shared.rings[0].allow_gaps();
    shared.rings[1].allow_gaps();
    shared.rings[0].set_up();
    shared.rings[1].open();
  }

  /// All up to its wait runs beside the end of the launch before.
  static TEGULA_DEVICE void feed(const Arguments& in, Shared shared, int feeder) {
    const Batch& batch = in.schedule.batch();
    const int team = feeder % teams;
    Stages ring = shared.rings[team];
    if (batch.group_ends != nullptr) wait_for_earlier_launches();
    typename TileSchedule<config>::Walk walk(in.schedule);
    TEGULA_ROLLED
    for (bool is_mine = feeder < teams, has_waited = false;; has_waited = true) {
      const TileWork work = walk.next();
      const typename Stage::Source source(in.operands, {work.row, work.col}, work.row_end, batch(work.entry));
      if (!has_waited) {
        if (is_mine && team < work.steps) source.prefetch_step(work.first_step + team);
        open(shared);
        wait_for_earlier_launches();
      }
      if (feeder == 0 && Warp::is_leader()) shared.works.post(work);
      if (work.steps == 0) break;
      TEGULA_ROLLED
      for (int step = team; step < work.steps; step += teams, is_mine = !is_mine) {
        if (is_mine) source.fill(ring, work.first_step + step);
        if (!is_mine) ring.pass();
      }
    }
  }

  static TEGULA_DEVICE void consume(const Arguments& in, Shared shared) {
    Stages ring = shared.rings[Team::index()];
    TEGULA_ROLLED
    for (;; shared.works.release()) {
      const TileWork work = shared.works.wait();
      if (work.steps == 0) break;
      Sum sum{};
      const auto with_halves = [&]<bool IsHalf>() {
        if constexpr (IsPacked) {
          if (in.operands.is_nvfp4()) return multiply<IsHalf, true>(sum, in, ring, work);
        }
        multiply<IsHalf, false>(sum, in, ring, work);
      };
      if (takes_halves && in.operands.is_half) {
        with_halves.template operator()<takes_halves>();
      } else {
        with_halves.template operator()<false>();
      }
      finish(sum, in, shared.sums, shared.works.read());
    }
  }

  template <bool IsHalf, bool IsNvfp4>
  static TEGULA_DEVICE void multiply(Sum& sum, const Arguments& in, Stages& ring, const TileWork& work) {
    const int line = Team::warp() * Sum::Fragment::rows + RowSharing::row(0);
    const typename Stage::template ScalePlace<IsNvfp4> scales(in.operands, line);
    TEGULA_ROLLED
    for (int step = work.first_step + Team::index(); step < work.first_step + work.steps; step += teams) {
      ring.wait_full().template multiply<IsHalf>(sum, in.operands.widener, line, scales, step);
      Warp::sync();
      ring.release();
    }
  }

  /// The teams' sums meet in shared memory, 16 rows at a time, and are turned there.
  static TEGULA_DEVICE void finish(const Sum& sum, const Arguments& in, Sums sums, const TileWork& work) {
    const int warp = Warp::index();
    Piece total{};
    TEGULA_UNROLL
    for (int band = 0; band < Sum::across; ++band) {
      store(transposed(slice_of<Sum::Fragment::rows>(sums, Team::index(), Team::warp())),
            Pieces<Sum, Piece::rows>::get(sum, band));
      Consumers::sync();
      if (warp / across == band) {
        Piece other;
        load(total, slice_of<Piece::cols>(sums, 0, warp % across));
        load(other, slice_of<Piece::cols>(sums, 1, warp % across));
        add(total, total, other);
      }
      Consumers::sync();
    }

    const int row_end = std::min(work.row_end, work.row + Rows);
    const Corner corner{work.row + warp / across * Piece::rows, work.col + warp % across * Piece::cols};
    if (corner.row >= row_end) return;
    const int slot = static_cast<int>(block_index().x) * pieces + warp;
    if (work.givers == TileWork::hands_on) return in.handover.give(total, slot);
    if (work.givers > 0) in.handover.template take<32>(total, slot - work.givers * pieces, work.givers, pieces);
    in.finish.write(total, {corner, in.schedule.batch()(work.entry), row_end});
  }
};

#define TEGULA_IN_BOTH_WIDTHS(X, rows)                              \
  X(hopper_widening_##rows##_nibbles, HopperWidening<true, (rows)>) \
  X(hopper_widening_##rows##_bytes, HopperWidening<false, (rows)>)
#define TEGULA_INSTANCES(X) \
  TEGULA_IN_BOTH_WIDTHS(X, 8) TEGULA_IN_BOTH_WIDTHS(X, 16) TEGULA_IN_BOTH_WIDTHS(X, 32) TEGULA_IN_BOTH_WIDTHS(X, 64)

TEGULA_INSTANCES(TEGULA_DEFINE)

#if !TEGULA_ON_GPU
namespace {

template <class Gemm, const Kernel& kernel>
HopperWideningKernel described() {
  const auto launch = [](const plan::MatmulProblem& problem, Device device, const Spread& spread, std::byte* handover) {
    const plan::BlockScales& scales = problem.b_blocks.value();
    const auto codes = view_of<const std::int8_t>(as_bytes(problem.b.transposed(), scales.format));
    const Shifts shifts = Shifts::of(problem.batch, &BatchOffsets::b);
    const quantized::CodedLines b = quantized::coded_lines(problem.b.transposed(), scales);
    typename Gemm::Arguments arguments{{view_of<const bf16>(problem.a),
                                        problem.a.dtype == DType::float16,
                                        {codes, device, shifts},
                                        b,
                                        {scales.format, b.form}},
                                       block_output(problem),
                                       {static_cast<int>(problem.m()), static_cast<int>(problem.n()),
                                        static_cast<int>(problem.k()), spread.resident_blocks, problem.batch},
                                       Handover<typename Gemm::Piece>(handover)};
    arguments.operands.codes.skip_missing_rows(codes, device, shifts);
    arguments.operands.codes.is_read_once = spread.reads_b_once;
    if (spread.sharers > 0) arguments.schedule.share_last_wave(spread.sharers, spread.head_start);
    return Launch(kernel, arguments.schedule.grid(), arguments);
  };
  return {&kernel,
          Gemm::config,
          Gemm::config.depth / Gemm::Stage::CodeTile::cols,
          Gemm::takes_halves,
          Gemm::pieces * Handover<typename Gemm::Piece>::slot_bytes,
          launch};
}

}  // namespace
#endif

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
std::vector<HopperWideningKernel> hopper_widening_kernels() {
#define TEGULA_LIST(name, ...) described<__VA_ARGS__, name>(),
  return {TEGULA_INSTANCES(TEGULA_LIST)};
}
#endif

}  // namespace tegula::kernels
