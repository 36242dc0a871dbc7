// The devices whose streams need no toolkit to make.

#include "runtime/operations.hpp"

namespace tegula::test {
namespace {

INSTANTIATE_TEST_SUITE_P(
    Runtime, EveryOperation,
    EveryOperation::in({{Device::cpu()}, {Device::sim(Target::sm90)}, {Device::hip(), new_hip_stream}}),
    EveryOperation::label);

}  // namespace
}  // namespace tegula::test
