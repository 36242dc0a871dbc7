#include "cli/tuning_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "io/disk.hpp"

namespace tegula::cli {

namespace fs = std::filesystem;

void update_tuning(const std::string& path, io::Notes& notes, const std::function<void(plan::Tuning&)>& change) {
  // Every name of the file must lead to one lock.
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  if (!error) fs::create_directories(real.parent_path(), error);
  if (error) io::refuse(path, "cannot write: ", error.message());
  if (const plan::TuningFile file(path); file.is_foreign) io::refuse(path, *file.flaw, ", so it is left as it is");

  const io::Descriptor lock(open((real.string() + ".lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0666));
  if (lock.get() < 0 || flock(lock.get(), LOCK_EX) != 0) {
    io::refuse(path, "cannot lock: ", std::generic_category().message(errno));
  }
  plan::TuningFile file(path);
  if (file.flaw) {
    const std::string aside = real.string() + ".damaged";
    fs::rename(real, aside);
    io::note(notes, path, "warning: ", *file.flaw, "; the file was begun anew, and the old one is ", aside);
  }
  change(file.tuning);
  io::OutputFile output(path);
  output.write(file.tuning.text());
  output.commit();
}

}  // namespace tegula::cli
