#include "fft/rebuilding.hpp"

#include "support/devices.hpp"
#include "timing/product.hpp"

namespace tegula::test {
namespace {

using Rebuilding = OnDevice;

TEST_P(Rebuilding, EachWayGivesTheTheoremsSum) {
  for (bench::RebuildingWay way : bench::rebuilding_ways()) {
    EXPECT_NO_THROW(bench::check_rebuilding(way, device(), {})) << way.name;
    way.scale *= 1 + 0x1p-45;
    EXPECT_THROW(bench::check_rebuilding(way, device(), {}), timing::WrongResult) << way.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Bench, Rebuilding, testing::Values(Device::sim(Target::sm80), Device::cuda()), device_label);

}  // namespace
}  // namespace tegula::test
