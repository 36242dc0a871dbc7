// Moving tiles between global memory, shared memory and registers. The destination comes first.
#pragma once

#include <bit>
#include <concepts>
#include <type_traits>

#include "tegula/core/integers.hpp"
#include "tegula/isa/isa.hpp"
#include "tegula/tile/global_view.hpp"
#include "tegula/tile/group.hpp"
#include "tegula/tile/registers/tile.hpp"
#include "tegula/tile/registers/vector.hpp"
#include "tegula/tile/shared_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// A side of a product.
enum class Operand : bool { a, b };

namespace tile_detail {

/// Whether two sides hold one type. If not, it is the only error that the caller sees.
template <class A, class B>
constexpr bool check_elements() {
  constexpr bool same = std::same_as<typename A::Element, typename B::Element>;
  static_assert(same, "load, store: both sides must have one element type; convert in registers");
  return same;
}

template <class Registers, class Shared>
constexpr bool check_tiles() {
  constexpr bool same = Registers::rows == Shared::rows && Registers::cols == Shared::cols;
  static_assert(same, "load, store: the register tile and the shared tile must have one shape; take a slice");
  return same && check_elements<Registers, Shared>();
}

template <class T>
constexpr bool check_writable() {
  static_assert(!std::is_const_v<T>, "store: the global view is read-only");
  return !std::is_const_v<T>;
}

template <class Group>
constexpr bool check_group() {
  static_assert(!std::is_void_v<Group>, "load, store: name the threads that share the copy, as in load<WarpGroup>");
  return !std::is_void_v<Group>;
}

/// A shared tile as 16-byte chunks, dealt to a group's threads so that neighbours take neighbours.
template <class Tile, class Group>
struct Chunks {
  static constexpr int length = 16 / sizeof(typename Tile::Element);
  static constexpr int in_line = Tile::line_length / length;
  static constexpr int count = Tile::lines * in_line;
  static constexpr int rounds = ceil_div(count, Group::threads);
  using Values = isa::Run<typename Tile::Element, length>;

  /// Calls `visit(round, near, far)` for each of this thread's chunks, which lies at `near + far`. Where the threads
  /// cover whole lines, `near` is the same for each, and `far` the same for every thread.
  template <int Unrolled = rounds, class Visitor>
  static TEGULA_DEVICE void each(const Visitor& visit) {
    TEGULA_ROLLED
    for (int first = 0; first < rounds; first += Unrolled) {
      TEGULA_UNROLL
      for (int i = 0; i < Unrolled; ++i) {
        const int round = (Unrolled == rounds ? 0 : first) + i;
        const unsigned chunk = round * Group::threads + Group::thread();
        const unsigned far = Group::threads % in_line == 0 ? round * Group::threads : 0;
        if (count % Group::threads == 0 || chunk < count) visit(round, position_of(chunk - far), position_of(far));
      }
    }
  }

