// The exact kernels need each barrier that they have, and the simulator knows it.

#include <functional>

#include "exact/support.hpp"
#include "support/dropping.hpp"

namespace tegula::test {
namespace {

class ExactSynchronisations : public OnExactDevice {
 protected:
  /// Between them they have a warp sum several rows again, and a block take several pieces.
  static std::vector<std::function<void()>> runs() {
    const auto kernel = [](const std::string& name) {
      return device() == Device::sim(Target::sm80) ? name : name + "_gfx942";
    };
    const auto random_array = [](const Extents& shape, Data kind) {
      std::mt19937_64 random(13);
      return Stored<double>(numbers<double>(element_count(shape), kind, random), shape, device());
    };
    const auto sum_rows = [=](const std::string& name) {
      sum(random_array({40, 6}, Data::cancelling).view(), Stored<double>(Extents{40}, device()).view(),
          {.axes = {{1}}, .kernel = kernel(name)});
    };
    const auto correlate = [=](const std::string& name, std::int64_t points) {
      stencil(random_array({points}, Data::normal).view(), random_array({3}, Data::normal).view(),
              Stored<double>(Extents{points}, device()).view(), {.kernel = kernel(name)});
    };
    const auto sparse_row = [=](const std::string& name, int count) {
      Stored<int> starts({0, count}, Extents{2}, device());
      Stored<int> columns(std::vector(count, 0), device());
      spmv({1, 1, starts.view(), columns.view(), random_array({count}, Data::normal).view()},
           random_array({1}, Data::normal).view(), Stored<double>(Extents{1}, device()).view(),
           {.kernel = kernel(name)});
    };
    const auto add_in_pieces = [=] {
      Accumulator({}, DType::float64, device()).add(random_array({300}, Data::spread).view());
    };
    const auto by_residues = [=] {
      matmul(random_array({3, 400}, Data::normal).view(), random_array({400, 2}, Data::normal).view(),
             Stored<double>(Extents{3, 2}, device()).view(), {.method = Method::exact, .kernel = kernel("ozaki")});
    };
    return {[=] { sum_rows("exact_rows"); },
            [=] { sum_rows("exact_pieces"); },
            [=] { correlate("exact_rows", 300); },
            [=] { correlate("exact_bricks", 300); },
            add_in_pieces,
            [=] { sparse_row("exact_scans", 1200); },
            [=] { sparse_row("exact_rows", 70000); },
            by_residues};
  }
};

TEST_P(ExactSynchronisations, EachIsNeeded) {
  Dropping dropping;
  for (const auto& run : runs()) {
    const Simulation whole;
    run();
    dropping.add(whole, {run});
  }
  dropping.expect_each_is_needed();
}

INSTANTIATE_TEST_SUITE_P(Exact, ExactSynchronisations,
                         testing::Values(Device::sim(Target::sm80), Device::sim(Target::gfx942)), device_label);

}  // namespace
}  // namespace tegula::test
