#pragma once

#include "kernels/quantized/conversion/launches.hpp"

namespace tegula::cpu {

quantized::Route quantized_route();

}  // namespace tegula::cpu
