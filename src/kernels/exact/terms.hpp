// How each kind of problem finds a row and its terms. The CPU shares this: all is read through `Memory::load`.
//
// A reader's `row(index)` has `count` terms. `each_run(row, first, end, visit)` covers some of them by calls of
// `visit(count, term)`, where `term(i)` reads one. A run has at most `short_sum_terms`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/exact/arithmetic/window.hpp"
#include "plan/exact_problem.hpp"

namespace tegula::exact {

struct RowFacts {
  std::int64_t count = 0;
  std::int64_t out = 0;
  std::int64_t bias = 0;
  unsigned marks = 0;  ///< before any term's
};

/// Dividing 64 bits takes a GPU many times as long.
TEGULA_ANYWHERE BatchOffsets offsets_of(const Batch& batch, std::int64_t index) {
  if (batch.rank > 1) return batch.size() <= UINT32_MAX ? batch(static_cast<std::uint32_t>(index)) : batch(index);
  const BatchOffsets& stride = batch.axes[0].stride;
  return {index * stride.a, index * stride.b, index * stride.out, index * stride.bias};
}

/// `first + count * step`. In bytes, that is only the multiplication.
template <class Memory, class T, class Count>
TEGULA_ANYWHERE const T* stepped(const T* first, Count count, std::int64_t step) {
  const std::int64_t bytes = Memory::opaque(step * std::int64_t{sizeof(T)});
  return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(first) + count * bytes);
}

/// So many bytes on. In a row of these the compiler would find multiples of the step, at twice the cost.
template <class Memory, class T>
TEGULA_ANYWHERE T* next(T* at, std::int64_t bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  return Memory::opaque(reinterpret_cast<T*>(reinterpret_cast<Byte*>(at) + bytes));
}

TEGULA_ANYWHERE int run_length(std::int64_t left) {
  return left < short_sum_terms ? static_cast<int>(left) : short_sum_terms;
}

template <class T, int Factors, class Memory>
struct DenseReader {
  using Terms = plan::DenseTerms;
  using Summand = Term<T, Factors>;
  using Bits = typename Summand::Bits;

  struct Row : RowFacts {
    const Bits* x;
    const Bits* y;
  };

  struct Line {
    const Bits* x;
    const Bits* y;
    const Terms& terms;

    TEGULA_ANYWHERE Summand operator()(unsigned i) const {
      if constexpr (Factors == 1) {
        return {{Memory::load(stepped<Memory>(x, i, terms.x_step))}};
      } else {
        return {{Memory::load(stepped<Memory>(x, i, terms.x_step)), Memory::load(stepped<Memory>(y, i, terms.y_step))}};
      }
    }

    /// Terms that are so far `apart`, for less than each would cost.
    template <std::size_t Count>
    TEGULA_ANYWHERE void fill(std::array<Summand, Count>& chunk, unsigned first, int apart) const {
      each_index<Factors>([&](int side) {
        const std::int64_t step = side == 0 ? terms.x_step : terms.y_step;
        const Bits* at = stepped<Memory>(side == 0 ? x : y, first, step);
        each_index<Count>([&](int i) {
          if (i > 0) at = next<Memory>(at, step * apart * std::int64_t{sizeof(Bits)});
          chunk[i].factors[side] = Memory::load(at);
        });
      });
    }
  };

  const Terms& terms;
  const Batch& rows;

  [[nodiscard]] TEGULA_ANYWHERE Row row(std::int64_t index) const {
    const BatchOffsets at = offsets_of(rows, index);
    return {{terms.count(), at.out, at.bias},
            static_cast<const Bits*>(terms.x) + at.a,
            static_cast<const Bits*>(terms.y) + at.b};
  }

  template <class Visitor>
  TEGULA_ANYWHERE void each_run(const Row& row, std::int64_t first, std::int64_t end, const Visitor& visit) const {
    while (first < end) {
      const std::int64_t line = first < terms.length ? 0 : first / terms.length;
      const std::int64_t along = first - line * terms.length;
      const BatchOffsets at = terms.lines(line);
      const int count = run_length(end - first < terms.length - along ? end - first : terms.length - along);
      visit(count, Line{row.x + (at.a + along * terms.x_step), row.y + (at.b + along * terms.y_step), terms});
      first += count;
    }
  }
};

