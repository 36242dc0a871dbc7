// A text as rows of cells, and what a cell holds.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tegula::io {

enum class CellKind : std::uint8_t {
  empty,
  number,  ///< with either decimal mark
  flawed,  ///< meant as a number, by the look of it: "1.2.3", "5%", "NA", "#DIV/0!"
  text,
};

CellKind kind_of(std::string_view cell);

/// Of a trimmed line.
bool is_comment(std::string_view line);

struct Row {
  std::int64_t line = 0;
  std::int64_t blank_above = 0;  ///< a blank line since the last row, or 0
  std::string_view text;
  std::vector<std::string_view> cells;  ///< trimmed and unquoted, up to the last that is not empty
};

/// Walks over the rows, past blank lines and comments. A copy goes on from the same place.
class Rows {
 public:
  /// A space as the separator stands for any run of spaces and tabs.
  Rows(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  bool next(Row& row);

  /// From now on, drops up to this many empty cells from the start of each row.
  void set_margin(std::size_t cells) { margin_ = cells; }
  [[nodiscard]] char separator() const { return separator_; }

 private:
  [[nodiscard]] bool ends_cell(char c) const;
  [[nodiscard]] std::size_t past_blanks(std::size_t from) const;
  [[nodiscard]] std::size_t closing_quote() const;
  std::string_view take_cell();
  void skip_line();

  std::string_view rest_;
  char separator_;
  std::size_t margin_ = 0;
  std::int64_t line_ = 1;
};

}  // namespace tegula::io
