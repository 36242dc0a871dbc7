// The choices that a quantised tensor has. docs/formats.md defines each.
#pragma once

#include <cstdint>
#include <string_view>

namespace tegula {

/// The codes are E4M3, E5M2, E2M3, E3M2, and E2M1 for the last two. A block has 32 of them, or in NVFP4 16.
enum class Format : std::uint8_t { mxfp8, mxfp8_e5m2, mxfp6, mxfp6_e3m2, mxfp4, nvfp4 };

/// How an MX block's scale is chosen. With `floor` its largest elements may saturate, and with `rceil` they cannot.
enum class ScaleRule : std::uint8_t { floor, rceil };

/// Where the scales lie: as a plain matrix, or in the padded tiles that those chips read.
enum class ScaleLayout : std::uint8_t { rows, blackwell, cdna4 };

std::string_view name_of(Format format);
std::string_view name_of(ScaleRule rule);
std::string_view name_of(ScaleLayout layout);

/// Each takes an enumerator's name.
Format parse_format(std::string_view name);
ScaleRule parse_scale_rule(std::string_view name);
ScaleLayout parse_scale_layout(std::string_view name);

namespace detail {

constexpr int block_length(Format format) { return format == Format::nvfp4 ? 16 : 32; }
constexpr int codes_in_byte(Format format) { return format == Format::mxfp4 || format == Format::nvfp4 ? 2 : 1; }

}  // namespace detail
}  // namespace tegula
