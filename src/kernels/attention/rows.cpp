#include "kernels/attention/rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "kernels/attention/launches.hpp"
#include "model/sheet.hpp"
#include "tegula/core/tensor_map.hpp"

namespace tegula::attending {
namespace {

using plan::AttentionProblem;
using plan::Refusal;

constexpr int largest_size = 256;
constexpr double launch_seconds = 3e-6;

/// A row of the catalogue. It takes the least of its instances that has room for a head.
struct Family {
  std::string name;
  Target target;
  Dealing dealing;
  std::vector<Role> roles;
  Instances instances;
  /// Of the matrix unit's rate. NVIDIA's are fitted on an H100, and AMD's are guesses from like kernels' published
  /// figures.
  double share;
  /// One forward row of each device has it, so that the choice cannot depend on the batch.
  std::vector<Target> keeps_bits_on{};
  /// Of the rows that it loads, in elements.
  std::int64_t longest_stride = std::numeric_limits<std::int64_t>::max();

  [[nodiscard]] bool is_backward() const { return roles.front() != Role::forward; }

  [[nodiscard]] std::optional<Passes> passes_for(const AttentionProblem& problem) const {
    Passes passes{detail::is_cdna(target) ? target : Target::sm80, dealing, {}};
    for (const Role role : roles) {
      const auto found = std::ranges::find_if(instances, [&](const Instance& one) {
        return one.role == role && one.dtype == problem.dtype && one.size >= problem.size();
      });
      if (found == instances.end()) return std::nullopt;
      passes.instances.push_back(*found);
    }
    return passes;
  }

  [[nodiscard]] Refusal refusal(const AttentionProblem& problem, const DeviceInfo& device) const {
    if (problem.dtype == DType::float32) return "it takes bfloat16 and float16; float32 runs on the cpu";
    const auto passes = passes_for(problem);
    if (problem.size() > largest_size || problem.k.cols % 8 != 0 || problem.v.cols % 8 != 0) {
      return detail::concat("on a GPU a head's size must be a multiple of 8 up to ", largest_size, ", and here k has ",
                            problem.k.cols, " and v ", problem.v.cols);
    }
    if (!passes) return detail::concat("it takes heads up to a size of ", instances.back().size);
    if (problem.is_deterministic && roles.back() == Role::by_keys_adding) return "it is not deterministic";
    if (problem.is_batch_invariant && !is_backward() &&
        std::ranges::find(keeps_bits_on, device.target) == keeps_bits_on.end())
      return "for batch_invariant, this device always takes another";
    if (problem.is_empty()) return std::nullopt;
    // AMD counts a grid's threads in 32 bits.
    for (const Instance& instance : passes->instances) {
      if (passes->tiles(problem, instance) * instance.kernel->threads * (instance.size / instance.width) >=
          std::int64_t{1} << 32)
        return "it has more tiles than a launch takes";
    }
    return unless_within_reach(after_copies(problem));
  }

  [[nodiscard]] Refusal unless_within_reach(const AttentionProblem& problem) const {
    for (const plan::Heads* one : {&problem.q, &problem.k, &problem.v, &problem.grad_out}) {
      if (!one->is_present() || one->rows == 0) continue;
      if (one->row_stride > longest_stride)
        return detail::concat("rows must be at most ", longest_stride, " elements apart");
      if (target == Target::sm90 && shifts_of(*one, problem.entries).steps() > detail::TensorMapSpec::max_extent)
        return "its heads lie too far apart for the copy engine";
    }
    return std::nullopt;
  }

  [[nodiscard]] double seconds(const AttentionProblem& problem, const DeviceInfo& device) const {
    if (problem.is_empty() || problem.queries() == 0 || problem.capacity() == 0) return launch_seconds;
    const model::Sheet sheet = model::sheet_of(device);
    const Passes passes = *passes_for(problem);
    double total = 0;
    for (const Instance& instance : passes.instances) total += seconds(problem, sheet, passes, instance);
    return total;
  }