  static constexpr Position position_of(unsigned chunk) {
    return detail::oriented({static_cast<int>(chunk / in_line), static_cast<int>(chunk % in_line * length)},
                            Tile::order);
  }
};

/// Calls `visit(runs, element, whole)` for each of a lane's runs of a register tile that lies at `at` in a view.
template <Fit fit, class Tile, class T, class Visitor>
TEGULA_DEVICE void each_global_run(const GlobalView<T>& view, Corner at, Site site, const Visitor& visit) {
  constexpr int run = Tile::run;
  check_corner(at, site);
  const GlobalRuns<T, run, Tile::order> runs(view, at + Tile::first_position(site));
  const auto visit_all = [&](bool whole) {
    TEGULA_UNROLL
    for (int element = 0; element < Tile::elements; element += run) visit(runs, element, whole);
  };
  // Asking once leaves the usual case a straight line of wide accesses.
  if (fit == Fit::whole || runs.is_whole(Tile::offset_of(Tile::elements - run))) {  // NOLINT(*-branch-clone)
    visit_all(true);
  } else {
    visit_all(false);
  }
}

/// Whether a quad's runs of a register tile, as T, are only half a sector of global memory, so that a store would
/// leave L2 to join the halves.
template <class Tile, class T>
inline constexpr bool has_short_runs = sizeof(T) == 2 && Tile::run == 2;

/// Neighbouring lanes trade runs, so that each stores one of twice the length.
template <class T, class Tile>
TEGULA_DEVICE void store_in_sectors(const GlobalView<T>& view, const Tile& tile, Corner at, Site site) {
  check_corner(at, site);
  const bool is_odd = Warp::thread() % 2 != 0;
  const GlobalRuns<T, 4, Tile::order> runs(
      view, at + Tile::first_position(site) + detail::oriented({0, is_odd ? 6 : 0}, Tile::order));
  TEGULA_UNROLL
  for (int word = 0; word < Tile::word_count; ++word) {
    // A fragment's words go down, then across.
    if (word % 4 >= 2) continue;
    const std::uint32_t left = tile.words[word];
    const std::uint32_t right = tile.words[word + 2];
    const std::uint32_t other = isa::shuffle_xor(is_odd ? left : right, 1, site);
    const isa::Run<std::uint32_t, 2> both{{is_odd ? other : left, is_odd ? right : other}};
    runs.store(Tile::offset_of(2 * word), true, std::bit_cast<isa::Run<T, 4>>(both), site);
  }
}

/// Which of a fragment's four words goes with each of the 8×8 matrices that one instruction moves. They come in
/// neighbouring registers, and the product wants B's in another order than A's.
template <Operand operand>
constexpr unsigned word_of(unsigned matrix) {
  return operand == Operand::a ? matrix : matrix / 2 + matrix % 2 * 2;
}

/// Calls `visit(words, address)` for each fragment, with the line of the shared tile that this lane gives to `ldmatrix`
/// or `stmatrix`. A fragment's words go down, then across.
template <Operand operand, class Registers, class Shared, class Visitor>
TEGULA_DEVICE void each_matrix_line(Registers& tile, const Shared& shared, Site site, const Visitor& visit) {
  const int lane = static_cast<int>(Warp::thread());
  const int word = static_cast<int>(word_of<operand>(lane / 8));
  const Position line = Registers::fragment_corner(0, 0, site) +
                        detail::oriented({word % 2 * 8, word / 2 * Registers::Fragment::cols / 2}, Registers::order) +
                        detail::oriented({lane % 8, 0}, Shared::order);
  TEGULA_UNROLL
  for (int i = 0; i < Registers::bands * Registers::across; ++i) {
    const Position corner = Registers::offset_of(i * Registers::Fragment::elements);
    // Three warps' rows do not divide a panel, so where they lie along its lines they can carry into the next.
    constexpr bool may_carry = !std::has_single_bit(unsigned{Registers::Group::warps});
    visit(tile.fragment(i / Registers::across, i % Registers::across),
          may_carry ? shared.address_of(line + corner) : shared.address_of(line, corner));
  }
}

}  // namespace tile_detail

/// One thread reads one element, which is zero past the view's edges. Unlike `view.data[i]`, the simulator checks it.
template <class T>
TEGULA_DEVICE std::remove_const_t<T> load_element(const GlobalView<T>& view, Corner at, Site site = {}) {
  if (!tile_detail::is_inside(view, at)) return {};
  return isa::load_global(tile_detail::address_of(view, at), site);
}

/// One thread writes one element, or nothing past the view's edges.
template <class T>
TEGULA_DEVICE void store_element(const GlobalView<T>& view, std::type_identity_t<T> value, Corner at, Site site = {}) {
  if constexpr (tile_detail::check_writable<T>()) {
    if (tile_detail::is_inside(view, at)) isa::store_global(tile_detail::address_of(view, at), value, site);
  }
}

/// The threads of `Group` copy a tile in together. They must meet at a barrier before any of them reads it.
template <class Group = void, AnySharedTile Tile, class T>
TEGULA_DEVICE void load(const Tile& tile, const GlobalView<T>& view, Corner at, Site site = {}) {
  if constexpr (tile_detail::check_group<Group>() && tile_detail::check_elements<Tile, GlobalView<T>>()) {
    tile_detail::check_corner(at, site);
    using Chunks = tile_detail::Chunks<Tile, Group>;
    // Every load is issued before the first store waits for one.
    typename Chunks::Values chunks[Chunks::rounds];  // NOLINT(*-avoid-c-arrays)
    const tile_detail::GlobalRuns<T, Chunks::length, Tile::order> runs(view, at);
    // Asking once leaves the usual case a straight line of wide loads.
    if (runs.is_whole(Chunks::position_of(Chunks::count - 1))) {
      Chunks::each([&](int round, Position near, Position far) { chunks[round] = runs.load(near + far, true, site); });
    } else {
      Chunks::each([&](int round, Position near, Position far) {
        chunks[round] = runs.load(near + far, runs.is_whole(near + far), site);
      });
    }
    Chunks::each([&](int round, Position near, Position far) {
      isa::store_shared(tile.address_of(near, far), chunks[round], site);
    });
  }
}

