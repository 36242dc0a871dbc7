// How a file of attention's kernels defines and lists them.
#pragma once

#include <concepts>

#include "kernels/attention/work.hpp"
#include "tegula/tile.hpp"

#if !TEGULA_ON_GPU
namespace tegula::attending {
inline namespace TEGULA_TARGET {

template <const Kernel& kernel, class Body>
Instance instance_of() {
  const auto launch = [](const Work& work, unsigned blocks, [[maybe_unused]] Device device) {
    if constexpr (std::same_as<typename Body::Arguments, Work>) {
      return Launch(kernel, {blocks}, work);
    } else {
      return Launch(kernel, {blocks}, Body::arguments(work, device));
    }
  };
  return {Body::role, dtype_of<typename Body::Element>, Body::size, Body::rows, Body::step, Body::width, &kernel,
          launch};
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
#endif

// NOLINTBEGIN(*-macro-parentheses): `Body` is a template
/// Calls `X(name, type)` for a kernel in each type of element.
#define TEGULA_IN_BOTH_TYPES(X, name, Body, ...) \
  X(name##_bf16, Body<bf16, __VA_ARGS__>) X(name##_fp16, Body<fp16, __VA_ARGS__>)
// NOLINTEND(*-macro-parentheses)

#define TEGULA_LIST(name, ...) instance_of<name, __VA_ARGS__>(),
