#include "kernels/ozaki/rows.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "kernels/gemm/slabs.hpp"
#include "kernels/ozaki/block.hpp"
#include "kernels/patch.hpp"
#include "runtime/settings.hpp"

namespace tegula::kernels {
namespace {

using plan::MatmulProblem;

constexpr std::int64_t longest_side = 1 << 30;
/// Each takes about 16 launches.
constexpr std::int64_t most_blocks = 1 << 14;
/// Under this, every index of a block fits in 31 bits.
constexpr std::size_t largest_block = std::size_t{1} << 34U;

Refusal refusal_of_sizes(const MatmulProblem& problem) {
  if (std::max({problem.m(), problem.n(), problem.k()}) <= longest_side) return std::nullopt;
  return detail::concat("m, n and k must be at most ", longest_side);
}

/// A problem in blocks that fit the workspace. Its activation is left for afterwards.
class Blocks {
 public:
  Blocks(const OzakiRoute& route, const MatmulProblem& problem, const DeviceInfo& device)
      : route_(&route),
        whole_(with_output_in_rows(problem)),
        room_(static_cast<std::int64_t>(std::min(runtime::workspace_cap(device), largest_block))) {
    whole_.activation = Activation::none;
    // Cutting k costs least, as nothing is converted twice.
    const std::int64_t shortest = std::clamp<std::int64_t>(room_ >> 15, Patch::length, 2048);
    run_ = std::clamp<std::int64_t>(room_ / 2 / block(whole_).bytes_a_step(), shortest, ozaki::longest_run) /
           Patch::length * Patch::length;
  }

  [[nodiscard]] Refusal refusal() const {
    // A block has at least 20 bytes for each element.
    const double fewest =
        static_cast<double>(whole_.m()) * static_cast<double>(whole_.n()) * 20 / static_cast<double>(room_ + 1);
    const std::int64_t count = fewest > most_blocks ? most_blocks + 1 : std::ssize(of_entry(0));
    if (count == 0) return detail::concat("no block of it fits in ", room_, " bytes of workspace");
    if (count <= most_blocks / whole_.batch.size()) return std::nullopt;
    return detail::concat("with a batch of ", whole_.batch.size(), " and ", room_,
                          " bytes of workspace, it would be more than ", most_blocks, " products");
  }

  [[nodiscard]] std::vector<OzakiBlock> of_entry(std::int64_t entry) const {
    std::vector<OzakiBlock> blocks;
    const auto bytes = [this](const MatmulProblem& part) { return block(part).bytes(); };
    for (const MatmulProblem& slab : slabs_of(whole_.entry(entry), bytes, room_)) blocks.push_back(block(slab));
    return blocks;
  }

 private:
  [[nodiscard]] OzakiBlock block(const MatmulProblem& part) const { return {*route_, part, run_}; }

