#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <type_traits>

namespace tegula::plan {

/// Values side by side, as the key of a cache. It is made on every call, so it allocates nothing.
class Signature {
 public:
  Signature() {}  // NOLINT(*-use-equals-default): that would clear the bytes

  template <class... Values>
    requires(std::has_unique_object_representations_v<Values> && ...)
  void add(const Values&... values) {
    if (size_ + (sizeof(Values) + ...) > bytes_.size()) throw std::logic_error("a problem's signature is too long");
    ((std::memcpy(bytes_.data() + size_, &values, sizeof(Values)), size_ += sizeof(Values)), ...);
  }

  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 896> bytes_;
  std::size_t size_ = 0;
};

}  // namespace tegula::plan
