#include "io/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "io/messages.hpp"

namespace tegula::io {
namespace {

namespace fs = std::filesystem;

/// Some systems refuse to move 2 GiB or more in one call.
constexpr std::size_t largest_transfer = std::size_t{1} << 30;

std::string system_reason() { return std::generic_category().message(errno); }

void require_regular(const std::string& path, const struct stat& status) {
  if (S_ISDIR(status.st_mode)) refuse(path, "this is a folder, not a file");
  if (!S_ISREG(status.st_mode)) refuse(path, "this is a pipe or a device, not a regular file");
}

/// A rename would replace a link, and not the file that it points to, which need not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int i = 0; i < most_links && fs::is_symlink(path, error); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path.has_parent_path() ? path : "." / path;
}

/// A file with no name leaves nothing behind even if the program is killed. It gets one through /proc.
int open_nameless([[maybe_unused]] const fs::path& folder) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) return open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
#endif
  return -1;
}

}  // namespace

void Descriptor::reset(int number) {
  if (number_ >= 0) close(number_);
  number_ = number;
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (descriptor_.get() < 0 || fstat(descriptor_.get(), &status) != 0) refuse(path_, "cannot read: ", system_reason());
  require_regular(path_, status);
  size_ = static_cast<std::uint64_t>(status.st_size);
  if (size_ == 0) refuse(path_, "the file is empty");
}

void InputFile::require(std::uint64_t offset, std::uint64_t bytes, std::string_view what) const {
  const std::uint64_t left = size_ - std::min(offset, size_);
  if (bytes > left) {
    refuse(path_, "the file is truncated or its header is wrong: ", bytes, " bytes are needed for ", what, ", and ",
           left, " are there");
  }
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> to) const {
  while (!to.empty()) {
    const ssize_t got =
        pread(descriptor_.get(), to.data(), std::min(to.size(), largest_transfer), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) refuse(path_, "cannot read: ", got == 0 ? "the file has shrunk" : system_reason());
    offset += got;
    to = to.subspan(got);
  }
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t bytes, std::string_view what) const {
  require(offset, bytes, what);
  std::string text(bytes, '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)), target_(follow_links(path_)) {
  if (struct stat existing{}; stat(target_.c_str(), &existing) == 0) {
    require_regular(path_, existing);
    check(access(target_.c_str(), W_OK) == 0);
  } else {
    check(errno == ENOENT);
  }
  descriptor_.reset(open_nameless(target_.parent_path()));
  if (descriptor_.get() >= 0) return;
  scratch_ = scratch_name();
  descriptor_.reset(open(scratch_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
  check(descriptor_.get() >= 0);
}

OutputFile::~OutputFile() {
  if (!scratch_.empty()) unlink(scratch_.c_str());
}

void OutputFile::write(std::string_view bytes) { write_at(std::exchange(written_, written_ + bytes.size()), bytes); }

void OutputFile::write_at(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put =
        pwrite(descriptor_.get(), bytes.data(), std::min(bytes.size(), largest_transfer), static_cast<off_t>(offset));
    if (put < 0 && errno == EINTR) continue;
    check(put > 0);
    offset += put;
    bytes.remove_prefix(put);
  }
}

void OutputFile::commit() {
  // A private file stays private. A file system that keeps no permissions may refuse, and that is no failure.
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(descriptor_.get(), old.st_mode & 0777U);
  // Some file systems report a full disk only here.
  check(fsync(descriptor_.get()) == 0);
  if (scratch_.empty()) {
    scratch_ = scratch_name();
    const std::string self = detail::concat("/proc/self/fd/", descriptor_.get());
    check(linkat(AT_FDCWD, self.c_str(), AT_FDCWD, scratch_.c_str(), AT_SYMLINK_FOLLOW) == 0);
  }
  check(rename(scratch_.c_str(), target_.c_str()) == 0);
  scratch_.clear();
  // The file is whole either way; this only hastens its name to the disk.
  const Descriptor folder(open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.get() >= 0) fsync(folder.get());
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) refuse(path_, "cannot write: ", system_reason());
}

fs::path OutputFile::scratch_name() const {
  return target_.parent_path() / detail::concat(".tegula-", getpid(), '-', std::random_device()());
}

}  // namespace tegula::io
