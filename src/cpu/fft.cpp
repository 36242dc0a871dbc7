// The passes of a Fourier transform on the host's cores. They do a GPU's arithmetic, and so give its bits.

#include "cpu/fft.hpp"

#include <array>
#include <vector>

#include "cpu/each.hpp"
#include "kernels/fft/line.hpp"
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

template <std::size_t Count>
std::int32_t dot(const std::int8_t* a, const std::array<std::int8_t, Count>& b) {
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < Count; ++i) sum += a[i] * b[i];
  return sum;
}

using Row = std::array<std::int8_t, fft::matrix_side>;

/// One part of a result, from the row's residues and that part's line in the first of the matrices.
std::int64_t product_of(const std::array<Row, fft::moduli>& rows, const std::int8_t* line) {
  std::array<std::int8_t, fft::moduli> residues{};
  fft::each_modulus([&](int i, const fft::Modulus& m) {
    const std::int32_t sum = dot(line + std::ptrdiff_t{i} * fft::matrix_bytes, rows.at(i));
    residues.at(i) = static_cast<std::int8_t>(m.reduced(m.lap + sum));
  });
  std::array<std::int32_t, fft::slices> sums{};
  for (int slice = 0; slice < fft::slices; ++slice)
    sums.at(slice) = dot(reinterpret_cast<const std::int8_t*>(fft::weight_slices.at(slice).data()), residues);
  return fft::Rebuilding(sums).whole();
}

void residue_round(Core core, const fft::Tables& tables, int number) {
  const fft::Round& round = tables.shape.rounds.at(number);
  const auto* const matrices =
      reinterpret_cast<const std::int8_t*>(tables.matrices) + std::ptrdiff_t{number} * tables.round_bytes();
  for (unsigned index = 0; index < round.in_line; ++index) {
    const fft::Start start = fft::Start::of(round, index);
    const auto slot = [&](int j) { return tables.shape.slot(start.point + j * static_cast<int>(round.span)); };
    std::array<Row, fft::moduli> rows{};
    for (int j = 0; j < round.radix; j += 2) {
      const Point second = j + 1 < round.radix ? core.get(slot(j + 1)) : Point{};
      fft::each_modulus([&](int i, const fft::Modulus& m) {
        const std::uint32_t four = fft::residues_of<fft::Digits::int8, HostMemory>(core.get(slot(j)), second, m);
        std::memcpy(&rows.at(i).at(std::size_t{2} * j), &four, sizeof(four));
      });
    }
    for (int k = 0; k < round.radix; ++k) {
      const std::int8_t* const line = matrices + std::ptrdiff_t{2} * k * fft::matrix_side;
      const Point result{product_of(rows, line), product_of(rows, line + fft::matrix_side)};
      core.put(slot(k),
               round.span == 1 ? result : fft::turned(result, tables.twiddles[round.twiddle_of(k, start.place)]));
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
