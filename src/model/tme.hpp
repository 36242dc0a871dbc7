// The TME model of FP64 work: T = max(α·W/P, β·Q/B) + γ·outputs. docs/fft.md says where each count comes from.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/rates.hpp"

namespace tegula::model {

/// How much of a resource one item takes: an element of a product, a nonzero or a point.
struct Demand {
  Resource resource = Resource::fp64;
  double count = 0;
  double efficiency = 1;  ///< the part of the rate that is reached
};

/// One way to do an operation.
struct Way {
  std::string_view name;
  /// What to call, or empty for a way that exists only in the paper.
  std::string_view advice;
  Demand work;                      ///< α·W
  Demand traffic;                   ///< β·Q
  std::optional<Demand> rebuild{};  ///< γ·outputs
  std::optional<Demand> phase_a{};  ///< more work, which may be on another unit
  /// Its rebuilding is in the kernel that moves the data, so T = max(α·W/P + γ·outputs, β·Q/B).
  bool is_fused = false;
};

/// A rate that a chip needs for each byte a second of its bandwidth, or it cannot reach the memory's roof.
struct Floor {
  std::string_view name;
  Resource resource;
  double needed;

  [[nodiscard]] double had(const Rates& rates) const { return rates.of(resource) / rates.of(Resource::memory); }
  [[nodiscard]] bool is_met(const Rates& rates) const { return had(rates) >= needed; }
};

struct Workload {
  double items = 0;
  double bytes = 0;  ///< that an item must move
  std::vector<Way> ways;
  std::vector<Floor> floors;

  /// The seconds that its bytes alone take.
  [[nodiscard]] double roof(const Rates& rates) const { return items * bytes / rates.of(Resource::memory); }
};

enum class Operation : std::uint8_t { matmul, gemv, spmv, stencil, fft };

/// `side` is that of a square matrix for `matmul` and `gemv`, and else of a cube of points, each of which has 27
/// nonzeros in `spmv`.
Workload workload_of(Operation operation, std::int64_t side);

/// What a point goes through in a transform.
struct FftPath {
  double passes = 0;
  double bits = 0;    ///< the logarithm of the number of points
  double rounds = 0;  ///< of residue products
};

Way fixed_fft(FftPath path);
Way ozaki_fft(FftPath path, Resource matrix_unit);

/// Seconds.
struct WayTime {
  double work = 0;
  double traffic = 0;
  double rebuild = 0;
  Resource bound = Resource::memory;  ///< that of the largest part of the total
  double total = 0;
};

WayTime time_of(const Way& way, double items, const Rates& rates);

/// The fastest that can be called.
const Way& best_way(const Workload& workload, const Rates& rates);

}  // namespace tegula::model
