// Which keys a query sees. The CPU's kernels and every GPU's ask this.
#pragma once

#include <algorithm>

namespace tegula::plan {

/// From `first` to before `end`.
struct Range {
  int first = 0;
  int end = 0;

  [[nodiscard]] constexpr bool is_empty() const { return end <= first; }
  [[nodiscard]] constexpr bool holds(Range part) const { return part.first >= first && part.end <= end; }
  [[nodiscard]] constexpr Range within(Range other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }

  /// One of so many parts. The last may be short, or empty.
  [[nodiscard]] constexpr Range slice(int index, int count) const {
    const int each = (end - first + count - 1) / count;
    return {first + index * each, std::min(first + (index + 1) * each, end)};
  }

  /// The tiles of `size`, counted from 0, that it reaches into.
  [[nodiscard]] constexpr Range in_tiles(int size) const {
    return is_empty() ? Range{} : Range{first / size, (end + size - 1) / size};
  }
};

/// One entry's band. Its keys are counted from its own first, so that where they lie in a cache changes no bit.
class Mask {
 public:
  /// No sum of two lengths overflows.
  static constexpr int longest = 1'000'000'000;

  /// Without a window, `window` is `longest`.
  constexpr Mask(int queries, int keys, bool is_causal, int window)
      : queries_(queries),
        keys_(keys),
        ahead_(is_causal ? keys - queries + 1 : keys),
        behind_(is_causal && window < keys ? std::max(ahead_ - window, -beyond) : -beyond) {}

  [[nodiscard]] constexpr Range keys_of(int query) const { return {query + behind_, std::min(query + ahead_, keys_)}; }
  [[nodiscard]] constexpr Range queries_of(int key) const {
    return {key - ahead_ + 1, key < keys_ ? std::min(key - behind_ + 1, queries_) : 0};
  }

  /// All that any of them sees, or is seen by. A tile may reach past the last query or key.
  [[nodiscard]] constexpr Range keys_of(Range queries) const {
    return {std::max(keys_of(queries.first).first, 0), keys_of(std::min(queries.end, queries_) - 1).end};
  }
  [[nodiscard]] constexpr Range queries_of(Range keys) const {
    if (keys.first >= keys_) return {};
    return {std::max(queries_of(keys.first).first, 0), queries_of(std::min(keys.end, keys_) - 1).end};
  }

  /// Those that each of the queries sees.
  [[nodiscard]] constexpr Range common_keys(Range queries) const {
    return {keys_of(queries.end - 1).first, keys_of(queries.first).end};
  }
  [[nodiscard]] constexpr bool is_open(Range queries, Range keys) const { return common_keys(queries).holds(keys); }

 private:
  /// Past any tile.
  static constexpr int beyond = longest + (1 << 16);

  int queries_;
  int keys_;
  int ahead_;   ///< query i sees the keys before i + ahead
  int behind_;  ///< and from i + behind
};

}  // namespace tegula::plan
