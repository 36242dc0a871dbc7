// What a kernel file is being compiled for. The build defines one TEGULA_TARGET_*; a GPU's compiler then makes that
// target's code, and the host's compiler makes its simulated twin.
//
// All that depends on the target lives in `inline namespace TEGULA_TARGET`. Without that, the linker would merge one
// target's inline functions with another's, and 64-lane code would silently call the 32-lane copy.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "tegula/core/device.hpp"
#include "tegula/layout/fragment.hpp"
#include "tegula/layout/mfma.hpp"
#include "tegula/layout/shared_use.hpp"

#if defined(__CUDACC__) || defined(__HIP__)
#define TEGULA_ON_GPU 1
#ifdef __HIP__
#define TEGULA_DEVICE __attribute__((device, always_inline)) inline
#else
#define TEGULA_DEVICE __device__ __forceinline__
#endif
#define TEGULA_UNROLL _Pragma("unroll")
#define TEGULA_ROLLED _Pragma("unroll 1")
#else
#include "tegula/sim/site.hpp"
#define TEGULA_ON_GPU 0
#define TEGULA_DEVICE inline
#define TEGULA_UNROLL
#define TEGULA_ROLLED
#endif

#if defined(TEGULA_TARGET_SM90) && TEGULA_ON_GPU
#define TEGULA_TARGET sm90
#define TEGULA_TARGET_FACTS Sm90Facts
#elif defined(TEGULA_TARGET_SM90)
#define TEGULA_TARGET sim_sm90
#define TEGULA_TARGET_FACTS Sm90Facts
#elif defined(TEGULA_TARGET_SM100) && TEGULA_ON_GPU
#define TEGULA_TARGET sm100
#define TEGULA_TARGET_FACTS Sm100Facts
#elif defined(TEGULA_TARGET_SM100)
#define TEGULA_TARGET sim_sm100
#define TEGULA_TARGET_FACTS Sm100Facts
#elif defined(TEGULA_TARGET_SM120) && TEGULA_ON_GPU
#define TEGULA_TARGET sm120
#define TEGULA_TARGET_FACTS Sm120Facts
#elif defined(TEGULA_TARGET_SM120)
#define TEGULA_TARGET sim_sm120
#define TEGULA_TARGET_FACTS Sm120Facts
#elif defined(TEGULA_TARGET_SM80) && TEGULA_ON_GPU
#define TEGULA_TARGET sm80
#define TEGULA_TARGET_FACTS Sm80Facts
#elif defined(TEGULA_TARGET_SM80)
#define TEGULA_TARGET sim_sm80
#define TEGULA_TARGET_FACTS Sm80Facts
#elif defined(TEGULA_TARGET_GFX942) && TEGULA_ON_GPU
#define TEGULA_TARGET gfx942
#define TEGULA_TARGET_FACTS Gfx942Facts
#elif defined(TEGULA_TARGET_GFX942)
#define TEGULA_TARGET sim_gfx942
#define TEGULA_TARGET_FACTS Gfx942Facts
#elif defined(TEGULA_TARGET_GFX950) && TEGULA_ON_GPU
#define TEGULA_TARGET gfx950
#define TEGULA_TARGET_FACTS Gfx950Facts
#elif defined(TEGULA_TARGET_GFX950)
#define TEGULA_TARGET sim_gfx950
#define TEGULA_TARGET_FACTS Gfx950Facts
#else
#error "A kernel file needs a target: build it with tegula_add_kernels, or define TEGULA_TARGET_SM90"
#endif

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

struct Sm80Facts {
  using Fragment = tegula::detail::NvidiaFragment;
  static constexpr Target id = Target::sm80;
  static constexpr int lanes = 32;
  static constexpr int shared_bytes = 99 * 1024;  ///< Ada's; an A100 has more
  static constexpr bool loads_matrices = true;    ///< ldmatrix
  static constexpr bool stores_matrices = false;  ///< stmatrix
  static constexpr bool is_asynchronous = false;  ///< mbarrier, bulk copies, clusters and early starts
  static constexpr bool has_tensor_memory = false;
};

struct Sm90Facts {
  using Fragment = tegula::detail::NvidiaFragment;
  static constexpr Target id = Target::sm90;
  static constexpr int lanes = 32;
  static constexpr int shared_bytes = 227 * 1024;
  static constexpr bool loads_matrices = true;
  static constexpr bool stores_matrices = true;
  static constexpr bool is_asynchronous = true;
  static constexpr bool has_tensor_memory = false;
};

/// Its products into tensor memory take the place of wgmma.
struct Sm100Facts : Sm90Facts {
  static constexpr Target id = Target::sm100;
  static constexpr bool has_tensor_memory = true;
};

/// We use it as Ampere, with a block-scaled instruction.
struct Sm120Facts : Sm80Facts {
  static constexpr Target id = Target::sm120;
};

struct Gfx942Facts {
  using Fragment = tegula::detail::CdnaFragment;
  static constexpr Target id = Target::gfx942;
  static constexpr int lanes = 64;
  static constexpr int shared_bytes = 64 * 1024;
  static constexpr bool loads_matrices = false;
  static constexpr bool stores_matrices = false;
  static constexpr bool is_asynchronous = false;
  static constexpr bool has_tensor_memory = false;
};

struct Gfx950Facts : Gfx942Facts {
  static constexpr Target id = Target::gfx950;
  static constexpr int shared_bytes = 160 * 1024;
};

using Facts = TEGULA_TARGET_FACTS;
#undef TEGULA_TARGET_FACTS

inline constexpr bool is_cdna = tegula::detail::is_cdna(Facts::id);
/// It has a transposing read, direct loads of 16 bytes and matrix instructions of twice the depth.
inline constexpr bool is_cdna4 = Facts::id == Target::gfx950;

template <class T>
using FragmentOf = std::conditional_t<sizeof(T) == 1, tegula::detail::PairedFragment<Facts::Fragment>, Facts::Fragment>;

/// `Facts`, for a template to assert on only when it is used.
template <class Parameter>
struct FactsFor : Facts {};

/// A byte of the block's shared memory.
using SharedAddress = std::uint32_t;

/// Neighbouring elements that one instruction moves.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Run {
  T values[Count];  // NOLINT(*-avoid-c-arrays)
};

/// The registers of one lane that hold four 8×8 matrices of 16-bit elements.
using Matrices = std::array<std::uint32_t, 4>;

/// Neighbouring registers that are one operand of an instruction.
template <class T, int Count>
#ifdef __HIP__
using Registers = T __attribute__((ext_vector_type(Count)));
#else
using Registers = std::array<T, Count>;
#endif

using Quad = Registers<std::uint32_t, 4>;

}  // namespace isa

/// The line of the kernel that an operation was called from. Every operation takes one as its last, defaulted argument
/// and passes it on, so that the simulator can name it. It is empty on a GPU.
#if TEGULA_ON_GPU
struct Site {};
#else
using Site = sim::Site;
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula
