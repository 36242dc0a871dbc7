#pragma once

#include <cstdint>
#include <string_view>

#include "io/messages.hpp"
#include "io/text/csv_rows.hpp"

namespace tegula::io {

/// What stands before the numbers of each row.
enum class Stub : std::uint8_t {
  none,
  labels,  ///< text in every row
  index,   ///< a column that the header leaves unnamed, as pandas and R do
};

/// Where the numbers of a table are.
struct Layout {
  Rows rows;  ///< from the first that holds data
  Stub stub = Stub::none;
  std::size_t width = 0;  ///< the cells in a row, the stub among them

  [[nodiscard]] std::size_t first_column() const { return stub == Stub::none ? 0 : 1; }
};

/// Finds the separator, the titles, the header and the stub from the first rows.
Layout find_layout(std::string_view path, std::string_view text, Notes& notes);

}  // namespace tegula::io
