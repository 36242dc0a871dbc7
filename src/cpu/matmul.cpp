#include "cpu/matmul.hpp"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cpu/convert.hpp"
#include "cpu/gemm/block_product.hpp"
#include "cpu/gemm/partition.hpp"
#include "cpu/gemm/row_product.hpp"
#include "cpu/gemm/units.hpp"
#include "cpu/instruction_sets.hpp"
#include "cpu/threads.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::cpu {
namespace {

using plan::MatmulProblem;

/// What one thread makes at a time.
struct Block {
  std::int64_t entry;
  Window window;
  bool by_rows;
};

struct Arguments {
  MatmulProblem problem;
  Partition blocks;
  std::byte* workspace;
  std::size_t bytes_per_thread;
  void (*multiply)(const MatmulProblem& whole, const Block& block, std::byte* workspace);

  [[nodiscard]] std::int64_t blocks_in(std::int64_t rows) const {
    return ceil_div(rows, blocks.block_rows) * ceil_div(problem.n(), blocks.block_cols);
  }

  /// One of the blocks in an entry's `rows` from `first`.
  [[nodiscard]] Block block(std::int64_t entry, std::int64_t first, std::int64_t rows, std::int64_t index) const {
    const std::int64_t across = ceil_div(problem.n(), blocks.block_cols);
    const Window window = Window{first, 0, rows, problem.n()}
                              .some_rows(index / across * blocks.block_rows, blocks.block_rows)
                              .some_cols(index % across * blocks.block_cols, blocks.block_cols);
    return {entry, window, goes_row_by_row(problem, rows)};
  }

