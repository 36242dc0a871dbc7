#include "kernels/attention/launches.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "kernels/gemm/preparation/repack.hpp"
#include "kernels/gemm/row.hpp"
#include "model/sheet.hpp"
#include "plan/room.hpp"

namespace tegula::attending {
namespace {

using plan::AttentionProblem;
using plan::Heads;

std::vector<Heads*> inputs_of(AttentionProblem& problem) {
  if (problem.is_backward) return {&problem.q, &problem.k, &problem.v, &problem.out, &problem.grad_out};
  return {&problem.q, &problem.k, &problem.v};
}

Heads dense(const Heads& like) {
  const std::int64_t head = std::int64_t{like.rows} * like.cols;
  return {nullptr, like.heads * head, head, like.cols, 1, like.heads, like.rows, like.cols};
}

/// Dense, but what was broadcast over entries or heads still is.
Heads layout_of_copy(const Heads& from) {
  Heads copy = dense(from);
  if (from.head_stride == 0) copy.entry_stride = std::exchange(copy.head_stride, 0);
  if (from.entry_stride == 0) copy.entry_stride = 0;
  return copy;
}

Stages stages_of(Target target) {
  if (!detail::is_cdna(target)) return stages<Target::sm80>();
  return target == Target::gfx942 ? stages<Target::gfx942>() : stages<Target::gfx950>();
}

bool keeps_keys(const Instance& instance) {
  return instance.role == Role::by_keys || instance.role == Role::by_keys_adding;
}
bool is_packed(Dealing dealing) { return dealing == Dealing::packed || dealing == Dealing::sliced; }

/// Makes one plan's launches, or without a workspace only finds its size.
class Builder {
 public:
  Builder(const Passes& passes, const AttentionProblem& problem, runtime::Backend& backend, std::byte* workspace,
          bool only_measures)
      : passes_(&passes),
        backend_(&backend),
        stages_(stages_of(passes.around)),
        room_(workspace),
        only_measures_(only_measures),
        work_{.problem = problem,
              .scale_log2 = static_cast<float>(problem.scale * std::numbers::log2e),
              .group = static_cast<unsigned>(problem.group())} {
    for (Heads* input : inputs_of(work_.problem)) {
      if (!is_read_in_place(*input)) copy(*input);
    }
    if (problem.is_backward) {
      backward();
    } else {
      forward(passes.instances.front());
    }
  }

  [[nodiscard]] std::size_t workspace_bytes() const { return room_.used(); }
  std::vector<Launch> launches() && { return std::move(launches_); }

 private:
  [[nodiscard]] const AttentionProblem& problem() const { return work_.problem; }
  [[nodiscard]] std::int64_t all_heads(const Heads& of) const { return std::int64_t{problem().entries} * of.heads; }

  void copy(Heads& input) {
    const Heads from = std::exchange(input, layout_of_copy(input));
    const Batch batch{
        .axes = {{{from.head_stride != 0 ? from.heads : 1, {.a = from.head_stride, .out = input.head_stride}},
                  {from.entry_stride != 0 ? problem().entries : 1,
                   {.a = from.entry_stride, .out = input.entry_stride}}}},
        .rank = 2};
    const DType dtype = problem().dtype;
    input.data = room_.take(batch.size() * from.rows * from.cols * static_cast<std::int64_t>(size_of(dtype)));
    if (only_measures_ || problem().entries == 0) return;
    const kernels::Repacking repacking{{from.data, dtype, from.rows, from.cols, from.row_stride, from.col_stride},
                                       {input.data, dtype, from.rows, from.cols, from.cols, 1},
                                       batch};
    launches_.push_back(kernels::visit_target(passes_->around,
                                              [&]<Target target> { return kernels::repack<target>({&repacking, 1}); }));
  }

  void forward(const Instance& instance) {
    work_.slices = passes_->slices(problem(), backend_->resident_blocks(*instance.kernel));
    if (work_.slices > 1) {
      work_.padded_rows = is_packed(passes_->dealing) ? round_up(problem().queries() * problem().group(), instance.rows)
                                                      : round_up(problem().queries(), 64) * problem().group();
      work_.padded_size = instance.size;
      const std::int64_t parts = all_heads(problem().k) * work_.padded_rows * work_.slices;
      work_.parts = reinterpret_cast<Part*>(room_.take(parts * std::int64_t{sizeof(Part)}));
      work_.sums = room_.take_floats(parts * instance.size);
    }
    add_pass(instance);
    if (work_.slices > 1)
      add_stage(*stages_.merge, all_heads(problem().q) * problem().queries() * (problem().out.cols / 8));
  }

