#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/errors.hpp"
#include "tegula/tegula.hpp"

namespace tegula {
namespace {

using testing::HasSubstr;

TEST(Names, EveryDeviceParsesFromItsOwnName) {
  for (const Device device :
       {Device::cpu(), Device::cuda(0), Device::cuda(11), Device::hip(0), Device::hip(7), Device::sim(Target::sm90)}) {
    EXPECT_EQ(Device::parse(device.name()), device);
  }
  EXPECT_EQ(Device::parse("cuda"), Device::cuda(0));
  EXPECT_EQ(Device::parse("hip"), Device::hip(0));
  EXPECT_EQ(Device::hip(3).name(), "hip:3");
}

TEST(Names, AnUnknownDeviceIsNamedBesideTheKnownOnes) {
  for (const std::string name :
       {"gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999", "hip:", "hip0", "hip:-1", "sim", "sim:host", ""}) {
    EXPECT_THAT(test::error_of([&] { Device::parse(name); }),
                HasSubstr("'" + name + "'; the devices are cpu, cuda:N, hip:N"));
  }
}

TEST(Names, ATypeHasItsUsualSpellings) {
  for (const char* name : {"float16", "f16", "fp16"}) EXPECT_EQ(parse_dtype(name), DType::float16);
  for (const char* name : {"bfloat16", "bf16"}) EXPECT_EQ(parse_dtype(name), DType::bfloat16);
  for (const char* name : {"float8_e4m3fn", "e4m3"}) EXPECT_EQ(parse_dtype(name), DType::float8_e4m3fn);
  for (const char* name : {"int8", "i8"}) EXPECT_EQ(parse_dtype(name), DType::int8);
  EXPECT_EQ(test::error_of([] { parse_dtype("int3"); }),
            "unknown type 'int3'; the types are f16, bf16, f32, f64, e4m3, e5m2, i8, i32, i64, c64, c128, u8");
}

}  // namespace
}  // namespace tegula