  void make(const Block& block, int worker) const { multiply(problem, block, workspace + (worker * bytes_per_thread)); }
};

template <class Unit>
void multiply(const MatmulProblem& whole, const Block& block, std::byte* workspace) {
  using Sum = typename Unit::Sum;
  const MatmulProblem problem = whole.entry(block.entry);
  if (!block.by_rows) return block_product<Unit>(problem, block.window, reinterpret_cast<Sum*>(workspace));
  for (std::int64_t i = 0; i < block.window.rows; ++i) {
    row_product<typename Unit::Set, Sum>(problem, block.window.some_rows(i, 1));
  }
}

void run_batch(const Arguments& work) {
  const std::int64_t in_entry = work.blocks_in(work.problem.m());
  for_each_task(work.problem.batch.size() * in_entry, work.blocks.threads, [&](std::int64_t task, int worker) {
    work.make(work.block(task / in_entry, 0, work.problem.m(), task % in_entry), worker);
  });
}

void fill_rows_from(std::int64_t first, const plan::Matrix<void>& out, double value) {
  if (first == out.rows) return;
  const Extents shape{out.rows - first, out.cols};
  convert({&value, DType::float64, shape, {0, 0}},
          {out.shifted(first * out.row_stride).data, out.dtype, shape, {out.row_stride, out.col_stride}});
}

void run_groups(const Arguments& work) {
  const MatmulProblem& problem = work.problem;
  const std::span ends(problem.batch.group_ends, problem.batch.size());
  if (plan::first_faulty_end(ends, problem.m())) {
    return fill_rows_from(0, problem.out,
                          is_integer(problem.out.dtype) ? INT32_MIN : std::numeric_limits<double>::quiet_NaN());
  }
  std::vector<Block> blocks;
  std::int64_t first = 0;
  for (std::int64_t group = 0; group < std::ssize(ends); first = ends[group++]) {
    const std::int64_t rows = ends[group] - first;
    for (std::int64_t i = 0; i < work.blocks_in(rows); ++i) blocks.push_back(work.block(group, first, rows, i));
  }
  for_each_task(std::ssize(blocks), work.blocks.threads,
                [&](std::int64_t task, int worker) { work.make(blocks[task], worker); });
  fill_rows_from(first, problem.out, 0);
}

void entry(const void* bytes) {
  const auto& work = *static_cast<const Arguments*>(bytes);
  const Batch& batch = work.problem.batch;
  if (work.problem.is_gated && *batch.group_ends <= batch.first_row) return;
  (batch.group_ends != nullptr && !work.problem.is_gated ? run_groups : run_batch)(work);
}

template <class Set>
constexpr Kernel kernel{.name = Set::kernel_name, .host_entry = entry};

bool sums_integers(const MatmulProblem& problem) {
  return is_integer(problem.a.dtype) && is_integer(problem.b.dtype) && !problem.a_blocks;
}

/// A row of the catalogue is an instruction set, or a unit that has an instruction beyond its set's.
template <class Row>
concept OneUnit = requires { Row::terms; };

/// Calls `visit` with the unit that a row has for the problem's types.
template <class Row, class Visitor>
auto with_unit(const MatmulProblem& problem, const Visitor& visit) {
  if constexpr (OneUnit<Row>) {
    return visit(Row{});
  } else {
    if (sums_integers(problem)) return visit(IntegerUnit<Row>{});
    if (problem.a.dtype == DType::float64) return visit(MultiplyAdd<Row, double>{});
    return visit(MultiplyAdd<Row, float>{});
  }
}

/// The problem or its transpose: a vector becomes a row, and otherwise out's memory runs along its rows.
MatmulProblem oriented(const MatmulProblem& problem) {
  const bool as_it_is =
      problem.batch.group_ends != nullptr || problem.m() == 1 || (problem.n() > 1 && problem.out.runs_along_rows());
  return as_it_is ? problem : problem.transposed();
}

template <class Row>
plan::Plan plan_for(const MatmulProblem& given, runtime::Backend& backend) {
  const MatmulProblem problem = oriented(given);
  const Partition blocks = partition(problem, Row::tiling, backend.info().processors);
  return with_unit<Row>(problem, [&]<class Unit>(Unit) {
    using Sum = typename Unit::Sum;
    std::size_t bytes = 0;
    if (!goes_row_by_row(problem, problem.m())) {
      const std::int64_t words = ceil_div(problem.k(), Unit::terms);
      bytes = Scratch<TileShape<Unit, Sum>>(blocks.block_rows, blocks.block_cols, words).size() * sizeof(Sum);
    }
    return plan::Plan{blocks.threads * bytes, [=](std::byte* workspace) {
                        const Arguments arguments{problem, blocks, workspace, bytes, multiply<Unit>};
                        return std::vector{Launch(kernel<Row>, {}, arguments)};
                      }};
  });
}

template <class Row>
std::optional<std::string> refusal(const MatmulProblem& problem, const DeviceInfo& /*device*/) {
  if (!Row::present()) return detail::concat("it needs ", Row::needs, ", which this processor lacks");
  if (OneUnit<Row> && !sums_integers(problem)) return "it takes only int8";
  return std::nullopt;
}

/// Leaves out how evenly the blocks fall, so that the choice of a set, and with it the result's bits, is the same for
/// any number of threads and any shape.
template <class Row>
double estimate(const MatmulProblem& problem, const DeviceInfo& device) {
  constexpr double cycles_per_second = 3e9;
  const int terms = with_unit<Row>(problem, []<class Unit>(Unit) { return Unit::terms; });
  const double cycles = cycles_on_one_thread(problem, Row::tiling, terms);
  return cycles / threads_for(cycles_on_one_thread(problem, Generic::tiling), device.processors) / cycles_per_second;
}

}  // namespace

plan::Catalogue<MatmulProblem> matmul_candidates() {
  plan::Catalogue<MatmulProblem> rows;
  const auto add = [&]<class Row>(Row) {
    rows.push_back({Row::kernel_name, Target::host, refusal<Row>, estimate<Row>, plan_for<Row>});
  };
  for_each_instruction_set(add);
#ifdef __x86_64__
  add(AvxVnni{});
  add(Avx512Vnni{});
#endif
  return rows;
}

}  // namespace tegula::cpu
