#include "io/text/matrix_market.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "io/text/number.hpp"
#include "io/text/text.hpp"
#include "tegula/formats/kulisch.hpp"

namespace tegula::io {
namespace {

/// A text as lines of words.
class Lines {
 public:
  Lines(std::string_view path, std::string_view text) : path_(path), rest_(text) {}

  /// Moves to the next line that has words.
  bool next_with_comments() {
    words_.clear();
    while (words_.empty() && !rest_.empty()) {
      text_ = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(std::min(text_.size() + 1, rest_.size()));
      ++number_;
      for (std::string_view left = trim(text_); !left.empty(); left = trim(left.substr(words_.back().size()))) {
        words_.push_back(left.substr(0, left.find_first_of(" \t")));
      }
    }
    return !words_.empty();
  }

  bool next() {
    while (next_with_comments()) {
      words_.erase(std::ranges::find(words_, '%', [](std::string_view word) { return word[0]; }), words_.end());
      if (!words_.empty()) return true;
    }
    return false;
  }

  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }
  [[nodiscard]] std::int64_t bytes_left() const { return std::ssize(rest_); }
  [[nodiscard]] std::string_view path() const { return path_; }
  [[nodiscard]] std::int64_t number() const { return number_; }
  [[nodiscard]] std::string place() const { return at_line(path_, number_); }

  void require_words(std::size_t count, std::string_view form) const {
    if (words_.size() != count) refuse(place(), "the line is ", excerpt(text_), "; it must be '", form, "'");
  }

  [[nodiscard]] std::int64_t integer(std::size_t word, std::string_view what, std::int64_t least,
                                     std::int64_t most) const {
    const auto value = parse_integer(words_[word]);
    if (!value || *value < least || *value > most) {
      refuse(place(), what, " is ", excerpt(words_[word]), "; it must be a whole number from ", least, " to ", most);
    }
    return *value;
  }

  [[nodiscard]] double real(std::size_t word, bool is_integer) const {
    const auto value = parse_number(words_[word]);
    if (!value) refuse(place(), excerpt(words_[word]), " is not a number that float64 holds");
    if (is_integer && std::abs(*value) >= 0x1p53) {
      const auto whole = parse_integer(words_[word]);
      if (!whole || *value >= 0x1p63 || static_cast<std::int64_t>(*value) != *whole)
        refuse(place(), "the integer ", excerpt(words_[word]),
               " has no exact float64, or passes int64; to round it, make the field real");
    }
    return *value;
  }

