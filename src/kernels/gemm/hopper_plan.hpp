// The host's side of Hopper's product: what it can do, how long it takes, and its launches.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "kernels/gemm/instances.hpp"
#include "kernels/gemm/repack.hpp"
#include "plan/matmul_problem.hpp"
#include "plan/planner.hpp"
#include "tegula/gemm/config.hpp"
#include "tegula/gemm/schedule.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// An operand with k along its columns, as the main loop will read it: in place, or from a copy in the workspace.
class MovableOperand {
 public:
  explicit MovableOperand(const plan::Matrix<const void>& matrix) : order_(order_of(matrix)), lines_(by_lines(matrix)) {
    // Any tile of 16-bit elements would give the same answer.
    if (BulkView<SharedTile<fp16, 64, 64>>::can_move(view_of<const fp16>(lines_))) return;
    // An empty k becomes one column of zeros, which gives the right result with no kernel of its own.
    const std::int64_t length = std::max<std::int64_t>(lines_.cols, 1);
    // Lines that begin on 128 bytes cost the engine the fewest sectors; short ones would be mostly padding.
    copy_ = {nullptr, matrix.dtype, lines_.rows, length, round_up(length, length < 512 ? 8 : 64), 1};
  }

  [[nodiscard]] Order order() const { return order_; }

  [[nodiscard]] std::size_t workspace_bytes() const {
    return copy_ ? round_up(static_cast<std::size_t>(copy_->rows * copy_->row_stride) * size_of(copy_->dtype), 256) : 0;
  }

  /// Adds the launch that makes the copy, if one is needed, and gives the matrix to read.
  plan::Matrix<const void> prepare(std::byte* workspace, std::vector<Launch>& launches) const {
    if (!copy_) return by_lines(lines_);
    plan::Matrix<void> copy = *copy_;
    copy.data = workspace;
    launches.push_back(repack(lines_, copy));
    return by_lines({copy.data, copy.dtype, copy.rows, copy.cols, copy.row_stride, copy.col_stride});
  }

 private:
  [[nodiscard]] plan::Matrix<const void> by_lines(const plan::Matrix<const void>& matrix) const {
    return order_ == Order::row_major ? matrix : matrix.transposed();
  }

  Order order_;
  plan::Matrix<const void> lines_;  ///< turned so that its rows are its lines
  std::optional<plan::Matrix<void>> copy_;
};

template <class Gemm, const Kernel& kernel>
constexpr GemmInstance hopper_instance() {
  using T = typename Gemm::ATile::Element;
  const auto launch = [](const plan::MatmulProblem& problem, runtime::Backend& backend) {
    const Device device = backend.info().device;
    const typename Gemm::Arguments arguments{
        .a = {view_of<const T>(problem.a), device},
        .b = {view_of<const T>(problem.b.transposed()), device},
        .finish = linear_output<decltype(Gemm::Arguments::finish), T>(problem, device),
        .schedule = {static_cast<int>(problem.m()), static_cast<int>(problem.n()), static_cast<int>(problem.k()),
                     backend.resident_blocks(kernel)}};
    return Launch(kernel, arguments.schedule.grid(), arguments);
  };
  return {dtype_of<T>, Gemm::ATile::order, Gemm::BTile::order, launch};
}

inline std::optional<std::string> hopper_refusal(const plan::MatmulProblem& problem) {
  if (size_of(problem.a.dtype) != 2)
    return detail::concat("it takes bfloat16 or float16, not ", name_of(problem.a.dtype));
  return too_long(problem);
}

/// Whole waves of tiles at the matrix unit's rate, and the copies at the memory's, by the H100's figures.
inline double hopper_estimate(const GemmConfig& config, const plan::MatmulProblem& problem, const DeviceInfo& device) {
  constexpr double launch_seconds = 3e-6;
  constexpr double products_a_second = 2.7e12;  // on one multiprocessor
  constexpr double bytes_a_second = 2e12;
  const std::int64_t clusters = ceil_div(problem.m(), config.rows * config.cluster_rows) *
                                ceil_div(problem.n(), config.cols * config.cluster_cols);
  const std::int64_t waves =
      ceil_div(clusters, std::max(device.processors / (config.cluster_rows * config.cluster_cols), 1));
  const std::size_t copied =
      MovableOperand(problem.a).workspace_bytes() + MovableOperand(problem.b.transposed()).workspace_bytes();
  // Going from one tile to the next costs about half a step of k.
  const double depth = static_cast<double>(round_up(problem.k(), config.depth)) + 0.5 * config.depth;
  return launch_seconds + static_cast<double>(waves) * config.rows * config.cols * depth / products_a_second +
         2 * static_cast<double>(copied) / bytes_a_second;
}

inline plan::Plan hopper_plan(const std::vector<GemmInstance>& instances, const plan::MatmulProblem& problem,
                              runtime::Backend& backend) {
  const MovableOperand a(problem.a);
  const MovableOperand b(problem.b.transposed());
  const auto launch = launcher_of(instances, problem.a.dtype, a.order(), b.order());
  return {a.workspace_bytes() + b.workspace_bytes(), [a, b, problem, launch, &backend](std::byte* workspace) {
            std::vector<Launch> launches;
            plan::MatmulProblem movable = problem;
            movable.a = a.prepare(workspace, launches);
            movable.b = b.prepare(workspace + a.workspace_bytes(), launches).transposed();
            launches.push_back(launch(movable, backend));
            return launches;
          }};
}

/// A row of the catalogue: one tile shape, with an instance for each type and each pair of orders.
inline plan::Candidate<plan::MatmulProblem> hopper_candidate(std::string name, GemmConfig config,
                                                             std::vector<GemmInstance> instances) {
  return entry_by_entry(
      {.name = std::move(name),
       .target = Target::sm90,
       .refusal = [](const auto& problem, const DeviceInfo& /*device*/) { return hopper_refusal(problem); },
       .estimate =
           [config](const auto& problem, const DeviceInfo& device) {
             return hopper_estimate(config, with_output_in_rows(problem), device);
           },
       .plan =
           [instances = std::move(instances)](const auto& problem, runtime::Backend& backend) {
             return hopper_plan(instances, with_output_in_rows(problem), backend);
           }});
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
