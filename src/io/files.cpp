#include "io/files.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "io/binary/npy.hpp"
#include "io/binary/safetensors.hpp"
#include "io/text/csv.hpp"
#include "io/text/matrix_market.hpp"
#include "io/text/text.hpp"
#include "ops/views.hpp"

namespace tegula::io {
namespace {

struct Suffix {
  std::string_view text;
  Format format;
  bool writable;
};

constexpr std::array<Suffix, 6> suffixes{{
    {".npy", Format::npy, true},
    {".safetensors", Format::safetensors, true},
    {".mtx", Format::matrix_market, false},
    {".csv", Format::csv, true},
    {".tsv", Format::tsv, true},
    {".txt", Format::csv, false},
}};

Location locate(std::string_view name, bool for_writing) {
  const std::string lower = lowercase(name);
  // Paths and tensors' names may both hold colons. One that is part of something on the disk separates nothing.
  constexpr std::string_view marker = ".safetensors:";
  for (std::size_t at = lower.find(marker); at != std::string::npos; at = lower.find(marker, at + 1)) {
    if (std::error_code error; std::filesystem::exists(name.substr(0, name.find('/', at)), error)) continue;
    const std::size_t colon = at + marker.size() - 1;
    return {std::string(name.substr(0, colon)), std::string(name.substr(colon + 1)), Format::safetensors};
  }
  std::string known;
  for (const Suffix& suffix : suffixes) {
    if (for_writing && !suffix.writable) continue;
    if (lower.ends_with(suffix.text)) return {std::string(name), "", suffix.format};
    known += detail::concat(known.empty() ? "" : ", ", suffix.text);
  }
  refuse(name.empty() ? "''" : name, "the name of a file to ", for_writing ? "write" : "read", " must end in one of ",
         known);
}

Array read_from(const Location& location, Notes& notes) {
  const InputFile file(location.path);
  switch (location.format) {
    case Format::npy: return read_npy(file, notes);
    case Format::safetensors: return read_safetensors(file, location.tensor);
    case Format::matrix_market: return read_matrix_market(file, notes);
    case Format::csv:
    case Format::tsv: break;
  }
  return read_csv(file, notes);
}

template <class Read>
auto reading(std::string_view name, const Read& read) {
  const Location location = locate(name, false);
  return naming_the_file(location.path, name, [&] { return read(location); });
}

}  // namespace

Array read(std::string_view name, Notes& notes) {
  return reading(name, [&](const Location& location) { return read_from(location, notes); });
}

Stored read_as_stored(std::string_view name, Notes& notes) {
  return reading(name, [&](const Location& location) -> Stored {
    if (location.format != Format::matrix_market) return read_from(location, notes);
    return read_matrix_market_as_stored(InputFile(location.path), notes);
  });
}

SparseMatrix read_sparse(std::string_view name, Notes& notes) {
  Stored stored = read_as_stored(name, notes);
  if (auto* matrix = std::get_if<SparseMatrix>(&stored)) return std::move(*matrix);
  return reading(name, [&](const Location& /*location*/) { return SparseMatrix::of(std::get<Array>(stored)); });
}

Destination::Destination(std::string_view name) : location_(locate(name, true)), file_(location_.path) {
  if (location_.format == Format::safetensors) check_safetensors_output(location_.path, location_.tensor);
}

void Destination::check(const Extents& shape, DType dtype) const {
  if (is_complex(dtype) && location_.format != Format::npy) refuse(location_.path, "only .npy can hold ", dtype);
  const bool is_text = location_.format == Format::csv || location_.format == Format::tsv;
  if (is_text && (shape.size() > 2 || element_count(shape) == 0)) {
    refuse(location_.path, "text cannot hold an array that is ", shape, "; write .npy or .safetensors");
  }
}

void Destination::write(const TensorView& view, Notes& notes) {
  check(view.shape, view.dtype);
  DType stored = view.dtype;
  if (location_.format == Format::npy && (stored == DType::bfloat16 || (size_of(stored) == 1 && !is_integer(stored)))) {
    stored = DType::float32;
    note(notes, location_.path, "NumPy has no ", view.dtype, ", so the values are widened exactly to float32");
  }
  std::optional<Array> packed;
  if (stored != view.dtype || !ops::is_dense_row_major(view)) copy(view, packed.emplace(stored, view.shape).view());
  const TensorView dense = packed ? TensorView(packed->view()) : view;

  if (location_.format == Format::npy) {
    write_npy(file_, dense);
  } else if (location_.format == Format::safetensors) {
    write_safetensors(file_, location_.tensor, dense);
  } else {
    write_csv(file_, dense, location_.format == Format::tsv ? '\t' : ',');
  }
  file_.commit();
}

}  // namespace tegula::io
