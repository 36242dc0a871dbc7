// libFuzzer changes bytes, and seldom makes of them the very number that is one too many, or at which some arithmetic
// overflows. So one change in three puts such a number in the place of a run of digits.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <random>
#include <string>

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  constexpr const char* digits = "0123456789";
  std::minstd_rand random(seed);
  random.discard(1);
  std::string text(data, data + size);
  const std::size_t inside = text.find_first_of(digits, random() % (size + 1));
  if (random() % 3 != 0 || inside == std::string::npos) return LLVMFuzzerMutate(data, size, room);

  const std::size_t first = text.find_last_not_of(digits, inside) + 1;
  const std::size_t end = std::min(text.find_first_not_of(digits, inside), text.size());
  // Any power of two, one near the limits on a count of elements and of bytes, or the number that is there.
  std::uint64_t number = std::uint64_t{1} << (random() % 2 == 0 ? random() % 64 : 63 - random() % 10);
  if (random() % 3 == 0) std::from_chars(text.data() + first, text.data() + end, number);
  text.replace(first, end - first, std::to_string(number + random() % 3 - 1));
  text.resize(std::min(text.size(), room));
  std::ranges::copy(text, data);
  return text.size();
}
// NOLINTEND(readability-identifier-naming)