/// As `load`, but it only starts. The tile is there after `load_commit`, a `load_wait` for that batch, and a barrier.
/// It is quick where the tile's lines begin on 16 bytes.
template <class Group = void, AnySharedTile Tile, class T>
TEGULA_DEVICE void load_async(const Tile& tile, const GlobalView<T>& view, Corner at, Site site = {}) {
  if constexpr (tile_detail::check_group<Group>() && tile_detail::check_elements<Tile, GlobalView<T>>()) {
    tile_detail::check_corner(at, site);
    using Chunks = tile_detail::Chunks<Tile, Group>;
    const tile_detail::GlobalRuns<T, Chunks::length, Tile::order> runs(view, at);
    // With more unrolled, the compiler would keep every chunk's address in registers across the caller's loop.
    constexpr int unrolled = Chunks::rounds % 2 == 0 ? 2 : 1;
    if (runs.is_aligned()) {
      Chunks::template each<unrolled>([&](int /*round*/, Position near, Position far) {
        runs.copy_async(tile.address_of(near, far), near + far, site);
      });
    } else {
      Chunks::template each<1>([&](int /*round*/, Position near, Position far) {
        isa::store_shared(tile.address_of(near, far), runs.load(near + far, false, site), site);
      });
    }
  }
}

/// Closes a batch of this thread's `load_async`s from global views. A batch may be empty.
TEGULA_DEVICE void load_commit(Site site = {}) { isa::copy_commit(site); }

/// Waits until all but the last `Pending` of this thread's batches have landed.
template <int Pending = 0>
TEGULA_DEVICE void load_wait(Site site = {}) {
  isa::copy_wait<Pending>(site);
}

/// The threads of `Group` copy a tile out together.
template <class Group = void, class T, AnySharedTile Tile>
TEGULA_DEVICE void store(const GlobalView<T>& view, const Tile& tile, Corner at, Site site = {}) {
  if constexpr (tile_detail::check_group<Group>() && tile_detail::check_elements<Tile, GlobalView<T>>() &&
                tile_detail::check_writable<T>()) {
    tile_detail::check_corner(at, site);
    using Chunks = tile_detail::Chunks<Tile, Group>;
    const tile_detail::GlobalRuns<T, Chunks::length, Tile::order> runs(view, at);
    Chunks::each([&](int /*round*/, Position near, Position far) {
      const Position chunk = near + far;
      runs.store(chunk, runs.is_whole(chunk),
                 isa::load_shared<typename Chunks::Values>(tile.address_of(near, far), site), site);
    });
  }
}

/// Whether a register tile at `at` lies inside the view, in runs that are aligned; every lane gets the same answer.
/// Then it can be loaded and stored with `Fit::whole`, which leaves out the code for anything else.
template <AnyRegisterTile Tile, class T>
TEGULA_DEVICE bool is_whole(const GlobalView<T>& view, Corner at) {
  constexpr int run = tile_detail::has_short_runs<Tile, T> ? 2 * Tile::run : Tile::run;
  const Position last_run = Position{Tile::rows, Tile::cols} + detail::oriented({-1, -run}, Tile::order);
  return tile_detail::GlobalRuns<T, run, Tile::order>(view, at).is_whole(last_run);
}

template <Fit fit = Fit::any, AnyRegisterTile Tile, class T>
TEGULA_DEVICE void load(Tile& tile, const GlobalView<T>& view, Corner at, Site site = {}) {
  if constexpr (tile_detail::check_elements<Tile, GlobalView<T>>()) {
    tile_detail::each_global_run<fit, Tile>(view, at, site, [&](const auto& runs, int element, bool whole) {
      tile.set_run(element, runs.load(Tile::offset_of(element), whole, site), site);
    });
  }
}

template <Fit fit = Fit::any, class T, AnyRegisterTile Tile>
TEGULA_DEVICE void store(const GlobalView<T>& view, const Tile& tile, Corner at, Site site = {}) {
  if constexpr (!(tile_detail::check_elements<Tile, GlobalView<T>>() && tile_detail::check_writable<T>())) {
    return;
  } else if constexpr (fit == Fit::whole && tile_detail::has_short_runs<Tile, T>) {
    tile_detail::store_in_sectors(view, tile, at, site);
  } else {
    tile_detail::each_global_run<fit, Tile>(view, at, site, [&](const auto& runs, int element, bool whole) {
      runs.store(Tile::offset_of(element), whole, tile.get_run(element, site), site);
    });
  }
}

