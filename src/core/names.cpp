// The names of types, activations, methods, formats, targets and devices, as users write them.

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <ostream>
#include <string>

#include "core/named.hpp"
#include "tegula/core/activation.hpp"
#include "tegula/core/device.hpp"
#include "tegula/core/dtype.hpp"
#include "tegula/core/error.hpp"
#include "tegula/core/format.hpp"
#include "tegula/core/method.hpp"

namespace tegula {
namespace {

constexpr std::array<std::string_view, 9> target_names{"host",   "sm80",   "sm90",  "sm100", "sm120",
                                                       "gfx942", "gfx950", "apple", "other"};
constexpr std::array<std::string_view, 5> activation_names{"none", "relu", "gelu", "gelu_tanh", "silu"};
constexpr std::array<std::string_view, 4> method_names{"auto", "native", "exact", "ozaki"};
constexpr std::array<std::string_view, 6> format_names{"mxfp8", "mxfp8_e5m2", "mxfp6", "mxfp6_e3m2", "mxfp4", "nvfp4"};
constexpr std::array<std::string_view, 2> rule_names{"floor", "rceil"};
constexpr std::array<std::string_view, 3> layout_names{"rows", "blackwell", "cdna4"};
constexpr std::array simulated_targets{Target::sm80,   Target::sm90,   Target::sm100, Target::sm120,
                                       Target::gfx942, Target::gfx950, Target::apple};

/// The N of "KIND:N", or 0 for the kind alone.
std::optional<int> ordinal_in(std::string_view name, std::string_view kind) {
  if (name == kind) return 0;
  if (!name.starts_with(detail::concat(kind, ":"))) return std::nullopt;
  int index = -1;
  const auto [end, error] = std::from_chars(name.data() + kind.size() + 1, name.data() + name.size(), index);
  if (error != std::errc{} || end != name.data() + name.size() || index < 0) return std::nullopt;
  return index;
}

}  // namespace

DType parse_dtype(std::string_view name) {
  const std::string plain = name.starts_with("fp") ? detail::concat('f', name.substr(2)) : std::string(name);
  std::string known;
  for (const auto& facts : detail::dtype_table) {
    if (name == facts.name || plain == facts.short_name) return facts.dtype;
    known += detail::concat(known.empty() ? "" : ", ", facts.short_name);
  }
  detail::fail(Error::Kind::value, "unknown type '", name, "'; the types are ", known);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name_of(dtype); }

std::string_view name_of(Activation activation) { return activation_names.at(static_cast<std::size_t>(activation)); }

Activation parse_activation(std::string_view name) { return named<Activation>(name, activation_names, "activation"); }

std::string_view name_of(Method method) { return method_names.at(static_cast<std::size_t>(method)); }

Method parse_method(std::string_view name) { return named<Method>(name, method_names, "method"); }

std::string_view name_of(Format format) { return format_names.at(static_cast<std::size_t>(format)); }

Format parse_format(std::string_view name) { return named<Format>(name, format_names, "format"); }

std::string_view name_of(ScaleRule rule) { return rule_names.at(static_cast<std::size_t>(rule)); }

ScaleRule parse_scale_rule(std::string_view name) { return named<ScaleRule>(name, rule_names, "rule"); }

std::string_view name_of(ScaleLayout layout) { return layout_names.at(static_cast<std::size_t>(layout)); }

ScaleLayout parse_scale_layout(std::string_view name) { return named<ScaleLayout>(name, layout_names, "scale layout"); }

std::string_view name_of(Target target) { return target_names.at(static_cast<std::size_t>(target)); }

Device Device::parse(std::string_view name) {
  if (name == "cpu") return cpu();
  if (const auto index = ordinal_in(name, "cuda")) return cuda(*index);
  if (const auto index = ordinal_in(name, "hip")) return hip(*index);
  if (ordinal_in(name, "mps") == 0) return mps();
  std::string known = "cpu, cuda:N, hip:N, mps";
  for (const Target target : simulated_targets) {
    if (name == sim(target).name()) return sim(target);
    known += ", " + sim(target).name();
  }
  detail::fail(Error::Kind::value, "unknown device '", name, "'; the devices are ", known);
}

std::string Device::name() const {
  switch (kind_) {
    case Kind::cuda: return detail::concat("cuda:", index_);
    case Kind::hip: return detail::concat("hip:", index_);
    case Kind::mps: return "mps";
    case Kind::sim: return detail::concat("sim:", name_of(static_cast<Target>(index_)));
    case Kind::cpu: break;
  }
  return "cpu";
}

std::ostream& operator<<(std::ostream& stream, Device device) { return stream << device.name(); }

}  // namespace tegula
