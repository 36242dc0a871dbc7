#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "peers/platform.hpp"
#include "timing/method.hpp"

namespace tegula::bench {

/// Further ratios of a case, by name. They come from short samples.
using Shares = std::map<std::string, double>;

/// Our way and the peer's best for one piece of work, both found right. They keep their operands alive.
struct Match {
  Contender ours;
  Contender peer;
  double operations = 0;  ///< in one launch
  std::function<Shares(const Comparison&)> shares{};
};

/// How the suites are to run.
struct Manner {
  std::string kernel;  ///< of ours, to force
  bool quick = false;  ///< with short samples, whose ratios are not to be published
};

struct Case {
  std::string label;
  /// Throws `WrongResult` if either side is wrong, and `Skipped` if the peer has no way.
  std::function<Match(Platform&, const Manner&)> prepare;
};

/// What a suite runs on.
enum class Needs : std::uint8_t { cpu, gpu, nvidia };

struct Suite {
  std::string name;
  std::string summary;
  Needs needs = Needs::gpu;
  std::vector<Case> cases;
  std::vector<ProductShape> shapes{};  ///< where its cases are plain calls of `matmul`
  std::string peer{};                  ///< where it is not the platform's
};

/// Each operation has a function like these, and main.cpp lists them.
std::vector<Suite> matmul_suites();
std::vector<Suite> fft_suites();

/// A suite of one product.
Suite suite_of(const ProductShape& shape, Needs needs);

struct Figure {
  std::string label;
  std::string kernel;
  std::string peer_kernel;
  double operations = 0;
  Comparison comparison;
  Shares shares;
};

struct Summary {
  double geometric_mean = 0;
  double worst = 0;
};

Summary summary_of(const std::vector<double>& ratios);

struct Results {
  std::string suite;
  DeviceInfo device;
  std::string peer;
  bool quick = false;
  std::vector<Figure> figures{};
  std::vector<std::string> failures{};  ///< a case that was wrong or could not be done, and why
  std::vector<std::string> skipped{};   ///< a case that the peer has no way for, and why
  double peer_against_itself = 0;

  [[nodiscard]] Summary summary() const;
  [[nodiscard]] std::map<std::string, Summary> shares() const;
  /// A run in which the peer was not as fast as itself measured the machine, not the kernels.
  [[nodiscard]] bool is_steady() const { return peer_against_itself >= 0.98 && peer_against_itself <= 1.02; }
  [[nodiscard]] bool is_void() const {
    const bool all_skipped = figures.empty() && !skipped.empty();
    return !failures.empty() || (!all_skipped && !is_steady());
  }
};

/// Calls `on_figure` as each is taken. A case that fails does not stop the others.
Results run(const Suite& suite, Platform& platform, const Manner& manner,
            const std::function<void(const Figure&)>& on_figure);

}  // namespace tegula::bench
