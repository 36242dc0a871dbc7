#include "kernels/fft/host/lengths.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "tegula/core/integers.hpp"

namespace tegula::fft {
namespace {

/// Past this, its sums cost more than Bluestein's algorithm, and could overflow.
constexpr int largest_leftover = 61;

struct Factors {
  std::vector<int> radices;
  int leftover = 1;
};

/// The last radix should be odd, 8 or 16: those keep the last round's lanes apart in the banks.
std::optional<Factors> for_butterflies(int length) {
  const int twos = std::countr_zero(static_cast<unsigned>(length));
  Factors factors{{}, length >> twos};
  for (const int radix : {13, 11, 9, 7, 5, 3}) {
    for (; factors.leftover % radix == 0; factors.leftover /= radix) factors.radices.push_back(radix);
  }
  if (factors.leftover > largest_leftover) return std::nullopt;
  const int rounds = ceil_div(twos, 4);
  for (int round = 0; round < rounds; ++round)
    factors.radices.insert(twos >= 3 ? factors.radices.end() : factors.radices.begin(), 1 << (twos + round) / rounds);
  return factors;
}

double cost_of(const std::vector<int>& radices) {
  double cost = 0;
  for (const int radix : radices) cost += cost_of_round(radix);
  return cost;
}

std::optional<Factors> for_residues(int length, int largest = row_points) {
  if (length == 1) return Factors{};
  std::optional<Factors> best;
  for (int radix = std::min(largest, length); radix > 1; --radix) {
    std::optional<Factors> factors = length % radix == 0 ? for_residues(length / radix, radix) : std::nullopt;
    if (!factors) continue;
    factors->radices.push_back(radix);
    if (!best || cost_of(factors->radices) < cost_of(best->radices)) best = factors;
  }
  return best;
}

std::optional<Factors> factors_of(int length, bool has_residues) {
  if (!has_residues) return for_butterflies(length);
  for (int leftover = 1; leftover <= largest_leftover; leftover = std::max(leftover, row_points) + 1) {
    std::optional<Factors> factors = length % leftover == 0 ? for_residues(length / leftover) : std::nullopt;
    if (factors) return Factors{factors->radices, leftover};
  }
  return std::nullopt;
}

/// Into `count` passes of at most `longest`, as even as can be.
std::vector<Shape> cut(std::int64_t length, int count, int longest, bool has_residues) {
  const auto least = std::max(static_cast<std::int64_t>(std::pow(length, 1.0 / count) - 0.001), std::int64_t{0}) + 1;
  for (std::int64_t part = count == 1 ? length : least; part <= std::min<std::int64_t>(longest, length); ++part) {
    if (length % part != 0) continue;
    const auto first = static_cast<int>(part);
    const std::optional<Factors> factors = factors_of(first, has_residues);
    if (!factors) continue;
    if (count == 1) return {shape_of(factors->radices, factors->leftover, has_residues)};
    std::vector<Shape> passes = cut(length / part, count - 1, first, has_residues);
    if (passes.empty()) continue;
    passes.push_back(shape_of(factors->radices, factors->leftover, has_residues));
    return passes;
  }
  return {};
}

}  // namespace

double cost_of_round(int radix) {
  const int filled = row_points / width_of(radix) * radix;
  return static_cast<double>(row_points) / filled;
}

std::vector<Shape> passes_for(std::int64_t length, bool has_residues) {
  std::int64_t rest = length;
  for (int factor = 2; factor <= largest_leftover; ++factor) {
    while (rest % factor == 0) rest /= factor;
  }
  std::vector<Shape> passes;
  for (int count = 1; rest == 1 && passes.empty(); ++count) passes = cut(length, count, longest_line, has_residues);
  return passes;
}

std::int64_t padded_length(std::int64_t length) {
  const auto whole = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
  return round_up(2 * length - 1, whole / 8);
}

}  // namespace tegula::fft
