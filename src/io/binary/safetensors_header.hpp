#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/disk.hpp"

namespace tegula::io {

struct SafetensorsHeader {
  static constexpr std::uint64_t most_bytes = 100'000'000;  ///< the format's own limit
  static constexpr std::string_view metadata_key = "__metadata__";

  struct Entry {
    std::string dtype;
    std::optional<std::vector<std::int64_t>> shape;  ///< present once the header is read
    std::vector<std::int64_t> offsets;               ///< its first byte and its end, from `data_start`
  };

  std::map<std::string, Entry, std::less<>> tensors;
  std::uint64_t data_start = 0;
  std::map<std::string, std::string> metadata{};  ///< its strings, which are all that the format allows there

  /// Throws unless the tensors cover the rest of the file exactly, each with the bytes that its shape takes.
  static SafetensorsHeader read(const InputFile& file);
};

}  // namespace tegula::io
