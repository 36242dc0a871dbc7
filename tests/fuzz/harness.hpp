// What the fuzzers share. Their files lie in the current folder.
#pragma once

#include <functional>
#include <source_location>
#include <string>
#include <string_view>

#include "io/messages.hpp"

namespace tegula::fuzz {

/// Stops the run unless `holds`. libFuzzer then keeps the input.
void expect(bool holds, std::string_view rule, std::string_view text = {},
            std::source_location where = std::source_location::current());

void put(const std::string& path, std::string_view bytes);

/// Whether `read` returns. It may only throw an `Error`; that and each note must be a plain line that names the file.
bool is_accepted(const std::string& path, const std::function<void(io::Notes&)>& read);

/// A header that changes its length would seldom get past the field that holds that. So an input that starts with a
/// brace is a header, a line's end and the data, and is given `prefix` and a length of `length_bytes`.
std::string framed(std::string_view input, std::string_view prefix, std::size_t length_bytes);

void npy(std::string_view input);
void safetensors(std::string_view input);
void matrix_market(std::string_view input);
void csv(std::string_view input);
void checkpoint(std::string_view input);
void tuning(std::string_view input);

}  // namespace tegula::fuzz
