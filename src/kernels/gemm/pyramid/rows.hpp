// The host's side of the products that give each block one tile: what they can do, how long they take, and their
// launches.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/gemm/row.hpp"
#include "tegula/gemm/config.hpp"

namespace tegula::kernels {

/// One compiled form of the main loop.
struct PyramidInstance {
  DType dtype;
  PyramidConfig config;
  const Kernel* kernel;
  Launch (*launch)(const plan::MatmulProblem& problem, int resident_blocks);
  /// The bytes that its operands' lines must be less than apart, if it loads them by `DirectWalk`.
  std::optional<std::int64_t> longest_stride{};
};

/// Instances of one tile. The families of one loop, one tile and one target make a row of the catalogue.
struct PyramidFamily {
  std::vector<PyramidInstance> instances;
  const char* loop = "pyramid";
  bool takes_any_order = false;
  bool splits = true;  ///< it has a row for split-K too
  /// Which of a problem and its transpose it takes, if the tile's shape does not tell.
  plan::MatmulProblem (*turn)(const plan::MatmulProblem&) = nullptr;
  Refusal (*own_refusal)(const plan::MatmulProblem&) = nullptr;
};

using PyramidFamilies = std::vector<PyramidFamily>;

plan::Catalogue<plan::MatmulProblem> rows_of(const std::string& name, const PyramidFamilies& families);

PyramidFamilies large_pyramids();
PyramidFamilies direct_pyramids();
PyramidFamilies dot_pyramids();
PyramidFamilies outer_pyramids();
PyramidFamilies float32_pyramids();
PyramidFamilies small_float_pyramids();

template <Target target>
PyramidFamilies small_pyramids();
template <>
PyramidFamilies small_pyramids<Target::sm80>();
template <>
PyramidFamilies small_pyramids<Target::sm90>();

template <Target target>
PyramidFamilies float64_pyramids();
template <>
PyramidFamilies float64_pyramids<Target::sm80>();
template <>
PyramidFamilies float64_pyramids<Target::sm90>();

template <Target target>
PyramidFamilies cdna_pyramids();
template <>
PyramidFamilies cdna_pyramids<Target::gfx942>();
template <>
PyramidFamilies cdna_pyramids<Target::gfx950>();

template <Target target>
PyramidFamilies cdna_schedules();
template <>
PyramidFamilies cdna_schedules<Target::gfx942>();
template <>
PyramidFamilies cdna_schedules<Target::gfx950>();

PyramidFamilies cdna4_schedules();
PyramidFamilies metal_pyramids();

}  // namespace tegula::kernels
