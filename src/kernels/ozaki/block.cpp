#include "kernels/ozaki/block.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "kernels/ozaki/policy.hpp"
#include "kernels/ozaki/stages/convert.hpp"
#include "kernels/ozaki/stages/planes.hpp"
#include "plan/exact_problem.hpp"
#include "plan/room.hpp"

namespace tegula::kernels {
namespace {

using plan::MatmulProblem;

/// The judge sees at least so many words of bounds, of four elements each, if there are that many.
constexpr std::int64_t judged_words = 1 << 17;
constexpr std::int64_t record_bytes = round_up<std::int64_t>(sizeof(ozaki::Record), 256);

/// While a plan is sized, it stands for the ends in the workspace.
constexpr std::int32_t some_end = 0;

/// The most that a native kernel takes to align an operand's lines. A complex product cuts itself to fit.
std::int64_t copied_bytes(const plan::Matrix<const void>& operand) {
  const auto lines = operand.runs_along_rows() ? operand : operand.transposed();
  if (is_complex(operand.dtype) || alignment_of(lines) >= 16) return 0;
  return round_up(lines.rows * round_up<std::int64_t>(lines.cols * size_of(lines.dtype), 128), 256);
}

}  // namespace

ozaki::Work ozaki_work(const MatmulProblem& problem) {
  const int parts = parts_of(problem);
  const auto operand = [parts](const plan::Matrix<const void>& lines) {
    return ozaki::Operand{.data = lines.data,
                          .line_stride = parts * lines.row_stride,
                          .step = parts * lines.col_stride,
                          .lines = static_cast<int>(lines.rows),
                          .is_conjugated = lines.is_conjugated,
                          .runs_along_k = lines.runs_along_rows()};
  };
  const auto bits = [&](double x) { return plan::bits_of_factor(x, part_of(problem.out.dtype)); };
  const bool has_terms = problem.k() > 0;
  const bool is_unscaled = !has_terms || (problem.alpha == 1 && problem.imaginary_alpha == 0);
  ozaki::Work work{};
  work.sides = {operand(problem.a), operand(problem.b.transposed())};
  work.k = static_cast<int>(problem.k());
  work.parts = parts;
  work.results = {problem.out.data,
                  parts * problem.out.row_stride,
                  parts * problem.out.col_stride,
                  problem.bias.rows > 0 ? problem.bias.data : nullptr,
                  parts * problem.bias.row_stride,
                  parts * problem.bias.col_stride,
                  {bits(has_terms ? problem.alpha : 1), bits(problem.imaginary_alpha)},
                  {bits(problem.beta), bits(problem.imaginary_beta)},
                  problem.bias.is_conjugated,
                  is_unscaled && !problem.reads_out() && problem.bias.rows == 0};
  work.batch = problem.batch;
  for (Batch::Axis& axis : work.batch.axes)
    axis.stride = {parts * axis.stride.a, parts * axis.stride.b, parts * axis.stride.out, parts * axis.stride.bias};
  return work;
}

OzakiBlock::OzakiBlock(const OzakiRoute& route, const MatmulProblem& problem, std::int64_t longest_run)
    : route_(&route),
      problem_(problem),
      parts_(parts_of(problem)),
      digits_(route.planes == DType::int8 ? 1 : 3),
      policy_(ozaki::policy_of(problem.out.dtype, problem.k(), is_exact())),
      planes_(std::int64_t{policy_.most} * parts_),
      m_(round_up(problem.m(), ozaki::fragment_side)),
      n_(round_up(problem.n(), ozaki::fragment_side)),
      run_(round_up(ceil_div(problem.k(), ceil_div(problem.k(), longest_run)), Patch::length)) {}

std::int64_t OzakiBlock::lay_out(ozaki::Work& work, std::byte* workspace) const {
  plan::Room room(workspace);
  const auto take = [&]<class T>(T*& part, std::int64_t count) {
    std::uint8_t* const place = room.take(count * std::int64_t{sizeof(T)});
    if (place != nullptr) part = reinterpret_cast<T*>(place);
  };
  take(work.record, 1);
  for (const auto& [side, lines] : {std::pair(&work.sides.front(), m_), std::pair(&work.sides.back(), n_)}) {
    take(side->summaries, lines);
    take(side->misfits, is_exact() ? lines : 0);
  }
  // A digit's planes of a are followed by its planes of b.
  take(work.sides[0].planes, bytes_a_step() * run_);
  take(work.residues, planes_ * m_ * n_);
  take(work.bounds, is_exact() ? 0 : m_ * n_);
  take(work.doubts, m_ * n_);
  return room.used();
}

std::int64_t OzakiBlock::bytes() const {
  ozaki::Work unused{};
  // The CPU's products leave their sums in the workspace.
  if (route_->target == Target::host) return lay_out(unused, nullptr) + 4 * m_ * n_;
  return std::max(lay_out(unused, nullptr),
                  is_exact() ? 0 : record_bytes + copied_bytes(problem_.a) + copied_bytes(problem_.b));
}

/// A shorter k can take more: the CPU's product cuts it into fewer, deeper steps.
std::size_t OzakiBlock::spare_bytes(runtime::Backend& backend) const {
  const std::int64_t last_run = round_up((problem_.k() - 1) % run_ + 1, Patch::length);
  std::size_t most = 0;
  for (const std::int64_t length : {run_, last_run, std::int64_t{first_guard_length()}}) {
    const ozaki::Products sized{.m = static_cast<int>(m_),
                                .n = static_cast<int>(n_),
                                .k = static_cast<int>(length),
                                .planes = 1,
                                .ends = &some_end};
    most = std::max(most, route_->multiply(sized, backend).workspace_bytes);
  }
  return most;
}

/// The launches of a block, in order.
class OzakiBlock::Script {
 public:
  Script(const OzakiBlock& block, const ozaki::Policy& policy, runtime::Backend& backend, std::byte* workspace,
         std::size_t spare_bytes)
      : block_(block),
        backend_(backend),
        stages_(block.route_->stages(block.problem_.out.dtype, block.is_exact())),
        work_(ozaki_work(block.problem_)),
        spare_(workspace + block.lay_out(work_, workspace)),
        spare_bytes_(spare_bytes) {
    const int words =
        ozaki::sum_words(static_cast<int>(size_of(block.problem_.out.dtype)) / block.parts_, block.is_exact());
    work_.a_patches = static_cast<int>(block.m_ / Patch::lines);
    work_.across = static_cast<unsigned>(block.n_ / ozaki::fragment_side);
    work_.slots = block.m_ * block.n_;
    work_.sample_step = static_cast<int>(std::max<std::int64_t>(work_.slots / 4 / judged_words, 1));
    work_.policy = policy;
    work_.policy.doubt_cost *= static_cast<float>(work_.sample_step);
    work_.moduli = ozaki::moduli_of(block.parts_, words / 2);
  }

