#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "method.hpp"
#include "platform.hpp"

namespace tegula::bench {

/// Our way and the peer's best for one piece of work, both found right. They keep their operands alive.
struct Match {
  Contender ours;
  Contender peer;
  double operations = 0;  ///< floating-point, in one launch
};

struct Case {
  std::string label;
  /// Throws `WrongResult` if either side is wrong.
  std::function<Match(Platform&, Device)> prepare;
};

struct WrongResult : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Suite {
  std::string name;
  std::string summary;
  Device::Kind device = Device::Kind::cuda;
  std::vector<Case> cases;
};

/// Each operation has a function like this, and main.cpp lists them.
std::vector<Suite> matmul_suites();

struct Figure {
  std::string label;
  std::string kernel;
  std::string peer_kernel;
  double operations = 0;
  Comparison comparison;
};

struct Results {
  std::string suite;
  DeviceInfo device;
  std::string peer;
  std::vector<Figure> figures;
  double peer_against_itself = 0;

  [[nodiscard]] double geometric_mean() const;
  [[nodiscard]] double worst() const;
  /// A run in which the peer was not as fast as itself measured the machine, not the kernels.
  [[nodiscard]] bool is_void() const { return !(peer_against_itself >= 0.98 && peer_against_itself <= 1.02); }
};

/// Calls `on_figure` as each is taken.
Results run(const Suite& suite, Platform& platform, Device device, const std::function<void(const Figure&)>& on_figure);

}  // namespace tegula::bench