/// The column of the view that goes down from `at`.
template <int Length, class Group>
TEGULA_DEVICE void load(RegisterVector<Per::row, Length, Group>& vector, const GlobalView<const float>& view, Corner at,
                        Site site = {}) {
  using Tile = RegisterTile<float, Length, 16, Group>;
  const int first = Tile::first_position(site).row;
  TEGULA_UNROLL
  for (int i = 0; i < Tile::elements; ++i) {
    if (Tile::offset_of(i).col == 0)
      vector.set_word(vector.template slot_of<Tile>(i),
                      load_element(view, at + Position{first + Tile::offset_of(i).row, 0}, site));
  }
}

/// The two tiles may differ in order. Naming the side of a product that the tile is for only saves moves of registers.
template <Operand operand = Operand::a, AnyRegisterTile Tile, AnySharedTile Shared>
TEGULA_DEVICE void load(Tile& tile, const Shared& shared, Site site = {}) {
  using T = typename Tile::Element;
  using Run = isa::Run<T, Tile::run>;
  if constexpr (!tile_detail::check_tiles<Tile, Shared>()) {
    return;
  } else if constexpr (isa::Facts::loads_matrices &&
                       (sizeof(T) == 2 || (sizeof(T) == 1 && Tile::order == Shared::order))) {
    tile_detail::each_matrix_line<operand>(tile, shared, site, [&](std::uint32_t* words, isa::SharedAddress line) {
      const isa::Matrices matrices = isa::load_matrices<Tile::order != Shared::order>(line, site);
      TEGULA_UNROLL
      for (int i = 0; i < 4; ++i) words[tile_detail::word_of<operand>(i)] = matrices[i];
    });
  } else if constexpr (isa::is_cdna4 && sizeof(T) == 2 && Tile::order != Shared::order) {
    const int lane = static_cast<int>(Warp::thread());
    const Position first =
        Tile::fragment_corner(0, 0, site) + detail::oriented({lane / 4, lane % 4 * 4}, Shared::order);
    TEGULA_UNROLL
    for (int i = 0; i < Tile::elements; i += Tile::run) {
      const auto column = isa::load_shared_transposing(shared.address_of(first + Tile::offset_of(i)), site);
      tile.words[i / 2] = column[0];
      tile.words[i / 2 + 1] = column[1];
    }
  } else {
    TEGULA_UNROLL
    for (int i = 0; i < Tile::elements; i += Tile::run) {
      Run run{};
      if constexpr (Tile::order == Shared::order) {
        run = isa::load_shared<Run>(shared.address_of(Tile::position(i, site)), site);
      } else {
        TEGULA_UNROLL
        for (int j = 0; j < Tile::run; ++j) {
          run.values[j] = isa::load_shared<T>(shared.address_of(Tile::position(i + j, site)), site);
        }
      }
      tile.set_run(i, run, site);
    }
  }
}

/// The two tiles may differ in order.
template <AnySharedTile Shared, AnyRegisterTile Tile>
TEGULA_DEVICE void store(const Shared& shared, const Tile& tile, Site site = {}) {
  if constexpr (!tile_detail::check_tiles<Tile, Shared>()) {
    return;
  } else if constexpr (isa::Facts::stores_matrices && Tile::per_word == 2) {
    tile_detail::each_matrix_line<Operand::a>(
        tile, shared, site, [&](const std::uint32_t* words, isa::SharedAddress line) {
          isa::store_matrices<Tile::order != Shared::order>(line, {words[0], words[1], words[2], words[3]}, site);
        });
  } else if constexpr (Tile::order == Shared::order) {
    TEGULA_UNROLL
    for (int i = 0; i < Tile::elements; i += Tile::run) {
      // Down a column, three warps' rows could carry from one panel into the next.
      isa::store_shared(Tile::order == Order::row_major
                            ? shared.address_of(Tile::first_position(site), Tile::offset_of(i))
                            : shared.address_of(Tile::position(i, site)),
                        tile.get_run(i, site), site);
    }
  } else {
    TEGULA_UNROLL
    for (int i = 0; i < Tile::elements; ++i)
      isa::store_shared(shared.address_of(Tile::position(i, site)), tile.get(i, site), site);
  }
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
