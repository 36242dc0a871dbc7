#include "io/binary/safetensors.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <numeric>
#include <utility>
#include <vector>

#include "io/binary/bytes.hpp"
#include "io/binary/safetensors_header.hpp"
#include "io/messages.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::io {
namespace {

struct TypeCode {
  std::string_view code;
  DType dtype;
};

constexpr std::array<TypeCode, 8> type_codes{{
    {"F16", DType::float16},
    {"BF16", DType::bfloat16},
    {"F32", DType::float32},
    {"F64", DType::float64},
    {"F8_E4M3", DType::float8_e4m3fn},
    {"F8_E5M2", DType::float8_e5m2},
    {"I8", DType::int8},
    {"I32", DType::int32},
}};

/// Of a name, only this many bytes are shown or compared.
constexpr std::size_t longest_name = 120;

/// Levenshtein's.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

/// The few names that are most like `wanted`. Models differ in their prefixes, so one that holds it comes first.
std::string nearest_names(const SafetensorsHeader& header, std::string_view wanted) {
  constexpr std::size_t most = 5;
  wanted = wanted.substr(0, longest_name);
  std::vector<std::pair<std::size_t, std::string_view>> ranked;
  for (const auto& [name, entry] : header.tensors) {
    const std::string_view head = std::string_view(name).substr(0, longest_name);
    ranked.emplace_back(head.find(wanted) != std::string_view::npos ? 0 : edit_distance(head, wanted), name);
  }
  std::ranges::sort(ranked);
  std::string list;
  for (std::size_t i = 0; i < std::min(most, ranked.size()); ++i) {
    list += (i == 0 ? "" : ", ") + excerpt(ranked[i].second, longest_name);
  }
  return ranked.size() > most ? detail::concat(list, " and ", ranked.size() - most, " more") : list;
}

const auto& find_tensor(const std::string& path, const SafetensorsHeader& header, const std::string& name) {
  if (header.tensors.empty()) refuse(path, "the file holds no tensors");
  if (name.empty() && header.tensors.size() == 1) return *header.tensors.begin();
  if (name.empty()) refuse(path, "name a tensor, as FILE:TENSOR; the file holds ", nearest_names(header, name));
  const auto found = header.tensors.find(name);
  if (found == header.tensors.end()) {
    refuse(path, "there is no tensor ", excerpt(name, longest_name), "; the file holds ", nearest_names(header, name));
  }
  return *found;
}

}  // namespace

std::string_view safetensors_code(DType dtype) {
  return dtype == DType::uint8 ? "U8" : std::ranges::find(type_codes, dtype, &TypeCode::dtype)->code;
}

Array read_safetensors(const InputFile& file, const std::string& name) {
  const SafetensorsHeader header = SafetensorsHeader::read(file);
  const auto& [found, entry] = find_tensor(file.path(), header, name);
  const auto* type = std::ranges::find(type_codes, entry.dtype, &TypeCode::code);
  if (type == type_codes.end()) {
    refuse(file.path(), "the tensor ", excerpt(found, longest_name), " is ", excerpt(entry.dtype),
           "; F16, BF16, F32, F64, F8_E4M3, F8_E5M2, I8 and I32 are read");
  }
  Array array(type->dtype, Extents(entry.shape.value()));
  file.read(header.data_start + entry.offsets[0], array.as<std::byte>());
  return array;
}

void check_safetensors_output(const std::string& path, const std::string& name) {
  if (printable(name) != name || name == SafetensorsHeader::metadata_key)
    refuse(path, excerpt(name), " cannot name a tensor");
  SafetensorsHeader existing;
  try {
    existing = SafetensorsHeader::read(InputFile(path));
  } catch (const Error&) {
    return;  // What is absent or unreadable has no tensors to lose.
  }
  const std::size_t replaced = name.empty() ? 1 : existing.tensors.count(name);
  if (existing.tensors.size() > replaced) {
    refuse(path, "writing replaces the whole file, which holds ", nearest_names(existing, ""),
           "; name another file, or delete this one first");
  }
}

void write_safetensors(OutputFile& file, const std::string& name, const TensorView& dense) {
  const std::string_view data = bytes_of(dense);
  // The name has no control characters, so C++'s quoting is also JSON's.
  std::string header =
      detail::concat('{', std::quoted(name.empty() ? "out" : name), R"(:{"dtype":")", safetensors_code(dense.dtype),
                     R"(","shape":[)", comma_separated(dense.shape), R"(],"data_offsets":[0,)", data.size(), "]}}");
  header.resize(round_up(header.size(), 8), ' ');
  file.write(to_little_endian(header.size(), 8) + header);
  file.write(data);
}

}  // namespace tegula::io
