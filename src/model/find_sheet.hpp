#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "tegula/core/error.hpp"

namespace tegula::model {

/// Throws if there is none, and names those that there are.
template <class Row>
const Row& find_sheet(std::span<const Row> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Row::name);
  if (found != table.end()) return *found;
  std::string names;
  for (const Row& row : table) names.append(names.empty() ? "" : ", ").append(row.name);
  detail::fail(Error::Kind::value, "there is no hardware sheet '", name, "'; the sheets are ", names);
}

}  // namespace tegula::model
