// The simulated units that work beside the threads: mbarriers, the bulk copy engine and the warp groups' matrix unit.
// Their work is done as late as the rules allow, so that a kernel which does not wait for it goes wrong.
#pragma once

#include <cstdint>

#include "tegula/core/dtype.hpp"
#include "tegula/core/tensor_map.hpp"
#include "tegula/sim/site.hpp"

namespace tegula::sim {

void barrier_init(std::uint32_t barrier, int arrivals, Site site);
void barrier_arrive(std::uint32_t barrier, unsigned rank, int expected_bytes, Site site);
void barrier_wait(std::uint32_t barrier, unsigned parity, Site site);

struct BulkCopy {
  std::uint32_t shared = 0;
  detail::TensorMap map{};
  int element = 0;
  int line = 0;
  Site site;
};

/// `blocks` has a bit for each block of the cluster that receives the box.
void bulk_load(const BulkCopy& copy, std::uint32_t barrier, unsigned blocks);
void bulk_store(const BulkCopy& copy);
void bulk_commit(Site site);
void bulk_wait_read(int pending, Site site);

/// One lane's part in one `wgmma`.
struct WarpGroupProduct {
  struct Operand {
    std::uint64_t descriptor = 0;
    bool transposed = false;
  };

  float* sum = nullptr;
  Operand a;
  Operand b;
  int n = 0;
  DType dtype = DType::bfloat16;
  bool accumulate = true;
  Site site;
};

void wgmma(const WarpGroupProduct& product);
void wgmma_commit(Site site);
void wgmma_wait(int pending, Site site);

}  // namespace tegula::sim
