#include "plan/planner.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>

namespace tegula::plan {

Plan in_sequence(std::vector<Plan> plans) {
  std::size_t bytes = 0;
  for (const Plan& plan : plans) bytes = std::max(bytes, plan.workspace_bytes);
  return {bytes, [plans = std::move(plans)](std::byte* workspace) {
            std::vector<Launch> all;
            for (const Plan& plan : plans) std::ranges::move(plan.launches(workspace), std::back_inserter(all));
            return all;
          }};
}

void run(const Plan& plan, runtime::Backend& backend, Stream stream, Allocator* allocator) {
  Allocator& source = allocator != nullptr ? *allocator : backend;
  const auto give_back = [&](void* memory) { source.deallocate(memory, stream); };
  const std::unique_ptr<void, decltype(give_back)> workspace(
      plan.workspace_bytes > 0 ? source.allocate(plan.workspace_bytes, stream) : nullptr, give_back);
  if (plan.workspace_bytes > 0 && !workspace) {
    detail::fail(Error::Kind::memory, "the allocator gave no memory for ", plan.workspace_bytes, " bytes of workspace");
  }
  if (reinterpret_cast<std::uintptr_t>(workspace.get()) % 256 != 0) {
    detail::fail(Error::Kind::value, "the allocator gave workspace at ", workspace.get(),
                 ", which is not aligned to 256 bytes");
  }
  for (const Launch& launch : plan.launches(static_cast<std::byte*>(workspace.get()))) backend.launch(launch, stream);
}

}  // namespace tegula::plan
