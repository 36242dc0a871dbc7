// How a shared library offers a kernel to a program that knows nothing of it. Authors use tegula/export.hpp.
#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "tegula/core/launch.hpp"
#include "tegula/core/tensor.hpp"

namespace tegula::detail {

struct Exported {
  /// Goes up whenever anything that passes between the two sides changes its layout.
  static constexpr int current_version = 1;

  struct Parameter {
    enum class Kind : std::uint8_t { input, output, integer, real };
    Kind kind;
    DType dtype{};
  };

  /// A view is a matrix of the parameter's type, on the device.
  using Argument = std::variant<MutableTensorView, std::int64_t, double>;

  int version = current_version;
  const char* name = nullptr;
  std::span<const Parameter> parameters;
  Launch (*launch)(std::span<const Argument> arguments, Device device) = nullptr;
};

}  // namespace tegula::detail
