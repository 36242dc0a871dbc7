// What the files of Hopper's and Blackwell's instances share. Each names its own main loop `LinearGemm`.
#pragma once

#include <cstdint>

#include "kernels/gemm/orders.hpp"
#include "tegula/gemm/linear_epilogue.hpp"

#if !TEGULA_ON_GPU
#include "kernels/gemm/instances.hpp"
#include "kernels/gemm/persistent/rows.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The epilogue sees only the shape, so the orders share one. A narrow tile's rows are too short for it.
template <class A, GemmConfig config>
struct EpilogueFor : std::type_identity<DirectEpilogue<LinearOutput<A>>> {};

template <class A, GemmConfig config>
  requires(config.cols % 64 == 0)
struct EpilogueFor<A, config> : std::type_identity<LinearEpilogue<A, detail::with_orders(config, {}, {})>> {};

#define TEGULA_IN_16_BITS(X, name, config)                        \
  TEGULA_IN_EVERY_ORDER(X, name##_bf16, LinearGemm, bf16, config) \
  TEGULA_IN_EVERY_ORDER(X, name##_fp16, LinearGemm, fp16, config)

#define TEGULA_IN_FP8(X, name, config)                                  \
  X(name##_e4m3, LinearGemm<fp8_e4m3, in_bytes(config)>)                \
  X(name##_e5m2, LinearGemm<fp8_e5m2, in_bytes(config)>)                \
  X(name##_e4m3_e5m2, LinearGemm<fp8_e4m3, in_bytes(config), fp8_e5m2>) \
  X(name##_e5m2_e4m3, LinearGemm<fp8_e5m2, in_bytes(config), fp8_e4m3>)

#define TEGULA_IN_INT8(X, name, config) X(name##_int8, LinearGemm<std::int8_t, in_bytes(config)>)

#if !TEGULA_ON_GPU
template <class A, class Output>
Output output_of(const plan::MatmulProblem& problem, Device device) {
  if constexpr (std::same_as<Output, LinearOutput<A>>) {
    return linear_output<A>(problem);
  } else {
    return linear_output<A, Output>(problem, device, problem.batch);
  }
}

template <class Gemm, const Kernel& kernel>
constexpr PersistentInstance persistent_instance() {
  using A = typename Gemm::ATile::Element;
  using B = typename Gemm::BTile::Element;
  const auto launch = [](const plan::MatmulProblem& problem, Device device, const Spread& spread, std::byte* handover) {
    const auto a = view_of<const A>(problem.a);
    const auto b = view_of<const B>(problem.b.transposed());
    const Shifts a_shifts = Shifts::of(problem.batch, &BatchOffsets::a);
    const Shifts b_shifts = Shifts::of(problem.batch, &BatchOffsets::b);
    typename Gemm::Arguments arguments{
        .a = {a, device, a_shifts},
        .b = {b, device, b_shifts},
        .finish = output_of<A, decltype(Gemm::Arguments::finish)>(problem, device),
        .schedule = {static_cast<int>(problem.m()), static_cast<int>(problem.n()), static_cast<int>(problem.k()),
                     spread.resident_blocks, problem.batch},
        .handover = Handover<typename Gemm::Sum>(handover)};
    // Groups begin on any row.
    if (problem.batch.group_ends == nullptr) arguments.a.skip_missing_rows(a, device, a_shifts);
    arguments.b.skip_missing_rows(b, device, b_shifts);
    arguments.a.is_read_once = spread.reads_a_once;
    arguments.b.is_read_once = spread.reads_b_once;
    if (spread.sharers > 0) arguments.schedule.share_last_wave(spread.sharers, spread.head_start);
    return Launch(kernel, arguments.schedule.grid(), arguments);
  };
  return {dtype_of<A>,
          dtype_of<B>,
          Gemm::shape,
          &kernel,
          Gemm::cluster * Gemm::consumer_warps * Handover<typename Gemm::Sum>::slot_bytes,
          launch};
}

#define TEGULA_LIST(name, ...) persistent_instance<__VA_ARGS__, name>(),
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
