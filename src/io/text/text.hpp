#pragma once

#include <string>
#include <string_view>

#include "io/disk.hpp"

namespace tegula::io {

/// A whole file, with no byte-order mark and with "\n" for each end of a line. UTF-16 and UTF-32 become UTF-8; other
/// bytes pass unchanged, since numbers are the same in every 8-bit encoding. Throws for a binary file.
std::string read_text(const InputFile& file);

/// Without the blanks at its ends, no-break spaces among them.
std::string_view trim(std::string_view text);

/// Changes only ASCII letters.
std::string lowercase(std::string_view text);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace tegula::io