/// A row with a faulty start, end or column is NaN, and nothing is read from outside the arrays.
template <class T, class Memory>
struct SparseReader {
  using Terms = plan::SparseTerms;
  using Summand = Term<T, 2>;
  using Bits = typename Summand::Bits;

  struct Row : RowFacts {
    std::int64_t start;
  };

  const Terms& terms;
  const Batch& rows;

  [[nodiscard]] TEGULA_ANYWHERE Row row(std::int64_t index) const {
    const int is_wide = terms.has_wide_starts;
    const std::int64_t start = index_in(words_of(terms.row_starts, is_wide, index), is_wide);
    const std::int64_t end = index_in(words_of(terms.row_starts, is_wide, index + 1), is_wide);
    const bool is_sound = start >= 0 && start <= end && end <= terms.nonzeros && (terms.x_length > 0 || start == end);
    return {{is_sound ? end - start : 0, index * rows.axes[0].stride.out, 0, is_sound ? 0 : Marks::nan}, start};
  }

  template <class Visitor>
  TEGULA_ANYWHERE void each_run(const Row& row, std::int64_t first, std::int64_t end, const Visitor& visit) const {
    // AMD has no scalar registers left for what follows from these.
    const int is_wide = Memory::opaque(terms.has_wide_columns);
    const auto x_length = static_cast<std::uint64_t>(Memory::opaque(terms.x_length));
    for (; first < end; first += short_sum_terms) {
      const std::int32_t* columns = words_of(terms.columns, is_wide, row.start + first);
      const Bits* values = static_cast<const Bits*>(terms.values) + (row.start + first);
      visit(run_length(end - first), [&](unsigned i) -> Summand {
        const std::int64_t column = index_in(columns + (i << is_wide), is_wide);
        const bool is_inside = static_cast<std::uint64_t>(column) < x_length;
        const Bits x =
            Memory::load(stepped<Memory>(static_cast<const Bits*>(terms.x), is_inside ? column : 0, terms.x_step));
        return {{Memory::load_once(values + i), x | (is_inside ? 0 : Ieee<T>::nan)}};
      });
    }
  }

 private:
  static TEGULA_ANYWHERE const std::int32_t* words_of(const void* indices, int is_wide, std::int64_t at) {
    return static_cast<const std::int32_t*>(indices) + (at << is_wide);
  }

  /// With no branch: a narrow index is read twice, and the second gives its sign.
  static TEGULA_ANYWHERE std::int64_t index_in(const std::int32_t* words, int is_wide) {
    const std::int64_t high = Memory::load_once(words + is_wide) >> (31 - 31 * is_wide);
    return high << 32 | static_cast<std::uint32_t>(Memory::load_once(words));
  }
};

/// One of a stencil's weights, and where its point lies.
struct alignas(16) Tap {
  static constexpr int most = plan::StencilTerms::widest * plan::StencilTerms::widest * plan::StencilTerms::widest;

  std::uint64_t weight;
  /// In elements, above three bits for each axis that hold its step plus 2.
  std::int64_t place;

  template <class T, class Memory>
  static TEGULA_ANYWHERE Tap of(const plan::StencilTerms& terms, int index) {
    std::int64_t weight_at = 0;
    std::int64_t place = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const auto& along = terms.axes[axis];
      const int step = index % along.width - along.width / 2;
      weight_at += index % along.width * along.weight_stride;
      place += step * along.stride * 512 + ((step + 2) << (3 * axis));
      index /= along.width;
    }
    return {Memory::load(static_cast<const typename Ieee<T>::Bits*>(terms.weights) + weight_at), place};
  }

  /// A weight of zero takes no part, whatever its point holds.
  template <class T>
  [[nodiscard]] TEGULA_ANYWHERE bool counts() const {
    return (weight & ~std::uint64_t{Ieee<T>::sign}) != 0;
  }

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t offset() const { return place >> 9; }
  [[nodiscard]] TEGULA_ANYWHERE int step(int axis) const { return static_cast<int>(place >> (3 * axis) & 7) - 2; }
};

