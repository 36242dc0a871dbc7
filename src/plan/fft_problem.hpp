#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "plan/signature.hpp"
#include "tegula/core/tensor.hpp"

namespace tegula::plan {

/// A forward transform, checked. The inverse is the same between two conjugations.
struct FftProblem {
  static constexpr std::int64_t longest = std::int64_t{1} << 32;

  struct Axis {
    std::int64_t count = 1;
    std::int64_t from_stride = 0;
    std::int64_t to_stride = 0;
    bool is_transformed = false;
  };

  /// What the results are divided by.
  enum class Divisor : std::uint8_t { one, root_of_points, points };
  enum class Method : std::uint8_t { any, fixed, ozaki };

  const void* from = nullptr;
  void* to = nullptr;
  bool is_from_reals = false;
  bool conjugates_from = false;
  bool conjugates_to = false;
  Divisor divisor = Divisor::one;
  Method method = Method::any;
  std::array<Axis, Extents::max_rank> storage{};
  std::size_t rank = 0;

  [[nodiscard]] std::span<const Axis> axes() const { return {storage.data(), rank}; }

  [[nodiscard]] std::int64_t points() const {
    std::int64_t all = 1;
    for (const Axis& axis : axes()) all *= axis.count;
    return all;
  }

  [[nodiscard]] bool is_empty() const { return std::ranges::find(axes(), 0, &Axis::count) != axes().end(); }

  [[nodiscard]] Signature signature() const {
    Signature result;
    result.add(from == to, is_from_reals, method);
    for (const Axis& axis : axes()) result.add(axis.count, axis.from_stride, axis.to_stride, axis.is_transformed);
    return result;
  }

  [[nodiscard]] static std::optional<std::string> tuning_name() { return std::nullopt; }
  [[nodiscard]] double operand_bytes() const { return static_cast<double>(points()) * (is_from_reals ? 24 : 32); }
};

}  // namespace tegula::plan
