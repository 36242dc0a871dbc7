#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tegula::io {

/// The whole of `text` as C or Fortran prints a number, rounded once. "inf" and "nan" are numbers; digits that
/// overflow float64 are not.
std::optional<double> parse_number(std::string_view text);

/// As `parse_number`, and also as a spreadsheet shows one: with `decimal_mark`, which is '.' or ',', with thousands
/// set apart by the other mark, a space or an apostrophe, and with a typographic minus.
std::optional<double> parse_local_number(std::string_view text, char decimal_mark);

std::optional<std::int64_t> parse_integer(std::string_view text);

}  // namespace tegula::io
