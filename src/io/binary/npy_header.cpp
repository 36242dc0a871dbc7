#include "io/binary/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <vector>

#include "io/messages.hpp"

namespace tegula::io {
namespace {

/// The few Python literals that the format uses. None of them nests, so nothing here recurses.
class Literals {
 public:
  Literals(std::string_view path, std::string_view text) : path_(path), rest_(text) {}

  bool take(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) malformed(excerpt(token));
  }

  void expect_end() {
    skip_space();
    if (!rest_.empty()) malformed("its end");
  }

  /// Calls `item` for each item up to `close`; a comma may follow the last.
  template <class Item>
  void sequence(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!take(close)) {
      item();
      if (take(",")) continue;
      expect(close);
      return;
    }
  }

  std::string_view string() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) malformed("a string");
    const std::string_view value = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return value;
  }

  bool boolean() {
    if (take("True")) return true;
    if (!take("False")) malformed("True or False");
    return false;
  }

  Extents shape() {
    std::vector<std::int64_t> extents;
    sequence("(", ")", [&] {
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extents.emplace_back());
      if (error != std::errc{}) malformed("an extent under 2^63");
      rest_.remove_prefix(end - rest_.data());
      take("L");  // Python 2 marks a long integer.
    });
    return Extents(extents);
  }

 private:
  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  [[noreturn]] void malformed(std::string_view wanted) const {
    refuse(path_, "the header is malformed: it has ", excerpt(rest_, 20), " in the place of ", wanted);
  }

  std::string_view path_;
  std::string_view rest_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view path, std::string_view text) {
  Literals literals(path, text);
  NpyHeader header;
  std::set<std::string_view> keys;
  literals.sequence("{", "}", [&] {
    const std::string_view key = literals.string();
    literals.expect(":");
    if (!keys.insert(key).second) refuse(path, "the header gives ", excerpt(key), " twice");
    if (key == "descr") {
      if (literals.take("[")) refuse(path, "the array holds records; save one field of them as a plain array");
      header.descr = literals.string();
    } else if (key == "fortran_order") {
      header.order = literals.boolean() ? Order::column_major : Order::row_major;
    } else if (key == "shape") {
      header.shape = literals.shape();
    } else {
      refuse(path, "the header has the unknown key ", excerpt(key));
    }
  });
  literals.expect_end();
  if (keys.size() != 3) refuse(path, "the header must give 'descr', 'fortran_order' and 'shape'");
  return header;
}

}  // namespace tegula::io
