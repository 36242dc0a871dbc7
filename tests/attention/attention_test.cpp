// Every kernel of attention, on every device that has it.

#include <algorithm>
#include <cmath>
#include <random>

#include "conformance/attention/cases.hpp"
#include "ops/attention.hpp"
#include "support/devices.hpp"
#include "support/dropping.hpp"

namespace tegula::test {
namespace {

using namespace conformance;

class Attention : public OnDevice {
 protected:
  static AttentionCase random_case(unsigned seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
    const int longest = device().is_gpu() ? 700 : device() == Device::cpu() ? 260 : 140;
    AttentionCase spec{.name = detail::concat("seed ", seed),
                       .dtype = up_to(2) == 1 ? DType::float16 : DType::bfloat16,
                       .entries = up_to(2),
                       .key_heads = up_to(2)};
    spec.heads = spec.key_heads * up_to(3);
    spec.queries = up_to(up_to(longest));
    spec.keys = up_to(longest);
    spec.size = 8 * up_to(up_to(32));
    if (device() == Device::cpu() && seed % 2 == 0) spec.dtype = DType::float32, spec.size = up_to(600);
    spec.causal = up_to(3) > 1;
    if (spec.causal && up_to(2) == 1) spec.window = up_to(spec.keys);
    for (int entry = 0; entry < spec.entries && seed % 3 != 0; ++entry) {
      spec.starts.push_back(up_to(up_to(spec.keys)) - 1);
      spec.lengths.push_back(up_to(spec.keys - spec.starts.back()));
    }
    spec.has_sinks = up_to(2) == 1;
    if (seed % 4 == 1) spec.scale = up_to(12) / std::sqrt(spec.size);
    spec.lay = static_cast<Lay>(up_to(3) - 1);
    return spec;
  }
};

TEST_P(Attention, ForwardIsRightByEveryKernel) {
  ASSERT_FALSE(forward_kernels({}, device()).empty());
  for (const AttentionCase& spec : attention_cases()) EXPECT_EQ(forward_fault_of(spec, device()), std::nullopt);
}

TEST_P(Attention, BackwardIsRightByEveryKernel) {
  ASSERT_FALSE(backward_kernels({}, device()).empty());
  for (const AttentionCase& spec : attention_cases()) EXPECT_EQ(backward_fault_of(spec, device()), std::nullopt);
}

TEST_P(Attention, IsRightOnRandomProblems) {
  for (unsigned seed = 0; seed < (device().is_gpu() ? 30 : device() == Device::cpu() ? 8 : 3); ++seed) {
    const AttentionCase spec = random_case(seed + 100 * device().index());
    EXPECT_EQ(forward_fault_of(spec, device()), std::nullopt);
    EXPECT_EQ(backward_fault_of(spec, device()), std::nullopt);
  }
}

TEST_P(Attention, WritesEveryRowOfManyTiles) {
  // In the simulator too, a block takes pairs of tiles, and one tile is left over.
  const bool is_simulated = device().kind() == Device::Kind::sim;
  for (const bool causal : {false, true}) {
    const AttentionCase spec =
        is_simulated ? AttentionCase{.heads = 3, .queries = 390, .keys = causal ? 390 : 9, .size = 8, .causal = causal}
                     : AttentionCase{.entries = 2,
                                     .heads = 8,
                                     .key_heads = 8,
                                     .queries = 1024,
                                     .keys = device().is_gpu() ? 1024 : 70,
                                     .causal = causal};
    Attended one(spec, device());
    one.options.batch_invariant = is_simulated;
    one.forward();
    EXPECT_EQ(one.forward_fault(), std::nullopt);
  }
}

void expect_decoding_agrees_with_prefill(DType dtype, double scale, Device device) {
  const AttentionCase whole{.dtype = dtype,
                            .entries = 2,
                            .heads = 2,
                            .queries = 140,
                            .keys = 300,
                            .causal = true,
                            .window = 200,
                            .scale = scale,
                            .starts = {0, 13},
                            .lengths = {20, 270}};
  Attended prefill(whole, device);
  prefill.options.batch_invariant = true;
  prefill.forward();
  ASSERT_EQ(prefill.forward_fault(), std::nullopt);

  // The second entry alone, as it was when each of these queries was decoded, in a smaller cache at odd strides.
  for (const int query : {0, 77, 139}) {
    const int keys = 270 - 139 + query;
    Attended decode(
        {.dtype = dtype, .heads = 2, .keys = keys, .causal = true, .window = 200, .scale = scale, .lay = Lay::awkward},
        device);
    for (int col = 0; col < 64; ++col) {
      for (const int head : {0, 1}) decode.q.at(0, head, 0, col) = prefill.q.at(1, head, query, col);
      for (int key = 0; key < keys; ++key) {
        decode.k.at(0, 0, key, col) = prefill.k.at(1, 0, 13 + key, col);
        decode.v.at(0, 0, key, col) = prefill.v.at(1, 0, 13 + key, col);
      }
    }
    for (HeadArray* array : {&decode.q, &decode.k, &decode.v}) array->send();
    decode.options.batch_invariant = true;
    decode.forward();
    ASSERT_EQ(decode.forward_fault(), std::nullopt);
    for (const int head : {0, 1}) {
      EXPECT_EQ(decode.lse.at(0, head, 0), prefill.lse.at(1, head, query));
      for (int col = 0; col < 64; ++col) ASSERT_EQ(decode.out.at(0, head, 0, col), prefill.out.at(1, head, query, col));
    }
  }
}

TEST_P(Attention, GivesARowTheSameBitsInAnyCompanyWhenBatchInvariant) {
  expect_decoding_agrees_with_prefill(DType::bfloat16, 0.125, device());
  // Here some rows of a warp raise their tops at a step, and others do not.
  expect_decoding_agrees_with_prefill(DType::float16, 0.5, device());
}

TEST_P(Attention, GivesTheSameGradientsEachTimeWhenDeterministic) {
  const AttentionCase spec{.heads = 2, .queries = device().is_gpu() ? 600 : 20, .keys = device().is_gpu() ? 3000 : 390};
  for (const std::string& kernel : backward_kernels(spec, device(), true)) {
    std::vector<std::vector<double>> runs;
    for (const std::uint64_t seed : {1, 2}) {
      const Simulation interleaving({.seed = seed});
      Attended one(spec, device());
      one.forward_on_host();
      one.options.deterministic = true;
      one.backward(kernel);
      runs.emplace_back();
      for (HeadArray* array : {&one.grad_q, &one.grad_k, &one.grad_v}) {
        array->fetch();
        runs.back().insert(runs.back().end(), &array->at(0, 0, 0),
                           &array->at(0, 0, 0) + element_count(array->view().shape));
      }
    }
    EXPECT_TRUE(runs[0] == runs[1]) << kernel;
  }
}

void expect_only_the_last_entry_is_sound(const AttentionCase& spec, Device device) {
  const auto expect_spoilt = [&](HeadArray& array, const std::string& kernel) {
    EXPECT_TRUE(array.fetch());
    for (int entry = 0; entry < spec.entries; ++entry)
      EXPECT_EQ(std::isnan(array.at(entry, 0, 1, 0)), entry < spec.entries - 1) << kernel;
  };
  // The results begin as NaN, which would hide one that is not written.
  const auto cleared = [&] {
    Attended one(spec, device);
    for (HeadArray* array : {&one.out, &one.lse, &one.grad_q, &one.grad_k, &one.grad_v}) {
      std::fill_n(&array->at(0, 0, 0), element_count(array->view().shape), 0.0);
      array->send();
    }
    return one;
  };
  for (const std::string& kernel : forward_kernels(spec, device)) {
    Attended one = cleared();
    one.forward(kernel);
    for (HeadArray* array : {&one.out, &one.lse}) expect_spoilt(*array, kernel);
  }
  for (const std::string& kernel : backward_kernels(spec, device)) {
    Attended one = cleared();
    one.backward(kernel);
    for (HeadArray* array : {&one.grad_q, &one.grad_k, &one.grad_v}) expect_spoilt(*array, kernel);
  }
}

const AttentionCase faulty_in_slices{.entries = 2, .queries = 2, .keys = 2000, .size = 72, .lengths = {2001, 150}};
const AttentionCase faulty_in_shares{
    .entries = 2, .heads = 6, .queries = 260, .keys = 9, .size = 8, .lengths = {10, 7}};

TEST_P(Attention, SpoilsOnlyAnEntryWhoseKeysPassTheCache) {
  if (device() == Device::cpu()) GTEST_SKIP() << "indices on the CPU are always checked";
  const AttentionCase whole{
      .entries = 4, .queries = 2, .keys = 600, .size = 8, .starts = {-1, 1, 590, 5}, .lengths = {3, 1LL << 40, 11, 9}};
  for (const AttentionCase& spec : {whole, faulty_in_slices, faulty_in_shares})
    expect_only_the_last_entry_is_sound(spec, device());
}

TEST(AttentionCases, ReachHoppersSlicesAndShares) {
  const auto named = [](const std::string& name) {
    const std::vector<AttentionCase> all = attention_cases();
    return all.at(std::ranges::find(all, name, &AttentionCase::name) - all.begin());
  };
  const Device hopper = Device::sim(Target::sm90);
  for (const AttentionCase& spec : {named("a chunk of queries and a long cache"), faulty_in_slices}) {
    Attended one(spec, hopper);
    one.options.kernel = "attention_hopper";
    EXPECT_GT(explain_attention(one.q.view(), one.k.view(), one.v.view(), one.out.view(), one.options).workspace_bytes,
              0)
        << spec;
  }
  const auto workspace = [&](const AttentionCase& spec) {
    Attended one(spec, hopper);
    one.options.kernel = "attention_hopper_backward";
    return ops::explain_attention_backward(one.q.view(), one.k.view(), one.v.view(), one.results(), one.gradients(),
                                           one.options)
        .workspace_bytes;
  };
  for (const AttentionCase& spec : {named("many heads and few keys"), faulty_in_shares}) {
    AttentionCase ungrouped = spec;
    ungrouped.key_heads = spec.heads;
    EXPECT_GT(workspace(spec), workspace(ungrouped)) << spec;
  }
}

INSTANTIATE_TEST_SUITE_P(Heads, Attention,
                         testing::Values(Device::cpu(), Device::sim(Target::sm80), Device::sim(Target::sm90),
                                         Device::sim(Target::gfx942), Device::sim(Target::gfx950), Device::cuda(),
                                         Device::hip()),
                         device_label);

using AttentionSynchronisations = Attention;

TEST_P(AttentionSynchronisations, EachIsNeeded) {
  Dropping dropping;
  const auto add = [&](const AttentionCase& spec, const std::string& kernel, bool is_backward) {
    const auto run = [=] {
      Attended one(spec, device());
      if (is_backward) one.forward_on_host();
      is_backward ? one.backward(kernel) : one.forward(kernel);
      return one;
    };
    const Simulation whole;
    run();
    dropping.add(whole, {run, [=] { return testing::AssertionResult(!run().forward_fault()); }});
  };
  const bool is_hopper = device() == Device::sim(Target::sm90);
  const AttentionCase forward{.queries = 2, .keys = 400, .size = 72};
  for (const std::string& kernel : forward_kernels(forward, device())) add(forward, kernel, false);
  if (is_hopper) {
    // A block takes more tiles than it has stages of queries, or of keys; and with no keys, its producer runs far
    // ahead.
    add({.entries = 5, .size = 256}, "attention_hopper", false);
    add({.entries = 9, .keys = 190, .size = 72}, "attention_hopper", false);
    for (const bool is_backward : {false, true}) {
      const std::string kernel = is_backward ? "attention_hopper_backward" : "attention_hopper";
      for (const auto& [entries, length] : {std::pair{9, 1}, {24, 0}})
        add({.entries = entries, .keys = 2, .size = 8, .lengths = std::vector<std::int64_t>(entries, length)}, kernel,
            is_backward);
    }
  }
  const AttentionCase backward{
      .queries = is_hopper ? 200 : 70, .keys = is_hopper ? 260 : 70, .size = 72, .has_sinks = true};
  for (const std::string& kernel : backward_kernels(backward, device())) add(backward, kernel, true);
  if (!is_hopper) return dropping.expect_each_is_needed();
  // The tiles bring these with them: the fence of a product straight after another, the wait for keys that are let by,
  // and the barriers of a mailbox and of `store_wait` beside those that the result's staging has.
  dropping.expect_each_is_needed({{"wgmma fence", 3}, {"mbarrier wait", 1}, {"warp barrier", 2}});
}

using AttentionBanks = Attention;

TEST_P(AttentionBanks, HaveNoConflictInAMainLoop) {
  for (const int size : {64, 128, 256}) {
    const AttentionCase spec{.queries = 2, .keys = 70, .size = size};
    const auto expect_none = [&](const std::string& kernel, const auto& run) {
      const Simulation simulation;
      run();
      EXPECT_FALSE(simulation.report.banks.empty());
      for (const auto& [where, banks] : simulation.report.banks) {
        // On AMD the staging of the results has some.
        if (detail::is_cdna(static_cast<Target>(device().index())) && where.file.ends_with("heads.hpp")) continue;
        EXPECT_EQ(banks.conflicts, 0) << kernel << ' ' << size << " at " << where.file << ':' << where.line;
      }
    };
    Attended one(spec, device());
    for (const std::string& kernel : forward_kernels(spec, device())) expect_none(kernel, [&] { one.forward(kernel); });
    for (const std::string& kernel : backward_kernels(spec, device()))
      expect_none(kernel, [&] { one.backward(kernel); });
  }
}

INSTANTIATE_TEST_SUITE_P(Heads, AttentionBanks,
                         testing::Values(Device::sim(Target::sm80), Device::sim(Target::sm90),
                                         Device::sim(Target::gfx942), Device::sim(Target::gfx950)),
                         device_label);

INSTANTIATE_TEST_SUITE_P(Heads, AttentionSynchronisations,
                         testing::Values(Device::sim(Target::sm80), Device::sim(Target::sm90),
                                         Device::sim(Target::gfx950)),
                         device_label);

}  // namespace
}  // namespace tegula::test
