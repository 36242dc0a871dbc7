// Who a thread is, and how threads wait for each other.

#include "isa/probe.hpp"
#include "tegula/isa/lanes.hpp"
#include "tegula/isa/streaming.hpp"

#if !TEGULA_ON_GPU
#include "isa/compare.hpp"
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace twins {

struct Indices : Probe<96> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    record(io, 0, isa::thread_index());
    record(io, 1, digits(isa::block_index()));
    record(io, 2, digits(isa::grid_size()));
    record(io, 3, isa::uniform(get(io.in, place() / 32), {}));
  }

  static TEGULA_DEVICE Word digits(Grid grid) { return grid.x | grid.y << 8U | grid.z << 16U; }
};

// The manual does not say which lane is elected, so this counts them.
struct Election : Probe<64> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    const bool first = isa::elect_lane({});
    Word elected = first ? 1 : 0;
    for (unsigned lanes = 1; lanes < 32; lanes *= 2) elected += isa::shuffle_xor(elected, lanes, {});
    record(io, 0, elected);
    record(io, 1, isa::elect_lane({}) == first ? 1 : 0);
  }
};

// It holds in no lane of the first warp, and in one lane of each of the others.
struct Votes : Probe<128> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    record(io, 0, isa::any_lane(place() == 32 || place() == 81 || place() == 127, {}) ? 1 : 0);
  }
};

struct Shuffles : Probe<64> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    for (unsigned lanes = 0; lanes < 32; ++lanes) {
      const unsigned index = lanes * threads + place();
      put(io.out, index, isa::shuffle_xor(get<double>(io.in, index), lanes, {}));
      put(io.out, 64 * threads + index, isa::shuffle_xor(get<float>(io.in, index), lanes, {}));
      put(io.out, 96 * threads + index, isa::shuffle_xor(get(io.in, index), lanes, {}));
    }
  }
};

struct Gathers : Probe<64> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    isa::prefetch(io.in + threads + place(), {});
    isa::prefetch_early(io.in + place());
    const Word mine = isa::load_once(io.in + place(), {});
    record(io, 0, mine);
    record(io, 1, isa::shuffle(mine, get(io.in, threads + place()), {}));
    record(io, 2, isa::most_in_warp(mine, {}));
  }
};

// Each barrier passes a word to the far end of the threads that it joins.
struct Meetings : Probe<256, 3 * 1024> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    const unsigned thread = isa::thread_index();
    const int group = static_cast<int>(thread / 128);
    const auto offer = [&](unsigned round) {
      isa::store_shared(at(1024 * round + 4 * thread), get(io.in, 1 + round * threads + thread), {});
    };
    const auto take = [&](unsigned round, unsigned among) {
      record(io, round, isa::load_shared<Word>(at(1024 * round + 4 * (thread ^ (among - 1))), {}));
    };
    offer(0);
    isa::sync_warp({});
    take(0, 32);
    offer(1);
    isa::sync_named(1 + group, 128, {});
    take(1, 128);
    offer(2);
    isa::sync_block({});
    take(2, 256);

    // The second group counts before the first looks. Pacing orders no memory, so each group has a barrier for that.
    int* counter = reinterpret_cast<int*>(io.in);
    if (group == 1) {
      isa::atomic_add(counter, 1, {});
      isa::sync_named(2, 128, {});
      isa::pace<false>(15, threads, {});
      record(io, 3, 0);
    } else {
      isa::pace<true>(15, threads, {});
      isa::sync_named(1, 128, {});
      record(io, 3, isa::atomic_add(counter, 0, {}));
    }
  }
};

// 384 threads start with 168 registers each, and 40 + 232 + 232 is three times that.
struct RegisterPool : Probe<384> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    const Word kept = get(io.in, place());
    if (isa::uniform(isa::thread_index() / 128, {}) == 0) {
      isa::shrink_registers<40>();
      record(io, 0, kept);
    } else {
      isa::grow_registers<232>();
      record(io, 0, ~kept);
    }
  }
};

// Each launch admits the next at once, and then reads what the far end of the one before wrote.
struct EarlyStart : Probe<64> {
  static constexpr bool starts_early = true;

  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    isa::admit_next_launch();
    isa::wait_for_earlier_launches({});
    record(io, 0, 3 * get(io.in, isa::grid_size().x * threads - 1 - place()) + 1);
  }
};

