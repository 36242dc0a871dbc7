#include "runtime/settings.hpp"

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "runtime/host_backend.hpp"
#include "tegula/core/error.hpp"
#include "tegula/core/settings.hpp"

namespace tegula {
namespace runtime {
namespace {

std::atomic<std::size_t> chosen_limit = no_limit;
std::atomic<std::uint64_t> chosen_seed = 0;
std::atomic<bool> seed_is_chosen = false;

}  // namespace

std::uint64_t number_in(const char* variable, std::uint64_t usual) {
  const char* set = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): the library never sets one
  const std::string_view text = set != nullptr ? set : "";
  if (text.empty()) return usual;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) {
    detail::fail(Error::Kind::value, variable, " is '", text, "'; it must be a whole number");
  }
  return value;
}

std::size_t workspace_limit() { return chosen_limit; }
std::size_t workspace_cap(const DeviceInfo& device) {
  const std::size_t limit = chosen_limit;
  return limit != no_limit ? limit : device.memory_bytes / 4;
}
std::uint64_t sim_seed() { return seed_is_chosen ? chosen_seed.load() : number_in("TEGULA_SIM_SEED", 0); }

}  // namespace runtime

Settings configure(const Settings& changes) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  runtime::CpuBackend& cpu = runtime::cpu_backend();
  const Settings before{cpu.info().processors, runtime::workspace_limit(), runtime::sim_seed()};
  if (changes.threads) cpu.set_threads(*changes.threads);
  if (changes.workspace_limit) runtime::chosen_limit = *changes.workspace_limit;
  if (changes.sim_seed) {
    runtime::chosen_seed = *changes.sim_seed;
    runtime::seed_is_chosen = true;
  }
  return before;
}

}  // namespace tegula
