// The rows for two quantised operands, where a matrix instruction takes their scales.

#include <algorithm>
#include <array>

#include "kernels/gemm/finishing/finishing.hpp"
#include "kernels/quantized/product/peeling.hpp"
#include "kernels/quantized/product/row_parts.hpp"
#include "kernels/quantized/rows.hpp"
#include "kernels/quantized/scaled/kernels.hpp"
#include "model/sheet.hpp"

namespace tegula::quantized {
namespace {

using kernels::CodeKernel;
using kernels::Refusal;
using kernels::Row;
using plan::MatmulProblem;

/// What a kernel needs of an operand that has k along its columns, and is a matrix of bytes.
using Need = Refusal (*)(const plan::Matrix<const void>& bytes, Shifts entries);

Refusal for_direct_loads(const plan::Matrix<const void>& bytes, Shifts entries) {
  const bool has_room = bytes.rows == 1 || (bytes.row_stride >= bytes.cols && bytes.row_stride < 1 << 24);
  if (is_aligned(unconst(bytes), entries, 16) && bytes.cols % 16 == 0 && has_room) return std::nullopt;
  return "each line of codes must be contiguous, begin on 16 bytes, be a multiple of them long, and be under 16 MB "
         "from the next";
}

/// The pyramid takes any strides, but gathers unaligned lines so slowly that widening them first is better.
Refusal for_small_copies(const plan::Matrix<const void>& bytes, Shifts entries) {
  if (is_aligned(unconst(bytes), entries, 16)) return std::nullopt;
  return "each line of codes must be contiguous, and begin on 16 bytes";
}

struct Scaling {
  const char* name;
  Target target;
  void (Peeling::*lay)();
  std::optional<CodeKernel> (*kernel)(Format a, Format b);
  Need need;

  [[nodiscard]] std::optional<CodeKernel> kernel_for(const MatmulProblem& problem) const {
    return kernel(problem.a_blocks.value().format, problem.b_blocks.value().format);
  }

  [[nodiscard]] Refusal refusal(const MatmulProblem& problem) const {
    const Format a = problem.a_blocks.value().format;
    const Format b = problem.b_blocks.value().format;
    const std::optional<CodeKernel> found = kernel(a, b);
    if (!found) return detail::concat("it does not take ", name_of(a), " by ", name_of(b));
    if (problem.k() == 0 || problem.k() % detail::codes_in_byte(a) + problem.k() % detail::codes_in_byte(b) != 0)
      return "a line must be one or more whole bytes of codes";
    if (auto why = need(kernels::as_bytes(problem.a, a), Shifts::of(problem.batch, &BatchOffsets::a))) return why;
    if (auto why = need(kernels::as_bytes(problem.b.transposed(), b), Shifts::of(problem.batch, &BatchOffsets::b)))
      return why;
    if (has_grouped_scales({.a = {}, .b = {}, .out = {}, .batch = problem.batch, .out_blocks = problem.out_blocks}))
      return "it writes no scales in groups";
    return refusal_of(*found, problem);
  }

  /// A guess: 0.7 of the peak for 8 bits, or for 4 where both operands have so few.
  [[nodiscard]] double seconds(const MatmulProblem& problem, const DeviceInfo& device) const {
    const CodeKernel found = kernel_for(problem).value();
    const Tiles tiles(found, problem);
    const int in_byte = std::min(detail::codes_in_byte(problem.a_blocks.value().format),
                                 detail::codes_in_byte(problem.b_blocks.value().format));
    const double rate = 0.7 * 2 * in_byte * model::sheet_of(device).peaks.halves / device.processors;
    return 2e-6 + tiles.rounds(device) * 2 * found.rows * tiles.elements / rate;
  }
};

constexpr std::array scalings{
    Scaling{"scaled_128x128", Target::gfx950, &Peeling::lay_for_cdna4, kernels::scaled_on_cdna4, for_direct_loads},
    Scaling{"scaled_128x256", Target::sm100, &Peeling::lay_for_blackwell, kernels::scaled_in_tensor_memory,
            for_the_copy_engine},
    Scaling{"scaled_128x128", Target::sm120, &Peeling::lay_for_blackwell, kernels::scaled_pyramid, for_small_copies}};

}  // namespace

plan::Catalogue<MatmulProblem> scaled_rows(const Route& portable) {
  plan::Catalogue<MatmulProblem> rows;
  for (const Scaling& one : scalings) {
    if (!detail::runs(one.target, portable.target)) continue;
    const Route route{one.target, portable.stages};
    const Row main_loop{
        {},
        one.target,
        [one](const MatmulProblem& problem, const DeviceInfo& /*device*/) { return one.refusal(problem); },
        [one](const MatmulProblem& problem, const DeviceInfo& device) { return one.seconds(problem, device); },
        [one](const MatmulProblem& problem, runtime::Backend& backend) {
          return plan_of(one.kernel_for(problem).value(), problem, backend);
        }};
    rows.push_back(only_for(
        peeled(one.name, route, one.lay, false, finishing_codes(kernels::finishing_groups(main_loop), route)),
        "two quantised operands", [](const MatmulProblem& problem) { return problem.a_blocks && problem.b_blocks; },
        true));
  }
  return rows;
}

}  // namespace tegula::quantized
