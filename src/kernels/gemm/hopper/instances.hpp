// What the files of Hopper's instances share.
#pragma once

#include "kernels/gemm/persistent/instances.hpp"
#include "tegula/gemm/specialized.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class A, GemmConfig config, class B = A>
using LinearGemm = SpecializedGemm<A, config, typename EpilogueFor<A, config>::type, B>;

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
