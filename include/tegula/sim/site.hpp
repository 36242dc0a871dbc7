#pragma once

#include <string_view>

namespace tegula::sim {

/// A line of source. As a default argument, `Site site = {}` is the line of the call.
struct Site {
  // NOLINTNEXTLINE(*-explicit-constructor): `= {}` must call it
  constexpr Site(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : file(in_file), line(at_line) {}

  friend constexpr bool operator==(Site a, Site b) {
    return a.line == b.line && (a.file == b.file || std::string_view(a.file) == b.file);
  }

  const char* file;
  int line;
};

}  // namespace tegula::sim
