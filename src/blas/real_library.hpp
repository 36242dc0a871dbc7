#pragma once

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#define TEGULA_EXPORT extern "C" __attribute__((visibility("default")))
/// In an entry point: an address in the code that has called it.
#define TEGULA_CALLER __builtin_return_address(0)

namespace tegula::blas {

/// The function that the caller would have been linked to without us, or else any of that name; null if there is none.
void* find_real(const char* name, const void* caller);

/// A process may hold several libraries with one function's name, each for its own callers.
template <class Function>
class Real {
 public:
  explicit Real(const char* symbol) : name(symbol) {}

  /// Null until a library that has it is loaded.
  Function* get(const void* caller) {
    {
      const std::shared_lock reading(known_->mutex);
      if (const auto at = known_->functions.find(caller); at != known_->functions.end()) return at->second;
    }
    auto* const found = reinterpret_cast<Function*>(find_real(name, caller));
    const std::unique_lock writing(known_->mutex);
    if (found != nullptr) known_->functions.emplace(caller, found);
    return found;
  }

  const char* name;

 private:
  struct Known {
    std::shared_mutex mutex;
    std::unordered_map<const void*, Function*> functions;
  };

  /// Never destroyed, so that a user's static destructor can still multiply.
  Known* known_ = new Known;
};

}  // namespace tegula::blas
