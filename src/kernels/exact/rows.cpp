// The exact kernels' rows of the catalogue: what each refuses, and how long it takes.

#include "kernels/exact/rows.hpp"

#include <algorithm>
#include <cstdlib>

#include "kernels/exact/arithmetic/short_sum.hpp"
#include "kernels/exact/planner.hpp"
#include "model/sheet.hpp"

namespace tegula::kernels {
namespace {

using plan::ExactProblem;
using plan::Refusal;

/// What a way of working asks of the device. The numbers that go into these are an H100's.
struct Demand {
  double microseconds;    ///< for the launches, and whatever else takes as long at any size
  double warp_cycles;     ///< in all, of the units that do integer arithmetic
  double waits;           ///< for memory, one after another, in the lane that has the most
  double bytes_read = 1;  ///< for each that is needed

  [[nodiscard]] double seconds(const ExactProblem& problem, const DeviceInfo& device) const {
    constexpr double processor_rate = 4 * 1.9e9;
    const double bytes = std::holds_alternative<plan::StencilTerms>(problem.terms) ? 0 : problem.operand_bytes();
    return 1e-6 * microseconds + std::max({warp_cycles / processor_rate / device.processors, waits * 0.7e-6,
                                           bytes_read * bytes / model::sheet_of(device).dram_rate});
  }
};

template <Target target>
class Ways {
 public:
  Ways(const ExactProblem& problem, const DeviceInfo& device)
      : problem_(&problem),
        device_(&device),
        planner_(problem, device),
        dense_(std::get_if<plan::DenseTerms>(&problem.terms)),
        sparse_(std::get_if<plan::SparseTerms>(&problem.terms)),
        stencil_(std::get_if<plan::StencilTerms>(&problem.terms)),
        rows_(std::max(static_cast<double>(problem.rows()), 1.0)),
        terms_(problem.term_count()) {}

  [[nodiscard]] Refusal refusal_of_rows() const {
    if (dense_ != nullptr && problem_->results.is_limbs) return "it can only round";
    if (dense_ == nullptr || dense_->count() <= exact::short_sum_terms) return std::nullopt;
    return detail::concat("a sum has at most ", exact::short_sum_terms, " terms");
  }

  [[nodiscard]] Demand demand_of_rows() const {
    const double lanes = rows_ * planner_.team();
    const double a_term = dense_ == nullptr ? 180 : has_products() ? 105 : 55;
    return {sparse_ != nullptr && terms_ > longest_sparse_row ? 12.0 : 4.0, (a_term * terms_ + 1100 * lanes) / 32,
            terms_ / lanes / chunk() * (sparse_ != nullptr ? 2 : 1), problem_->has_interleaved_rows() ? 1.15 : 1};
  }

  [[nodiscard]] Refusal refusal_of_parts() const {
    if (dense_ == nullptr) return only_dense;
    if (dense_->lines.size() != 1) return "a sum's terms must be evenly spaced";
    if (problem_->rows() > Planner::most_blocks) return "it takes at most 2^22 sums";
    return refusal_of_rows();
  }

  [[nodiscard]] Demand demand_of_parts() const {
    const double parts = rows_ * planner_.parts().in_row;
    const double lanes = parts * planner_.part_team();
    return {8, ((has_products() ? 75 : 40) * terms_ + 800 * lanes + 1100 * rows_) / 32,
            terms_ / lanes / 8 + parts / rows_ / 32,
            1 + 2 * RowParts::bytes * parts / std::max(problem_->operand_bytes(), 1.0)};
  }

  [[nodiscard]] Refusal refusal_of_pieces() const { return dense_ != nullptr ? std::nullopt : Refusal(only_dense); }

  [[nodiscard]] Demand demand_of_pieces() const {
    const auto length = static_cast<double>(planner_.piece_length());
    const double pieces = std::max(rows_, terms_ / length);
    // A block that reads one of interleaved rows uses a part of each sector.
    return {10, ((has_products() ? 125 : 60) * terms_ + 800 * exact_threads * pieces) / 32,
            terms_ / pieces / exact_threads / chunk(), problem_->has_interleaved_rows() ? std::min(rows_, 8.0) : 1};
  }

