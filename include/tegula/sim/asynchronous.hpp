// The simulated units that work beside the threads: mbarriers, the copy engines, AMD's counted loads and the warp
// groups' matrix unit. Their work is done as late as the rules allow, so that a kernel which does not wait for it goes
// wrong.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tegula/core/dtype.hpp"
#include "tegula/core/tensor_map.hpp"
#include "tegula/sim/site.hpp"
#include "tegula/sim/thread.hpp"

namespace tegula::sim {

void barrier_init(std::uint32_t barrier, int arrivals, Site site);
void fence_barrier_init(Site site);
void barrier_arrive(std::uint32_t barrier, unsigned rank, int expected_bytes, Site site);
void barrier_wait(std::uint32_t barrier, unsigned parity, Site site);

void fence_async_proxy(Site site);
/// Fills shared memory with NaN, which may then be read.
void allow_unwritten(std::uint32_t first, int bytes);

/// One thread's copy of `width` bytes into shared memory, of which the first `bytes` are read and the rest are zeros.
struct SmallCopy {
  std::uint32_t to = 0;
  const void* from = nullptr;
  int bytes = 0;
  Site site;
  int width = 16;
};

void copy_async(const SmallCopy& copy);
void copy_commit(Site site);
void copy_wait(int pending, Site site);

/// One lane's part in AMD's load from global memory straight into shared memory.
struct DirectLoad {
  std::uint32_t to = 0;  ///< the first lane's
  const void* base = nullptr;
  std::uint32_t size = 0;
  std::uint32_t offset = 0;
  int bytes = 0;
  Site site;
};

void load_direct(const DirectLoad& load);
void direct_wait(int pending, Site site);

/// Starts to read 16 bytes, or 8 with `transposing_read`. Until `read_wait`, the registers must not be touched.
void read_async(void* registers, std::uint32_t address, SharedUse use, Site site);
void read_wait(int pending, Site site);
void touch_registers(const void* first, std::size_t bytes, Site site);

/// A barrier that orders only the direct loads and the reads that have been waited for.
void meet_waves(Site site);

struct BulkCopy {
  std::uint32_t shared = 0;
  detail::TensorMap map{};
  detail::BoxCorner corner;
  Site site;
  bool adds_floats = false;
};

/// `blocks` has a bit for each block of the cluster that receives the box.
void bulk_load(const BulkCopy& copy, std::uint32_t barrier, unsigned blocks);
void bulk_store(const BulkCopy& copy);
void bulk_add(float* to, std::uint32_t from, int bytes, Site site);
void bulk_commit(Site site);
void bulk_wait_read(int pending, Site site);

/// One lane's part in one `wgmma`.
struct WarpGroupProduct {
  struct Operand {
    std::uint64_t descriptor = 0;
    DType dtype = DType::bfloat16;
    bool transposed = false;
  };

  void* sum = nullptr;  ///< floats, or for int8 operands int32
  Operand a;
  Operand b;
  int n = 0;
  bool accumulate = true;
  Site site;
  const std::uint32_t* a_registers = nullptr;  ///< in place of A's descriptor
  std::array<std::uint32_t, 4> a_as_issued{};
};

void touch_sum(const void* sum, Site site);
/// `count` registers are copied, or assigned to.
void copy_sum(const void* sum, int count);
void wgmma_fence(Site site);
void wgmma(const WarpGroupProduct& product);
void wgmma_commit(Site site);
void wgmma_wait(int pending, Site site);

}  // namespace tegula::sim
