// A kernel declares its shared memory as one struct of handles: tiles, rings, arrays, and structs of these. This gives
// each member its place, and the launch its size.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "tegula/core/integers.hpp"
#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

namespace tile_detail {

/// Something that stands for `bytes` of shared memory, and is made from their address.
template <class T>
concept SharedHandle = requires {
  T::bytes;
  T::alignment;
  T(isa::SharedAddress{});
};

struct AnyMember {
  template <class Member>
  constexpr operator Member() const;  // NOLINT(*-explicit-constructor)
};

/// The most initialisers that an aggregate takes.
template <class T, class... Members>
constexpr std::size_t member_count() {
  if constexpr (requires { T{Members{}..., AnyMember{}}; } || !requires { T{Members{}...}; }) {
    return member_count<T, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

/// Deals out shared memory from `base` on.
struct Arena {
  isa::SharedAddress base = 0;
  int used = 0;
  int alignment = 1;

  template <class T>
  constexpr T take() {
    if constexpr (SharedHandle<T>) {
      const int offset = round_up(used, T::alignment);
      used = offset + T::bytes;
      if (alignment < T::alignment) alignment = T::alignment;
      return T(base + offset);
    } else if constexpr (std::is_aggregate_v<T> && std::is_class_v<T>) {
      return take_members<T>(std::make_index_sequence<member_count<T>()>{});
    } else {
      static_assert(SharedHandle<T>,
                    "shared storage: each member must be a SharedTile, a Ring, a SharedArray or a struct of them");
      return T{};
    }
  }

 private:
  struct NextMember {
    Arena* arena;
    template <class Member>
    constexpr operator Member() const {  // NOLINT(*-explicit-constructor)
      return arena->take<Member>();
    }
  };

  template <class T, std::size_t... Index>
  constexpr T take_members(std::index_sequence<Index...> /*members*/) {
    return T{(static_cast<void>(Index), NextMember{this})...};
  }
};

template <class T>
constexpr Arena measure() {
  Arena arena;
  arena.take<T>();
  return arena;
}

template <class T>
constexpr T shared_at(isa::SharedAddress address) {
  return Arena{address}.take<T>();
}

}  // namespace tile_detail

/// The shared memory that a handle or a struct of handles takes.
template <class T>
inline constexpr int shared_bytes = tile_detail::measure<T>().used;

/// `Count` of a handle or a struct of handles, which a run-time index chooses among.
template <class Item, int Count>
class SharedArray {
 public:
  static constexpr int alignment = tile_detail::measure<Item>().alignment;
  static constexpr int stride = round_up(shared_bytes<Item>, alignment);
  static constexpr int bytes = Count * stride;

  constexpr explicit SharedArray(isa::SharedAddress address) : address_(address) {}

  constexpr Item operator[](int index) const { return tile_detail::shared_at<Item>(address_ + index * stride); }

 private:
  isa::SharedAddress address_;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