 private:
  std::string_view path_;
  std::string_view rest_;
  std::string_view text_;
  std::vector<std::string_view> words_;
  std::int64_t number_ = 0;
};

struct Header {
  bool coordinate = false;
  bool pattern = false;
  bool integer = false;
  int mirror = 0;  ///< the factor from an entry to its image: 1 if symmetric, −1 if skew-symmetric, 0 if general
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;  ///< those that are stored
};

Header read_banner(Lines& lines) {
  if (!lines.next_with_comments() || !lowercase(lines.words()[0]).ends_with("%matrixmarket")) {
    refuse(lines.path(), "this is not a Matrix Market file: it does not begin with %%MatrixMarket");
  }
  lines.require_words(5, "%%MatrixMarket matrix FORMAT FIELD SYMMETRY");
  const auto one_of = [&](std::size_t word, std::initializer_list<std::string_view> choices) {
    std::string known;
    for (const std::string_view choice : choices) {
      if (lowercase(lines.words()[word]) == choice) return choice;
      known += detail::concat(known.empty() ? "" : ", ", choice);
    }
    refuse(lines.place(), excerpt(lines.words()[word]), " is not supported; the choices are ", known);
  };
  one_of(1, {"matrix"});
  const bool coordinate = one_of(2, {"array", "coordinate"}) == "coordinate";
  const std::string_view field = one_of(3, {"real", "double", "integer", "unsigned-integer", "pattern"});
  const bool pattern = field == "pattern";
  const std::string_view symmetry = one_of(4, {"general", "symmetric", "skew-symmetric", "hermitian"});
  if (pattern && !coordinate) refuse(lines.place(), "a pattern must be in coordinate format");
  return {coordinate, pattern, field.ends_with("integer"),
          symmetry == "general"          ? 0
          : symmetry == "skew-symmetric" ? -1
                                         : 1};
}

Header read_header(Lines& lines) {
  constexpr std::int64_t most = std::int64_t{1} << 60;
  Header header = read_banner(lines);
  if (!lines.next()) refuse(lines.path(), "the file is truncated: it ends before the matrix's size");
  lines.require_words(header.coordinate ? 3 : 2, header.coordinate ? "ROWS COLUMNS ENTRIES" : "ROWS COLUMNS");
  header.rows = lines.integer(0, "the count of rows", 0, most);
  header.cols = lines.integer(1, "the count of columns", 0, most);
  if (header.mirror != 0 && header.rows != header.cols) {
    refuse(lines.place(), "the matrix is ", header.rows, 'x', header.cols, ", but one with a symmetry must be square");
  }
  const std::int64_t all = element_count({header.rows, header.cols});
  const std::int64_t dense = header.mirror == 0 ? all : (all + header.mirror * header.rows) / 2;
  header.entries = header.coordinate ? lines.integer(2, "the count of entries", 0, most) : dense;
  // An entry takes at least a digit, and a blank before the next.
  if (2 * header.entries - 1 > lines.bytes_left()) {
    refuse(lines.place(), "the file is truncated or its header is wrong: ", header.entries, " entries cannot fit in ",
           lines.bytes_left(), " bytes");
  }
  return header;
}

void check_room(const Lines& lines, const Header& header, std::int64_t found) {
  if (found == header.entries) refuse(lines.place(), "there are more entries than the header's ", header.entries);
}

void check_complete(const Lines& lines, const Header& header, std::int64_t found) {
  if (found < header.entries) {
    refuse(lines.place(), "the file is truncated or its header is wrong: it ends after ", found, " of ", header.entries,
           " entries");
  }
}

Array zeros(const Header& header) {
  Array array(DType::float64, {header.rows, header.cols}, Order::column_major);
  std::ranges::fill(array.as<double>(), 0);
  return array;
}

/// The values come a column at a time; with a symmetry, only from the lower triangle.
Array read_array(Lines& lines, const Header& header) {
  Array array = zeros(header);
  const std::span values = array.as<double>();
  const auto top_of = [&](std::int64_t col) { return header.mirror == 0 ? 0 : header.mirror > 0 ? col : col + 1; };
  std::int64_t found = 0;
  for (std::int64_t col = 0, row = top_of(0); lines.next(); ++found) {
    check_room(lines, header, found);
    lines.require_words(1, "VALUE");
    const double value = lines.real(0, header.integer);
    values[col * header.rows + row] = value;
    if (header.mirror != 0) values[row * header.rows + col] = header.mirror * value;
    if (++row == header.rows) row = top_of(++col);
  }
  check_complete(lines, header, found);
  return array;
}

struct Entry {
  std::int64_t row;
  std::int64_t col;
  double value;
  std::int64_t line;
  bool is_image = false;
};

std::vector<Entry> read_entries(Lines& lines, const Header& header) {
  std::vector<Entry> entries;
  while (lines.next()) {
    check_room(lines, header, std::ssize(entries));
    lines.require_words(header.pattern ? 2 : 3, header.pattern ? "ROW COLUMN" : "ROW COLUMN VALUE");
    const Entry entry{lines.integer(0, "the row", 1, header.rows) - 1,
                      lines.integer(1, "the column", 1, header.cols) - 1,
                      header.pattern ? 1 : lines.real(2, header.integer), lines.number()};
    if (header.mirror < 0 && entry.row == entry.col && entry.value != 0) {
      refuse(lines.place(), "a skew-symmetric matrix has ", entry.value, " on its diagonal, which must be zero");
    }
    entries.push_back(entry);
  }
  check_complete(lines, header, std::ssize(entries));
  return entries;
}

/// The entries in the order of the rows, with their mirror images. Repeats stay in the file's order.
std::vector<Entry> completed(std::string_view path, const Header& header, std::vector<Entry> entries, Notes& notes) {
  const std::size_t stored = entries.size();
  for (std::size_t i = 0; i < stored && header.mirror != 0; ++i) {
    const Entry one = entries[i];
    if (one.row != one.col) entries.push_back({one.col, one.row, header.mirror * one.value, one.line, true});
  }
  std::ranges::sort(entries, {}, [](const Entry& one) { return std::tuple(one.row, one.col, one.line); });

  // Each kind of fault is told of at the first line that has it.
  const Entry* repeat = nullptr;
  const Entry* clash = nullptr;
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const Entry& one = entries[i];
    if (one.is_image || one.row != entries[i - 1].row || one.col != entries[i - 1].col) continue;
    const Entry*& first = entries[i - 1].is_image ? clash : repeat;
    if (first == nullptr || one.line < first->line) first = &one;
  }
  if (clash != nullptr) {
    refuse(at_line(path, clash->line), "entry (", clash->row + 1, ", ", clash->col + 1,
           ") and its mirror image are both given; store one triangle, or call the matrix general");
  }
  if (repeat != nullptr) {
    note(notes, at_line(path, repeat->line), "entry (", repeat->row + 1, ", ", repeat->col + 1,
         ") comes again; repeated entries are summed");
  }
  return entries;
}

/// Rounded once.
double sum_of(std::span<const Entry> repeats) {
  FullKulisch sum;
  for (const Entry& entry : repeats) sum.add(entry.value);
  return sum.round();
}

Array scatter(const Header& header, const std::vector<Entry>& entries) {
  Array array = zeros(header);
  const std::span values = array.as<double>();
  const auto place_of = [&](const Entry& entry) { return entry.col * header.rows + entry.row; };
  for (auto first = entries.begin(); first != entries.end();) {
    const auto end =
        std::find_if(first, entries.end(), [&](const Entry& one) { return place_of(one) != place_of(*first); });
    values[place_of(*first)] = end - first == 1 ? first->value : sum_of({first, end});
    first = end;
  }
  return array;
}

SparseMatrix compress(const Header& header, const std::vector<Entry>& entries) {
  SparseMatrix matrix(header.rows, header.cols, std::ssize(entries), DType::float64);
  std::ranges::transform(entries, matrix.columns.as<std::int64_t>().begin(), &Entry::col);
  std::ranges::transform(entries, matrix.values.as<double>().begin(), &Entry::value);
  const std::span starts = matrix.row_starts.as<std::int64_t>();
  std::ranges::fill(starts, 0);
  for (const Entry& entry : entries) ++starts[entry.row + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return matrix;
}

}  // namespace

Array read_matrix_market(const InputFile& file, Notes& notes) {
  const std::string text = read_text(file);
  Lines lines(file.path(), text);
  const Header header = read_header(lines);
  if (!header.coordinate) return read_array(lines, header);
  // A small file may hold a vast matrix, so all of it is found sound before the dense one is allocated.
  return scatter(header, completed(file.path(), header, read_entries(lines, header), notes));
}

Stored read_matrix_market_as_stored(const InputFile& file, Notes& notes) {
  const std::string text = read_text(file);
  Lines lines(file.path(), text);
  const Header header = read_header(lines);
  if (!header.coordinate) return read_array(lines, header);
  return compress(header, completed(file.path(), header, read_entries(lines, header), notes));
}

}  // namespace tegula::io