  const OzakiRoute* route_;
  MatmulProblem whole_;
  std::int64_t room_;
  std::int64_t run_ = ozaki::longest_run;
};

/// out = activation(out).
MatmulProblem activation_of(const MatmulProblem& problem) {
  MatmulProblem rest = problem;
  rest.a = {nullptr, problem.a.dtype, problem.m(), 0};
  rest.b = {nullptr, problem.b.dtype, 0, problem.n()};
  rest.alpha = 0;
  rest.beta = 1;
  rest.bias = {};
  for (Batch::Axis& axis : rest.batch.axes) axis.stride = {.out = axis.stride.out};
  return rest;
}

Refusal mismatch_of(const MatmulProblem& problem) {
  if (size_of(problem.a.dtype) < 4) return detail::concat("it does not take ", problem.a.dtype);
  if (problem.k() == 0) return "there are no terms";
  if (problem.method == Method::native) return "the method is native";
  return std::nullopt;
}

Refusal refusal_of(const OzakiRoute& route, const MatmulProblem& problem, const DeviceInfo& device) {
  if (problem.batch.group_ends != nullptr) return "it takes no groups";
  if (problem.a_scale.rows > 0 || problem.b_scale.rows > 0) return "it takes no scales";
  if (problem.batch_invariant && problem.method != Method::exact) return "its number of moduli depends on all the rows";
  if (!std::isfinite(problem.alpha) || !std::isfinite(problem.beta) || !std::isfinite(problem.imaginary_alpha) ||
      !std::isfinite(problem.imaginary_beta))
    return "alpha and beta must be finite";
  if (problem.is_empty()) return std::nullopt;
  if (auto why = refusal_of_sizes(problem)) return why;
  return Blocks(route, problem, device).refusal();
}

template <Target target>
ozaki::Stages stages_for(DType dtype, bool is_exact) {
  ozaki::Stages stages{};
  find_operand_stages<target>(stages, dtype, is_exact);
  find_result_stages<target>(stages, dtype, is_exact);
  return stages;
}

/// Magnitudes are int8 on every route.
auto by_kernels(ozaki::ProductKernel of_bounds, ozaki::ProductKernel of_residues) {
  return [=](const ozaki::Products& products, runtime::Backend& backend) {
    return plan::Plan{0, [=, &backend](std::byte* /*workspace*/) {
                        const auto& [kernel, launch] = products.output.bounds ? of_bounds : of_residues;
                        return std::vector{launch(products, backend.info().device, backend.resident_blocks(*kernel))};
                      }};
  };
}

template <Target target>
void add_portable_rows(plan::Catalogue<MatmulProblem>& all, InnerChooser chooser) {
  const std::string mark = target == Target::sm80 ? "" : detail::concat("_", name_of(target));
  const OzakiRoute route{"ozaki" + mark, target, stages_for<target>,
                         by_kernels(pyramid_of_planes<target>(), pyramid_of_planes<target>()),
                         (target == Target::sm80 ? "pyramid_128x128" : "pyramid_64x64") + mark};
  all.push_back(ozaki_row(route, chooser));
  all.push_back(complex_dots_row("exact_complex" + mark, route));
}

}  // namespace

Row ozaki_row(const OzakiRoute& route, InnerChooser chooser) {
  const auto kept = std::make_shared<const OzakiRoute>(route);
  const auto estimate = [=](const MatmulProblem& problem, const DeviceInfo& device) {
    if (problem.is_empty()) return 1e-4;
    runtime::Backend& backend = runtime::backend_of(device.device);
    double seconds = 0;
    for (const OzakiBlock& block : Blocks(*kept, problem, device).of_entry(0))
      seconds += block.seconds(chooser, backend);
    seconds *= static_cast<double>(problem.batch.size());
    if (problem.activation != Activation::none)
      seconds += InnerProduct(chooser, activation_of(problem), backend).seconds();
    return seconds;
  };
  const auto plan = [=](const MatmulProblem& problem, runtime::Backend& backend) {
    const Blocks blocks(*kept, problem, backend.info());
    std::vector<plan::Plan> plans;
    for (std::int64_t entry = 0; entry < problem.batch.size(); ++entry) {
      for (const OzakiBlock& block : blocks.of_entry(entry)) plans.push_back(block.plan(chooser, backend));
    }
    if (problem.activation != Activation::none)
      plans.push_back(InnerProduct(chooser, activation_of(problem), backend).plan());
    return plan::in_sequence(std::move(plans));
  };
  return {route.name,
          route.target,
          [=](const MatmulProblem& problem, const DeviceInfo& device) { return refusal_of(*kept, problem, device); },
          estimate,
          plan,
          true,
          mismatch_of};
}

Row complex_dots_row(const std::string& name, const OzakiRoute& route) {
  const auto refusal = [](const MatmulProblem& problem, const DeviceInfo& /*device*/) {
    return refusal_of_sizes(problem);
  };
  const auto plan = [stages = route.stages](const MatmulProblem& problem, runtime::Backend& backend) {
    ozaki::Work work = ozaki_work(problem);
    work.count = problem.batch.size() * problem.m() * problem.n();
    const Launch launch(*stages(problem.out.dtype, true).dots,
                        Patch::grid(64 * std::min(work.count, longest_side), backend.info()), work);
    return plan::Plan{0, [launch](std::byte* /*workspace*/) { return std::vector{launch}; }};
  };
  return {
      name,
      route.target,
      refusal,
      [](const MatmulProblem& problem, const DeviceInfo& device) { return 3e-6 + seconds_by_dots(problem, device); },
      plan,
      false,
      [](const MatmulProblem& problem) { return unless_exact(problem, true); }};
}

plan::Catalogue<MatmulProblem> ozaki_candidates(InnerChooser chooser) {
  // These run the portable code of the other stages.
  const ozaki::ProductKernel hopper = persistent_of_planes<Target::sm90>();
  const ozaki::ProductKernel blackwell = persistent_of_planes<Target::sm100>();
  plan::Catalogue<MatmulProblem> all{
      ozaki_row({"ozaki_sm90", Target::sm90, stages_for<Target::sm80>, by_kernels(hopper, hopper), "hopper_128x256"},
                chooser),
      ozaki_row({"ozaki_fp8_sm90", Target::sm90, stages_for<Target::sm80>, by_kernels(hopper, hopper_of_fp8_planes()),
                 "hopper_192x128", DType::float8_e4m3fn},
                chooser),
      ozaki_row({"ozaki_sm100", Target::sm100, stages_for<Target::sm80>, by_kernels(blackwell, blackwell),
                 "blackwell_128x256"},
                chooser)};
  add_portable_rows<Target::sm80>(all, chooser);
  add_portable_rows<Target::gfx942>(all, chooser);
  add_portable_rows<Target::gfx950>(all, chooser);
  return all;
}

}  // namespace tegula::kernels
