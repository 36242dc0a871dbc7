// Runs a probe on the simulator and on the device under test, and compares what the two wrote.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <future>
#include <iostream>
#include <memory>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "isa/probe.hpp"
#include "support/devices.hpp"
#include "tegula/launch.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace twins {

using Words = std::vector<Word>;
using Start = std::function<void(const Buffers&, Device)>;

inline constexpr Device simulator = Device::sim(Target::sm90);
inline constexpr Word poison = 0xdeadbeef;

inline Words random_words(std::size_t count) {
  Words words(count);
  std::ranges::generate(words, std::mt19937(count));
  return words;
}

template <class To, class From>
std::vector<To> bits_as(const std::vector<From>& from) {
  std::vector<To> to(from.size() * sizeof(From) / sizeof(To));
  std::memcpy(static_cast<void*>(to.data()), from.data(), to.size() * sizeof(To));
  return to;
}

/// Starts a probe that takes nothing but its buffers.
inline Start plainly(const Kernel& kernel, Grid grid = {}) {
  return [&kernel, grid](const Buffers& io, Device device) { launch({kernel, grid, io}, device); };
}

/// The simulator reports a deadlock. A GPU would spin for ever, and only the end of the process stops it.
inline void finish_or_exit(runtime::Backend& backend) {
  auto finished = std::async(std::launch::async, [&] { backend.synchronize({}); });
  if (finished.wait_for(std::chrono::seconds(10)) == std::future_status::timeout) {
    ADD_FAILURE() << "the kernel has not ended after 10 seconds";
    std::cout.flush();
    std::_Exit(EXIT_FAILURE);
  }
  finished.get();
}

inline Words observe(Device device, const Words& in, std::size_t out_words, const Start& start) {
  runtime::Backend& backend = runtime::backend_of(device);
  const auto upload = [&](const Words& words) {
    const std::size_t bytes = words.size() * sizeof(Word);
    const std::shared_ptr<void> memory(backend.reserve(bytes), [&](void* held) { backend.release(held); });
    backend.copy(memory.get(), words.data(), bytes, {});
    return std::static_pointer_cast<Word>(memory);
  };
  Words out(out_words, poison);
  const auto device_in = upload(in);
  const auto device_out = upload(out);
  start({device_in.get(), device_out.get()}, device);
  if (device != simulator) finish_or_exit(backend);
  backend.copy(out.data(), device_out.get(), out_words * sizeof(Word), {});
  return out;
}

/// What a probe writes: sections of equal size, each named for the function that it shows.
struct Output {
  std::vector<std::string> sections;
  std::size_t section_words = 0;
  std::size_t untouched_words = 0;
  bool is_of_pairs = false;  ///< each word comes from two words of the input, which a mismatch then shows

  [[nodiscard]] std::size_t words() const { return sections.size() * section_words; }
};

/// Whether the device's value at an index may differ as it does from the twin's.
template <class T>
using Excuse = std::function<bool(std::size_t index, T twin, T seen)>;

/// On the simulator itself, the second run takes another seed.
class Twins : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!IsSkipped() && runtime::backend_of(device()).info().target != Target::sm90)
      GTEST_SKIP() << device() << " is not a Hopper GPU";
  }

  /// Expects the same bits in each T of the two outputs, unless excused. Gives the twin's output.
  template <class T = Word>
  static Words compare(const Words& in, const Output& output, const Start& start, const Excuse<T>& excuse = {}) {
    SCOPED_TRACE(output.sections.front());
    Words twin = observe(simulator, in, output.words(), start);
    Simulation reseeded;
    reseeded.options.seed = 0x5eed;
    const Words seen = observe(device(), in, output.words(), start);
    EXPECT_EQ(std::ranges::count(twin, poison), output.untouched_words) << "words that the twin did not write";
    EXPECT_EQ(std::ranges::count(seen, poison), output.untouched_words) << "words that the device did not write";

    using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, Word>;
    const auto twin_bits = bits_as<Bits>(twin);
    const auto seen_bits = bits_as<Bits>(seen);
    const std::size_t size = twin_bits.size() / output.sections.size();
    for (std::size_t section = 0; section < output.sections.size(); ++section) {
      std::ostringstream first;
      int mismatches = 0;
      for (std::size_t i = section * size; i < (section + 1) * size; ++i) {
        if (twin_bits[i] == seen_bits[i]) continue;
        if (excuse && excuse(i, std::bit_cast<T>(twin_bits[i]), std::bit_cast<T>(seen_bits[i]))) continue;
        if (++mismatches > 12) continue;
        first << "\n  [" << std::dec << i % size << "] twin 0x" << std::hex << twin_bits[i] << ", device 0x"
              << seen_bits[i];
        if (output.is_of_pairs) first << ", of 0x" << in[2 * i] << " and 0x" << in[2 * i + 1];
      }
      if (mismatches > 0)
        ADD_FAILURE() << output.sections[section] << ": " << mismatches << " of " << size << " differ" << first.str();
    }
    return twin;
  }
};

inline auto both_devices() { return testing::Values(simulator, Device::cuda()); }

}  // namespace twins
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
