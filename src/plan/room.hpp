#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "tegula/core/integers.hpp"

namespace tegula::plan {

/// Deals out a workspace. Before there is one, nothing has an address.
class Room {
 public:
  explicit Room(std::byte* workspace) : workspace_(workspace) {}

  /// Gives the address `lead` bytes into them.
  std::uint8_t* take(std::int64_t bytes, std::int64_t lead = 0) {
    const std::int64_t first = std::exchange(used_, used_ + round_up(bytes, 256));
    return workspace_ != nullptr ? reinterpret_cast<std::uint8_t*>(workspace_) + (first + lead) : nullptr;
  }
  float* take_floats(std::int64_t count) { return reinterpret_cast<float*>(take(4 * count)); }

  [[nodiscard]] std::int64_t used() const { return used_; }

 private:
  std::byte* workspace_;
  std::int64_t used_ = 0;
};

}  // namespace tegula::plan