  void backward() {
    const std::int64_t heads = all_heads(problem().q);
    work_.statistics.lines = ceil_div(problem().queries(), Statistics::line_queries);
    work_.statistics.data = room_.take_floats(work_.statistics.offset(heads));
    const Instance& last = passes_->instances.back();
    const bool adds = last.role == Role::by_keys_adding;
    constexpr int band = 16;
    if (adds) {
      work_.padded_rows = round_up(problem().queries(), band);
      work_.padded_size = last.size;
      work_.sums = room_.take_floats(heads * work_.padded_rows * work_.padded_size);
    }
    if (passes_->dealing == Dealing::persistent && heads * problem().queries() > 0)
      work_.taken = reinterpret_cast<int*>(room_.take(most_passes * sizeof(int)));
    add_stage(*stages_.statistics, heads * std::max(work_.padded_rows, problem().queries()));
    for (const Instance& instance : passes_->instances) {
      keeps_keys(instance) ? add_pass_by_keys(instance) : add_pass(instance);
      if (work_.taken != nullptr) ++work_.taken;
    }
    if (adds) add(hopper_query_rounding(), ceil_div(heads * (work_.padded_rows / band), stage_threads / 32));
    add(*stages_.sink_gradients, problem().grad_sinks.heads);
  }

  void add_pass_by_keys(const Instance& instance) {
    const Work whole = work_;
    work_.share = passes_->share(problem(), instance, backend_->resident_blocks(*instance.kernel));
    const int shares = ceil_div(problem().group(), work_.share);
    if (shares <= 1) return add_pass(instance);
    work_.shares = static_cast<unsigned>(shares);
    for (Heads* gradient : {&work_.problem.grad_k, &work_.problem.grad_v}) {
      gradient->heads *= shares;
      *gradient = dense(*gradient);
      gradient->data = room_.take(problem().entries * gradient->entry_stride * 2);
    }
    add_pass(instance);
    work_.problem.k = std::exchange(work_.problem.grad_k, whole.problem.grad_k);
    work_.problem.v = std::exchange(work_.problem.grad_v, whole.problem.grad_v);
    add_stage(*stages_.join_shares, all_heads(problem().grad_k) * problem().capacity());
    work_ = whole;
  }

  void add_pass(const Instance& instance) {
    const std::int64_t tiles = passes_->tiles(problem(), instance) * unsigned{work_.shares};
    if (only_measures_ || tiles == 0) return;
    const Heads& kept = keeps_keys(instance)          ? problem().grad_k
                        : is_packed(passes_->dealing) ? problem().k
                                                      : problem().q;
    const auto heads = static_cast<unsigned>(all_heads(kept));
    const bool is_persistent = passes_->dealing == Dealing::persistent;
    const auto resident = static_cast<unsigned>(is_persistent ? backend_->resident_blocks(*instance.kernel) : 0);
    work_.tiles = static_cast<int>(tiles / heads);
    const bool is_uneven = problem().is_causal && work_.tiles > 1;
    // With fewer tiles, pairs would leave more of the last wave idle than they save.
    work_.is_paired = is_persistent && work_.taken == nullptr && is_uneven && tiles > 3 * resident / 2;
    const unsigned places = work_.is_paired ? ceil_div(work_.tiles, 2) : work_.tiles * work_.slices;
    const unsigned section = is_uneven && !work_.is_paired ? std::min(heads, heads_in_cache(instance, kept)) : 1;
    work_.order = {static_cast<unsigned>(kept.heads), heads, section, section * places};
    const unsigned blocks = is_persistent ? std::min(work_.order.count(), resident)
                                          : work_.order.count() * (instance.size / instance.width);
    launches_.push_back(instance.launch(work_, blocks, backend_->info().device));
  }

  /// For how many of the kept heads half of L2 holds all that passes by.
  [[nodiscard]] unsigned heads_in_cache(const Instance& instance, const Heads& kept) const {
    const Heads& passing = keeps_keys(instance) ? problem().q : problem().k;
    // Two matrices of 16 bits; and in the sums of q's gradient as much again.
    const double bytes = (instance.role == Role::by_keys_adding ? 8.0 : 4.0) * passing.rows * problem().size() *
                         passing.heads / kept.heads;
    return static_cast<unsigned>(
        std::clamp(model::sheet_of(backend_->info()).l2_bytes / 2 / std::max(bytes, 1.0), 1.0, 1e6));
  }

