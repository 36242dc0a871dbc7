#include "io/text/number.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "io/text/text.hpp"

namespace tegula::io {
namespace {

std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

std::optional<double> parse_c_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  // Versions of fast_float differ on whether going out of range is an error; all give zero or infinity.
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  if (std::isinf(value) && std::ranges::any_of(text, is_digit)) return std::nullopt;
  return value;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

bool take_thousands_mark(std::string_view& text, char decimal_mark) {
  return take(text, decimal_mark == '.' ? "," : ".") || take(text, " ") || take(text, "'") || take(text, "\u00a0") ||
         take(text, "\u202f") || take(text, "\u2019");
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  text = without_plus(text);
  if (const auto value = parse_c_number(text)) return value;
  const std::size_t exponent = text.find_first_of("dD");
  if (exponent == std::string_view::npos) return std::nullopt;
  std::string as_c(text);
  as_c[exponent] = 'e';
  return parse_c_number(as_c);
}

std::optional<double> parse_local_number(std::string_view text, char decimal_mark) {
  if (decimal_mark == '.') {
    if (const auto value = parse_number(text)) return value;
  }
  text = without_plus(text);
  std::string plain = take(text, "-") || take(text, "\u2212") ? "-" : "";
  const std::string_view leading = take_digits(text);
  plain += leading;
  const bool may_be_grouped = !leading.empty() && leading.size() <= 3 && leading[0] != '0';
  while (may_be_grouped && take_thousands_mark(text, decimal_mark)) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  if (take(text, {&decimal_mark, 1})) {
    const std::string_view fraction = take_digits(text);
    // "1," is a number and a separator.
    if (fraction.empty()) return std::nullopt;
    plain.append(".").append(fraction);
  }
  if (text.find('.') != std::string_view::npos) return std::nullopt;
  return parse_number(plain.append(text));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = without_plus(text);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace tegula::io