  /// Each guard takes so much of k.
  std::vector<Launch> write(const std::vector<int>& guards) && {
    work_.last_round = static_cast<int>(guards.size());

    add(stages_.clear, sizeof(ozaki::Record::Tallies) / sizeof(int));
    work_.count = patches_down();
    launches_.emplace_back(*stages_.measure, Grid{static_cast<unsigned>(work_.count)}, work_);
    add(stages_.decide, ozaki::Weights::planes);
    for (const int length : guards) guard(length);
    for (std::int64_t first = 0; first < work_.k; first += block_.run_) multiply(first);
    add(stages_.rebuild, work_.slots * block_.parts_ / 4);
    // The device knows how many doubts there are. Each could take a warp.
    if (block_.is_exact()) add(stages_.add_back, work_.slots);
    add(stages_.dots, 64 * work_.slots, 4);
    return std::move(launches_);
  }

  [[nodiscard]] const std::int32_t* native_end() const { return &work_.record->native_end; }

 private:
  [[nodiscard]] std::int64_t patches_down() const { return (block_.m_ + block_.n_) / Patch::lines; }

  void add(const Kernel* kernel, std::int64_t count, unsigned blocks_a_processor = 48) {
    work_.count = count;
    const unsigned most = blocks_a_processor * backend_.info().processors;
    launches_.emplace_back(*kernel, Grid{std::min(Patch::grid(count, backend_.info()).x, most)}, work_);
  }

