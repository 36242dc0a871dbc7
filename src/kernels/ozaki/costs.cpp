// How long the stages of Ozaki's product take.

#include <algorithm>

#include "kernels/ozaki/block.hpp"
#include "kernels/patch.hpp"
#include "model/sheet.hpp"

namespace tegula::kernels {
namespace {

using plan::MatmulProblem;

bool is_host(const DeviceInfo& device) { return device.target == Target::host; }

}  // namespace

/// The constants are counted from the code, and not fitted to times.
double seconds_by_dots(const MatmulProblem& problem, const DeviceInfo& device) {
  const double terms_a_second = device.processors * (is_host(device) ? 1e8 : 1.2e9);
  const double parts = parts_of(problem);
  // Clearing and rounding an accumulator take as long as some terms.
  const double terms = static_cast<double>(problem.k()) * parts + (is_host(device) ? 50 : 1000);
  return static_cast<double>(problem.batch.size()) * static_cast<double>(problem.m()) *
         static_cast<double>(problem.n()) * parts * terms / terms_a_second;
}

/// The counts of instructions are fitted to Hopper's times for float64.
OzakiBlock::Costs OzakiBlock::costs(InnerChooser chooser, runtime::Backend& backend) const {
  const DeviceInfo& device = backend.info();
  const double bytes_a_second = is_host(device) ? device.processors * 5e9 : 0.85 * model::sheet_of(device).dram_rate;
  const double instructions_a_second = device.processors * (is_host(device) ? 1.4e9 : 1.5e11);
  const auto pass = [&](double count, double bytes, double instructions) {
    return count * parts_ * std::max(bytes / bytes_a_second, instructions / instructions_a_second);
  };
  const auto size = static_cast<double>(size_of(part_of(problem_.out.dtype)));
  const int words = ozaki::sum_words(static_cast<int>(size), is_exact());
  const auto k = static_cast<double>(round_up(problem_.k(), Patch::length));
  const double operands = static_cast<double>(m_ + n_) * k;
  const auto results = static_cast<double>(m_ * n_);

  const int planes = policy_.usual * parts_;
  const MatmulProblem plain{.a = {nullptr, route_->planes, m_, run_, run_, 1},
                            .b = {nullptr, route_->planes, run_, n_, 1, run_},
                            .out = {nullptr, DType::bfloat16, m_, n_, n_, 1},
                            .batch = {.axes = {{{planes, {m_ * run_, n_ * run_, m_ * n_}}}}, .rank = 1}};
  const double run = InnerProduct(chooser, plain, backend, route_->twin).seconds() / planes;
  const double share = static_cast<double>(run_) / k;
  constexpr double launch = 3e-6;
  const double rounding = (is_exact() ? 2 : 1) * (ozaki_work(problem_).results.is_plain ? 90 : 400 + 500 * parts_);
  const auto guard = [&](double length) {
    return 4 * launch + run * length / static_cast<double>(run_) + pass(operands * length / k, size + 1, 50) +
           results * 25 / instructions_a_second;
  };
  // What is called off after the first guard takes time too.
  const double first_guard = 10 * launch + guard(first_guard_length());
  return {.measure = 3 * launch + pass(operands, size, 30 + 4 * size),
          .first_guard = is_exact() ? 0 : first_guard,
          .guard = guard(static_cast<double>(run_)),
          .modulus = parts_ * digits_ * run / share + pass(operands, digits_, digits_ > 1 ? 30 : 4 + words / 2.0) +
                     pass(results, 1, 1),
          .rest = 3 * launch + pass(operands, size, is_exact() ? 150 : 25) +
                  pass(results, size + 1, 30 + 7.0 * parts_ * words * words + rounding)};
}

double OzakiBlock::seconds(InnerChooser chooser, runtime::Backend& backend) const {
  const Costs all = costs(chooser, backend);
  const double before = all.measure + all.first_guard;
  const double whole = before + policy_.usual * all.modulus + all.rest;
  return problem_.method == Method::automatic ? std::max(whole, before / most_in_vain) : whole;
}

}  // namespace tegula::kernels
