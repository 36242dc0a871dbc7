#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/pipeline.hpp"
#include "runtime/backend.hpp"
#include "tegula/core/error.hpp"
#include "tegula/core/launch.hpp"

namespace tegula::plan {

/// What it takes to do one problem: a workspace, and launches in order.
struct Plan {
  std::size_t workspace_bytes = 0;
  /// The launches hold addresses, so they are made once the workspace has one. It is aligned to 256 bytes.
  std::function<std::vector<Launch>(std::byte* workspace)> launches;
};

/// Plans one after another, in one workspace.
Plan in_sequence(std::vector<Plan> plans);

/// Why a kernel cannot do a problem, as a clause such as "it takes bfloat16, not float32"; nothing if it can.
using Refusal = std::optional<std::string>;

/// A row of an operation's catalogue. Choices are cached, so its refusal, its estimate and the size of its workspace
/// depend on nothing but the device and the problem's `signature`.
template <class Problem>
struct Candidate {
  std::string name;
  Target target = Target::host;
  std::function<Refusal(const Problem&, const DeviceInfo&)> refusal;
  /// By the pipeline model, or else plain seconds.
  std::function<model::Estimate(const Problem&, const DeviceInfo&)> estimate;
  std::function<Plan(const Problem&, runtime::Backend&)> plan;
  /// It needs several times its operands' size, and goes in blocks to stay under `runtime::workspace_cap`.
  bool cuts_to_fit = false;
  /// Why it is for another kind of problem altogether, if it is. It is then not even listed, unless it is forced.
  std::function<Refusal(const Problem&)> mismatch{};
};

template <class Problem>
using Catalogue = std::vector<Candidate<Problem>>;

/// Queues a plan's launches, with workspace from `allocator` or else from the device's pool.
void run(const Plan& plan, runtime::Backend& backend, Stream stream, Allocator* allocator);

}  // namespace tegula::plan
