#include "io/checkpoint/checkpoint.hpp"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "io/binary/bytes.hpp"
#include "io/binary/safetensors.hpp"
#include "io/messages.hpp"
#include "ops/quantized/views.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::io {
namespace {

constexpr std::string_view record_suffix = "_format";
constexpr std::string_view record_mark = "tegula ";
constexpr std::int64_t record_bytes = 48;
constexpr std::size_t longest_name = 120;

using Unclaimed = std::map<std::string, StoredTensor, std::less<>>;

StoredTensor stored(std::string name, DType dtype, const Extents& shape, std::int64_t last = 0) {
  StoredTensor one{std::move(name), std::string(safetensors_code(dtype)), {shape.begin(), shape.end()}};
  if (last > 0) one.shape.push_back(last);
  one.bytes = dense_bytes(shape, std::max<std::int64_t>(last, 1) * size_of(dtype));
  return one;
}

std::optional<DType> float_type(std::string_view code) {
  for (const DType dtype : {DType::float32, DType::bfloat16, DType::float16}) {
    if (code == safetensors_code(dtype)) return dtype;
  }
  return std::nullopt;
}

std::string described(const StoredTensor& one) {
  return detail::concat(excerpt(one.dtype), " [", comma_separated(one.shape), "] in ", one.bytes, " bytes");
}

/// Takes the file's own tensors for the parts that `wanted` has.
ModelTensor claimed(ModelTensor wanted, Unclaimed& unclaimed, const std::string& path) {
  for (StoredTensor& part : wanted.parts) {
    const auto found = unclaimed.find(part.name);
    if (found == unclaimed.end()) refuse(path, "the tensor ", excerpt(part.name, longest_name), " is missing");
    const StoredTensor& there = found->second;
    if (there.dtype != part.dtype || there.shape != part.shape || there.bytes != part.bytes) {
      refuse(path, "the header is wrong: the tensor ", excerpt(part.name, longest_name), " is ", described(there),
             ", and should be ", described(part));
    }
    part = there;
    unclaimed.erase(found);
  }
  return wanted;
}

/// The text of a tensor that is a record, without its mark and the blanks after it.
std::optional<std::string> record_in(const StoredTensor& one, const InputFile& file) {
  if (!one.name.ends_with(record_suffix) || one.dtype != "U8" || one.bytes < record_mark.size()) return std::nullopt;
  // A later version's may be longer.
  std::string text = file.read(one.offset, std::min<std::uint64_t>(one.bytes, record_bytes), "a record");
  if (!text.starts_with(record_mark)) return std::nullopt;
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, record_mark.size());
}

std::string record_of(const ModelTensor& tensor) {
  std::string text =
      detail::concat(record_mark, Checkpoint::format_version, ' ', name_of(tensor.format.value()), ' ',
                     safetensors_code(tensor.dtype.value()), ' ', tensor.axis, ' ', tensor.shape[tensor.axis]);
  text.resize(record_bytes, ' ');
  return text;
}

/// The record is "VERSION FORMAT TYPE AXIS LENGTH". The scales have the rest of the shape.
ModelTensor from_record(const std::string& name, const std::string& record, const Unclaimed& all,
                        const std::string& path) {
  std::istringstream words(record);
  if (std::string version; words >> version && version != std::to_string(Checkpoint::format_version)) {
    refuse(path, excerpt(name, longest_name), " is in format version ", excerpt(version), ", and this Tegula reads ",
           Checkpoint::format_version, "; it needs a later one");
  }
  const auto scales = all.find(name + "_scales");
  if (scales == all.end()) refuse(path, "the tensor ", excerpt(name + "_scales", longest_name), " is missing");
  std::vector<std::int64_t> shape = scales->second.shape;
  std::string format;
  std::string type;
  std::size_t axis = 0;
  std::int64_t length = 0;
  try {
    if (!(words >> format >> type >> axis >> length) || !words.eof() || axis >= shape.size() || !float_type(type))
      detail::fail(Error::Kind::value, "it must give a version, a format, a type, an axis and a length");
    shape.back() = length;
    return ModelTensor::quantized(name, float_type(type).value(),
                                  ops::with_axis_moved(Extents(shape), shape.size() - 1, axis), parse_format(format),
                                  axis);
  } catch (const Error& error) {
    refuse(path, "the record of ", excerpt(name, longest_name), " is ", excerpt(record), ": ", printable(error.what()));
  }
}

/// NAME_blocks [..., K/32, 16] and NAME_scales [..., K/32], or the same with dots.
std::optional<ModelTensor> as_gpt_oss(const StoredTensor& blocks, const Unclaimed& all, const std::string& path) {
  if (!blocks.name.ends_with("_blocks") && !blocks.name.ends_with(".blocks")) return std::nullopt;
  const std::string stem = blocks.name.substr(0, blocks.name.size() - 6);
  const auto scales = all.find(stem + "scales");
  if (scales == all.end() || blocks.dtype != "U8" || scales->second.dtype != "U8") return std::nullopt;
  std::vector<std::int64_t> shape = scales->second.shape;
  // Other blocks are another format's.
  if (blocks.shape.empty() || blocks.shape.back() != 16 || shape.empty() || shape.size() > Extents::max_rank)
    return std::nullopt;
  if (shape.back() >= std::int64_t{1} << 55)
    refuse(path, "the tensor ", excerpt(stem + "scales", longest_name), " is too long");
  shape.back() *= 32;
  ModelTensor tensor = ModelTensor::quantized(stem.substr(0, stem.size() - 1), DType::bfloat16, Extents(shape),
                                              Format::mxfp4, shape.size() - 1);
  tensor.has_record = false;
  tensor.parts[0].name = blocks.name;
  tensor.parts[1].name = scales->first;
  return tensor;
}

