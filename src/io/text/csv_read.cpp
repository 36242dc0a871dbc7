#include <algorithm>
#include <array>
#include <optional>

#include "io/text/csv.hpp"
#include "io/text/csv_layout.hpp"
#include "io/text/number.hpp"
#include "io/text/text.hpp"

namespace tegula::io {
namespace {

/// A file has one decimal mark.
struct DecimalMark {
  char mark = '.';
  std::int64_t line = 0;  ///< with `witness`, the cell that shows it, if one does
  std::string_view witness{};
};

/// Takes the mark from the first cell that can be read in only one way. "1,234" can be read in two.
DecimalMark find_decimal_mark(std::string_view path, Layout layout) {
  std::optional<DecimalMark> doubt;
  for (Row row; layout.rows.next(row);) {
    for (std::size_t i = layout.first_column(); i < row.cells.size(); ++i) {
      const std::string_view cell = row.cells[i];
      const std::size_t at = cell.find_first_of(".,");
      if (at == std::string_view::npos) continue;
      const bool by_point = parse_local_number(cell, '.').has_value();
      const bool by_comma = parse_local_number(cell, ',').has_value();
      if (by_point != by_comma) return {by_point ? '.' : ',', row.line, cell};
      // Those who write "1.234" for 1234 separate their cells by semicolons.
      const bool doubtful = by_point && (cell[at] == ',' || layout.rows.separator() == ';');
      if (doubtful && !doubt) doubt = {cell[at], row.line, cell};
    }
  }
  if (doubt) {
    refuse(at_line(path, doubt->line), "the '", doubt->mark, "' in ", excerpt(doubt->witness),
           " may mark decimals or thousands; add a 0 to it for decimals, or save the file without thousands marks");
  }
  return {};
}

void check_stub(std::string_view path, const Row& row, Stub stub) {
  if (stub == Stub::none || kind_of(row.cells[0]) != CellKind::number) return;
  if (stub == Stub::labels) {
    refuse(at_line(path, row.line), "column 1 holds ", excerpt(row.cells[0]),
           " here and text above; label every row, or none");
  }
  if (!parse_integer(row.cells[0])) {
    refuse(at_line(path, row.line), "column 1 has no name, as an index, but holds ", excerpt(row.cells[0]),
           "; name it if it is data, or remove it");
  }
}

/// A last row that sums up the others is seldom meant as data, but may be.
void check_is_no_summary(std::string_view path, std::int64_t line, std::string_view label) {
  constexpr std::array<std::string_view, 6> summaries{"total", "totals", "grand total", "sum", "mean", "average"};
  if (std::ranges::find(summaries, lowercase(label)) != summaries.end()) {
    refuse(at_line(path, line), "the row ", excerpt(label), " may sum up the others; put # before it, or rename it");
  }
}

/// Counts the rows, and checks that they are alike.
std::int64_t count_rows(std::string_view path, Layout layout, Notes& notes) {
  std::int64_t count = 0;
  std::int64_t empty = 0;
  std::int64_t first_empty = 0;
  std::int64_t blank = 0;
  std::int64_t last_line = 0;
  std::string_view last_label;
  for (Row row; layout.rows.next(row);) {
    if (row.cells.empty()) {
      if (empty++ == 0) first_empty = row.line;
      continue;
    }
    if (row.cells.size() != layout.width) {
      refuse(at_line(path, row.line), excerpt(row.text), " has ", count_of(std::ssize(row.cells), "cell"),
             ", but the table has ", layout.width, " in a row; mend the row, or put # before it");
    }
    check_stub(path, row, layout.stub);
    if (blank == 0) blank = row.blank_above;
    last_line = row.line;
    last_label = row.cells[0];
    if (count++ == 0 && layout.stub != Stub::none) {
      note(notes, at_line(path, row.line), "skipped column 1, ", layout.stub == Stub::index ? "an index" : "labels",
           " from ", excerpt(row.cells[0]), " down");
    }
  }
  if (count == 0) refuse(path, "the file holds no rows of numbers");
  if (layout.stub != Stub::none) check_is_no_summary(path, last_line, last_label);
  if (layout.width == 1 && blank > 0) {
    note(notes, at_line(path, blank), "skipped blank lines; where a value is missing, write nan");
  }
  // To a spreadsheet these are spacing, but to pandas they are rows of NaN.
  if (empty > 0) note(notes, at_line(path, first_empty), "skipped ", count_of(empty, "row"), " of empty cells");
  return count;
}

/// A label can begin as a comment does: "#ff0000", "% change".
void note_comments_like_rows(std::string_view path, std::string_view text, const Layout& layout, Notes& notes) {
  std::int64_t found = 0;
  std::int64_t first = 0;
  for (std::int64_t line = 1; !text.empty(); ++line) {
    const std::string_view one = trim(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    if (!is_comment(one)) continue;
    const std::string unmarked = detail::concat('x', one);
    Row row;
    if (!Rows(unmarked, layout.rows.separator()).next(row) || row.cells.size() != layout.width) continue;
    const auto is_number = [](std::string_view cell) { return kind_of(cell) == CellKind::number; };
    if (std::all_of(row.cells.begin() + 1, row.cells.end(), is_number) && found++ == 0) first = line;
  }
  if (found == 0) return;
  note(notes, at_line(path, first), "skipped ", count_of(found, "comment"),
       " with a row's numbers; if a label begins so, put it in quotes");
}

[[noreturn]] void refuse_cell(std::string_view path, const Row& row, std::size_t column, const DecimalMark& decimal) {
  const std::string place = at_line(path, row.line);
  const std::string_view cell = row.cells[column];
  if (cell.empty()) refuse(place, "column ", column + 1, " is empty; write a number, or nan");
  if (kind_of(cell) == CellKind::number) {
    refuse(place, excerpt(cell), " in column ", column + 1, " has another decimal mark than ", excerpt(decimal.witness),
           " on line ", decimal.line, "; use one throughout");
  }
  refuse(place, excerpt(cell), " in column ", column + 1,
         " is not a number that float64 holds; write one or nan, or put # before a line that is not data");
}

}  // namespace

Array read_csv(const InputFile& file, Notes& notes) {
  const std::string text = read_text(file);
  Layout layout = find_layout(file.path(), text, notes);
  const std::int64_t rows = count_rows(file.path(), layout, notes);
  if (layout.stub == Stub::labels) note_comments_like_rows(file.path(), text, layout, notes);
  const DecimalMark decimal = find_decimal_mark(file.path(), layout);

  Array array(DType::float64, {rows, static_cast<std::int64_t>(layout.width - layout.first_column())});
  auto next = array.as<double>().begin();
  for (Row row; layout.rows.next(row);) {
    for (std::size_t column = layout.first_column(); column < row.cells.size(); ++column) {
      const auto value = parse_local_number(row.cells[column], decimal.mark);
      if (!value) refuse_cell(file.path(), row, column, decimal);
      *next++ = *value;
    }
  }
  return array;
}

}  // namespace tegula::io
