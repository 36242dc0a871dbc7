#include "io/binary/safetensors_header.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <tuple>

#include "io/binary/bytes.hpp"
#include "io/messages.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::io {
namespace {

using Entry = SafetensorsHeader::Entry;

constexpr int deepest_nesting = 16;
constexpr std::size_t longest_list = 64;

/// Takes the JSON as events: a tree would cost many times the header's size, and would hide a name that comes twice.
/// The depth is 1 among the tensors, 2 among one's fields, and 3 in a field's list.
class Listener final : public nlohmann::json::json_sax_t {
 public:
  Listener(const std::string& path, SafetensorsHeader& header) : path_(path), header_(header) {}

  bool key(string_t& text) override {
    if (depth_ == 2) field_ = text;
    if (depth_ != 1) return true;
    name_ = text;
    field_.clear();
    entry_ = nullptr;
    if (name_ == SafetensorsHeader::metadata_key) return true;
    const auto [place, is_new] = header_.tensors.try_emplace(name_);
    if (!is_new) refuse(path_, "the header names the tensor ", excerpt(name_), " twice");
    entry_ = &place->second;
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return (depth_ < 2 || ignore()) && descend(); }

  bool start_array(std::size_t /*size*/) override {
    if (depth_ == 2 && in_field("shape")) {
      list_ = &entry_->shape.emplace();
    } else if (depth_ == 2 && in_field("data_offsets")) {
      list_ = &entry_->offsets;
    } else {
      ignore();
    }
    return descend();
  }

  bool end_object() override { return ascend(); }
  bool end_array() override { return ascend(); }

  bool string(string_t& text) override {
    if (depth_ == 2 && name_ == SafetensorsHeader::metadata_key) header_.metadata[field_] = text;
    if (depth_ != 2 || !in_field("dtype")) return ignore();
    entry_->dtype = text;
    return true;
  }

  bool number_unsigned(number_unsigned_t value) override {
    constexpr number_unsigned_t largest = std::numeric_limits<std::int64_t>::max();
    if (list_ == nullptr || list_->size() == longest_list || value > largest) return ignore();
    list_->push_back(static_cast<std::int64_t>(value));
    return true;
  }

  bool null() override { return ignore(); }
  bool boolean(bool /*value*/) override { return ignore(); }
  bool number_integer(number_integer_t /*value*/) override { return ignore(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return ignore(); }
  bool binary(binary_t& /*value*/) override { return ignore(); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    refuse(path_, "the header is not valid JSON, from its byte ", position);
  }

 private:
  [[nodiscard]] bool in_field(std::string_view field) const { return entry_ != nullptr && field_ == field; }

  /// Passes over a value, which is allowed only in the metadata and in fields that the format does not know.
  bool ignore() const {
    if (depth_ == 0) refuse(path_, "the header is not a JSON object");
    if (in_field("dtype") || in_field("shape") || in_field("data_offsets")) {
      refuse(path_, "the tensor ", excerpt(name_), " has a malformed ", excerpt(field_));
    }
    return true;
  }

  bool descend() {
    if (++depth_ > deepest_nesting) refuse(path_, "the header nests more than ", deepest_nesting, " levels deep");
    return true;
  }

  bool ascend() {
    --depth_;
    list_ = nullptr;
    return true;
  }

  const std::string& path_;
  SafetensorsHeader& header_;
  int depth_ = 0;
  std::string name_;
  std::string field_;
  Entry* entry_ = nullptr;
  std::vector<std::int64_t>* list_ = nullptr;
};

struct TypeSize {
  std::string_view prefix;  ///< of its code
  std::int64_t bits;
};

constexpr std::array<TypeSize, 17> type_sizes{{{"F4", 4},
                                               {"F6_", 6},
                                               {"F8_", 8},
                                               {"BOOL", 8},
                                               {"I8", 8},
                                               {"U8", 8},
                                               {"F16", 16},
                                               {"BF16", 16},
                                               {"I16", 16},
                                               {"U16", 16},
                                               {"F32", 32},
                                               {"I32", 32},
                                               {"U32", 32},
                                               {"F64", 64},
                                               {"I64", 64},
                                               {"U64", 64},
                                               {"C64", 64}}};

/// A type that the format has gained since is taken on trust: such a tensor is only ever copied.
void check_size(const std::string& path, std::string_view name, const Entry& entry) {
  const auto* type =
      std::ranges::find_if(type_sizes, [&](const TypeSize& one) { return entry.dtype.starts_with(one.prefix); });
  if (type == type_sizes.end()) return;
  // There may be more axes than `Extents` holds.
  constexpr std::int64_t most = std::int64_t{1} << 60;
  std::int64_t count = 1;
  for (const std::int64_t extent : *entry.shape)
    count = extent > 0 && count > most / extent ? most + 1 : count * extent;
  if (count > most) refuse(path, "the tensor ", excerpt(name), " has more than 2^60 elements");
  const std::uint64_t needed = static_cast<std::uint64_t>(count / 8) * type->bits + ceil_div(count % 8 * type->bits, 8);
  if (const std::uint64_t given = entry.offsets[1] - entry.offsets[0]; given != needed) {
    refuse(path, "the header is wrong: the tensor ", excerpt(name), " is ", excerpt(entry.dtype), " [",
           comma_separated(*entry.shape), "], which takes ", needed, " bytes, but it is given ", given);
  }
}

void check_coverage(const InputFile& file, const SafetensorsHeader& header) {
  std::vector<std::tuple<std::int64_t, std::int64_t, std::string_view>> ranges;
  for (const auto& [name, entry] : header.tensors) {
    if (entry.dtype.empty() || !entry.shape || entry.offsets.size() != 2 || entry.offsets[0] > entry.offsets[1]) {
      refuse(file.path(), "the tensor ", excerpt(name), " needs a dtype, a shape and two data_offsets in order");
    }
    ranges.emplace_back(entry.offsets[0], entry.offsets[1], name);
  }
  std::ranges::sort(ranges);
  std::int64_t covered = 0;
  for (const auto& [begin, end, name] : ranges) {
    if (begin != covered) {
      refuse(file.path(), "the header is wrong: the tensor ", excerpt(name), " starts at byte ", begin,
             " of the data, but those before it end at ", covered);
    }
    covered = end;
  }
  file.require(header.data_start, covered, "the tensors");
  if (const std::uint64_t extra = file.size() - header.data_start - covered; extra > 0) {
    refuse(file.path(), "the header is wrong: ", extra, " bytes follow its last tensor");
  }
}

}  // namespace

SafetensorsHeader SafetensorsHeader::read(const InputFile& file) {
  const std::string first = file.read(0, 8, "the header's length");
  if (first == "version ") refuse(file.path(), "this is a Git LFS pointer; fetch the file with 'git lfs pull'");
  const std::uint64_t length = from_little_endian(first);
  if (length > most_bytes) {
    refuse(file.path(), "this is not a safetensors file: its header claims ", length, " bytes, and the limit is ",
           most_bytes);
  }
  SafetensorsHeader header{.tensors = {}, .data_start = first.size() + length};
  Listener listener(file.path(), header);
  nlohmann::json::sax_parse(file.read(first.size(), length, "the header"), &listener);
  check_coverage(file, header);
  for (const auto& [name, entry] : header.tensors) check_size(file.path(), name, entry);
  return header;
}

}  // namespace tegula::io
