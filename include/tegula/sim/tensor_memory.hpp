// The simulated tensor memory, and the matrix unit that works in it. Products and copies are done only once a commit
// has been waited for.
#pragma once

#include <array>
#include <cstdint>

#include "tegula/layout/instruction_descriptor.hpp"
#include "tegula/sim/site.hpp"

namespace tegula::sim {

using detail::TensorAddress;

void tensor_allocate(std::uint32_t slot, int columns, Site site);
void tensor_free(TensorAddress first, int columns, Site site);

void tensor_fence_after_waits(Site site);
void tensor_fence_before_arrivals(Site site);

struct TensorProduct {
  detail::TensorKind kind = detail::TensorKind::f16;
  TensorAddress sum;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint32_t instruction = 0;
  TensorAddress a_scales;
  TensorAddress b_scales;
  bool accumulate = true;
  Site site;
};

void tensor_mma(const TensorProduct& product);
void tensor_copy_scales(TensorAddress to, std::uint64_t from, Site site);
/// `blocks` has a bit for each block of the cluster whose barrier is arrived at.
void tensor_commit(std::uint32_t barrier, unsigned blocks, Site site);

void tensor_load(std::array<std::uint32_t, 32>& words, TensorAddress from, Site site);
void tensor_store(TensorAddress to, const std::array<std::uint32_t, 4>& words, Site site);
void tensor_load_wait(Site site);
void tensor_store_wait(Site site);

}  // namespace tegula::sim
