#include "io/text/csv_layout.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "io/text/number.hpp"
#include "io/text/text.hpp"

namespace tegula::io {
namespace {

using Cells = std::span<const std::string_view>;

/// On a tie the earlier wins, since the later ones also occur inside numbers.
constexpr std::string_view separators = "\t;|, ";
// The layout is judged from this much, so that a large table is parsed about once.
constexpr std::size_t sampled_rows = 1000;
constexpr std::size_t sampled_cells = 50'000;

std::int64_t count(Cells cells, CellKind kind) { return std::ranges::count(cells, kind, kind_of); }

std::vector<Row> sample(Rows rows) {
  std::vector<Row> found;
  std::size_t cells = 0;
  // However wide the rows, a few are needed to get past the header.
  for (Row row; found.size() < sampled_rows && (cells < sampled_cells || found.size() < 8) && rows.next(row);) {
    cells += row.cells.size();
    if (!row.cells.empty()) found.push_back(row);
  }
  return found;
}

/// How well a separator splits the text: first by the rows that it makes numbers of, then by the numbers.
std::pair<std::int64_t, std::int64_t> merit(const Rows& rows) {
  std::pair<std::int64_t, std::int64_t> total;
  for (const Row& row : sample(rows)) {
    // Blanks also split a title such as "Sensor 1", so a lone number speaks against them.
    if (rows.separator() == ' ' && row.cells.size() == 1 && kind_of(row.text) == CellKind::number) total.first -= 2;
    // "1,5;" is one cell, but it was split.
    if (row.cells.size() < 2 && (rows.separator() == ' ' || !row.text.ends_with(rows.separator()))) continue;
    const std::int64_t numbers = count(row.cells, CellKind::number);
    const std::int64_t others = std::ssize(row.cells) - numbers - count(row.cells, CellKind::empty);
    const bool labelled = others == 1 && kind_of(row.cells[0]) != CellKind::number;
    if (numbers > 0) total.first += others == 0 ? 2 : labelled ? 1 : 0;
    total.second += numbers;
  }
  return total;
}

/// Excel's way, a first line such as "sep=;".
bool names_separator(std::string_view text) { return text.starts_with("sep=") && text.size() > 5 && text[5] == '\n'; }

Rows split(std::string_view text) {
  if (names_separator(text)) return {text.substr(5), text[4]};
  Rows best(text, ',');
  std::pair<std::int64_t, std::int64_t> best_merit;
  for (const char separator : separators) {
    if (const auto found = merit({text, separator}); found > best_merit) {
      best = {text, separator};
      best_merit = found;
    }
  }
  return best;
}

/// The sampled rows that are numbers, but for their first cell, and have the commonest width.
std::vector<Row> typical_rows(const Rows& rows) {
  std::map<std::size_t, std::vector<Row>> by_width;
  for (Row& row : sample(rows)) {
    if (count(row.cells, CellKind::number) > 0 && count(Cells(row.cells).subspan(1), CellKind::text) == 0) {
      by_width[row.cells.size()].push_back(std::move(row));
    }
  }
  std::vector<Row> commonest;
  for (auto& [width, group] : by_width) {
    if (group.size() > commonest.size() || (group.size() == commonest.size() && group[0].line < commonest[0].line)) {
      commonest = std::move(group);
    }
  }
  return commonest;
}

/// The empty columns to the left of a table that does not start in its sheet's corner.
std::size_t margin_of(const std::vector<Row>& typical) {
  std::size_t margin = typical[0].cells.size();
  for (const Row& row : typical) {
    const auto filled = std::ranges::find_if_not(row.cells, &std::string_view::empty);
    margin = std::min<std::size_t>(margin, filled - row.cells.begin());
  }
  return margin;
}

/// The first of `cells`, if they are integers that count up by one.
std::optional<std::int64_t> counts_from(Cells cells) {
  const auto first = cells.empty() ? std::nullopt : parse_integer(cells[0]);
  if (!first || *first < 0) return std::nullopt;
  for (std::int64_t i = 1; i < std::ssize(cells); ++i) {
    const auto value = parse_integer(cells[i]);
    if (!value || *value < *first || *value - *first != i) return std::nullopt;
  }
  return first;
}

bool has_blank_corner(const Row& row) { return row.cells[0].empty() || row.cells[0] == "Unnamed: 0"; }

/// Whether a row above the data is a title or a header. A row of data with a mistake in it must not pass for one.
bool is_heading(const Row& row, const Layout& layout) {
  const Cells rest = Cells(row.cells).subspan(1);
  if (row.cells.size() != layout.width && kind_of(row.cells[0]) == CellKind::text && layout.stub == Stub::none) {
    return true;
  }
  if (has_blank_corner(row) && (layout.stub == Stub::labels || counts_from(rest) == 0)) return true;
  if (count(row.cells, CellKind::number) > 0) return false;
  return count(row.cells, CellKind::text) >= count(row.cells, CellKind::flawed);
}

/// Moves `layout.rows` to the data, and gives the last row before them.
std::optional<Row> skip_headings(std::string_view path, Layout& layout, Notes& notes) {
  constexpr std::int64_t most_notes = 5;
  std::optional<Row> last;
  std::int64_t skipped = 0;
  Row row;
  for (Rows ahead = layout.rows; ahead.next(row);) {
    if (row.cells.empty()) continue;
    if (!is_heading(row, layout)) break;
    if (++skipped <= most_notes) note(notes, at_line(path, row.line), "skipped the heading ", excerpt(row.text));
    layout.rows = ahead;
    last = row;
  }
  if (skipped > most_notes) {
    note(notes, path, "skipped ", count_of(skipped - most_notes, "more heading"), ", to line ", last->line);
  }
  return last;
}

/// Whether the first row is rising years, and no other has a number near one.
bool begins_with_years(const std::vector<Row>& typical, std::size_t first_column) {
  const auto is_year = [](std::string_view cell) {
    const auto value = parse_integer(cell);
    return cell.size() == 4 && value >= 1800 && value <= 2200;
  };
  const auto has_one_near = [first_column](const Row& row) {
    return std::ranges::any_of(Cells(row.cells).subspan(first_column), [](std::string_view cell) {
      const auto value = parse_number(cell);
      return value >= 1000.0 && value <= 3000.0;
    });
  };
  const Cells first = Cells(typical[0].cells).subspan(first_column);
  return first.size() > 1 && std::ranges::all_of(first, is_year) &&
         std::ranges::adjacent_find(first, std::greater_equal()) == first.end() &&
         std::ranges::none_of(std::span(typical).subspan(1), has_one_near);
}

/// pandas names columns 0, 1, 2 unless told otherwise, and people name them by years. Such a row over rows of another
/// kind may be either a header or data.
void check_first_row_is_data(std::string_view path, const Layout& layout, const std::vector<Row>& typical,
                             Notes& notes) {
  if (typical.size() < 2) return;
  const Cells first = Cells(typical[0].cells).subspan(layout.first_column());
  const Cells second = Cells(typical[1].cells).subspan(layout.first_column());
  const auto start = counts_from(first);
  const bool is_counting =
      start && (*start == 0 || layout.stub != Stub::none) &&
      std::ranges::none_of(second, [](std::string_view cell) { return parse_integer(cell).has_value(); });
  if (!is_counting && !begins_with_years(typical, layout.first_column())) return;
  const std::string place = at_line(path, typical[0].line);
  // Two bare numbers are too often like years by chance.
  if (first.size() > (is_counting || layout.stub != Stub::none ? 1U : 2U)) {
    refuse(place, excerpt(typical[0].text), " may be a header or data; put # before a header, or write ", first[0],
           " as ", first[0], ".0");
  }
  note(notes, place, "read ", excerpt(first[0]), " as data; if it is a header, put # before it");
}

/// One column of "3,05" or "1,000" also reads as two columns of integers. It shows by a leading zero, or by one name.
void check_commas_separate(std::string_view path, const std::vector<Row>& typical, const std::optional<Row>& header) {
  const auto is_split_number = [](const Row& row) {
    return row.cells.size() > 1 && parse_integer(row.cells[1]) && kind_of(row.text) == CellKind::number;
  };
  if (!std::ranges::all_of(typical, is_split_number)) return;
  for (const Row& row : typical) {
    if (header ? header->cells.size() == 1 : row.cells[1].size() > 1 && row.cells[1].starts_with('0')) {
      refuse(at_line(path, row.line), excerpt(row.text),
             " may be one number or two; make the first line 'sep=;' for one, or 'sep=,' for two");
    }
  }
}

/// Over one column, no other cell tells a header from a value such as "about 1.5".
void check_header_is_no_value(std::string_view path, const Row& header) {
  const std::string_view last_word = header.cells[0].substr(header.cells[0].rfind(' ') + 1);
  if (kind_of(last_word) == CellKind::number && last_word.find_first_of(".,") != std::string_view::npos) {
    refuse(at_line(path, header.line), excerpt(header.text),
           " may be a header or a value; put # before a header, or write the number alone");
  }
}

/// Under a header with no cell for them, R's `write.table` quotes the rows' numbers. pandas' `to_string` indents the
/// header, and counts the rows from 0 at the margin.
bool leaves_index_unnamed(std::string_view text, const Row& header, const std::vector<Row>& typical) {
  if (header.cells.size() + 1 != typical[0].cells.size()) return false;
  const auto is_indented = [text](const Row& row) {
    const auto start = static_cast<std::size_t>(row.text.data() - text.data());
    return start > 0 && text[start - 1] == ' ';
  };
  const auto is_quoted_number = [](const Row& row) { return row.text.starts_with('"') && parse_integer(row.cells[0]); };
  if (header.text.starts_with('"')) {
    // Where every cell is quoted, the quotes say nothing.
    return !typical[0].text.ends_with('"') && std::ranges::all_of(typical, is_quoted_number);
  }
  std::int64_t next = 0;
  return is_indented(header) && std::ranges::all_of(typical, [&](const Row& row) {
           return !is_indented(row) && parse_integer(row.cells[0]) == next++;
         });
}

/// Whether each row starts with a name. A few may look like damaged numbers, as "3M" does.
bool has_labels(const std::vector<Row>& typical) {
  const auto rows = std::span(typical).subspan(has_blank_corner(typical[0]) ? 1 : 0);
  const auto starting_with = [&](CellKind kind) {
    return std::ranges::count(rows, kind, [](const Row& row) { return kind_of(row.cells[0]); });
  };
  return starting_with(CellKind::number) == 0 && 2 * starting_with(CellKind::text) > std::ssize(rows);
}

}  // namespace

Layout find_layout(std::string_view path, std::string_view text, Notes& notes) {
  Layout layout{split(text)};
  std::vector<Row> typical = typical_rows(layout.rows);
  if (typical.empty()) {
    // No row is all numbers. The last is the likeliest to be data, so reading it will show what is wrong.
    const std::vector<Row> any = sample(layout.rows);
    if (any.empty()) refuse(path, "the file holds no numbers");
    layout.width = any.back().cells.size();
    skip_headings(path, layout, notes);
    return layout;
  }
  if (const std::size_t margin = margin_of(typical); margin > 0) {
    note(notes, path, "skipped ", count_of(static_cast<std::int64_t>(margin), "empty column"), " on the left");
    layout.rows.set_margin(margin);
    typical = typical_rows(layout.rows);
  }
  layout.width = typical.at(0).cells.size();
  if (has_labels(typical)) layout.stub = Stub::labels;

  const std::optional<Row> header = skip_headings(path, layout, notes);
  if (layout.rows.separator() == ',' && !names_separator(text)) check_commas_separate(path, typical, header);
  if (header && layout.rows.separator() != ',' && leaves_index_unnamed(text, *header, typical)) {
    layout.stub = Stub::index;
    return layout;
  }
  if (header && layout.width == 1) check_header_is_no_value(path, *header);
  if (!header || header->cells.size() != layout.width) check_first_row_is_data(path, layout, typical, notes);
  if (!header || header->cells.size() < 2 || layout.rows.separator() == ' ') return layout;
  if (header->cells.size() != layout.width && header->cells.size() + layout.first_column() != layout.width) {
    refuse(at_line(path, header->line), excerpt(header->text), " names ", header->cells.size(),
           " columns, but the rows have ", layout.width, "; fill the columns, or put # before a title");
  }
  if (has_blank_corner(*header)) layout.stub = Stub::index;
  return layout;
}

}  // namespace tegula::io
