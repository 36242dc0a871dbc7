/// Offers a kernel to Python's `tegula.load_kernel`. It is for the host's side of a kernel file:
///
///   Launch scale(GlobalView<const float> x, GlobalView<float> out, float factor) { return {kernel, grid, ...}; }
///   TEGULA_EXPORT(scale);
///
/// The function takes views, `std::int64_t`s and floating-point numbers, and last a `Device` if it wants one. A library
/// exports one function.
#pragma once

#include <array>
#include <concepts>
#include <tuple>
#include <utility>

#include "tegula/core/exported.hpp"
#include "tegula/formats/element.hpp"
#include "tegula/launch.hpp"  // IWYU pragma: export
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace tile_detail {

using tegula::detail::Exported;

template <class T>
struct Passed {
  static_assert(std::floating_point<T> || std::same_as<T, std::int64_t>,
                "TEGULA_EXPORT: a parameter must be a GlobalView, a std::int64_t, a float or a double");
  static constexpr bool is_real = std::floating_point<T>;
  static constexpr Exported::Parameter parameter{is_real ? Exported::Parameter::Kind::real
                                                         : Exported::Parameter::Kind::integer};

  static T from(const Exported::Argument& argument) {
    return static_cast<T>(std::get<std::conditional_t<is_real, double, std::int64_t>>(argument));
  }
};

template <class T>
struct Passed<GlobalView<T>> {
  static constexpr Exported::Parameter parameter{
      std::is_const_v<T> ? Exported::Parameter::Kind::input : Exported::Parameter::Kind::output,
      dtype_of<std::remove_const_t<T>>};

  static GlobalView<T> from(const Exported::Argument& argument) {
    const auto& view = std::get<MutableTensorView>(argument);
    return {static_cast<T*>(view.data), view.shape[0], view.shape[1], view.strides[0], view.strides[1]};
  }
};

template <auto function>
struct ExportOf;

template <class... Parameters, Launch (*function)(Parameters...)>
struct ExportOf<function> {
  static constexpr bool takes_device = (std::same_as<std::remove_cvref_t<Parameters>, Device> || ...);
  using Indices = std::make_index_sequence<sizeof...(Parameters) - (takes_device ? 1 : 0)>;

  template <std::size_t Index>
  using At = Passed<std::remove_cvref_t<std::tuple_element_t<Index, std::tuple<Parameters...>>>>;

  template <std::size_t... Index>
  static const Exported* describe(const char* name, std::index_sequence<Index...> /*indices*/) {
    static constexpr std::array<Exported::Parameter, sizeof...(Index)> parameters{At<Index>::parameter...};
    const auto make = [](std::span<const Exported::Argument> arguments, [[maybe_unused]] Device device) {
      if constexpr (takes_device) {
        return function(At<Index>::from(arguments[Index])..., device);
      } else {
        return function(At<Index>::from(arguments[Index])...);
      }
    };
    static const Exported exported{.name = name, .parameters = parameters, .launch = make};
    return &exported;
  }
};

}  // namespace tile_detail
}  // namespace TEGULA_TARGET
}  // namespace tegula

/// @internal
#define TEGULA_EXPORT_AS(target, function)                                                                       \
  extern "C" __attribute__((visibility("default"))) const ::tegula::detail::Exported* tegula_export_##target() { \
    using Export = ::tegula::tile_detail::ExportOf<function>;                                                    \
    return Export::describe(#function, Export::Indices{});                                                       \
  }                                                                                                              \
  static_assert(true)
#define TEGULA_EXPORT_FOR(target, function) TEGULA_EXPORT_AS(target, function)

#define TEGULA_EXPORT(function) TEGULA_EXPORT_FOR(TEGULA_TARGET, function)
