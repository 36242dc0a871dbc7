// One product that fits in the workspace: where its parts lie, what it costs, and its launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/ozaki/rows.hpp"

namespace tegula::kernels {

/// The operands and the results of a problem, as the stages take them.
ozaki::Work ozaki_work(const plan::MatmulProblem& problem);

/// The seconds that exact dot products would take for all of a problem's elements.
double seconds_by_dots(const plan::MatmulProblem& problem, const DeviceInfo& device);

inline int parts_of(const plan::MatmulProblem& problem) { return is_complex(problem.out.dtype) ? 2 : 1; }

class OzakiBlock {
 public:
  /// The problem has no batch. Its residues are made for at most `longest_run` of k at a time.
  OzakiBlock(const OzakiRoute& route, const plan::MatmulProblem& problem, std::int64_t longest_run);

  /// The bytes of residues for each element of k.
  [[nodiscard]] std::int64_t bytes_a_step() const { return planes_ * digits_ * (m_ + n_); }
  [[nodiscard]] std::int64_t bytes() const;

  [[nodiscard]] double seconds(InnerChooser chooser, runtime::Backend& backend) const;
  [[nodiscard]] plan::Plan plan(InnerChooser chooser, runtime::Backend& backend) const;

 private:
  class Script;

  /// The first guard takes so much of k. That proves normal data, and half as much does not.
  static constexpr int guard_slice = 256;
  /// Under `auto`, what is done before a product goes native may take this share of that product's time.
  static constexpr double most_in_vain = 0.09;

  /// In seconds.
  struct Costs {
    double measure;
    double first_guard;
    double guard;  ///< of a whole run of k
    double modulus;
    double rest;
  };

  /// Points the work into a workspace, if there is one, and gives the bytes that it takes.
  std::int64_t lay_out(ozaki::Work& work, std::byte* workspace) const;
  /// What its products of planes need, beyond that.
  [[nodiscard]] std::size_t spare_bytes(runtime::Backend& backend) const;
  [[nodiscard]] Costs costs(InnerChooser chooser, runtime::Backend& backend) const;
  [[nodiscard]] int first_guard_length() const { return run_ > 2 * guard_slice ? guard_slice : static_cast<int>(run_); }
  [[nodiscard]] bool is_exact() const { return problem_.method == Method::exact; }

  const OzakiRoute* route_;
  plan::MatmulProblem problem_;
  int parts_;
  int digits_;
  ozaki::Policy policy_;
  std::int64_t planes_;
  std::int64_t m_;  ///< in whole fragments
  std::int64_t n_;
  std::int64_t run_;
};

}  // namespace tegula::kernels
