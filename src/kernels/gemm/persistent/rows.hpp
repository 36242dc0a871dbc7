// The host's side of Hopper's and Blackwell's products: what they can do, how long they take, and their launches.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/pipeline.hpp"
#include "plan/matmul_problem.hpp"
#include "plan/planner.hpp"
#include "tegula/gemm/config.hpp"

namespace tegula::kernels {

/// How a launch is spread over the device.
struct Spread {
  int resident_blocks = 0;
  int sharers = 0;  ///< clusters that share the last wave, if any do
  int head_start = 0;
  bool reads_a_once = false;
  bool reads_b_once = false;
};

/// One compiled form of the main loop.
struct PersistentInstance {
  DType a;
  DType b;
  GemmConfig config;
  const Kernel* kernel;
  std::size_t handover_bytes;  ///< for each cluster
  Launch (*launch)(const plan::MatmulProblem& problem, Device device, const Spread& spread, std::byte* handover);
};

/// One shape of tile, in each type and pair of orders that it is built for.
struct PersistentTile {
  std::string name;
  std::vector<PersistentInstance> instances;
  bool streams = false;  ///< whether it has a row with stream-K
  bool splits = false;   ///< and one with split-K
};

plan::Catalogue<plan::MatmulProblem> rows_of(const PersistentTile& tile);

PersistentTile hopper_128x256();
PersistentTile hopper_128x256_single();
PersistentTile hopper_192x128();
PersistentTile hopper_128x128();
PersistentTile hopper_128x128_four();
PersistentTile hopper_64x192_four();
PersistentTile hopper_64x128();
PersistentTile hopper_64x64();
PersistentTile hopper_64x64_four();
PersistentTile hopper_64x32();
PersistentTile blackwell_128x256();

}  // namespace tegula::kernels
