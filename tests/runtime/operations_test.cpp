#include "runtime/operations.hpp"

#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "runtime/backend.hpp"

namespace tegula::test {
namespace {

TEST_P(EveryOperation, GivesEightThreadsOnTheirOwnStreamsTheBitsOfOneAlone) {
  constexpr int threads = 8;
  constexpr int seeds = 3;
  const int rounds = device().kind() == Device::Kind::cuda || device() == Device::cpu() ? 20 : 1;
  std::vector<Call> calls;
  std::vector<std::shared_ptr<void>> streams;
  for (int i = 0; i < threads; ++i) {
    calls.emplace_back(operation(), device(), i % seeds);
    streams.push_back(new_stream());
  }
  // The threads come first, so that they also race to plan the call and to load its code.
  std::latch start(threads);
  std::vector<std::future<std::string>> found(threads);
  for (int i = 0; i < threads; ++i) {
    found[i] = std::async(std::launch::async, [&, i] {
      const Stream stream{streams[i].get()};
      start.arrive_and_wait();
      for (int round = 0; round < rounds; ++round) calls[i].run({.stream = stream});
      return calls[i].bits(stream);
    });
  }
  for (const auto& one : found) one.wait();

  std::vector<std::string> alone;
  for (int seed = 0; seed < seeds; ++seed) {
    const Call call(operation(), device(), seed);
    call.run();
    alone.push_back(call.bits());
  }
  EXPECT_TRUE(alone[0] != alone[1]) << "the threads must have different results to get right";
  for (int i = 0; i < threads; ++i) EXPECT_TRUE(found[i].get() == alone[i % seeds]) << "thread " << i;
}

/// The device's own pool, but one request is for more than any device has. To fill a GPU would fail the tests beside
/// this one.
class RunsOut final : public Allocator {
 public:
  RunsOut(Device device, int granted) : pool_(&runtime::backend_of(device)), granted_(granted) {}

  void* allocate(std::size_t bytes, Stream stream) override {
    void* const memory = pool_->allocate(granted_-- == 0 ? std::size_t{1} << 42U : bytes, stream);
    ++held_;
    return memory;
  }

  void deallocate(void* memory, Stream stream) noexcept override {
    --held_;
    pool_->deallocate(memory, stream);
  }

  [[nodiscard]] bool has_run_out() const { return granted_ < 0; }
  [[nodiscard]] int held() const { return held_; }

 private:
  Allocator* pool_;
  int granted_;
  int held_ = 0;
};

TEST_P(EveryOperation, SurvivesRunningOutOfMemoryAtEachRequestForWorkspace) {
  const Call untroubled(operation(), device(), 0);
  untroubled.run();
  const auto own = new_stream();
  const Stream stream{own.get()};
  for (int granted = 0;; ++granted) {
    SCOPED_TRACE(detail::concat("after ", granted, " requests"));
    const Call call(operation(), device(), 0);
    RunsOut allocator(device(), granted);
    try {
      call.run({.stream = stream, .allocator = &allocator});
      EXPECT_FALSE(allocator.has_run_out()) << "the failure was hidden";
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::memory);
      EXPECT_THAT(error.what(), testing::HasSubstr("too little memory on " + device().name()));
      call.run({.stream = stream});
    }
    EXPECT_EQ(allocator.held(), 0);
    EXPECT_TRUE(call.bits(stream) == untroubled.bits());
    if (allocator.has_run_out()) continue;
    if (granted == 0) GTEST_SKIP() << "it takes no workspace here";
    break;
  }
}

}  // namespace
}  // namespace tegula::test
