// A sparse product whose lanes have equal shares of the entries, however long the rows are.
//
// A warp has a row for each lane, and goes through their entries a tile at a time. Each lane adds some neighbouring
// terms, in a unit that the whole tile shares. Integers add exactly, so a row's share of the tile is the running sum at
// its end less that at its start. What that cannot settle is left on a list.

#include "kernels/exact/device/shared_items.hpp"
#include "kernels/exact/device/warps.hpp"
#include "kernels/exact/terms.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class T>
class Scans {
  using Summand = exact::Term<T, 2>;
  using Bits = typename Summand::Bits;
  using Aligned = exact::Aligned<Summand, GlobalMemory>;
  using Head = typename Aligned::Head;
  using Columns = typename Aligned::Columns;
  using Sum = exact::ShortSum<Summand, GlobalMemory>;
  using Wide = exact::WideInt<Sum::size>;

  static constexpr int lanes = Warp::threads;
  static constexpr int share = scan_share;
  static constexpr int tile = share * lanes;
  static_assert(tile <= longest_sparse_row && tile < 1 << 10);

  /// For each of a lane's terms, a byte: one more than the row that ends with it, or 0.
  using Ends = isa::Run<std::uint32_t, 4>;

 public:
  using Arguments = RowsArguments<plan::SparseTerms>;

  struct Shared {
    SharedItems<Bits, tile> factors;
    SharedItems<Ends, lanes> ends;
    SharedItems<Columns, lanes, 8> running;  ///< for each row, within the lane where it ends
  };

  /// A block lasts as long as its slowest warp, and warps differ widely.
  static constexpr int threads = lanes;
  /// With more, gathers from all over x lose more in the caches than the warps gain. AMD's code takes more registers.
  static constexpr int blocks = lanes == 32 ? 20 : 8;

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const int lane = Warp::thread();
    const std::int64_t index = std::int64_t{block_index().x} * lanes + lane;
    const bool exists = index < in.rows;
    const auto row = exact::SparseReader<T, GlobalMemory>{in.terms, in.results.rows}.row(exists ? index : in.rows - 1);

    // Sound rows follow each other, and places count from the first one's start.
    const std::int64_t base = from_lane(row.start, 0);
    const bool are_sound = !any_lane(row.marks != 0 || detail::wrapping_add(row.start, row.count) >
                                                           detail::wrapping_add(base, std::int64_t{1} << 30));
    const int end = are_sound ? static_cast<int>(row.start + row.count - base) : 0;
    const bool is_taken = are_sound && exists && row.count <= longest_sparse_row;
    const int start = is_taken ? static_cast<int>(row.start - base) : end;
    const int last = most_over_warp(end);

    shared.ends.put(lane, {});
    Sum sum;
    bool has_fault = false;
    std::uint32_t floor = 0;
    TEGULA_ROLLED
    for (int at = 0; (at = least_over_warp(exact::greater(start, at) < end ? exact::greater(start, at) : last)) < last;
         at += tile) {
      const Part mine{exact::greater(start - at, 0), exact::lesser(end - at, tile)};
      const auto terms = read_tile(in.terms, base + at, last - at, has_fault, mine, shared);
      sum.merge(sum_tile(terms, floor, mine, shared));
    }

