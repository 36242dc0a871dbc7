// The launches of each way to do an exact problem.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/exact/arithmetic/limbs.hpp"
#include "kernels/exact/launches.hpp"
#include "kernels/exact/rows.hpp"
#include "kernels/exact/stencil/brick_layout.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::kernels {

template <Target target>
class ExactPlanner {
 public:
  static constexpr int warp = detail::is_cdna(target) ? 64 : 32;
  /// AMD counts a grid's threads in 32 bits.
  static constexpr std::int64_t most_blocks = 1 << 22;

  ExactPlanner(const plan::ExactProblem& problem, const DeviceInfo& device)
      : problem_(problem), processors_(device.processors), limbs_(limb_kernels<target>(problem.dtype)) {}

  /// The lanes that share a row.
  [[nodiscard]] int team() const {
    if (std::holds_alternative<plan::StencilTerms>(problem_.terms)) return 1;
    const auto rows = static_cast<double>(std::max<std::int64_t>(problem_.rows(), 1));
    // Merging a team's sums costs as much as a few terms each. Interleaved rows are read best by lone lanes, and are
    // shared only to fill the device, or by a quarter of a warp, which still reads whole sectors.
    double lanes = problem_.term_count() / rows / 6;
    if (problem_.has_interleaved_rows())
      lanes = std::min({lanes, resident_threads() / rows, warp / std::min(rows, 4.0)});
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<double>(lanes, 1, warp))));
  }

  [[nodiscard]] double resident_threads() const { return 768.0 * processors_; }

  [[nodiscard]] plan::Plan by_rows() const {
    if (const auto* terms = std::get_if<plan::DenseTerms>(&problem_.terms))
      return just(rounding(*dense_kernels<target>(problem_.dtype, terms->has_products).rounds, arguments(*terms)));
    if (const auto* terms = std::get_if<plan::StencilTerms>(&problem_.terms))
      return just(rounding(*stencil_kernels<target>(problem_.dtype).rounds, arguments(*terms), 16 * processors_));
    if (std::holds_alternative<plan::SparseTerms>(problem_.terms)) return by_sparse_rows(false);

    // NOLINTNEXTLINE(*-const-cast): these kernels only read them
    auto* const source = const_cast<std::int64_t*>(std::get<plan::LimbTerms>(problem_.terms).limbs);
    if (source == nullptr) return just(clearing(static_cast<std::int64_t*>(problem_.results.out), limb_words()));
    return just(ending({.limbs = source}, problem_.rows(), true));
  }

  /// A block's fixed costs are about those of a thousand terms.
  [[nodiscard]] std::int64_t piece_length() const {
    constexpr std::int64_t least = 4096;
    const auto share = static_cast<std::int64_t>(problem_.term_count() / (3.0 * processors_));
    return round_up(std::clamp<std::int64_t>(share, least, piece_bytes / size_of(problem_.dtype)), least);
  }

  [[nodiscard]] plan::Plan by_pieces() const {
    const auto& terms = std::get<plan::DenseTerms>(problem_.terms);
    RowPieces pieces{.length = piece_length()};
    pieces.in_row = std::max<std::int64_t>(ceil_div(terms.count(), pieces.length), 1);
    pieces.count = pieces.in_row * problem_.rows();
    const bool has_own_limbs = problem_.results.is_limbs;
    return {has_own_limbs ? 0 : round_up<std::size_t>(8 * limb_words(), 256),
            [*this, terms, pieces, has_own_limbs](std::byte* workspace) {
              RowPieces placed = pieces;
              placed.limbs = static_cast<std::int64_t*>(has_own_limbs ? problem_.results.out : workspace);
              std::vector<Launch> launches;
              if (!has_own_limbs) launches.push_back(clearing(placed.limbs, limb_words()));
              launches.emplace_back(*dense_kernels<target>(problem_.dtype, terms.has_products).adds_pieces,
                                    grid_of(placed.count), arguments(terms, placed));
              launches.push_back(ending(placed, problem_.rows(), false));
              return launches;
            }};
  }

  /// The lanes that share a part of a row.
  [[nodiscard]] int part_team() const {
    const auto rows = static_cast<unsigned>(std::clamp<std::int64_t>(problem_.rows(), 1, warp));
    return problem_.has_interleaved_rows() ? warp / static_cast<int>(std::bit_ceil(rows)) : warp;
  }

  [[nodiscard]] RowParts parts() const {
    const std::int64_t length = std::get<plan::DenseTerms>(problem_.terms).length;
    // Several for each lane that fits, so that all end at nearly one time.
    // But a part's fixed costs are those of a dozen terms in each lane.
    const double share = problem_.term_count() / resident_threads();
    const double in_lane = std::max(share / 8, std::clamp(share, 32.0, 256.0));
    const double in_row = std::clamp(std::round(static_cast<double>(length) / (in_lane * part_team())), 1.0, 1024.0);
    const std::int64_t part =
        round_up(std::max<std::int64_t>(ceil_div(length, static_cast<std::int64_t>(in_row)), 1), 8 * part_team());
    return {.in_row = static_cast<int>(std::max<std::int64_t>(ceil_div(length, part), 1)),
            .length = static_cast<int>(part)};
  }

  [[nodiscard]] plan::Plan by_parts() const {
    RowsArguments<plan::DenseTerms> in = arguments(std::get<plan::DenseTerms>(problem_.terms));
    // The kernel takes the first factors to come from far, and the second to be shared by rows.
    if (in.terms.has_products && in.results.rows.axes[0].stride.a == 0) {
      std::swap(in.terms.x, in.terms.y);
      std::swap(in.terms.x_step, in.terms.y_step);
      for (Batch::Axis& axis : in.results.rows.axes) std::swap(axis.stride.a, axis.stride.b);
    }
    in.parts = parts();
    const auto bytes = static_cast<std::int64_t>(part_team() * size_of(problem_.dtype));
    in.parts.steps = {in.terms.x_step * bytes, in.terms.y_step * bytes};
    in.parts.are_contiguous =
        part_team() == warp && in.terms.x_step == 1 && (in.terms.y_step == 1 || !in.terms.has_products);
    return {round_up<std::size_t>(problem_.rows() * in.parts.in_row * RowParts::bytes, 256),
            [in, *this](std::byte* workspace) {
              const RowKernels kernels = dense_kernels<target>(problem_.dtype, in.terms.has_products);
              auto summing = in;
              summing.parts.sums = workspace;
              summing.teams.bits = std::countr_zero(static_cast<unsigned>(part_team()));
              auto merging = summing;
              merging.teams = {
                  std::countr_zero(std::bit_floor(static_cast<unsigned>(std::clamp(in.parts.in_row / 4, 1, warp))))};
              const Grid grid{static_cast<unsigned>(ceil_div(in.rows, exact_threads / part_team())),
                              static_cast<unsigned>(in.parts.in_row)};
              return std::vector<Launch>{{*kernels.sums_parts, grid, summing}, rounding(*kernels.rounds, merging)};
            }};
  }

  [[nodiscard]] plan::Plan by_bricks() const {
    const BrickLayout layout(problem_, processors_);
    const std::int64_t room = ceil_div(problem_.rows(), 128);
    return {round_up<std::size_t>(8 * (1 + room), 256), [=, *this](std::byte* workspace) {
              auto* const words = reinterpret_cast<std::int64_t*>(workspace);
              BrickArguments in = layout.in;
              auto rest = arguments(std::get<plan::StencilTerms>(problem_.terms));
              rest.left = in.left = {words + 1, words, room};
              return std::vector<Launch>{
                  clearing(words, 1),
                  {brick_kernel<target>(problem_.dtype), grid_of(layout.stacks), in},
                  rounding(*stencil_kernels<target>(problem_.dtype).rounds, rest, 2 * processors_)};
            }};
  }

  [[nodiscard]] plan::Plan by_scans() const { return by_sparse_rows(true); }

 private:
  /// Teams take the rows; or with `scans`, only those that the scans leave.
  [[nodiscard]] plan::Plan by_sparse_rows(bool scans) const {
    const auto& terms = std::get<plan::SparseTerms>(problem_.terms);
    // A row that is cut has at least half of its pieces' room filled.
    const std::int64_t places =
        terms.nonzeros > longest_sparse_row ? 2 * ceil_div(terms.nonzeros, longest_sparse_row) : 0;
    const std::int64_t left = scans ? problem_.rows() : 0;
    // The two lists' counts, the list of pieces, their limbs, and the list of rows.
    const std::int64_t limbs_at = 2 + 2 * places;
    const std::int64_t left_at = limbs_at + places * exact::limb_count(problem_.dtype);
    const bool has_lists = places > 0 || scans;
    return {has_lists ? round_up<std::size_t>(8 * (left_at + left), 256) : 0, [=, *this](std::byte* workspace) {
              const RowKernels kernels = sparse_kernels<target>(problem_.dtype);
              auto* const words = reinterpret_cast<std::int64_t*>(workspace);
              auto in = arguments(terms);
              if (places > 0)
                in.pieces = {longest_sparse_row,
                             1,
                             places,
                             words + limbs_at,
                             reinterpret_cast<RowPieces::Listed*>(words + 2),
                             words};
              std::vector<Launch> launches;
              if (has_lists) launches.push_back(clearing(words, 2));
              if (scans) {
                in.left = {words + left_at, words + 1, left};
                launches.emplace_back(scan_kernel<target>(problem_.dtype),
                                      Grid{static_cast<unsigned>(ceil_div(left, warp))}, in);
              }
              launches.push_back(rounding(*kernels.rounds, in, scans ? 2 * processors_ : most_blocks));
              if (places == 0) return launches;
              launches.emplace_back(*kernels.adds_pieces, grid_of(places, 9 * processors_), in);
              launches.push_back(ending(in.pieces, std::min<std::int64_t>(places, 32 * processors_), false));
              return launches;
            }};
  }

  static plan::Plan just(const Launch& launch) {
    return {0, [launch](std::byte* /*workspace*/) { return std::vector{launch}; }};
  }

  static Grid grid_of(std::int64_t blocks, std::int64_t most = most_blocks) {
    return {static_cast<unsigned>(std::clamp<std::int64_t>(blocks, 1, most))};
  }

  [[nodiscard]] std::int64_t limb_words() const { return problem_.rows() * exact::limb_count(problem_.dtype); }

  template <class Terms>
  [[nodiscard]] RowsArguments<Terms> arguments(const Terms& terms, const RowPieces& pieces = {}) const {
    const TeamShape teams{std::countr_zero(static_cast<unsigned>(team())), problem_.has_interleaved_rows()};
    return {terms, problem_.results, problem_.rows(), teams, pieces};
  }

  template <class Terms>
  [[nodiscard]] Launch rounding(const Kernel& kernel, RowsArguments<Terms> in, std::int64_t most = most_blocks) const {
    in.blocks = grid_of(ceil_div(problem_.rows(), exact_threads >> in.teams.bits), most).x;
    return {kernel, {in.blocks}, in};
  }

  [[nodiscard]] Launch clearing(std::int64_t* words, std::int64_t count) const {
    return {*limbs_.clears, grid_of(ceil_div(count, exact_threads)), ClearArguments{words, count}};
  }

  [[nodiscard]] Launch ending(const RowPieces& pieces, std::int64_t rows, bool by_offset) const {
    return {*(problem_.results.is_limbs ? limbs_.carries : limbs_.rounds),
            grid_of(ceil_div(rows, exact_threads / warp), 16 * processors_),
            LimbArguments{problem_.results, pieces, by_offset}};
  }

  plan::ExactProblem problem_;
  int processors_;
  LimbKernels limbs_;
};

}  // namespace tegula::kernels
