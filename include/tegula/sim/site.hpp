#pragma once

namespace tegula::sim {

/// A line of source. As a default argument, `Site site = {}` is the line of the call.
struct Site {
  // NOLINTNEXTLINE(*-explicit-constructor): `= {}` must call it
  constexpr Site(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : file(in_file), line(at_line) {}

  const char* file;
  int line;
};

}  // namespace tegula::sim
