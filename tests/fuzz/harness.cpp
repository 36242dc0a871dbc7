// libFuzzer's way in. `--reader=NAME` chooses the reader, and the other arguments are libFuzzer's.

#include "fuzz/harness.hpp"

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <span>

#include "io/binary/bytes.hpp"

namespace tegula::fuzz {
namespace {

using Reader = void (*)(std::string_view);

Reader chosen = nullptr;

void choose(std::span<char*> arguments) {
  const std::map<std::string, Reader> readers{
      {"npy", npy}, {"safetensors", safetensors}, {"matrix_market", matrix_market},
      {"csv", csv}, {"checkpoint", checkpoint},   {"tuning", tuning}};
  for (const auto& [name, reader] : readers) {
    if (std::ranges::find(arguments, "--reader=" + name) != arguments.end()) chosen = reader;
  }
  expect(chosen != nullptr, "--reader=NAME names a reader");
}

void check_message(const std::string& path, std::string_view message) {
  expect(message.starts_with(path + ':'), "a message names the file", message);
  expect(io::printable(message) == message, "a message is one line of plain text", message);
  expect(message.size() < 4000, "a message is cut short", message);
}

}  // namespace

void expect(bool holds, std::string_view rule, std::string_view text, std::source_location where) {
  if (holds) return;
  std::cerr << where.file_name() << ':' << where.line() << ": it is not so that " << rule << '\n'
            << io::printable(text) << '\n';
  std::abort();
}

void put(const std::string& path, std::string_view bytes) {
  expect((std::ofstream(path, std::ios::binary) << bytes << std::flush).good(), "the folder can be written", path);
}

bool is_accepted(const std::string& path, const std::function<void(io::Notes&)>& read) {
  io::Notes notes;
  try {
    read(notes);
  } catch (const Error& error) {
    check_message(path, error.what());
    return false;
  }
  for (const std::string& note : notes) check_message(path, note);
  return true;
}

std::string framed(std::string_view input, std::string_view prefix, std::size_t length_bytes) {
  if (!input.starts_with('{')) return std::string(input);
  const std::size_t length = std::min(input.find('\n'), input.size() - 1) + 1;
  return detail::concat(prefix, io::to_little_endian(length, length_bytes), input);
}

}  // namespace tegula::fuzz

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  tegula::fuzz::choose({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tegula::fuzz::chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
