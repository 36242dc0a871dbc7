#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <string_view>
#include <unordered_map>

#include "plan/planner.hpp"
#include "plan/proof.hpp"
#include "plan/signature.hpp"
#include "plan/tuning.hpp"
#include "runtime/settings.hpp"

namespace tegula::plan {

/// What the planner makes of one candidate.
template <class Problem>
struct Verdict {
  const Candidate<Problem>* candidate = nullptr;
  std::optional<std::string> refusal{};
  model::Estimate estimate = 0.0;  ///< of one that does not refuse
  /// What `tegula tune` measured, if it found this one the fastest.
  std::optional<double> tuned_seconds{};
};

/// Chooses among the rows of one catalogue, and remembers. Any thread may ask.
template <class Problem>
class Chooser {
 public:
  struct Choice {
    const Candidate<Problem>* candidate;
    double seconds;  ///< its estimate
  };

  Chooser(Catalogue<Problem> catalogue, Tuning tuning) : catalogue_(std::move(catalogue)), tuning_(std::move(tuning)) {}

  /// The candidate named `forced`. Without a name, of those that can do the problem, the tuned one or else the one with
  /// the least estimate. Throws if there is none.
  Choice choose(std::string_view operation, const Problem& problem, runtime::Backend& backend,
                std::string_view forced) {
    const std::size_t limit = runtime::workspace_limit();
    const DeviceInfo& device = backend.info();
    Signature key = problem.signature();
    key.add(device.device.kind(), device.device.index(), device.processors, limit, place_of(forced));
    {
      const std::shared_lock reading(mutex_);
      if (const auto found = choices_.find(key.bytes()); found != choices_.end()) return found->second;
    }
    const Choice choice = decide(operation, problem, backend, forced, limit);
    const std::unique_lock writing(mutex_);
    if (choices_.size() == most_choices) choices_.clear();
    choices_.emplace(key.bytes(), choice);
    return choice;
  }

  /// For each candidate of its kind that the device runs, in the catalogue's order.
  [[nodiscard]] std::vector<Verdict<Problem>> verdicts(const Problem& problem, runtime::Backend& backend) const {
    auto all = without_plans(problem, backend.info(), {});
    for (auto& verdict : all) judge_workspace(verdict, problem, backend, runtime::workspace_limit());
    return all;
  }

 private:
  static constexpr std::size_t most_choices = 8192;
  /// No plan takes more workspace than its operands' own size and this.
  static constexpr double spare_workspace = 64e6;

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  [[nodiscard]] std::ptrdiff_t place_of(std::string_view name) const {
    return name.empty() ? -1 : std::ranges::find(catalogue_, name, &Candidate<Problem>::name) - catalogue_.begin();
  }

  [[nodiscard]] std::vector<Verdict<Problem>> without_plans(const Problem& problem, const DeviceInfo& device,
                                                            std::string_view only) const {
    const auto name = tuning_.winners.empty() ? std::nullopt : problem.tuning_name();
    const Tuning::Winner* winner = name ? tuning_.find(device, *name) : nullptr;
    const std::optional<std::string> unproven = lack_of_proof(device, tuning_);
    std::vector<Verdict<Problem>> all;
    for (const auto& candidate : catalogue_) {
      if (!detail::runs(device.target, candidate.target) || (!only.empty() && candidate.name != only)) continue;
      const auto mismatch = candidate.mismatch ? candidate.mismatch(problem) : std::nullopt;
      if (mismatch && only.empty()) continue;
      auto& verdict = all.emplace_back(Verdict<Problem>{&candidate, mismatch});
      if (!verdict.refusal && candidate.target == device.target) verdict.refusal = unproven;
      if (!verdict.refusal) verdict.refusal = candidate.refusal(problem, device);
      if (!verdict.refusal) verdict.estimate = candidate.estimate(problem, device);
      if (winner != nullptr && winner->kernel == candidate.name) verdict.tuned_seconds = winner->seconds;
    }
    return all;
  }

  static void judge_workspace(Verdict<Problem>& verdict, const Problem& problem, runtime::Backend& backend,
                              std::size_t limit) {
    if (verdict.refusal || verdict.candidate->target == Target::host || problem.is_empty()) return;
    const std::size_t bytes = verdict.candidate->plan(problem, backend).workspace_bytes;
    if (bytes > limit) {
      verdict.refusal = detail::concat("it needs ", bytes, " bytes of workspace, and the limit is ", limit);
    } else if (!verdict.candidate->cuts_to_fit &&
               static_cast<double>(bytes) > problem.operand_bytes() + spare_workspace) {
      verdict.refusal =
          detail::concat("it needs ", bytes, " bytes of workspace, more than the operands' size and 64 MB");
    }
  }

  Choice decide(std::string_view operation, const Problem& problem, runtime::Backend& backend, std::string_view forced,
                std::size_t limit) const {
    const DeviceInfo& device = backend.info();
    auto ranked = without_plans(problem, device, forced);
    if (ranked.empty()) fail_for_lack(operation, device, forced);
    std::ranges::sort(ranked, {}, [](const Verdict<Problem>& verdict) {
      return std::tuple(verdict.refusal.has_value(), !verdict.tuned_seconds, verdict.estimate.seconds,
                        verdict.candidate);
    });
    // A plan costs more than an estimate, so only the leaders are asked for theirs.
    for (auto& verdict : ranked) {
      judge_workspace(verdict, problem, backend, limit);
      if (!verdict.refusal) return {verdict.candidate, verdict.estimate.seconds};
    }
    detail::fail(Error::Kind::unsupported, operation, ": ", forced.empty() ? "no kernel" : "the forced kernel", " on ",
                 device.device, forced.empty() ? " can" : " cannot", " do this problem; ",
                 ranked.front().candidate->name, " cannot, because ", *ranked.front().refusal);
  }

  [[noreturn]] void fail_for_lack(std::string_view operation, const DeviceInfo& device, std::string_view forced) const {
    std::string names;
    for (const auto& candidate : catalogue_) {
      if (detail::runs(device.target, candidate.target)) names += (names.empty() ? "" : ", ") + candidate.name;
    }
    if (!names.empty() && !forced.empty()) {
      detail::fail(Error::Kind::value, operation, ": ", device.device, " has no kernel '", forced, "'; it has ", names);
    }
    detail::fail(Error::Kind::unsupported, operation, ": no kernel on ", device.device,
                 " can do this problem, because there is none for ", device.architecture, "; use the cpu");
  }

  Catalogue<Problem> catalogue_;
  Tuning tuning_;
  std::shared_mutex mutex_;
  std::unordered_map<std::string, Choice, Hash, std::equal_to<>> choices_;
};

}  // namespace tegula::plan
