#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "tegula/core/error.hpp"

namespace tegula {

/// The enumerator at a name's place. `kind` is what the error calls it.
template <class Choice, std::size_t Count>
Choice named(std::string_view name, const std::array<std::string_view, Count>& names, std::string_view kind) {
  const auto* const found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Choice>(found - names.begin());
  std::string known;
  for (const std::string_view one : names) known += detail::concat(known.empty() ? "" : ", ", one);
  const std::string plural =
      kind.ends_with('y') ? detail::concat(kind.substr(0, kind.size() - 1), "ies") : detail::concat(kind, 's');
  detail::fail(Error::Kind::value, "unknown ", kind, " '", name, "'; the ", plural, " are ", known);
}

}  // namespace tegula