  /// The longer of the products' time and the memory's, and that of the launch which gathers what this one leaves.
  [[nodiscard]] double seconds(const AttentionProblem& problem, const model::Sheet& sheet, const Passes& passes,
                               const Instance& instance) const {
    const bool adds = instance.role == Role::by_keys_adding;
    const bool keeps_keys = adds || instance.role == Role::by_keys;
    const int together = std::max(256 / instance.kernel->threads, 1);
    const auto resident = static_cast<int>(together * sheet.processors);
    const int slices = passes.slices(problem, resident);
    const int heads = keeps_keys ? passes.share(problem, instance, resident) : 1;
    const int parts = keeps_keys ? ceil_div(problem.group(), heads) : slices;
    const double blocks = static_cast<double>(passes.tiles(problem, instance)) * parts;
    const double seen = heads * problem.pairs() / (keeps_keys ? problem.capacity() : problem.queries()) / slices;
    const double passing = seen + 2 * instance.step + (problem.is_causal ? heads * instance.rows / 2.0 : 0);

    // A consumer with no queries multiplies nothing. But however little a wave has, it takes most of a full one's time.
    const bool skips = dealing == Dealing::persistent && !is_backward();
    const int rows = skips ? std::min(instance.rows, round_up(problem.queries(), 64)) : instance.rows;
    const double in_processor = std::max(std::ceil(blocks / sheet.processors) * rows,
                                         std::ceil(blocks / resident) * together * instance.rows * 2 / 3);
    const int products = adds ? 5 : keeps_keys ? 4 : is_backward() ? 3 : 2;
    const double rate = share * sheet.peak(target == Target::sm90 ? model::Unit::warp_group : model::Unit::warp, 2);
    const double multiplying = sheet.processors * in_processor * 2 * products * passing * instance.size / rate;
    const double fetching = blocks * seen * 4 * problem.size() / sheet.l2_rate;
    const double used_bytes =
        problem.operand_bytes() *
        std::min(1.0, (static_cast<double>(problem.window) + problem.queries()) / problem.capacity());

    // The merge takes as long for few slices as for one in each of its lanes.
    const double passes_over_sums = slices > 1 ? 2 * std::max(slices, stage_lanes) : adds ? 1.5 : 0;
    const double sum_bytes = 4.0 * problem.entries * problem.q.heads * problem.queries() * instance.size;
    const double opening = target == Target::sm90 ? 1e-6 : 0;
    return (1 + int{parts > 1} + int{adds}) * launch_seconds + opening +
           passes_over_sums * sum_bytes / sheet.dram_rate +
           std::max({multiplying, fetching, used_bytes / sheet.dram_rate});
  }
};

template <Target target>
void add_portable(std::vector<Family>& all) {
  const std::string suffix = target == Target::sm80 ? "" : detail::concat("_", name_of(target));
  const std::vector<Target> own =
      target == Target::sm80 ? std::vector{Target::sm80, Target::sm100, Target::sm120} : std::vector{target};
  all.push_back(
      {"attention_tiles" + suffix, target, Dealing::packed, {Role::forward}, portable_forward<target>(), 0.5, own});
  all.push_back(
      {"attention_decode" + suffix, target, Dealing::sliced, {Role::forward}, portable_decode<target>(), 0.35});
  all.push_back({"attention_tiles_backward" + suffix,
                 target,
                 Dealing::by_heads,
                 {Role::by_queries, Role::by_keys},
                 portable_backward<target>(),
                 0.35});
}

template <Target target>
void add_cdna(std::vector<Family>& all) {
  // A direct load has 31 bits for an offset within its tile.
  constexpr std::int64_t longest_stride = 1 << 22;
  all.push_back({detail::concat("attention_ping_pong_", name_of(target)),
                 target,
                 Dealing::packed,
                 {Role::forward},
                 ping_pong_forward<target>(),
                 0.55,
                 {},
                 longest_stride});
  all.push_back({detail::concat("attention_pinned_backward_", name_of(target)),
                 target,
                 Dealing::by_heads,
                 {Role::by_queries, Role::by_keys},
                 pinned_backward<target>(),
                 0.45,
                 {},
                 longest_stride});
  add_portable<target>(all);
}

std::vector<Family> families() {
  std::vector<Family> all;
  const auto add_hopper = [&](const char* name, Dealing dealing, std::vector<Role> roles, Instances instances,
                              double share) {
    all.push_back({name,
                   Target::sm90,
                   dealing,
                   std::move(roles),
                   std::move(instances),
                   share,
                   {Target::sm90},
                   detail::TensorMapSpec::max_stride_bytes / 2});
  };
  add_hopper("attention_hopper", Dealing::persistent, {Role::forward}, hopper_forward(), 0.75);
  add_hopper("attention_hopper_backward", Dealing::persistent, {Role::by_keys_adding}, hopper_backward(), 0.66);
  add_hopper("attention_hopper_backward_twice", Dealing::persistent, {Role::by_queries, Role::by_keys},
             hopper_backward(), 0.68);
  add_portable<Target::sm80>(all);
  add_cdna<Target::gfx942>(all);
  add_cdna<Target::gfx950>(all);
  return all;
}

}  // namespace

plan::Catalogue<AttentionProblem> gpu_candidates() {
  plan::Catalogue<AttentionProblem> rows;
  for (const Family& one : families()) {
    const auto family = std::make_shared<const Family>(one);
    rows.push_back(
        {.name = one.name,
         .target = one.target,
         .refusal = [=](const auto& problem, const auto& device) { return family->refusal(problem, device); },
         .estimate = [=](const auto& problem, const auto& device) { return family->seconds(problem, device); },
         .plan = [=](const auto& problem,
                     auto& backend) { return family->passes_for(problem)->plan(problem, backend); },
         .mismatch = [=](const AttentionProblem& problem) -> Refusal {
           if (problem.is_backward == family->is_backward()) return std::nullopt;
           return detail::concat("it is for the ", family->is_backward() ? "backward" : "forward", " pass");
         }});
  }
  return rows;
}

}  // namespace tegula::attending
