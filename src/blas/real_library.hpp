#pragma once

#include <atomic>

#define TEGULA_EXPORT extern "C" __attribute__((visibility("default")))

namespace tegula::blas {

/// A function of that name in any other object that is loaded; null if there is none.
void* find_real(const char* name);

/// The function that the program would have called without us.
template <class Function>
class Real {
 public:
  constexpr explicit Real(const char* symbol) : name(symbol) {}

  /// Null until a library that has it is loaded.
  Function* get() {
    if (found_.load() == nullptr) found_ = find_real(name);
    return reinterpret_cast<Function*>(found_.load());
  }

  const char* name;

 private:
  std::atomic<void*> found_ = nullptr;
};

}  // namespace tegula::blas
