// What the binary formats share.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "core/bytes.hpp"
#include "tegula/core/tensor.hpp"

namespace tegula::io {

static_assert(std::endian::native == std::endian::little, "the binary formats assume a little-endian processor");

/// The number in up to eight little-endian bytes.
inline std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

inline std::string to_little_endian(std::uint64_t value, std::size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

/// The memory of a dense view.
inline std::string_view bytes_of(const TensorView& dense) {
  return {static_cast<const char*>(dense.data), dense_bytes(dense.shape, size_of(dense.dtype))};
}

/// Such as "3, 4".
inline std::string comma_separated(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return text;
}

}  // namespace tegula::io
