// The stages before the products.

#include "kernels/each.hpp"
#include "kernels/ozaki/launches.hpp"
#include "kernels/ozaki/stages/convert.hpp"
#include "kernels/ozaki/stages/decide.hpp"
#include "kernels/ozaki/stages/guard.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// Each block surveys 16 whole lines.
template <class K>
struct Measure {
  using Survey = ozaki::Survey<K>;
  using Quarters = std::array<ozaki::Quarter, sizeof(Survey) / sizeof(ozaki::Quarter)>;

  /// One for each thread. A line's are a bank apart from the next one's.
  struct Surveys {
    static constexpr int line_bytes = Patch::lanes * sizeof(Survey) + 16;
    static constexpr int bytes = Patch::lines * line_bytes;
    static constexpr int alignment = 16;

    constexpr explicit Surveys(isa::SharedAddress first) : address(first) {}
    [[nodiscard]] constexpr isa::SharedAddress at(int line, int lane, int quarter) const {
      return address + line * line_bytes + lane * sizeof(Survey) + quarter * sizeof(ozaki::Quarter);
    }

    isa::SharedAddress address;
  };

  using Arguments = ozaki::Work;
  using Shared = Surveys;
  static constexpr int threads = Patch::threads;
  static constexpr int blocks = 3;

  static TEGULA_DEVICE void run(const Arguments& in, Shared surveys) {
    const ozaki::Spot spot(in, static_cast<int>(block_index().x), isa::thread_index());
    Survey survey;
    TEGULA_ROLLED
    for (int first = spot.lane; first < in.k; first += Patch::length)
      survey.add(ozaki::load_cell<K, GlobalMemory>(in.sides[spot.side], spot.line, first, Patch::lanes, in.k), first);

    auto quarters = std::bit_cast<Quarters>(survey);
    constexpr int count = quarters.size();
    ozaki::each_index<count>(
        [&](int i) { isa::store_shared(surveys.at(spot.line % Patch::lines, spot.lane, i), quarters[i], {}); });
    sync_block();
    const auto line = static_cast<int>(isa::thread_index());
    if (line >= Patch::lines) return;
    survey = {};
    TEGULA_ROLLED
    for (int lane = 0; lane < Patch::lanes; ++lane) {
      ozaki::each_index<count>(
          [&](int i) { quarters[i] = isa::load_shared<ozaki::Quarter>(surveys.at(line, lane, i), {}); });
      survey.merge(std::bit_cast<Survey>(quarters));
    }
    survey.template report<GlobalMemory>(in, spot.side, spot.line / Patch::lines * Patch::lines + line);
  }
};

TEGULA_KERNEL(ozaki_clear, Each<ozaki::Clear<GlobalMemory>>);
TEGULA_KERNEL(ozaki_decide, Each<ozaki::Decide<GlobalMemory>>);
TEGULA_KERNEL(ozaki_judge, Each<ozaki::Judge<GlobalMemory>>);

// NOLINTBEGIN(*-macro-parentheses): `T` is a type
#define TEGULA_DEFINE_STAGES(name, T, parts)                                                            \
  TEGULA_KERNEL(ozaki_measure_##name, Measure<ozaki::Kind<T, parts>>);                                  \
  TEGULA_KERNEL(ozaki_magnitudes_##name, Each<ozaki::Magnitudes<ozaki::Kind<T, parts>, GlobalMemory>>); \
  TEGULA_KERNEL(ozaki_convert_##name, Each<ozaki::Convert<ozaki::Kind<T, parts>, GlobalMemory>>);       \
  TEGULA_KERNEL(ozaki_convert_exact_##name, Each<ozaki::Convert<ozaki::Kind<T, parts, true>, GlobalMemory>>);

#define TEGULA_FIND_STAGES(name, T, parts)                                           \
  if (ozaki::is_type<T, parts>(dtype)) {                                             \
    stages.measure = &ozaki_measure_##name;                                          \
    stages.magnitudes = &ozaki_magnitudes_##name;                                    \
    stages.convert = is_exact ? &ozaki_convert_exact_##name : &ozaki_convert_##name; \
  }
// NOLINTEND(*-macro-parentheses)

TEGULA_IN_OZAKI_TYPES(TEGULA_DEFINE_STAGES)

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
void find_operand_stages<isa::Facts::id>(ozaki::Stages& stages, DType dtype, bool is_exact) {
  stages.clear = &ozaki_clear;
  stages.decide = &ozaki_decide;
  stages.judge = &ozaki_judge;
  TEGULA_IN_OZAKI_TYPES(TEGULA_FIND_STAGES)
}
#endif

}  // namespace tegula::kernels
