// The passes of a Fourier transform on the host's cores. They do a GPU's arithmetic, and so give its bits.

#include "cpu/fft.hpp"

#include <array>
#include <vector>

#include "cpu/each.hpp"
#include "kernels/fft/line.hpp"
#include "kernels/fft/results.hpp"
#include "kernels/fft/rows.hpp"
#include "kernels/fft/stages.hpp"

namespace tegula::cpu {
namespace {

using fft::Point;

/// One core has the whole line.
struct Core {
  static constexpr bool knows_shape = false;
  static constexpr int most_points = fft::longest_line;

  Point* slots;
  const fft::Shape* of;

  [[nodiscard]] const fft::Shape& shape() const { return *of; }
  template <class Visitor>
  void each_own(const Visitor& visit) const {
    for (int i = 0; i < of->covered; ++i) visit(i, of->slot(i));
  }
  static constexpr int lane() { return 0; }
  static constexpr int lanes() { return 1; }
  [[nodiscard]] int slots_to(int i) const { return of->slot(i); }
  static std::uint32_t largest(std::uint32_t x) { return x; }
  static std::uint32_t total(std::uint32_t x) { return x; }
  [[nodiscard]] Point get(int slot) const { return slots[slot]; }
  void put(int slot, Point x) const { slots[slot] = x; }
};

void butterfly_round(Core core, const fft::Tables& tables, int round) {
  fft::round_by_butterflies<HostMemory>(core, tables, tables.shape.rounds.at(round), fft::Radices{});
}

template <class Byte, std::size_t Count>
std::int32_t dot(const void* a, const void* b) {
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < Count; ++i) sum += static_cast<const Byte*>(a)[i] * static_cast<const Byte*>(b)[i];
  return sum;
}

/// The residues of one part of each of a transform's points, in the order that a matrix has its columns.
class Row {
 public:
  void set(int col, std::int64_t x) {
    const auto digits = fft::digits_of(x);
    const int offset = fft::entry_offset(0, col);
    fft::each_modulus([&](auto m) {
      const std::int32_t sum = dot<std::int8_t, 8>(&digits, &fft::digit_weights.at(m.index));
      residues_.at(m.index).at(offset) = m.reduced(fft::head_start + sum);
    });
  }

  [[nodiscard]] std::int64_t times(const std::uint8_t* matrices, int row) const {
    std::array<std::uint8_t, fft::moduli> residues{};
    fft::each_modulus([&](auto m) {
      const std::uint8_t* const first = matrices + (m.index * fft::matrix_bytes + fft::entry_offset(row, 0));
      residues.at(m.index) = m.reduced(dot<std::uint8_t, fft::row_points>(first, &residues_.at(m.index)));
    });
    std::array<std::int32_t, fft::slices> sums{};
    for (int slice = 0; slice < fft::slices; ++slice)
      sums.at(slice) = dot<std::uint8_t, fft::moduli>(&fft::weight_slices.at(slice), &residues);
    return fft::Rebuilding(sums).whole();
  }

 private:
  std::array<std::array<std::uint8_t, fft::row_points>, fft::moduli> residues_{};
};

void residue_round(Core core, const fft::Tables& tables, int number) {
  const fft::Round& round = tables.shape.rounds.at(number);
  const std::uint8_t* const matrices = tables.matrices + std::ptrdiff_t{number} * fft::round_bytes(tables.digits);
  for (unsigned index = 0; index < round.in_line; ++index) {
    const fft::Start start = fft::Start::of(round, index);
    const auto slot = [&](int j) { return tables.shape.slot(start.point + j * static_cast<int>(round.span)); };
    Row re;
    Row im;
    for (int j = 0; j < round.radix; ++j) {
      re.set(j, core.get(slot(j)).re);
      im.set(j, core.get(slot(j)).im);
    }
    const auto sum = [&](int row) { return Point{re.times(matrices, row), im.times(matrices, row)}; };
    for (int row = 0; row < round.radix; row += 2) {
      const std::array results = fft::results_of(sum(row), sum(row + 1), row == 0);
      for (int i = 0; i < 2; ++i) {
        const int k = fft::result_of(round.radix, row + i);
        if (k == round.radix) continue;
        const Point x = results.at(i);
        core.put(slot(k), round.span == 1 ? x : fft::turned(x, tables.twiddles[round.twiddle_of(k, start.place)]));
      }
    }
  }
}

template <auto do_round, int CyclesAPoint>
void transform_lines(const void* arguments) {
  const auto& in = *static_cast<const fft::Pass*>(arguments);
  const fft::Shape& shape = in.tables.shape;
  for_each_index(in.line_count, static_cast<double>(CyclesAPoint) * shape.length, [&](std::int64_t index) {
    thread_local std::vector<Point> slots(fft::warp_slots);
    const Core core{slots.data(), &shape};
    const BatchOffsets line = in.lines(static_cast<unsigned>(index));
    for (int j = 0; j < shape.covered; ++j)
      core.put(shape.slot(j), j < shape.length ? in.from.read<HostMemory>(line.a + j * in.from_step) : Point{});
    const int unit = fft::convert(core, in.from);
    for (int round = 0; round < shape.round_count; ++round) do_round(core, in.tables, round);
    fft::write_results<HostMemory>(core, in, line, unit);
  });
}

constexpr Kernel fixed_lines{.name = "cpu_fft_fixed", .host_entry = transform_lines<butterfly_round, 80>};
constexpr Kernel residue_lines{.name = "cpu_fft_ozaki", .host_entry = transform_lines<residue_round, 2000>};

fft::Kernels kernels_with(const Kernel& lines) {
  return {&lines, &each<fft::FillTables<HostMemory>>, &each<fft::FillChirps<HostMemory>>,
          &each<fft::Multiply<HostMemory>>};
}

}  // namespace

plan::Catalogue<plan::FftProblem> fft_rows() {
  return {fft::row_of(fixed_lines.name, Target::host, {kernels_with(fixed_lines)}),
          fft::row_of(residue_lines.name, Target::host, {kernels_with(residue_lines), true})};
}

}  // namespace tegula::cpu
