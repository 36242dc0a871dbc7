#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "timing/method.hpp"
#include "timing/shape.hpp"
#include "timing/stock.hpp"

namespace tegula::timing {

struct WrongResult : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A product's operands on a device, and a sample of its right result. Its contenders keep it alive.
class Product : public std::enable_shared_from_this<Product> {
 public:
  struct Views {
    TensorView a;
    TensorView b;
    MutableTensorView out;
    std::optional<TensorView> bias{};
    std::optional<TensorView> a_scale{};
    std::optional<TensorView> b_scale{};
  };

  /// The sample is a seeded grid of at most `sample_side` rows and as many columns, which includes the corners.
  Product(const ProductShape& shape, Stock& stock, int sample_side = 64);

  [[nodiscard]] const ProductShape& shape() const { return shape_; }
  [[nodiscard]] const Views& views() const { return views_; }
  [[nodiscard]] MatmulOptions options(const std::string& kernel = {}) const;

  /// Each of its launches gives `multiply` the next copy of b.
  Contender contender(std::string name, std::function<void(const Views&)> multiply);

  /// `matmul`, with the planner's kernel unless one is named.
  Contender by_library(const std::string& kernel = {});

  /// Poisons `out` and launches once. Then the sample's rows must be written from end to end, and its elements must
  /// agree with a higher precision.
  [[nodiscard]] bool is_right(const Contender& contender);

  /// Gives the contender if it is right, or else throws `WrongResult`.
  Contender checked(Contender contender);

 private:
  struct Expected {
    long double value;
    double size;  ///< the root of the sum of its terms' squares, which is what errors of summing grow with
  };

  template <class Sum>
  void compute_sample();

  ProductShape shape_;
  Stock* stock_;
  int copies_ = 1;
  std::int64_t copy_stride_;  ///< in elements
  int next_copy_ = 0;
  Stock::Numbers a_;
  Stock::Numbers b_;
  Stock::Numbers bias_;
  std::shared_ptr<Tensor> out_;
  std::optional<Tensor> scales_;
  Views views_;
  std::vector<std::int64_t> rows_;  ///< counted through all the entries
  std::vector<std::int64_t> cols_;
  std::vector<Expected> expected_;
};

}  // namespace tegula::timing
