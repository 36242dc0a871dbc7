#include "io/binary/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "io/binary/bytes.hpp"
#include "io/binary/npy_header.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
/// The header of a plain array is under 300 bytes, but a writer may pad it to a page.
constexpr std::uint64_t largest_header = 1 << 20;

struct StoredType {
  char kind;  ///< NumPy's letter: f, c, i, u or b
  std::size_t bytes;
  bool big_endian;
};

std::string_view why_unreadable(char kind) {
  switch (kind) {
    case 'c': return "a type that is not supported; save it as complex64 or complex128";
    case 'O': return "pickled Python objects; save an array of numbers";
    case 'S':
    case 'U': return "strings; save an array of numbers";
    case 'V':
      return "raw bytes; if they are bfloat16 or fp8, which .npy cannot name, save them as float32 or safetensors";
    default: return "a type that is not supported; save it as float16, float32 or float64";
  }
}

StoredType parse_descr(std::string_view path, std::string_view descr) {
  constexpr std::array<std::string_view, 14> readable{"f2", "f4", "f8", "i1", "i2", "i4", "i8",
                                                      "u1", "u2", "u4", "u8", "b1", "c8", "c16"};
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  if (std::ranges::find(readable, code) == readable.end()) {
    refuse(path, "the array is ", excerpt(descr), ", ", why_unreadable(code.empty() ? ' ' : code[0]));
  }
  return {code[0], code == "c16" ? 16 : static_cast<std::size_t>(code[1] - '0'), descr.starts_with('>')};
}

void read_elements(const InputFile& file, std::uint64_t offset, const StoredType& type, std::span<std::byte> to) {
  file.read(offset, to);
  if (!type.big_endian) return;
  const std::size_t part = type.kind == 'c' ? type.bytes / 2 : type.bytes;
  for (std::size_t at = 0; at < to.size(); at += part) std::ranges::reverse(to.subspan(at, part));
}

double exact_integer(std::string_view path, const StoredType& type, std::string_view bytes) {
  const std::uint64_t bits = from_little_endian(bytes);
  if (type.kind == 'b') return bits != 0 ? 1 : 0;
  const std::size_t unused = 64 - 8 * type.bytes;
  const std::int64_t extended = static_cast<std::int64_t>(bits << unused) >> unused;
  const bool negative = type.kind == 'i' && extended < 0;
  const std::uint64_t size = negative ? -static_cast<std::uint64_t>(extended) : bits;
  if (std::countl_zero(size) + std::countr_zero(size) < 64 - std::numeric_limits<double>::digits) {
    refuse(path, "the integer ", negative ? "-" : "", size, " has no exact float64; to round it, save it as float64");
  }
  return negative ? -static_cast<double>(size) : static_cast<double>(size);
}

/// A piece at a time, so that the integers are never in memory beside their float64.
void read_integers(const InputFile& file, std::uint64_t offset, const StoredType& type, std::span<double> to) {
  constexpr std::size_t piece = 1 << 14;
  std::string buffer;
  for (std::size_t first = 0; first < to.size(); first += piece) {
    const std::size_t count = std::min(piece, to.size() - first);
    buffer.resize(count * type.bytes);
    read_elements(file, offset + first * type.bytes, type, std::as_writable_bytes(std::span(buffer)));
    for (std::size_t i = 0; i < count; ++i) {
      to[first + i] = exact_integer(file.path(), type, std::string_view(buffer).substr(i * type.bytes, type.bytes));
    }
  }
}

/// The header, and where the data start.
std::pair<NpyHeader, std::uint64_t> read_header(const InputFile& file) {
  const std::string first = file.read(0, std::min<std::uint64_t>(file.size(), magic.size()), "the signature");
  if (!magic.starts_with(first)) {
    refuse(file.path(), first.starts_with("PK") ? "this is a zip archive, such as .npz; unzip it and name one array"
                                                : "this is not a .npy file: it lacks NumPy's signature");
  }
  const std::uint64_t version = from_little_endian(file.read(magic.size(), 2, "the version"));
  if (version < 1 || version > 3) {
    refuse(file.path(), "the format's version is ", version % 256, '.', version / 256, "; 1.0, 2.0 and 3.0 are read");
  }
  const std::uint64_t length_bytes = version == 1 ? 2 : 4;
  const std::uint64_t start = magic.size() + 2 + length_bytes;
  const std::uint64_t length = from_little_endian(file.read(start - length_bytes, length_bytes, "the header's length"));
  if (length > largest_header)
    refuse(file.path(), "the header claims ", length, " bytes; the limit is ", largest_header);
  return {parse_npy_header(file.path(), file.read(start, length, "the header")), start + length};
}

}  // namespace

Array read_npy(const InputFile& file, Notes& notes) {
  const auto [header, offset] = read_header(file);
  const StoredType type = parse_descr(file.path(), header.descr);
  const std::uint64_t bytes = dense_bytes(header.shape, type.bytes);
  file.require(offset, bytes, detail::concat("an array that is ", header.shape));
  if (file.size() > offset + bytes) {
    refuse(file.path(), file.size() - offset - bytes, " bytes follow an array that is ", header.shape,
           "; the header is wrong, or the file holds more than one array");
  }
  // Of the integers, only int8 can be an operand.
  if (type.kind == 'f' || type.kind == 'c' || (type.kind == 'i' && type.bytes == 1)) {
    Array array(parse_dtype(detail::concat(type.kind, 8 * type.bytes)), header.shape, header.order);
    read_elements(file, offset, type, array.as<std::byte>());
    return array;
  }
  Array array(DType::float64, header.shape, header.order);
  read_integers(file, offset, type, array.as<double>());
  note(notes, file.path(), "its ", type.kind == 'b' ? "booleans" : "integers", " are read exactly as float64");
  return array;
}

void write_npy(OutputFile& file, const TensorView& dense) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t start = magic.size() + 4;
  std::string header = detail::concat("{'descr': '<",
                                      is_integer(dense.dtype)   ? 'i'
                                      : is_complex(dense.dtype) ? 'c'
                                                                : 'f',
                                      size_of(dense.dtype), "', 'fortran_order': False, 'shape': (",
                                      comma_separated(dense.shape), dense.rank() == 1 ? "," : "", "), }");
  header.resize(round_up(start + header.size() + 1, alignment) - start, ' ');
  header.back() = '\n';
  file.write(detail::concat(magic, to_little_endian(1, 2), to_little_endian(header.size(), 2), header));
  file.write(bytes_of(dense));
}

}  // namespace tegula::io