  /// Fills `planes` of both operands with `length` of k, and gives their products.
  ozaki::Products fill(const Kernel* kernel, int length, int planes, const std::int32_t* ends, std::uint8_t* into) {
    auto& [a, b] = work_.sides;
    a.plane_bytes = block_.m_ * length;
    b.plane_bytes = block_.n_ * length;
    b.planes = a.planes + planes * a.plane_bytes;
    work_.digit_step = block_.digits_ > 1 ? planes * (a.plane_bytes + b.plane_bytes) : 0;
    work_.patches_along = length / Patch::length;
    add(kernel, patches_down() * work_.patches_along * Patch::threads);
    return {a.planes,
            b.planes,
            static_cast<int>(block_.m_),
            static_cast<int>(block_.n_),
            length,
            planes,
            ends,
            {.planes = into, .across = static_cast<int>(work_.across)}};
  }

  void add(const ozaki::Products& products) {
    const plan::Plan plan = block_.route_->multiply(products, backend_);
    if (plan.workspace_bytes > spare_bytes_)
      detail::fail(Error::Kind::memory, "ozaki: the plan has no room for a product with a k of ", products.k);
    std::ranges::move(plan.launches(spare_), std::back_inserter(launches_));
  }

  /// It takes runs from all along k.
  void guard(int length) {
    work_.first_k = 0;
    work_.gap = std::max(work_.k / (length / Patch::lanes), +Patch::lanes);
    ozaki::Products products = fill(stages_.magnitudes, length, 1, &work_.record->guard_end, work_.bounds);
    products.output.bounds = true;
    add(products);
    add(stages_.judge, work_.slots / 4 / work_.sample_step);
    ++work_.round;
    add(stages_.decide, ozaki::Weights::planes);
  }

  void multiply(std::int64_t first) {
    work_.first_k = static_cast<int>(first);
    work_.gap = Patch::lanes;
    const auto length = static_cast<int>(std::min(block_.run_, round_up(work_.k - first, Patch::length)));
    ozaki::Products products =
        fill(stages_.convert, length, static_cast<int>(block_.planes_), work_.record->ends.data(), work_.residues);
    for (int plane = 0; plane < products.planes; ++plane)
      products.output.reductions.at(plane) = ozaki::Reduction::by(work_.moduli.at(plane / block_.parts_).value);
    for (int digit = 0; digit < block_.digits_; ++digit) {
      products.output.accumulates = first > 0 || digit > 0;
      products.output.factor = block_.digits_ > 1 ? ozaki::fp8_factors.at(digit) : 1;
      add(products);
      products.a += work_.digit_step;
      products.b += work_.digit_step;
    }
  }

  const OzakiBlock& block_;
  runtime::Backend& backend_;
  ozaki::Stages stages_;
  ozaki::Work work_;
  std::byte* spare_;
  std::size_t spare_bytes_;
  std::vector<Launch> launches_;
};

plan::Plan OzakiBlock::plan(InnerChooser chooser, runtime::Backend& backend) const {
  ozaki::Policy policy = policy_;
  ozaki::Work unused{};
  const std::size_t spare = spare_bytes(backend);
  std::size_t bytes = lay_out(unused, nullptr) + spare;
  std::vector<int> guards;
  if (!is_exact()) {
    const InnerProduct native(chooser, problem_.gated_by(&some_end), backend);
    bytes = std::max(bytes, record_bytes + native.plan().workspace_bytes);
    const Costs all = costs(chooser, backend);
    const double in_vain = all.measure + all.first_guard + all.guard;
    guards.push_back(first_guard_length());
    if (guards.back() < run_ && (problem_.method == Method::ozaki || in_vain < most_in_vain * native.seconds()))
      guards.push_back(static_cast<int>(run_));
    const double elements = static_cast<double>(problem_.m()) * static_cast<double>(problem_.n());
    policy.doubt_cost = static_cast<float>(seconds_by_dots(problem_, backend.info()) / elements / all.modulus);
    // Who asks for this method by name gets it wherever it does not need many dot products.
    const double least = problem_.method == Method::ozaki ? policy.most + 2 : policy.usual + 1.4;
    policy.native_cost = static_cast<float>(std::max((native.seconds() - all.rest) / all.modulus, least));
  }
  return {bytes, [block = *this, policy, guards, spare, chooser, &backend](std::byte* workspace) {
            Script script(block, policy, backend, workspace, spare);
            const std::int32_t* const gate = script.native_end();
            std::vector<Launch> launches = std::move(script).write(guards);
            if (block.is_exact()) return launches;
            const plan::Plan native = InnerProduct(chooser, block.problem_.gated_by(gate), backend).plan();
            std::ranges::move(native.launches(workspace + record_bytes), std::back_inserter(launches));
            return launches;
          }};
}

}  // namespace tegula::kernels