  void add_stage(const Kernel& kernel, std::int64_t items) {
    add(kernel, std::min<std::int64_t>(ceil_div(items, stage_threads / stage_lanes), 1 << 20));
  }

  void add(const Kernel& kernel, std::int64_t blocks) {
    if (!only_measures_ && blocks > 0) launches_.emplace_back(kernel, Grid{static_cast<unsigned>(blocks)}, work_);
  }

  const Passes* passes_;
  runtime::Backend* backend_;
  Stages stages_;
  plan::Room room_;
  bool only_measures_;
  Work work_;
  std::vector<Launch> launches_;
};

}  // namespace

bool is_read_in_place(const Heads& heads) {
  const std::int64_t strides = heads.entry_stride | heads.head_stride | heads.row_stride;
  return heads.rows == 0 || (heads.col_stride == 1 && strides >= 0 && strides % 8 == 0 &&
                             (heads.rows == 1 || heads.row_stride >= heads.cols) &&
                             reinterpret_cast<std::uintptr_t>(heads.data) % 16 == 0);
}

AttentionProblem after_copies(AttentionProblem problem) {
  for (Heads* input : inputs_of(problem)) {
    if (!is_read_in_place(*input)) *input = layout_of_copy(*input);
  }
  return problem;
}

std::int64_t Passes::tiles(const AttentionProblem& problem, const Instance& instance) const {
  const std::int64_t entries = problem.entries;
  if (keeps_keys(instance)) return entries * problem.k.heads * ceil_div(problem.capacity(), instance.rows);
  if (is_packed(dealing))
    return entries * problem.k.heads * ceil_div(problem.queries() * problem.group(), instance.rows);
  return entries * problem.q.heads * ceil_div(problem.queries(), instance.rows);
}

int Passes::slices(const AttentionProblem& problem, int blocks) const {
  const bool can = dealing == Dealing::sliced || (dealing == Dealing::persistent && !problem.is_backward);
  if (!can || problem.is_batch_invariant) return 1;
  // One wave of blocks. A shorter slice would be mostly its two ends, and more would make the merge slow.
  constexpr int least_steps = 4;
  constexpr int most = 128;
  const Instance& instance = instances.front();
  const int steps = std::min(problem.capacity(), problem.window) / instance.step;
  const std::int64_t room = blocks / std::max<std::int64_t>(tiles(problem, instance), 1);
  const auto count =
      static_cast<int>(std::clamp<std::int64_t>(std::min<std::int64_t>(room, steps / least_steps), 1, most));
  // The parts of large tiles take so many steps to leave and to merge.
  const int cost = dealing == Dealing::persistent ? 10 : 0;
  return steps - steps / count > cost ? count : 1;
}

int Passes::share(const AttentionProblem& problem, const Instance& instance, int blocks) const {
  const int group = std::max(problem.group(), 1);
  const double steps = std::ceil(static_cast<double>(problem.queries()) / instance.step);
  // In steps. Under a causal mask a tile has half as many on average, and the launch waits for a long one at its end.
  const auto time_with = [&](int heads) {
    const double waves = static_cast<double>(tiles(problem, instance)) * ceil_div(group, heads) / blocks;
    const double busy = problem.is_causal ? std::max(waves / 2 + 1.0 / 3, 1.0) : std::ceil(waves);
    const double joining = heads < group ? 2 + 2.5 * waves : 0;
    return busy * heads * steps + 2 * std::ceil(waves) + joining;
  };
  int best = group;
  for (int heads = group; heads > 1;) {
    heads = ceil_div(heads, 2);
    // A smaller gain is not worth the workspace.
    if (time_with(heads) < 0.96 * time_with(best)) best = heads;
  }
  return best;
}

plan::Plan Passes::plan(const AttentionProblem& problem, runtime::Backend& backend) const {
  return {Builder(*this, problem, backend, nullptr, true).workspace_bytes(),
          [passes = *this, problem, &backend](std::byte* workspace) {
            return Builder(passes, problem, backend, workspace, false).launches();
          }};
}

}  // namespace tegula::attending