Checkpoint read_checkpoint(const InputFile& file) {
  const SafetensorsHeader header = SafetensorsHeader::read(file);
  Unclaimed unclaimed;
  for (const auto& [name, entry] : header.tensors) {
    unclaimed[name] = {name, entry.dtype, entry.shape.value(),
                       static_cast<std::uint64_t>(entry.offsets[1] - entry.offsets[0]),
                       header.data_start + entry.offsets[0]};
  }
  Checkpoint checkpoint{.tensors = {}, .metadata = header.metadata};
  const auto claim = [&](const ModelTensor& tensor) {
    checkpoint.tensors.push_back(claimed(tensor, unclaimed, file.path()));
  };
  for (const auto& [name, entry] : header.tensors) {
    const auto found = unclaimed.find(name);
    const std::optional<std::string> record = found != unclaimed.end() ? record_in(found->second, file) : std::nullopt;
    if (!record) continue;
    unclaimed.erase(found);
    claim(from_record(name.substr(0, name.size() - record_suffix.size()), *record, unclaimed, file.path()));
  }
  while (!unclaimed.empty()) {
    // A name of blocks sorts before that of its scales.
    const StoredTensor one = unclaimed.begin()->second;
    const std::optional<DType> dtype = float_type(one.dtype);
    if (const auto tensor = as_gpt_oss(one, unclaimed, file.path())) {
      claim(*tensor);
    } else if (dtype && one.shape.size() <= Extents::max_rank) {
      claim(ModelTensor::plain(one.name, *dtype, Extents(one.shape)));
    } else {
      claim({one.name, {one}});
    }
  }
  std::ranges::sort(checkpoint.tensors, {}, &ModelTensor::name);
  return checkpoint;
}

}  // namespace

ModelTensor ModelTensor::plain(const std::string& name, DType dtype, const Extents& shape) {
  return {name, {stored(name, dtype, shape)}, dtype, shape};
}

ModelTensor ModelTensor::quantized(const std::string& name, DType dtype, const Extents& shape, Format format,
                                   std::size_t axis) {
  const Extents scales = QuantizedView{format, shape, static_cast<std::int64_t>(axis)}.scales_shape();
  std::vector parts{
      stored(name + "_blocks", DType::uint8, scales, detail::block_length(format) / detail::codes_in_byte(format)),
      stored(name + "_scales", DType::uint8, scales)};
  if (format == Format::nvfp4) parts.push_back(stored(name + "_tensor_scale", DType::float32, {}));
  return {name, parts, dtype, shape, format, axis, true};
}

std::uint64_t ModelTensor::bytes() const {
  std::uint64_t sum = 0;
  for (const StoredTensor& part : parts) sum += part.bytes;
  return sum;
}

Checkpoint Checkpoint::read(const InputFile& file) {
  return naming_the_file(file.path(), file.path(), [&] { return read_checkpoint(file); });
}

void Checkpoint::write_header(OutputFile& file) {
  nlohmann::json json = nlohmann::json::object();
  std::vector<StoredTensor*> parts;
  std::vector<std::pair<StoredTensor, std::string>> records;
  for (ModelTensor& tensor : tensors) {
    for (StoredTensor& part : tensor.parts) parts.push_back(&part);
    if (tensor.has_record)
      records.emplace_back(stored(tensor.name + std::string(record_suffix), DType::uint8, {record_bytes}),
                           record_of(tensor));
  }
  for (auto& [part, text] : records) parts.push_back(&part);
  if (!metadata.empty()) json[std::string(SafetensorsHeader::metadata_key)] = metadata;

  // In this order, each begins on a multiple of its elements' size, whatever its type.
  std::ranges::sort(parts, {}, [](const StoredTensor* part) {
    return std::pair(-std::countr_zero(part->bytes | 8U), std::string_view(part->name));
  });
  std::uint64_t offset = 0;
  for (StoredTensor* const part : parts) {
    if (part->name == SafetensorsHeader::metadata_key)
      refuse(file.path(), excerpt(part->name), " cannot name a tensor");
    if (json.contains(part->name))
      refuse(file.path(), "two tensors would be named ", excerpt(part->name, longest_name));
    part->offset = std::exchange(offset, offset + part->bytes);
    json[part->name] = {{"dtype", part->dtype}, {"shape", part->shape}, {"data_offsets", {part->offset, offset}}};
  }
  std::string header = json.dump();
  header.resize(round_up(header.size(), 8), ' ');
  if (header.size() > SafetensorsHeader::most_bytes)
    refuse(file.path(), "its header would have ", header.size(), " bytes, and the limit is ",
           SafetensorsHeader::most_bytes);
  file.write(to_little_endian(header.size(), 8) + header);
  for (StoredTensor* const part : parts) part->offset += 8 + header.size();
  for (const auto& [part, text] : records) file.write_at(part.offset, text);
}

}  // namespace tegula::io
