#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "io/messages.hpp"

namespace tegula::cli {

struct CheckReport {
  struct Subject {
    std::string name;
    int cases = 0;  ///< that were begun
    std::optional<std::string> fault{};
  };

  std::string device;
  std::string device_name;
  std::vector<Subject> subjects;  ///< after a crash or a hang, those that would have come next are missing
  io::Notes notes;

  [[nodiscard]] bool passed() const;
};

/// Runs a short form of the conformance suite, in a child process. Throws if the device is absent or has no kernel.
/// A Blackwell's own kernels are turned off before it begins, and on once all has passed.
CheckReport run_check(const CheckRequest& request);

}  // namespace tegula::cli
