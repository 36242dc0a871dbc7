#include "kernels/gemm/finishing/finishing.hpp"

#include <vector>

#include "kernels/gemm/finishing/last_launch.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::kernels {
namespace {

LastLaunches launches_for(Target target) {
  if (target == Target::apple) return last_launches<Target::apple>();
  return visit_target(target, []<Target one>() { return last_launches<one>(); });
}

/// A problem with k cut into slices: a larger batch of plain products, whose sums go into the workspace as they are.
class SlicedProblem {
 public:
  SlicedProblem(const plan::MatmulProblem& whole, int slices) : whole_(whole), slices_(slices) {
    const DType sum = whole.a.dtype == DType::float64 ? DType::float64
                      : whole.a.dtype == DType::int8  ? DType::int32
                                                      : DType::float32;
    partials_ = {nullptr, sum, round_up(whole.m(), 16), round_up(whole.n(), 16), round_up(whole.n(), 16), 1};
  }

  [[nodiscard]] std::size_t bytes() const {
    return static_cast<std::size_t>(whole_.batch.size() * slices_ * partials_.rows * partials_.cols) *
           size_of(partials_.dtype);
  }

  [[nodiscard]] plan::MatmulProblem into(std::byte* workspace) const {
    plan::MatmulProblem sliced{
        whole_.a, whole_.b, {workspace, partials_.dtype, whole_.m(), whole_.n(), partials_.cols, 1}};
    sliced.b_blocks = whole_.b_blocks;
    Batch& batch = sliced.batch;
    std::int64_t stride = partials_.rows * partials_.cols;
    batch = {.axes = {{{slices_, {.out = stride}}}}, .rank = 1, .slices = slices_};
    for (int axis = 0; axis < whole_.batch.rank; ++axis) {
      stride *= batch.axes.at(axis).count;
      const auto& [count, strides] = whole_.batch.axes.at(axis);
      batch.axes.at(batch.rank++) = {count, {strides.a, strides.b, stride}};
    }
    return sliced;
  }

  [[nodiscard]] Launch summed_from(std::byte* workspace, Target target) const {
    plan::Matrix<void> partials = partials_;
    partials.data = workspace;
    return launches_for(target).sum_slices(partials, slices_, whole_);
  }

 private:
  plan::MatmulProblem whole_;
  int slices_;
  plan::Matrix<void> partials_;
};

}  // namespace

Row finishing_groups(Row row) {
  row.plan = [inner = row.plan](const plan::MatmulProblem& problem, runtime::Backend& backend) {
    if (problem.batch.group_ends == nullptr || problem.is_gated || problem.out_blocks) return inner(problem, backend);
    const plan::Plan last{
        0, [problem, &backend](std::byte* /*workspace*/) {
          return std::vector{launches_for(backend.info().target).finish_groups(problem, backend.info())};
        }};
    return problem.batch.size() == 0 ? last : plan::in_sequence({inner(problem, backend), last});
  };
  return row;
}

Refusal must_keep_k_whole(const plan::MatmulProblem& problem) {
  if (problem.batch_invariant) return "how it cuts k depends on the batch";
  if (problem.batch.group_ends != nullptr) return "it takes no groups";
  if (problem.out_blocks) return "it gives no quantised result";
  return std::nullopt;
}

Row with_k_split(const Row& whole, const Slicer& slicer) {
  const auto refusal = [=, inner = whole.refusal](const plan::MatmulProblem& problem,
                                                  const DeviceInfo& device) -> Refusal {
    if (auto why = inner(problem, device)) return why;
    if (auto why = must_keep_k_whole(problem)) return why;
    if (problem.batch.rank == std::ssize(problem.batch.axes)) return "the batch has too many axes to take another";
    if (problem.is_empty() || slicer(problem, device) < 2)
      return "k is too short to cut, or the tiles already fill the device";
    return std::nullopt;
  };
  const auto estimate = [=, inner = whole.estimate](const plan::MatmulProblem& problem, const DeviceInfo& device) {
    return inner(SlicedProblem(problem, slicer(problem, device)).into(nullptr), device);
  };
  const auto plan = [=, inner = whole.plan](const plan::MatmulProblem& problem, runtime::Backend& backend) {
    const SlicedProblem sliced(problem, slicer(problem, backend.info()));
    return plan::Plan{round_up(sliced.bytes(), 256), [=, &backend](std::byte* workspace) {
                        std::vector<Launch> launches = inner(sliced.into(workspace), backend).launches(nullptr);
                        launches.push_back(sliced.summed_from(workspace, backend.info().target));
                        return launches;
                      }};
  };
  return {whole.name + "_split", whole.target, refusal, estimate, plan, whole.cuts_to_fit, whole.mismatch};
}

}  // namespace tegula::kernels
