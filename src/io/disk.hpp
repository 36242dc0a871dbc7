// Files as bytes. Every failure is an `Error` that names the path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace tegula::io {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(-1); }

  void reset(int number);
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// A regular file. Its size is known, so what a header claims is tested before anything is allocated.
class InputFile {
 public:
  explicit InputFile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Throws unless the file holds `bytes` bytes at `offset`. `what` names them, as in "its header".
  void require(std::uint64_t offset, std::uint64_t bytes, std::string_view what) const;

  void read(std::uint64_t offset, std::span<std::byte> to) const;
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t bytes, std::string_view what) const;

 private:
  std::string path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

/// A file that appears whole or not at all. Until `commit`, whatever is at the path stays as it was.
class OutputFile {
 public:
  /// Throws now if the path cannot be written, so open it before the work that fills it.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::string& path() const { return path_; }

  void write(std::string_view bytes);
  /// Anywhere, and without moving the place of the next `write`.
  void write_at(std::uint64_t offset, std::string_view bytes);
  void commit();

 private:
  void check(bool succeeded) const;
  [[nodiscard]] std::filesystem::path scratch_name() const;

  std::string path_;
  std::filesystem::path target_;   ///< `path_`, with its links followed
  std::filesystem::path scratch_;  ///< empty while the new file has no name
  Descriptor descriptor_;
  std::uint64_t written_ = 0;
};

}  // namespace tegula::io