// The twin's clock is no GPU's, but by both it takes longer when all the lanes want one bank.
struct Clock : Probe<32, 4096> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    const auto time = [](unsigned stride) {
      const Word start = isa::cycles();
      isa::sync_block({});
      for (int i = 0; i < 256; ++i)
        isa::touch_shared<tegula::detail::SharedUse::read, 4>(at(stride * isa::thread_index()), {});
      isa::sync_block({});
      const Word end = isa::cycles();
      isa::sync_block({});
      return end - start;
    };
    const Word spread = time(4);
    record(io, 0, time(128) > spread ? 1 : 0);
  }
};

TEGULA_KERNEL(probe_clock, Clock);
TEGULA_KERNEL(probe_indices, Indices);
TEGULA_KERNEL(probe_election, Election);
TEGULA_KERNEL(probe_votes, Votes);
TEGULA_KERNEL(probe_shuffles, Shuffles);
TEGULA_KERNEL(probe_gathers, Gathers);
TEGULA_KERNEL(probe_meetings, Meetings);
TEGULA_KERNEL(probe_register_pool, RegisterPool);
TEGULA_KERNEL(probe_early_start, EarlyStart);

#if !TEGULA_ON_GPU
using ThreadTwins = Twins;

TEST_P(ThreadTwins, KnowTheirPlaceInTheGrid) {
  compare(random_words(3 * 24), {{"thread_index", "block_index", "grid_size", "uniform"}, 24 * Indices::threads},
          plainly(probe_indices, {4, 3, 2}));
}

TEST_P(ThreadTwins, ElectOneLaneAndAlwaysTheSame) {
  const Output output{{"elect_lane, lanes elected", "elect_lane, the same again"}, Election::threads};
  EXPECT_EQ(compare({0}, output, plainly(probe_election)), Words(output.words(), 1));
}

TEST_P(ThreadTwins, FindWhatHoldsInAnyLaneOfAWarp) {
  Words wanted(Votes::threads, 1);
  std::fill_n(wanted.begin(), 32, 0);
  EXPECT_EQ(compare({0}, {{"any_lane"}, Votes::threads}, plainly(probe_votes)), wanted);
}

TEST_P(ThreadTwins, CountTheCyclesOfConflicts) {
  const Output output{{"cycles, touch_shared"}, Clock::threads};
  EXPECT_EQ(compare({0}, output, plainly(probe_clock)), Words(output.words(), 1));
}

TEST_P(ThreadTwins, ShuffleByEveryMask) {
  const Output output{{"shuffle_xor<double> by 0 to 15", "shuffle_xor<double> by 16 to 31", "shuffle_xor<float>",
                       "shuffle_xor<unsigned>"},
                      32 * Shuffles::threads};
  compare(random_words(64 * Shuffles::threads), output, plainly(probe_shuffles));
}

TEST_P(ThreadTwins, ReadAnyLaneAndFindTheLargest) {
  const Words words = random_words(2 * Gathers::threads);
  const Words got =
      compare(words, {{"load_once", "shuffle", "most_in_warp"}, Gathers::threads}, plainly(probe_gathers));
  EXPECT_EQ(got[Gathers::threads], words[words[Gathers::threads] % 32]);
  EXPECT_EQ(got.back(), *std::max_element(words.begin() + 32, words.begin() + 64));
}

TEST_P(ThreadTwins, MeetAtBarriers) {
  compare(random_words(1 + 3 * Meetings::threads),
          {{"sync_warp", "sync_named", "sync_block", "pace"}, Meetings::threads}, plainly(probe_meetings));
}

TEST_P(ThreadTwins, KeepTheirValuesWhileRegistersChangeHands) {
  compare(random_words(RegisterPool::threads),
          {{"shrink_registers", "grow_registers, group 1", "grow_registers, group 2"}, 128},
          plainly(probe_register_pool));
}

TEST_P(ThreadTwins, SeeEarlierLaunchesAfterAnEarlyStart) {
  constexpr int launches = 16;
  constexpr int words = 4 * EarlyStart::threads;
  compare(random_words(words), {{"wait_for_earlier_launches"}, launches * words}, [](Buffers io, Device on) {
    for (int i = 0; i < launches; ++i, io = {io.out, io.out + words}) launch({probe_early_start, {4}, io}, on);
  });
}

INSTANTIATE_TEST_SUITE_P(Isa, ThreadTwins, both_devices(), device_label);
#endif

}  // namespace twins
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
