#include "kernels/each.hpp"
#include "kernels/quantized/conversion/device_machine.hpp"
#include "kernels/quantized/conversion/scale_stages.hpp"
#include "kernels/quantized/conversion/stages.hpp"
#include "kernels/quantized/conversion/value_stages.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// They wait for memory, so they want many warps.
template <template <class> class Stage>
using OnDevice = Each<Stage<DeviceMachine>, 4>;

TEGULA_KERNEL(quantize_blocks, OnDevice<quantized::Quantize>);
TEGULA_KERNEL(dequantize_pieces, OnDevice<quantized::Dequantize>);
TEGULA_KERNEL(recast_pieces, OnDevice<quantized::Recast>);
TEGULA_KERNEL(survey_pieces, OnDevice<quantized::Survey>);
TEGULA_KERNEL(gather_largest, OnDevice<quantized::Gather>);
TEGULA_KERNEL(relay_scales, OnDevice<quantized::Relay>);
TEGULA_KERNEL(finish_quantized_groups, OnDevice<quantized::FinishGroups>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
quantized::Stages quantized_stages<isa::Facts::id>() {
  return {&quantize_blocks, &dequantize_pieces, &recast_pieces,          &survey_pieces,
          &gather_largest,  &relay_scales,      &finish_quantized_groups};
}
#endif

}  // namespace tegula::kernels
