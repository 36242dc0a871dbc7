// The descriptors of tcgen05, against those in the PTX that Triton 3.6 emits for sm_100 and a tile of 128 by 256.

#include <gtest/gtest.h>

#include "tegula/layout/instruction_descriptor.hpp"
#include "tegula/layout/matrix_descriptor.hpp"

namespace tegula::detail {
namespace {

using Instruction = InstructionDescriptor;

TEST(InstructionDescriptor, IsTritonsForEachKind) {
  using enum TensorKind;
  constexpr unsigned e2m1 = Instruction::packed_e2m1;
  for (const auto& [form, bits] : std::initializer_list<std::pair<Instruction, std::uint32_t>>{
           {{f16, 256, Instruction::bf16, Instruction::bf16}, 0x8400490},
           {{f16, 256, Instruction::bf16, Instruction::bf16, true, true}, 0x8418490},
           {{f16, 256, Instruction::f16, Instruction::f16, false, true}, 0x8410010},
           {{f8f6f4, 256, Instruction::e4m3, Instruction::e4m3}, 0x8400010},
           {{f8f6f4, 256, Instruction::e5m2, Instruction::e5m2}, 0x8400490},
           {{mxf8f6f4, 256, Instruction::e4m3, Instruction::e5m2}, 0x8c00400},
           {{mxf8f6f4, 256, Instruction::e4m3, Instruction::e5m2, false, false, 1}, 0x28c00410},
           {{mxf8f6f4, 256, Instruction::e4m3, Instruction::e5m2, false, false, 3}, 0x68c00430},
           {{mxf4, 256, e2m1, e2m1}, 0x8c00480},
           {{mxf4, 256, e2m1, e2m1, false, false, 2}, 0x48c004a0},
           {{mxf4nvf4, 256, e2m1, e2m1}, 0x8400480},
           // Triton does not use this kind. These are the bit fields of CUTLASS 4.2's InstrDescriptor.
           {{i8, 256, Instruction::s8, Instruction::s8}, 2 << 4 | 1 << 7 | 1 << 10 | 32 << 17 | 8 << 24}}) {
    EXPECT_EQ(form.encode(), bits);
    EXPECT_EQ(Instruction::decode(form.kind, bits).encode(), bits);
  }
}

TEST(MatrixDescriptor, IsTritonsForOperandsAndScales) {
  const std::uint64_t along_k = MatrixDescriptor{0, 0, 1024, 128}.encode_for_tensor_memory();
  const std::uint64_t across_k = MatrixDescriptor{0, 64 * 128, 1024, 128}.encode_for_tensor_memory();
  EXPECT_EQ(along_k, 0x4000404000000000);
  EXPECT_EQ(MatrixDescriptor::advance(along_k, 3 * 32), 0x4000404000000006);
  EXPECT_EQ(MatrixDescriptor::advance(across_k, 3 * 16 * 128), 0x4000404002000180);
  EXPECT_EQ((MatrixDescriptor{2 * 512, 0, 128}.encode_for_tensor_memory()), 0x400800000040);
}

}  // namespace
}  // namespace tegula::detail