/// `taps[i]` is each of the `tap_count` that count.
template <class T, class Memory, class Taps>
struct StencilReader {
  using Terms = plan::StencilTerms;
  using Summand = Term<T, 2>;
  using Bits = typename Summand::Bits;

  struct Row : RowFacts {
    const Bits* centre;
    std::array<std::int64_t, 3> at;
    bool is_inner;  ///< no tap passes an edge
  };

  const Terms& terms;
  Taps taps;
  int tap_count;

  [[nodiscard]] TEGULA_ANYWHERE Row row(std::int64_t index) const {
    const std::int64_t line = quotient(index, terms.axes[0].extent);
    const std::int64_t plane = quotient(line, terms.axes[1].extent);
    Row row{{tap_count},
            static_cast<const Bits*>(terms.grid),
            {index - line * terms.axes[0].extent, line - plane * terms.axes[1].extent, plane},
            true};
    for (int axis = 0; axis < 3; ++axis) {
      const auto& along = terms.axes[axis];
      row.centre += row.at[axis] * along.stride;
      row.out += row.at[axis] * along.out_stride;
      row.is_inner &= row.at[axis] >= along.width / 2 && row.at[axis] < along.extent - along.width / 2;
    }
    return row;
  }

  template <class Visitor>
  TEGULA_ANYWHERE void each_run(const Row& row, std::int64_t first, std::int64_t end, const Visitor& visit) const {
    visit(static_cast<int>(end - first), [&](unsigned i) -> Summand {
      const Tap tap = taps[static_cast<int>(first + i)];
      std::int64_t offset = tap.offset();
      const bool exists = row.is_inner || find_past_edges(offset, row, tap);
      const Bits point = Memory::load(row.centre + (exists ? offset : 0));
      return {{static_cast<Bits>(tap.weight), exists ? point : 0}};
    });
  }

 private:
  static TEGULA_ANYWHERE std::int64_t quotient(std::int64_t x, std::int64_t y) {
    return (x | y) >> 32 == 0 ? static_cast<std::uint32_t>(x) / static_cast<std::uint32_t>(y) : x / y;
  }

  /// Wraps the offset round. False if the point is one of the zeros outside.
  TEGULA_ANYWHERE bool find_past_edges(std::int64_t& offset, const Row& row, const Tap& tap) const {
    bool is_inside = true;
    for (int axis = 0; axis < 3; ++axis) {
      const auto& along = terms.axes[axis];
      const std::int64_t at = row.at[axis] + tap.step(axis);
      // Only an axis of one point could be passed twice, and its stride is 0.
      const int laps = at < 0 ? 1 : at >= along.extent ? -1 : 0;
      offset += laps * along.extent * along.stride;
      is_inside &= laps == 0;
    }
    return is_inside || terms.is_periodic;
  }
};

/// Calls `add(terms)` with arrays of terms, until this member of a team has had its share of a run. The last is filled
/// up with −0. An array has so many `Numbers`, and every load of them comes before the first use.
template <int Numbers = 8, class Read, class Add>
TEGULA_ANYWHERE void each_chunk(int count, const Read& read, int member, int team, const Add& add) {
  using Summand = decltype(read(0));
  constexpr int size = Numbers / Summand::factor_count;
  for (int first = member; first < count; first += size * team) {
    std::array<Summand, size> chunk;
    if (first + (size - 1) * team < count) {
      if constexpr (requires { read.fill(chunk, first, team); }) {
        read.fill(chunk, first, team);
      } else {
        each_index<size>([&](int i) { chunk[i] = read(first + i * team); });
      }
    } else {
      each_index<size>([&](int i) { chunk[i] = read(first + i * team < count ? first + i * team : first); });
      each_index<size>([&](int i) {
        if (first + i * team >= count) chunk[i] = Summand{};
      });
    }
    add(chunk);
  }
}

}  // namespace tegula::exact
