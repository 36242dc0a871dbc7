// Ordinary loads and stores, small asynchronous copies, and atomics.

#include "isa/probe.hpp"

#if !TEGULA_ON_GPU
#include "isa/compare.hpp"
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace twins {

// Each pass reads in another width than it wrote, so that a wrong order of words cannot undo itself.
struct Widths : Probe<64, 1024> {
  template <class In, class Out>
  static TEGULA_DEVICE void pass(const Buffers& io, unsigned section) {
    constexpr unsigned ins = Shared::bytes / sizeof(In);
    constexpr unsigned outs = Shared::bytes / sizeof(Out);
    for (unsigned i = place(); i < ins; i += threads)
      isa::store_shared(at((5 * i + 3) % ins * sizeof(In)), get<In>(io.in, section * ins + i), {});
    isa::sync_block({});
    for (unsigned i = place(); i < outs; i += threads)
      put(io.out, section * outs + i, isa::load_shared<Out>(at((3 * i + 1) % outs * sizeof(Out)), {}));
    isa::sync_block({});
  }

  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    pass<std::uint16_t, Word>(io, 0);
    pass<Word, isa::Run<Word, 2>>(io, 1);
    pass<isa::Run<Word, 2>, Chunk>(io, 2);
    pass<Chunk, std::uint8_t>(io, 3);
    pass<std::uint8_t, std::uint16_t>(io, 4);
  }
};

// Thread t copies t % 17 bytes in each of two groups, and all or none in a third, over other data. It reads each group
// as soon as it may.
struct SmallCopies : Probe<64, 3 * 1024> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    fill_shared(io.in, Shared::bytes);
    const auto chunk = [](unsigned group) { return group * threads + place(); };
    for (unsigned group = 0; group < 3; ++group) {
      const Word* from = io.in + Shared::bytes / 4 + 4 * chunk(group);
      if (group < 2) isa::copy_async(at(16 * chunk(group)), from, place() % 17, {});
      if (group == 2) isa::copy_async_if(place() % 3 != 0, at(16 * chunk(group)), from, {});
      isa::copy_commit({});
    }
    const auto show = [&](unsigned group) {
      put(io.out, chunk(group), isa::load_shared<Chunk>(at(16 * chunk(group)), {}));
    };
    isa::copy_wait<2>({});
    show(0);
    isa::copy_wait<1>({});
    show(1);
    isa::copy_wait<0>({});
    show(2);
  }
};

// The input begins with three counters. The blocks wait for each other, so they are few enough to be resident together.
struct Atomics : Probe<64> {
  static constexpr unsigned blocks = 3;
  static constexpr unsigned all = blocks * threads;

  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    int* tickets = reinterpret_cast<int*>(io.in);
    int* total = tickets + 1;
    int* arrived = tickets + 2;
    // Who draws which ticket is chance, but each is drawn once.
    const Word ticket = isa::atomic_add(tickets, 1, {});
    put(io.out, ticket % all, ticket);

    const Word mine = get(io.in, 3 + place());
    isa::atomic_add(total, static_cast<int>(mine), {});
    record(io, 1, mine);
    isa::release_add(arrived, 2, {});
    isa::acquire_at_least(arrived, 2 * all, {});
    record(io, 2, get(io.out, 2 * all - 1 - place()));
    record(io, 3, isa::atomic_add(total, 0, {}));
  }
};

// The input begins with a total of 64 bits.
struct MoreAtomics : Probe<64, 16> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    auto* total = reinterpret_cast<std::int64_t*>(io.in);
    if (place() == 0) isa::store_shared(at(0), Chunk{}, {});
    isa::sync_block({});
    const Word ticket = isa::atomic_add_shared(at(0), 1, {});
    put(io.out, ticket % threads, ticket);
    isa::atomic_add_shared(at(4), get(io.in, 2 + place()), {});
    isa::atomic_add(total, std::int64_t{get<int>(io.in, 2 + place())} * 4099, {});
    isa::sync_block({});
    record(io, 1, isa::load_shared<Word>(at(4), {}));
    record(io, 2, static_cast<Word>(isa::atomic_add(total, 0, {}) >> (place() % 2 * 32)));
  }
};

