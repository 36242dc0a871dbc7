#pragma once

#include <type_traits>

#include "tegula/gemm/specialized.hpp"
#include "tegula/gemm/tensor_gemm.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// For a file that is built for both Hopper and Blackwell.
template <class A, GemmConfig config, class Epilogue>
using PersistentLoop = std::conditional_t<isa::Facts::has_tensor_memory, TensorGemm<A, config, Epilogue>,
                                          SpecializedGemm<A, config, Epilogue>>;

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
