// A safetensors file as a model's tensors, some of which are quantised. docs/formats.md defines how those are stored.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/binary/safetensors_header.hpp"
#include "tegula/tegula.hpp"

namespace tegula::io {

/// One tensor of the file.
struct StoredTensor {
  std::string name;
  std::string dtype;  ///< as safetensors spells it
  std::vector<std::int64_t> shape;
  std::uint64_t bytes = 0;
  std::uint64_t offset = 0;  ///< from the file's first byte
};

/// One tensor of the model.
struct ModelTensor {
  std::string name;
  /// Itself; or its blocks, its scales and maybe its tensor scale.
  std::vector<StoredTensor> parts;
  /// The rest is only for float32, bfloat16 and float16 of up to 8 axes, and for what was quantised from them.
  std::optional<DType> dtype{};
  Extents shape{};
  std::optional<Format> format{};
  std::size_t axis = 0;
  bool has_record = false;  ///< gpt-oss's have none

  /// These have no offsets yet.
  static ModelTensor plain(const std::string& name, DType dtype, const Extents& shape);
  static ModelTensor quantized(const std::string& name, DType dtype, const Extents& shape, Format format,
                               std::size_t axis);

  [[nodiscard]] std::uint64_t bytes() const;
};

struct Checkpoint {
  static constexpr int format_version = 1;

  std::vector<ModelTensor> tensors;
  std::map<std::string, std::string> metadata;

  /// Reads the header and the records. It knows gpt-oss's tensors by their names and shapes.
  static Checkpoint read(const InputFile& file);

  /// Writes the header and the records, and gives each part its offset.
  void write_header(OutputFile& file);
};

}  // namespace tegula::io
