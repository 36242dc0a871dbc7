// Up to some hundred rows of 16 bits by quantised weights, which are widened in registers, on Hopper.

#include "kernels/for_targets.hpp"
#include "kernels/quantized/product/block_output.hpp"
#include "kernels/quantized/widening/hopper_feeder.hpp"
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
  using Stage = WideningStage<IsPacked, Rows>;
  static constexpr bool takes_halves = Stage::a_tiles == 2;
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
  using Sums = SharedArray<SharedTile<float, Piece::rows, padded_cols>, teams>;

  struct Shared {
    SharedArray<Stages, teams> rings;
    Sums sums;
    Works works;
  };

  struct Arguments {
    WideningOperands<Stage> operands;
    TileSchedule<config> schedule;
    Handover<Piece> handover;
    /// The result is one matrix, of the sums rounded to a's type, in whole and aligned pairs.
    bool is_bare;
    BlockOutput finish;
  };

  static constexpr int feeders = teams * config.stages;
  static constexpr int threads = Consumers::threads + feeders * Warp::threads;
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
  static TEGULA_DEVICE void feed(const Arguments& in, Shared shared, int index) {
    const Batch& batch = in.schedule.batch();
    const int team = index % teams;
    Stages ring = shared.rings[team];
    WideningFeeder<Stage> feeder(in.operands, team, index < teams);
    if (batch.group_ends != nullptr) wait_for_earlier_launches();
    typename TileSchedule<config>::Walk walk(in.schedule);
    TEGULA_ROLLED
    for (bool is_mine = index < teams, has_waited = false;; has_waited = true) {
      const TileWork work = walk.next();
      feeder.begin_tile({work.row, work.col}, work.row_end, batch(work.entry));
      if (!has_waited) {
        if (team < work.steps) feeder.prefetch_b(work.first_step + team);
        open(shared);
      }
      if (index == feeders - 1 && Warp::is_leader()) shared.works.post(work);
      if (!has_waited) wait_for_earlier_launches();
      if (work.steps == 0) break;
      TEGULA_ROLLED
      for (int step = team; step < work.steps; step += teams, is_mine = !is_mine) {
        if (is_mine) feeder.fill(ring, work.first_step + step);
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
      const typename Stage::Lane lane(in.operands.b, Team::warp() * Sum::Fragment::rows + RowSharing::row(0));
      Sum sum{};
      const auto multiply = [&]<bool IsHalf>() {
        TEGULA_ROLLED
        for (int step = work.first_step + Team::index(); step < work.first_step + work.steps; step += teams) {
          lane.template multiply<IsHalf>(sum, ring.wait_full(), in.operands.widener, step);
          Warp::sync();
          ring.release();
        }
      };
      if (takes_halves && in.operands.is_half) {
        multiply.template operator()<takes_halves>();
      } else {
        multiply.template operator()<false>();
      }
      finish(sum, in, shared.sums, shared.works.read());
      if (shared.works.read().is_last != 0) break;
    }
  }

  /// The teams' sums meet in shared memory, 16 rows at a time, and are turned there.
  static TEGULA_DEVICE void finish(const Sum& sum, const Arguments& in, Sums sums, const TileWork& work,
                                   Site site = {}) {
    const int warp = Warp::index();
    const int team = warp / Team::warps;
    const auto address = [&](int of_team, Position at) {
      return sums[of_team].address() + (at.row * padded_cols + at.col) * sizeof(float);
    };
    const Position first = Piece::first_position() + Position{warp % Team::warps * Piece::rows, 0};
    Piece total{};
    TEGULA_UNROLL
    for (int band = 0; band < Sum::across; ++band) {
      TEGULA_UNROLL
      for (int i = 0; i < Sum::Fragment::elements; ++i) {
        isa::store_shared(address(team, detail::oriented(first + Sum::offset_of(i), Order::col_major)),
                          sum.word(band * Sum::Fragment::elements + i), site);
      }
      Consumers::sync();
      if (warp / across == band) {
        TEGULA_UNROLL
        for (int i = 0; i < Piece::elements; i += Piece::run) {
          using Run = isa::Run<float, Piece::run>;
          const Position at = Piece::position(i) + Position{0, warp % across * Piece::cols};
          const auto one = isa::load_shared<Run>(address(0, at), site);
          const auto other = isa::load_shared<Run>(address(1, at), site);
          total.set_run(i, {one.values[0] + other.values[0], one.values[1] + other.values[1]});
        }
      }
      Consumers::sync();
    }

    const int row_end = std::min(work.row_end, work.row + Rows);
    const Corner corner{work.row + warp / across * Piece::rows, work.col + warp % across * Piece::cols};
    if (corner.row >= row_end) return;
    const int slot = static_cast<int>(block_index().x) * pieces + warp;
    if (work.givers == TileWork::hands_on) return in.handover.give(total, slot);
    constexpr int spare_registers = 32;
    if (work.givers > 0)
      in.handover.template take<spare_registers>(total, slot - work.givers * pieces, work.givers, pieces);
    if (in.is_bare) return store_bare(in, total, corner, row_end);
    // So that the compiler works none of this out before the main loop, which has no registers to keep it in.
    (&in.finish)[uniform(0)].write(total, {corner, in.schedule.batch()(work.entry), row_end});
  }

  /// A launch runs its epilogue only once, so it waits for memory at each jump. This has none.
  static TEGULA_DEVICE void store_bare(const Arguments& in, const Piece& total, Corner corner, int row_end) {
    const GlobalView<void>& out = in.finish.linear.out;
    const Corner first = corner + Piece::first_position();
    const Position left{row_end - static_cast<int>(first.row), static_cast<int>(out.cols - first.col)};
    bf16* const to = static_cast<bf16*>(out.data) + (first.row * out.row_stride + first.col);
    TEGULA_UNROLL
    for (int i = 0; i < Piece::elements; i += 2) {
      const Position at = Piece::offset_of(i);
      const std::uint32_t as_fp16 = isa::narrow_pair<fp16>(total.word(i), total.word(i + 1));
      const std::uint32_t as_bf16 = isa::narrow_pair<bf16>(total.word(i), total.word(i + 1));
      if (at.row < left.row && at.col < left.col) {
        DeviceMachine::store(reinterpret_cast<std::uint32_t*>(to + (at.row * out.row_stride + at.col)),
                             in.operands.is_half ? as_fp16 : as_bf16);
      }
    }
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
    const BlockOutput finish = block_output(problem);
    const bool is_bare = !finish.is_quantized && finish.linear.is_plain && problem.alpha == 1 &&
                         problem.out.dtype == problem.a.dtype && problem.n() % 2 == 0 &&
                         quantized::is_aligned(problem.out, {}, 4) &&
                         Shifts::of(problem.batch, &BatchOffsets::out).multiples == 0;
    const std::int64_t line_steps =
        scales.map.layout == ScaleLayout::rows ? scales.map.line_stride | scales.map.blocks : 0;
    const bool are_scales_whole =
        (reinterpret_cast<std::uintptr_t>(scales.data) | line_steps | scales.entry_scales) % 16 == 0;
    typename Gemm::Arguments arguments{{view_of<const bf16>(problem.a),
                                        b,
                                        {scales.format, b.form},
                                        problem.a.dtype == DType::float16,
                                        are_scales_whole,
                                        {codes, device, shifts}},
                                       {static_cast<int>(problem.m()), static_cast<int>(problem.n()),
                                        static_cast<int>(problem.k()), spread.resident_blocks, problem.batch},
                                       Handover<typename Gemm::Piece>(handover),
                                       is_bare,
                                       finish};
    arguments.operands.codes.skip_missing_rows(codes, device, shifts);
    arguments.operands.codes.is_read_once = spread.reads_b_once;
    if (spread.sharers > 0) arguments.schedule.share_last_wave(spread.sharers, spread.head_start);
    return Launch(kernel, arguments.schedule.grid(), arguments);
  };
  return {&kernel,
          Gemm::config,
          Gemm::Stage::lane_depth / Gemm::Stage::lane_bytes,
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
