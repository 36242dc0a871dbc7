#include "io/text/csv_rows.hpp"

#include <algorithm>
#include <array>

#include "io/text/number.hpp"
#include "io/text/text.hpp"

namespace tegula::io {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// A spreadsheet shows a failed cell as "#N/A", "#DIV/0!" or "#NAME?", in its own language.
bool starts_with_failure(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const std::size_t end = std::min(text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1), text.size());
  const std::string_view name = text.substr(1, end - 1);
  return name == "N/A" || name == "NV" || (!name.empty() && text.substr(end, 1).find_first_of("!?") == 0);
}

/// Such as "2024-01-31" or "12:30:00".
bool is_date_or_time(std::string_view cell) {
  const auto splits_in_three = [&](char mark) { return std::ranges::count(cell, mark) == 2; };
  return is_digit(cell[0]) && std::ranges::any_of(std::string_view("-/:"), splits_in_three);
}

/// U+FF10 to U+FF19, which East Asian keyboards type.
bool starts_with_wide_digit(std::string_view cell) { return cell >= "\uff10" && cell < "\uff1a"; }

}  // namespace

bool is_comment(std::string_view line) {
  return (line.starts_with('#') && !starts_with_failure(line)) || line.starts_with('%') || line.starts_with("//");
}

CellKind kind_of(std::string_view cell) {
  constexpr std::array<std::string_view, 9> missing{"na", "n/a", "<na>", "null", "none", "missing", "-", "--", "?"};
  if (cell.empty()) return CellKind::empty;
  if (parse_local_number(cell, '.') || parse_local_number(cell, ',')) return CellKind::number;
  if (starts_with_failure(cell) || std::ranges::find(missing, lowercase(cell)) != missing.end())
    return CellKind::flawed;
  if (starts_with_wide_digit(cell)) return CellKind::flawed;
  if (is_date_or_time(cell)) return CellKind::text;
  // Names such as "x1" have a letter before any digit; damaged numbers and those with units do not.
  const bool digit_first = std::ranges::find_if(cell, is_digit) < std::ranges::find_if(cell, is_letter);
  const bool numeric = digit_first && std::ranges::count_if(cell, is_letter) <= 2;
  return numeric ? CellKind::flawed : CellKind::text;
}

bool Rows::next(Row& row) {
  for (row.blank_above = 0; !rest_.empty(); skip_line()) {
    const std::string_view line = trim(rest_.substr(0, rest_.find('\n')));
    if (line.empty()) row.blank_above = line_;
    if (line.empty() || is_comment(line)) continue;
    row.line = line_;
    row.text = line;
    row.cells.assign(1, take_cell());
    while (!rest_.empty() && rest_[0] != '\n') {
      rest_.remove_prefix(1);
      row.cells.push_back(take_cell());
    }
    skip_line();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    std::size_t empty = 0;
    while (empty < std::min(margin_, row.cells.size()) && row.cells[empty].empty()) ++empty;
    row.cells.erase(row.cells.begin(), row.cells.begin() + static_cast<std::ptrdiff_t>(empty));
    return true;
  }
  return false;
}

bool Rows::ends_cell(char c) const { return c == separator_ || c == '\n' || (separator_ == ' ' && c == '\t'); }

std::size_t Rows::past_blanks(std::size_t from) const {
  return std::min(rest_.find_first_not_of(separator_ == '\t' ? " " : " \t", from), rest_.size());
}

/// Where the quoted cell at the front closes, or npos if no such cell is there: a stray quote is plain text.
std::size_t Rows::closing_quote() const {
  if (!rest_.starts_with('"') && !rest_.starts_with('\'')) return npos;
  const char quote = rest_[0];
  std::size_t close = rest_.find(quote, 1);
  while (close < rest_.size() - 1 && rest_[close + 1] == quote) close = rest_.find(quote, close + 2);
  if (close == npos) return npos;
  const std::size_t after = separator_ == ' ' ? close + 1 : past_blanks(close + 1);
  return after == rest_.size() || ends_cell(rest_[after]) ? close : npos;
}

/// Leaves the separator or the line's end at the front.
std::string_view Rows::take_cell() {
  rest_.remove_prefix(past_blanks(0));
  const std::size_t close = closing_quote();
  std::size_t end = close == npos ? 0 : close;
  const auto comment_starts = [&] {
    return rest_[end] == '#' && (end == 0 || rest_[end - 1] == ' ') && rest_.substr(end + 1).starts_with(' ');
  };
  while (end < rest_.size() && !ends_cell(rest_[end]) && !comment_starts()) ++end;
  const std::string_view cell = close == npos ? rest_.substr(0, end) : rest_.substr(1, close - 1);
  if (close != npos) line_ += std::ranges::count(cell, '\n');
  if (end < rest_.size() && rest_[end] == '#') end = std::min(rest_.find('\n', end), rest_.size());
  rest_.remove_prefix(end);
  return trim(cell);
}

void Rows::skip_line() {
  const std::size_t end = rest_.find('\n');
  rest_.remove_prefix(end == npos ? rest_.size() : end + 1);
  ++line_;
}

}  // namespace tegula::io