  [[nodiscard]] Refusal refusal_of_scans() const {
    if (sparse_ == nullptr) return "it takes only sparse products";
    if (problem_->rows() > INT32_MAX || sparse_->x_length > INT32_MAX)
      return "a matrix has under 2^31 rows and columns";
    if (std::abs(sparse_->x_step) >= 1 << 28) return "x's stride must be under 2^28";
    return std::nullopt;
  }

  [[nodiscard]] Demand demand_of_scans() const {
    constexpr double tile = scan_share * Planner::warp;
    const double warps = std::ceil(rows_ / Planner::warp);
    return {12, 1250 * terms_ / tile + 750 * warps, 3 * terms_ / tile / warps};
  }

  [[nodiscard]] Refusal refusal_of_bricks() const {
    if (stencil_ == nullptr) return "it takes only stencils";
    for (const auto& axis : stencil_->axes) {
      if (axis.extent < axis.width / 2) return "the weights reach past the whole of an axis";
      if (axis.extent > 1 << 30) return "an axis has at most 2^30 points";
    }
    if (BrickLayout(*problem_, device_->processors).stacks > Planner::most_blocks)
      return "the grid has too many bricks";
    return std::nullopt;
  }

  [[nodiscard]] Demand demand_of_bricks() const {
    const BrickLayout layout(*problem_, device_->processors);
    const double planes =
        std::min<double>(layout.in.size[2], round_up(layout.in.terms.axes[2].extent, BrickArguments::together));
    const double bricks = std::max<double>(layout.bricks, device_->processors);
    return {9, bricks * exact_threads / 32 * (700 + planes * (90 + 24 * stencil_->weight_count())), 1};
  }

 private:
  using Planner = ExactPlanner<target>;
  static constexpr const char* only_dense = "it takes only dense sums and products";

  [[nodiscard]] bool has_products() const { return dense_ == nullptr || dense_->has_products; }
  [[nodiscard]] double chunk() const { return has_products() ? 4 : 8; }

  const ExactProblem* problem_;
  const DeviceInfo* device_;
  Planner planner_;
  const plan::DenseTerms* dense_;
  const plan::SparseTerms* sparse_;
  const plan::StencilTerms* stencil_;
  double rows_;
  double terms_;
};

template <Target target>
void add_rows(plan::Catalogue<ExactProblem>& all, bool only_dense) {
  using Way = Ways<target>;
  using Planner = ExactPlanner<target>;
  const auto add = [&all](const char* name, auto refusal, auto demand, auto launches) {
    all.push_back(
        {target == Target::sm80 ? name : detail::concat(name, "_", name_of(target)), target,
         [refusal](const ExactProblem& problem, const DeviceInfo& device) { return (Way(problem, device).*refusal)(); },
         [demand](const ExactProblem& problem, const DeviceInfo& device) {
           return (Way(problem, device).*demand)().seconds(problem, device);
         },
         [launches](const ExactProblem& problem, runtime::Backend& backend) {
           return (Planner(problem, backend.info()).*launches)();
         }});
  };
  add("exact_rows", &Way::refusal_of_rows, &Way::demand_of_rows, &Planner::by_rows);
  add("exact_parts", &Way::refusal_of_parts, &Way::demand_of_parts, &Planner::by_parts);
  add("exact_pieces", &Way::refusal_of_pieces, &Way::demand_of_pieces, &Planner::by_pieces);
  if (only_dense) return;
  add("exact_scans", &Way::refusal_of_scans, &Way::demand_of_scans, &Planner::by_scans);
  add("exact_bricks", &Way::refusal_of_bricks, &Way::demand_of_bricks, &Planner::by_bricks);
}

}  // namespace

plan::Catalogue<ExactProblem> exact_candidates(bool only_dense) {
  plan::Catalogue<ExactProblem> all;
  add_rows<Target::sm80>(all, only_dense);
  add_rows<Target::gfx942>(all, only_dense);
  add_rows<Target::gfx950>(all, only_dense);
  return all;
}

}  // namespace tegula::kernels
