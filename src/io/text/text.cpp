#include "io/text/text.hpp"

#include <algorithm>
#include <array>

#include "io/messages.hpp"

namespace tegula::io {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view mark;
  std::size_t unit;  ///< in bytes
  bool big_endian;
};

/// The mark of UTF-32LE begins with that of UTF-16LE, so it comes first.
constexpr std::array<WideEncoding, 4> wide_encodings{{
    {"\xff\xfe\0\0"sv, 4, false},
    {"\0\0\xfe\xff"sv, 4, true},
    {"\xff\xfe"sv, 2, false},
    {"\xfe\xff"sv, 2, true},
}};

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text.push_back(static_cast<char>(code));
    return;
  }
  const unsigned followers = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>((0xff80U >> followers) | (code >> (6 * followers))));
  for (unsigned i = followers; i-- > 0;) text.push_back(static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3fU)));
}

std::string narrow(std::string_view path, std::string_view bytes, const WideEncoding& encoding) {
  if (bytes.size() % encoding.unit != 0) refuse(path, "the file is truncated: it ends inside a character");
  std::string text;
  text.reserve(bytes.size() / encoding.unit);
  for (; !bytes.empty(); bytes.remove_prefix(encoding.unit)) {
    char32_t code = 0;
    for (std::size_t i = 0; i < encoding.unit; ++i) {
      code = (code << 8U) | static_cast<unsigned char>(bytes[encoding.big_endian ? i : encoding.unit - 1 - i]);
    }
    // No number holds a character that takes a surrogate pair, so a replacement serves.
    append_utf8(text, (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff ? 0xfffd : code);
  }
  return text;
}

std::string decode(std::string_view path, std::string bytes) {
  for (const WideEncoding& encoding : wide_encodings) {
    if (bytes.starts_with(encoding.mark)) return narrow(path, bytes, encoding);
  }
  // UTF-16 without a mark shows by the zero half of each ASCII character.
  if (bytes.size() >= 4 && bytes.size() % 2 == 0) {
    const bool even_zero = bytes[0] == 0 && bytes[2] == 0;
    const bool odd_zero = bytes[1] == 0 && bytes[3] == 0;
    if (even_zero != odd_zero) return narrow(path, bytes, {"", 2, even_zero});
  }
  return bytes;
}

void unify_line_ends(std::string& text) {
  std::size_t kept = std::min(text.find('\r'), text.size());
  for (std::size_t i = kept; i < text.size(); ++i) {
    if (text[i] != '\r') {
      text[kept++] = text[i];
    } else if (text[i + 1] != '\n') {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
}

}  // namespace

std::string read_text(const InputFile& file) {
  std::string text = decode(file.path(), file.read(0, file.size(), "the text"));
  if (text.find('\0') != std::string::npos) {
    refuse(file.path(), text.starts_with("\x1f\x8b") ? "this file is compressed; gunzip it"
                        : text.starts_with("PK")     ? "this is a workbook or a zip archive; save the sheet as CSV"
                                                     : "this is not text: it holds zero bytes");
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  std::size_t start = 0;
  while (text.compare(start, mark.size(), mark) == 0) start += mark.size();
  text.erase(0, start);
  if (text.ends_with('\x1a')) text.pop_back();  // DOS ends a file with Ctrl-Z.
  unify_line_ends(text);
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::array blanks{" "sv, "\t"sv, "\xc2\xa0"sv, "\xe2\x80\x8b"sv, "\xef\xbb\xbf"sv};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : blanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

}  // namespace tegula::io
