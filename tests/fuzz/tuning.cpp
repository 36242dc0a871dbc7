// The reader of the tuning file. It never throws, and what it accepts must outlast a tuner's rewriting.

#include "plan/tuning.hpp"

#include "fuzz/harness.hpp"

namespace tegula::fuzz {

void tuning(std::string_view input) {
  put("in.txt", input);
  const plan::TuningFile file("in.txt");
  if (file.flaw) {
    expect(file.tuning.winners.empty(), "a flawed file has no winners");
    expect(io::printable(*file.flaw) == *file.flaw, "a flaw is plain text", *file.flaw);
    return;
  }
  put("out.txt", file.tuning.text());
  const plan::TuningFile again("out.txt");
  expect(!again.flaw && again.tuning.text() == file.tuning.text(), "what is written is read back", file.tuning.text());
}

}  // namespace tegula::fuzz
