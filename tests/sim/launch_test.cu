// The bounds on a launch.

#include "tegula/tile.hpp"

#if !TEGULA_ON_GPU
#include <cstdlib>
#include <optional>

#include "sim/sketch.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace sketches {
namespace {

TEST(Launch, RefusesAGridThatNoGpuTakes) {
  for (const Grid grid : {Grid{1U << 31U}, Grid{1, 65536}, Grid{1, 1, 65536}})
    EXPECT_THAT(verdict<1>([] {}, grid), HasSubstr("the most is 2147483647 along x, and 65535 along y and z"));
  EXPECT_EQ(verdict<1>([] {}, {0, 65535, 65535}), passes);
  EXPECT_EQ(verdict<1>([] {}, {2147483647, 0}), passes);
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs
/// With no time at all, a launch is stopped when the simulator first looks at its watch.
class Deadline : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* set = std::getenv(variable)) before_ = set;
    setenv(variable, "0", 1);
  }
  void TearDown() override { before_ ? setenv(variable, before_->c_str(), 1) : unsetenv(variable); }

  static constexpr const char* variable = "TEGULA_SIM_SECONDS";

 private:
  std::optional<std::string> before_;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(Deadline, StopsASpinOnAnAtomicAndSaysWhereTheThreadsAre) {
  const Zeros<int> flag(1, 1);
  const std::string report = verdict<2>([&] {
    if (Warp::index() == 0) {
      while (atomic_add(flag.view().data, 0) == 0) {
      }
    }
    sync_block();
  });
  EXPECT_THAT(report, HasSubstr("sketch has not ended after 0 s; if it needs longer, raise TEGULA_SIM_SECONDS"));
  EXPECT_THAT(report, ContainsRegex(line + ": runs .block 0,0,0, warp 0"));
  EXPECT_THAT(report, ContainsRegex(line + ": waits for its block .block 0,0,0, warp 1"));
}

TEST_F(Deadline, StopsASpinOnALoad) {
  const Zeros<int> flag(1, 1);
  EXPECT_THAT(verdict<1>([&] {
                while (load_element(flag.view(), {}) == 0) {
                }
              }),
              ContainsRegex("has not ended .*" + line + ": runs"));
}

TEST(Launch, LetsASpinThatEndsRun) {
  const Zeros<int> count(1, 1);
  EXPECT_EQ(verdict<1>([&] {
              while (atomic_add(count.view().data, 1) < 100000) {
              }
            }),
            passes);
}

}  // namespace
}  // namespace sketches
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
#endif
