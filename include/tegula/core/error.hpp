#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace tegula {

/// Every failure of the library. The message is one sentence with the offending values in it.
class Error : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    value,        ///< an argument is wrong: a shape, a name, a file's contents
    type,         ///< element types that the operation does not combine
    unsupported,  ///< a valid request that this device or this build cannot serve
    memory,       ///< too little host or device memory
    device,       ///< a device is absent, or reported a fault
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

namespace detail {

template <class... Parts>
std::string concat(const Parts&... parts) {
  // A kernel's refusal is made on every call, and a stream would take half a microsecond over it.
  if constexpr ((std::is_convertible_v<const Parts&, std::string_view> && ...)) {
    std::string text;
    text.reserve((std::string_view(parts).size() + ...));
    (text.append(parts), ...);
    return text;
  } else {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
  }
}

template <class... Parts>
[[noreturn]] void fail(Error::Kind kind, const Parts&... parts) {
  throw Error(kind, concat(parts...));
}

}  // namespace detail
}  // namespace tegula
