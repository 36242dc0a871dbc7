#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tegula/core/exported.hpp"

namespace tegula::ops {

/// An author's kernel, from a shared library that used `TEGULA_EXPORT`. The library stays loaded for good, since a GPU
/// keeps its code.
class LoadedKernel {
 public:
  explicit LoadedKernel(const std::string& path);

  [[nodiscard]] std::string_view name() const { return forms_.front().second->name; }
  [[nodiscard]] std::span<const detail::Exported::Parameter> parameters() const {
    return forms_.front().second->parameters;
  }

  /// Takes an argument of the right kind for each parameter. It runs where the views are; those on the CPU are sent to
  /// `device`, by default a simulated one, and the outputs are fetched back.
  void run(std::vector<detail::Exported::Argument> arguments, std::optional<Device> device, Stream stream) const;

 private:
  [[nodiscard]] Device check(std::span<detail::Exported::Argument> arguments) const;
  [[nodiscard]] const detail::Exported& form_for(Device device) const;

  std::vector<std::pair<Target, const detail::Exported*>> forms_;  ///< the newest target first
};

}  // namespace tegula::ops
