// Every operation through the HIP back end, where the stand-in's memory can be filled and counted.

#include "runtime/operations.hpp"

#include "hip/stand_in/machine.hpp"

namespace tegula::test {
namespace {

/// Leaves a GPU of the stand-in only `room` bytes, without taking the host's.
class Crowd {
 public:
  Crowd(Device device, std::size_t room) : taken_(&stand_in::machine().gpus[device.index()].chip.allocations) {
    (*taken_)[nowhere] = stand_in::memory_bytes - room;
  }
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;
  ~Crowd() { taken_->erase(nowhere); }

  [[nodiscard]] bool is_alone() const { return taken_->size() == 1; }

 private:
  static constexpr std::uintptr_t nowhere = std::uintptr_t{1} << 60U;
  decltype(sim::Chip::allocations)* taken_;
};

/// As the room grows, the failure moves through the copies of the operands to the workspace.
TEST_P(EveryOperation, SentToAFullGpuFailsAndKeepsNoMemoryUntilThereIsRoom) {
  const Call untroubled(operation(), {}, 0);
  untroubled.run({.device = device()});
  synchronize(device());
  const Call call(operation(), {}, 0);
  for (std::size_t room = 0;; room += room / 2 + 16) {
    const Crowd crowd(device(), room);
    try {
      call.run({.device = device()});
      EXPECT_GT(room, 0);
      break;
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), Error::Kind::memory) << error.what();
    }
    synchronize(device());
    ASSERT_TRUE(crowd.is_alone()) << "with " << room << " bytes of room";
    ASSERT_EQ(stand_in::hipGetLastError(), stand_in::Status::success) << "a framework would take this for its own";
  }
  EXPECT_TRUE(call.bits() == untroubled.bits());
}

INSTANTIATE_TEST_SUITE_P(StandIn, EveryOperation, EveryOperation::in({{Device::hip(1), new_hip_stream}}),
                         EveryOperation::label);

}  // namespace
}  // namespace tegula::test