struct Zeros : Probe<64> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) { put(io.out, place(), Chunk{}); }
};

// The terms are subnormals and small integers, whose sums are the same in any order. The threads' runs overlap.
struct BulkAdds : Probe<64, 1024> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    const auto words = get<Chunk>(io.in, place());
    isa::Run<float, 4> terms{{std::bit_cast<float>(words.values[0] % 1000)}};
    for (int i = 1; i < 4; ++i) terms.values[i] = static_cast<float>(words.values[i] % 1000);
    isa::store_shared(at(16 * place()), terms, {});
    isa::fence_async_proxy({});
    isa::sync_block({});
    isa::bulk_add(reinterpret_cast<float*>(io.out) + 4 * (words.values[0] % 7), at(16 * (place() / 2)),
                  static_cast<int>(16 * (1 + place() % 32)), {});
    isa::bulk_commit({});
    isa::bulk_wait_read<0>({});
  }
};

TEGULA_KERNEL(probe_zeros, Zeros);
TEGULA_KERNEL(probe_bulk_adds, BulkAdds);
TEGULA_KERNEL(probe_more_atomics, MoreAtomics);
TEGULA_KERNEL(probe_widths, Widths);
TEGULA_KERNEL(probe_small_copies, SmallCopies);
TEGULA_KERNEL(probe_atomics, Atomics);

#if !TEGULA_ON_GPU
using MemoryTwins = Twins;

TEST_P(MemoryTwins, LoadAndStoreInEachWidth) {
  const Output output{
      {"2 bytes in, 4 out", "4 bytes in, 8 out", "8 bytes in, 16 out", "16 bytes in, 1 out", "1 byte in, 2 out"},
      Widths::Shared::bytes / 4};
  compare(random_words(output.words()), output, plainly(probe_widths));
}

TEST_P(MemoryTwins, CopyEveryNumberOfBytesAndClearTheRest) {
  const Output output{{"copy_async, copy_wait<2>", "copy_async, copy_wait<1>", "copy_async_if, copy_wait<0>"},
                      4 * SmallCopies::threads};
  compare(random_words(2 * output.words()), output, plainly(probe_small_copies));
}

TEST_P(MemoryTwins, AddAtomicallyAndSignalAcrossBlocks) {
  Words in = random_words(3 + Atomics::all);
  std::fill_n(in.begin(), 3, 0);
  compare(in,
          {{"atomic_add, tickets", "store_global", "release_add, acquire_at_least", "atomic_add, total"}, Atomics::all},
          plainly(probe_atomics, {Atomics::blocks}));
}

TEST_P(MemoryTwins, AddAtomicallyInSharedMemoryAndIn64Bits) {
  compare(random_words(2 + MoreAtomics::threads),
          {{"atomic_add_shared, tickets", "atomic_add_shared, total", "atomic_add, 64 bits"}, MoreAtomics::threads},
          plainly(probe_more_atomics));
}

TEST_P(MemoryTwins, AddRunsOfFloatsAtomically) {
  const Words in = random_words(4 * BulkAdds::threads);
  std::vector<float> wanted(in.size());
  for (unsigned thread = 0; thread < BulkAdds::threads; ++thread) {
    for (unsigned i = 0; i < 4 * (1 + thread % 32); ++i) {
      const Word term = in[thread / 2 * 4 + i] % 1000;
      wanted[4 * (in[4 * thread] % 7) + i] += i % 4 == 0 ? std::bit_cast<float>(term) : static_cast<float>(term);
    }
  }
  const auto start = [](const Buffers& io, Device device) {
    plainly(probe_zeros)(io, device);
    plainly(probe_bulk_adds)(io, device);
  };
  EXPECT_EQ(bits_as<float>(compare(in, {{"bulk_add"}, in.size()}, start)), wanted);
}

INSTANTIATE_TEST_SUITE_P(Isa, MemoryTwins, both_devices(), device_label);
#endif

}  // namespace twins
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
