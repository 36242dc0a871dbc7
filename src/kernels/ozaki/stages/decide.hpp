// Choosing the number of moduli on the device, and setting up the later launches for it.
#pragma once

#include <cstdint>

#include "kernels/ozaki/stages/lines.hpp"

namespace tegula::ozaki {

/// Each index makes the same choice, and then sees to one plane and its weights.
template <class Memory>
class Decide {
 public:
  using Arguments = Work;

  TEGULA_ANYWHERE explicit Decide(const Work& in) : in_(in), policy_(in.policy) {}

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const { return in_.count; }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    Record* const record = in_.record;
    Choice choice = in_.round == 0 ? by_lines() : Memory::load(&record->choices[in_.round - 1]);
    if (in_.round > 0 && choice.is_settled == 0) choice = by_guard();
    choice.room = policy_.rooms[choice.moduli];
    const int rows = in_.a_patches * Patch::lines;
    const auto plane = static_cast<int>(index);
    if (plane == 0) {
      Memory::store(&record->choices[in_.round], choice);
      Memory::store(&record->guard_end, choice.is_settled != 0 ? 0 : rows);
      Memory::store(&record->native_end, choice.moduli > 0 ? 0 : in_.sides[0].lines);
    }
    if (in_.round < in_.last_round) return;
    if (plane < policy_.most * in_.parts)
      Memory::store(&record->ends[plane], lesser(plane + 1, choice.moduli * in_.parts) * rows);
    if (choice.moduli > 0) set_weights(plane, choice.moduli);
  }

 private:
  static constexpr int words = Weights::words;

  /// How many of an operand's lines so many moduli would convert exactly.
  [[nodiscard]] TEGULA_ANYWHERE int served(int side, int moduli) const {
    int lines = 0;
    for (int need = 1; need <= moduli; ++need) lines += Memory::load(&in_.record->tallies.needs[side][need]);
    return lines;
  }

  [[nodiscard]] TEGULA_ANYWHERE Choice by_lines() const {
    int for_all = 1;
    int for_most = 1;
    for (int side = 0; side < 2; ++side) {
      const int lines = served(side, most_moduli + 1);
      for (int need = 1, so_far = 0; so_far < lines; ++need) {
        for_all = greater(for_all, need);
        if (so_far < lines - so_far) for_most = greater(for_most, need);
        so_far += Memory::load(&in_.record->tallies.needs[side][need]);
      }
    }
    // A line that is one modulus short has only a few misfits.
    const int enough = policy_.is_exact ? lesser(greater(policy_.usual, for_most - 1), policy_.most) : policy_.usual;
    if (for_all <= lesser(enough + 1, policy_.most)) return {1, for_all, 0, 0};
    return {policy_.is_exact ? 1 : 0, enough, 0, 0};
  }

  [[nodiscard]] TEGULA_ANYWHERE Choice by_guard() const {
    int best = 0;
    float least = policy_.native_cost;
    for (int more = 0; more < judged_counts && policy_.usual + more <= policy_.most; ++more) {
      const int doubts = Memory::load(&in_.record->tallies.unproven[in_.round - 1][more]);
      const float cost = static_cast<float>(policy_.usual + more) + static_cast<float>(doubts) * policy_.doubt_cost;
      if (cost >= least) continue;
      least = cost;
      best = policy_.usual + more;
    }
    // The next guard would cost more than a modulus.
    const bool is_good = best > 0 && least < static_cast<float>(policy_.usual) + 1.5F;
    return {is_good || in_.round == in_.last_round ? 1 : 0, best, 1, 0};
  }

  static TEGULA_ANYWHERE void multiply(WideInt<words>& x, std::uint32_t factor) {
    std::uint64_t carry = 0;
    each_index<words>([&](int i) {
      carry = (carry >> 32U) + std::uint64_t{x.words[i]} * factor;
      x.words[i] = static_cast<std::uint32_t>(carry);
    });
  }

  /// A weight is 1 modulo its own modulus and 0 modulo the others. A complex part is half of the sum of a modulus's two
  /// planes, or half of their difference over the root, whose inverse is its negative. Planes past the last have 0.
  TEGULA_ANYWHERE void set_weights(int plane, int moduli) const {
    const int own = plane / in_.parts;
    const std::uint32_t modulus = own < moduli ? in_.moduli[own].value : 1;
    WideInt<words> others{{1}};
    std::uint32_t residue = in_.parts % modulus;
    for (int p = 0; p < moduli; ++p) {
      if (p == own) continue;
      multiply(others, in_.moduli[p].value);
      residue = residue * in_.moduli[p].value % modulus;
    }
    // The last plane is no modulus's, so its others are all of them.
    static_assert(Weights::planes > most_planes);
    if (plane == Weights::planes - 1) {
      const WideInt<words> product = others.negated_if(true);
      each_index<2 * words>(
          [&](int i) { Memory::store(&in_.record->product[i], product.words[i / 2] >> (i % 2 * 16) & 0xffffU); });
    }
    std::uint32_t inverse = own < moduli ? 1 : 0;
    for (std::uint32_t product = residue; own < moduli && product != 1; ++inverse)
      product += product + residue < modulus ? residue : residue - modulus;

    for (int part = 0; part < in_.parts; ++part) {
      const std::uint32_t root = own < moduli ? in_.moduli[own].root : 0;
      const std::uint32_t factor = part == 0 ? inverse : inverse * (plane % 2 == 0 ? modulus - root : root) % modulus;
      WideInt<words> weight = others;
      multiply(weight, factor);
      // By long division in two halves.
      const std::uint32_t fraction = ((factor << 16U) / modulus << 16U) + ((factor << 16U) % modulus << 16U) / modulus;
      each_index<4 * (1 + words)>([&](int i) {
        const std::uint32_t word = i < 4 ? fraction : weight.words[greater(i / 4 - 1, 0)];
        Memory::store(&in_.record->weights[part].bytes[i][plane], static_cast<std::uint8_t>(word >> (i % 4 * 8)));
      });
    }
  }

  const Work& in_;
  const Policy& policy_;
};

}  // namespace tegula::ozaki
