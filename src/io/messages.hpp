// What readers and writers say to the user. Text from a file is never trusted with a terminal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include "tegula/core/error.hpp"

namespace tegula::io {

/// Sentences on what was skipped or converted, so that nothing happens to the data unseen.
using Notes = std::vector<std::string>;

/// One line of valid UTF-8: controls, invisible characters and stray bytes become `\xNN`.
std::string printable(std::string_view text);

/// `printable`, in quotes, and cut short past `limit` bytes.
std::string excerpt(std::string_view text, std::size_t limit = 40);

/// Such as "1 row" or "3 rows".
std::string count_of(std::int64_t count, std::string_view noun);

/// Such as "a.csv:12", as editors and compilers write it.
std::string at_line(std::string_view path, std::int64_t line);

/// Throws for something wrong at `place`: a path, or a line in one.
template <class... Parts>
[[noreturn]] void refuse(std::string_view place, const Parts&... why) {
  detail::fail(Error::Kind::value, printable(place), ": ", why...);
}

/// Gives what `read` does. The library's own errors, for a shape or for memory, do not know the file, so an error that
/// does not begin with `path` is given `name`.
template <class Read>
auto naming_the_file(std::string_view path, std::string_view name, const Read& read) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    detail::fail(Error::Kind::memory, printable(name), ": too little memory to read it");
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(printable(path) + ':')) throw;
    detail::fail(error.kind(), printable(name), ": ", error.what());
  }
}

template <class... Parts>
void note(Notes& notes, std::string_view place, const Parts&... what) {
  notes.push_back(detail::concat(printable(place), ": ", what...));
}

}  // namespace tegula::io
