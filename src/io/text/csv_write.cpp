#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "io/text/csv.hpp"

namespace tegula::io {
namespace {

void append_number(std::string& text, double value) {
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr;
  const std::string_view digits = std::isnan(value) ? "nan" : std::string_view(buffer.data(), end);
  text += digits;
  // With a point, no reader takes a row for a header or a column for integers.
  if (digits.find_first_not_of("-0123456789") == std::string_view::npos) text += ".0";
}

}  // namespace

void write_csv(OutputFile& file, const TensorView& dense, char separator) {
  constexpr std::size_t buffered = 1 << 16;
  const std::int64_t count = element_count(dense.shape);
  const std::int64_t cols = dense.rank() == 2 ? dense.shape[1] : 1;
  std::string text;
  detail::visit_dtype(dense.dtype, [&]<class T>(std::type_identity<T>) {
    for (std::int64_t i = 0; i < count; ++i) {
      append_number(text, static_cast<double>(static_cast<const T*>(dense.data)[i]));
      text += (i + 1) % cols == 0 ? '\n' : separator;
      if (text.size() < buffered) continue;
      file.write(text);
      text.clear();
    }
  });
  file.write(text);
}

}  // namespace tegula::io
