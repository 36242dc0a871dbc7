#include "io/messages.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace tegula::io {
namespace {

/// Controls, surrogates, and the characters that hide, break or reorder text.
constexpr std::array<std::pair<char32_t, char32_t>, 8> unprintable{{
    {0x0, 0x1f},
    {0x7f, 0x9f},
    {0x61c, 0x61c},
    {0x200b, 0x200f},
    {0x2028, 0x202e},
    {0x2060, 0x206f},
    {0xd800, 0xdfff},
    {0xfeff, 0xfeff},
}};

/// The bytes in the first character of `text`, or 0 if it is malformed or unprintable.
std::size_t printable_prefix(std::string_view text) {
  constexpr std::array<char32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::size_t length = std::max<std::size_t>(ones, 1);
  if (ones == 1 || ones > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> ones);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = (code << 6U) | (next & 0x3f);
  }
  const auto holds = [&](const auto& range) { return range.first <= code && code <= range.second; };
  return code < least_of_length.at(length) || code > 0x10ffff || std::ranges::any_of(unprintable, holds) ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_prefix(text);
    const auto byte = static_cast<unsigned char>(text.front());
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      result += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string excerpt(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return detail::concat('\'', printable(text), '\'');
  while (limit > 0 && (text[limit] & 0xc0) == 0x80) --limit;
  return detail::concat('\'', printable(text.substr(0, limit)), "...'");
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return detail::concat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string at_line(std::string_view path, std::int64_t line) { return detail::concat(path, ':', line); }

}  // namespace tegula::io
