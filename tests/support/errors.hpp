#pragma once

#include <string>

#include "tegula/core/error.hpp"

namespace tegula::test {

/// The message of the `Error` that `action` throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace tegula::test