    finish(isa::afresh(in), sum, !any_lane(has_fault) && is_taken);
  }

 private:
  static TEGULA_DEVICE void finish(const Arguments& in, const Sum& sum, bool is_whole) {
    // No register has been kept for it.
    const std::int64_t index = std::int64_t{block_index().x} * lanes + lane_afresh();
    const std::int64_t out = index * in.results.rows.axes[0].stride.out;
    Bits result = 0;
    const bool is_done =
        is_whole && (sum.marks() & exact::Marks::not_finite) == 0 && sum.round_into(result, in.results, out, 0);
    if (is_done) GlobalMemory::store(static_cast<Bits*>(in.results.out) + out, result);
    if (const bool is_left = index < in.rows && !is_done; any_lane(is_left)) leave(in.left, is_left, index);
  }

  using Terms = std::array<Summand, share>;

  /// The places in a tile of a row's terms.
  struct Part {
    int first;
    int end;

    [[nodiscard]] TEGULA_DEVICE bool exists() const { return first < end; }
  };

  /// Where a term's byte lies in `Shared::ends`.
  static TEGULA_DEVICE unsigned byte_of(unsigned place) { return place + place / share * (sizeof(Ends) - share); }

  /// Neighbouring lanes read neighbouring entries, and then each takes its own terms. Past the last of `count` entries
  /// it reads that again, and for a faulty column it reads x's last element.
  static TEGULA_DEVICE Terms read_tile(const plan::SparseTerms& in, std::int64_t first, int count, bool& has_fault,
                                       Part mine, Shared shared) {
    const int lane = Warp::thread();
    Terms terms;
    std::array<std::uint32_t, share> columns{};
    const auto read = [&](const auto& place_of) {
      const Bits* values = static_cast<const Bits*>(in.values) + first;
      exact::each_index<share>([&](int i) { terms[i].factors[0] = GlobalMemory::load_once(place_of(values, i)); });
      const auto* narrow = static_cast<const std::uint32_t*>(in.columns) + first;
      const auto* wide = static_cast<const std::uint64_t*>(in.columns) + first;
      if (in.has_wide_columns == 0) {
        exact::each_index<share>([&](int i) { columns[i] = GlobalMemory::load_once(place_of(narrow, i)); });
      } else {
        exact::each_index<share>([&](int i) {
          columns[i] =
              static_cast<std::uint32_t>(exact::lesser(GlobalMemory::load_once(place_of(wide, i)), UINT32_MAX));
        });
      }
    };
    if (count >= tile) {
      read([&](const auto* entries, int i) { return entries + lane + i * lanes; });
    } else {
      read([&](const auto* entries, int i) { return entries + exact::lesser<unsigned>(lane + i * lanes, count - 1); });
    }

    const auto last_column = static_cast<std::uint32_t>(in.x_length - 1);
    const int bytes = GlobalMemory::opaque(static_cast<int>(in.x_step * sizeof(Bits)));
    std::uint32_t most = 0;
    exact::each_index<share>([&](int i) {
      most = exact::greater(most, columns[i]);
      const std::int64_t offset =
          std::int64_t{GlobalMemory::opaque(static_cast<int>(exact::lesser(columns[i], last_column)))} * bytes;
      terms[i].factors[1] =
          GlobalMemory::load(reinterpret_cast<const Bits*>(static_cast<const std::byte*>(in.x) + offset));
    });
    has_fault |= most > last_column;

    // One factor at a time: what shared memory a warp does without is left to the L1 cache, where gathers wait.
    exact::each_index<2>([&](int side) {
      if (side == 1) Warp::sync();
      if (side == 1 && mine.exists()) shared.ends.put_byte(byte_of(mine.end - 1), lane + 1);
      exact::each_index<share>([&](int i) { shared.factors.put(i * lanes + lane, terms[i].factors[side]); });
      Warp::sync();
      exact::each_index<share>([&](int i) { terms[i].factors[side] = shared.factors.at(lane * share + i); });
    });
    return terms;
  }

  /// What is out of the ordinary among a lane's terms: a bit for each.
  struct Oddities {
    std::uint32_t cut = 0;
    std::uint32_t not_finite = 0;
    std::uint32_t minus_zero = 0;
  };

  /// Gives each lane its row's share.
  static TEGULA_DEVICE Sum sum_tile(const Terms& terms, std::uint32_t& floor, Part mine, Shared shared) {
    const int lane = Warp::thread();
    // The floor seldom moves, so a row's shares seldom need shifting.
    const std::uint32_t top = isa::most_in_warp(Aligned::top_of(terms), {});
    if (floor == 0 || floor + Aligned::span - top > 6 * Head::field_one) floor = Aligned::floor_for(top, 2);
    const bool are_usual = !any_lane(!Aligned::are_usual(terms, floor));

    const Ends ends = shared.ends.at(lane);
    Columns columns;
    Oddities odd;
    const auto add_all = [&](const auto& add) {
      exact::each_index<share>([&](int i) {
        add(i);
        if (const unsigned row = ends.values[i / 4] >> (i % 4 * 8) & 0xffU; row != 0)
          shared.running.put(row - 1, columns);
      });
    };
    if (are_usual) {
      add_all([&](int i) { Aligned::add(columns, terms[i], Head::significand_of(terms[i].factors[0]), floor); });
    } else {
      // Reading the second factors again frees their registers.
      add_all([&](int i) {
        add_any(columns, {{terms[i].factors[0], shared.factors.at(lane * share + i)}}, floor, 1U << i, odd);
      });
    }
    const bool follows = mine.exists() && mine.first > 0;
    const unsigned row_before = follows ? shared.ends.byte_at(byte_of(mine.first - 1)) - 1 : 0;
    const Wide before = sum_of_lanes_before(columns.template take<Sum::size>());
    Warp::sync();
    shared.ends.put(lane, {});

    // From the running sums at the rows' ends to this row's own.
    const auto own = [&](auto at_end) {
      if (const auto at_start = from_lane(at_end, row_before); follows) detail::subtract_words(at_end, at_start);
      return at_end;
    };
    const unsigned last_lane = static_cast<unsigned>(mine.end - 1) / share;
    Wide at_end = from_lane(before, last_lane);
    if (mine.exists()) detail::add_words(at_end, shared.running.at(lane).template take<Sum::size>());
    Sum sum(own(at_end), Aligned::unit_of(floor),
            are_usual ? exact::Marks::any | exact::Marks::plus : exact::Marks::any);
    if (!are_usual) {
      const auto count = [&](std::uint32_t bits) {
        const auto ones = [](std::uint32_t word) {
          return exact::WideInt<1>{{static_cast<std::uint32_t>(std::popcount(word))}};
        };
        auto counted = from_lane(sum_of_lanes_before(ones(bits)), last_lane);
        counted.add(ones(isa::shuffle(bits, last_lane, {}) & ((1U << (mine.end - last_lane * share) % 32) - 1)));
        return own(counted).words[0];
      };
      if (const std::uint32_t cuts = count(odd.cut); cuts != 0) sum.blur(exact::Ieee<T>::precision, cuts);
      if (count(odd.not_finite) != 0) sum.mark(exact::Marks::nan);
      if (static_cast<int>(count(odd.minus_zero)) < mine.end - mine.first) sum.mark(exact::Marks::plus);
    }
    return mine.exists() ? sum : Sum{};
  }

  /// A term below the floor loses the low bits of its second factor, which are worth less than the first.
  static TEGULA_DEVICE void add_any(Columns& columns, const Summand& term, std::uint32_t floor, std::uint32_t bit,
                                    Oddities& odd) {
    Bits x = Head::significand_of(term.factors[0]);
    Bits y = Head::significand_of(term.factors[1]);
    unsigned shift = (Aligned::height_of(term) - floor) >> Head::field_at;
    if (!Aligned::are_usual(std::array{term}, floor)) {
      // A subnormal's height is one too low, so it is doubled.
      const auto significand = [](Bits factor, Bits if_normal) {
        return Head::field_of(factor) != 0 ? if_normal : 2 * (factor & ~exact::Ieee<T>::sign);
      };
      x = significand(term.factors[0], x);
      y = significand(term.factors[1], y);
      if (x == 0 || y == 0) {
        odd.minus_zero |= term.is_negative() ? bit : 0;
      } else if (const std::uint32_t height = Aligned::height_of(term); height < floor) {
        const unsigned below = exact::lesser((floor - height) >> Head::field_at, exact::Ieee<T>::precision);
        odd.cut |= y >> below << below != y ? bit : 0;
        y >>= below;
        shift = 0;
      }
      odd.not_finite |= term.is_finite() ? 0 : bit;
    }
    Aligned::add(columns, x, y, shift, Aligned::sign_of(term));
  }

  /// The list has room for all rows.
  static TEGULA_DEVICE void leave(const RowList& list, bool is_left, std::int64_t index) {
    const std::uint32_t mine = is_left ? 1 : 0;
    const std::uint32_t before = sum_of_lanes_before<1>({{mine}}).words[0];
    const bool is_last = Warp::thread() == lanes - 1;
    const std::int64_t first =
        from_lane(is_last ? isa::atomic_add(list.listed, std::int64_t{before + mine}, {}) : 0, lanes - 1);
    if (is_left) GlobalMemory::store(list.rows + first + before, index);
  }
};

TEGULA_KERNEL(exact_scans_f32, Scans<float>);
TEGULA_KERNEL(exact_scans_f64, Scans<double>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
const Kernel& scan_kernel<isa::Facts::id>(DType dtype) {
  return dtype == DType::float32 ? exact_scans_f32 : exact_scans_f64;
}
#endif

}  // namespace tegula::kernels
