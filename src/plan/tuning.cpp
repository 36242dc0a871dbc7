#include "plan/tuning.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <locale>
#include <sstream>
#include <vector>

#include "tegula/core/error.hpp"

namespace tegula::plan {
namespace {

constexpr std::string_view format_name = "tegula-tuning ";
constexpr std::string_view format_version = "1";
constexpr std::uintmax_t most_bytes = 16 << 20;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t first = 0; first <= text.size(); first += parts.back().size() + 1) {
    parts.push_back(text.substr(first, text.find(separator, first) - first));
  }
  return parts;
}

bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\xff'; }

/// False if the line is no entry.
bool add_entry(Tuning& tuning, std::string_view line) {
  const auto fields = split(line, '\t');
  const auto is_damaged = [](std::string_view field) {
    return field.empty() || std::ranges::any_of(field, is_control);
  };
  if (fields.size() != 5 || std::ranges::any_of(fields, is_damaged)) return false;
  double microseconds = 0;
  // Apple's library has no `from_chars` for a double.
  std::istringstream number{std::string(fields[4])};
  number.imbue(std::locale::classic());
  if (!(number >> std::noskipws >> microseconds) || !number.eof() || !std::isfinite(microseconds) || microseconds < 0)
    return false;
  tuning.winners[{std::string(fields[0]), std::string(fields[1]), std::string(fields[2])}] = {std::string(fields[3]),
                                                                                              1e-6 * microseconds};
  return true;
}

/// Gives the flaw that kept it from reading, if any.
std::optional<std::string> read_whole(const std::string& path, std::string& text) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return error ? error.message() : "it is not a regular file";
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return error.message();
  if (size > most_bytes) return "it is larger than 16 MiB";
  // A tuner may replace the file at any moment, so the size above need not be that of the one that is opened.
  std::ifstream file(path, std::ios::binary);
  if (!file) return "it cannot be read";
  text = (std::ostringstream() << file.rdbuf()).str();
  return std::nullopt;
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never sets one
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace

Tuning::Key Tuning::key_of(const DeviceInfo& device, std::string_view problem) {
  std::string name = detail::concat(device.name, " (", device.processors, ')');
  std::ranges::replace_if(name, is_control, ' ');
  return {name, TEGULA_VERSION, std::string(problem)};
}

const Tuning::Winner* Tuning::find(const DeviceInfo& device, std::string_view problem) const {
  const auto found = winners.find(key_of(device, problem));
  return found != winners.end() ? &found->second : nullptr;
}

std::string Tuning::text() const {
  std::string result =
      detail::concat(format_name, format_version, "\n# device (processors)\tlibrary\tproblem\tkernel\tmicroseconds\n");
  for (const auto& [key, winner] : winners) {
    std::array<char, 32> number{};
    std::to_chars(number.data(), &number.back(), 1e6 * winner.seconds, std::chars_format::general, 6);
    result += detail::concat(key.device, "\t", key.library, "\t", key.problem, "\t", winner.kernel, "\t", number.data(),
                             "\n");
  }
  return result;
}

TuningFile::TuningFile(const std::string& path) {
  std::error_code error;
  if (std::filesystem::status(path, error).type() == std::filesystem::file_type::not_found) return;
  std::string text;
  flaw = read_whole(path, text);
  // An editor may have added these.
  std::erase(text, '\r');
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (!flaw && text.empty()) return;

  auto lines = split(text, '\n');
  for (std::string_view& line : lines) line = line.substr(0, line.find_last_not_of(" \t") + 1);
  if (!flaw && !lines[0].starts_with(format_name)) flaw = "it is not a tuning file";
  if (!flaw && lines[0].substr(format_name.size()) != format_version) {
    flaw = detail::concat("its format is not version ", format_version);
  }
  is_foreign = flaw.has_value();
  if (!flaw && !lines.back().empty()) flaw = "it is cut short";
  for (std::size_t i = 1; i < lines.size() && !flaw; ++i) {
    if (lines[i].empty() || lines[i].starts_with('#') || add_entry(tuning, lines[i])) continue;
    flaw = detail::concat("line ", i + 1, " is damaged");
  }
  if (flaw) tuning = {};
}

std::string tuning_path() {
  if (const auto named = variable("TEGULA_TUNING_FILE")) return *named;
  if (const auto cache = variable("XDG_CACHE_HOME"); cache && cache->starts_with('/'))
    return *cache + "/tegula/tuning.txt";
  const auto home = variable("HOME");
  return home && !home->empty() ? *home + "/.cache/tegula/tuning.txt" : "";
}

const Tuning& stored_tuning() {
  static const Tuning& tuning = *new Tuning([] {
    std::string path = tuning_path();
    const TuningFile file(path);
    std::ranges::replace_if(path, is_control, '?');
    if (file.flaw)
      std::cerr << detail::concat("tegula: ", path, ": warning: the tuning file is ignored: ", *file.flaw, "\n");
    return file.tuning;
  }());
  return tuning;
}

}  // namespace tegula::plan
