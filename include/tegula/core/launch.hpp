#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <vector>

#include "tegula/core/device.hpp"

namespace tegula {

/// One compiled kernel, and what it needs of a launch.
struct Kernel {
  const char* name = nullptr;  ///< its symbol in `image`
  Target target = Target::host;
  int threads = 1;  ///< in a block
  int cluster = 1;  ///< blocks in a cluster
  std::size_t shared_bytes = 0;
  std::size_t argument_bytes = 0;
  /// It may start while the launch before it still runs, because it calls `wait_for_earlier_launches` itself.
  bool starts_early = false;

  /// @internal
  /// The GPU's code, or null where the build had no compiler for it.
  const void* image = nullptr;
  /// The same source on the host: one simulated thread's work, or for `Target::host` the whole operation.
  void (*host_entry)(const void* arguments) = nullptr;
};

/// A launch as plain data, which every back end takes.
class Launch {
 public:
  /// A tensor map among the arguments asks for this much.
  static constexpr std::size_t argument_alignment = 64;

  template <class Arguments>
  Launch(const Kernel& kernel, Grid grid, const Arguments& arguments)
      : kernel_(&kernel), grid_(grid), arguments_((sizeof(Arguments) + sizeof(Line) - 1) / sizeof(Line)) {
    static_assert(std::is_trivially_copyable_v<Arguments>, "Launch: a kernel's arguments must be trivially copyable");
    static_assert(alignof(Arguments) <= argument_alignment, "Launch: arguments can be aligned to 64 bytes at most");
    std::memcpy(static_cast<void*>(arguments_.data()), &arguments, sizeof(Arguments));
  }

  [[nodiscard]] const Kernel& kernel() const { return *kernel_; }
  [[nodiscard]] Grid grid() const { return grid_; }

  /// @internal
  [[nodiscard]] const void* arguments() const { return arguments_.data(); }

 private:
  struct alignas(argument_alignment) Line {
    std::array<std::byte, argument_alignment> bytes;
  };

  const Kernel* kernel_;
  Grid grid_;
  std::vector<Line> arguments_;
};

}  // namespace tegula
