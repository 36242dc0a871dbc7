// Each public operation as one small call, for the tests of what holds for them all.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "tegula/tegula.hpp"

namespace tegula::test {

/// The options that every operation has.
struct Where {
  std::optional<Device> device{};
  Stream stream{};
  Allocator* allocator = nullptr;

  template <class Options>
  [[nodiscard]] Options with(Options options) const {
    options.device = device;
    options.stream = stream;
    options.allocator = allocator;
    return options;
  }
};

struct Operation {
  struct Array {
    DType dtype;
    Extents shape;
    std::vector<double> values{};  ///< by default seeded ones, or zeros for an integer type
  };

  std::string name;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  /// The views are of the inputs, and then of the outputs.
  void (*call)(std::span<const MutableTensorView> views, const Where& where);
  bool runs_on_amd = true;

  friend std::ostream& operator<<(std::ostream& stream, const Operation& one) { return stream << one.name; }
};

const std::vector<Operation>& every_operation();

/// An operation with arrays of its own.
class Call {
 public:
  Call(const Operation& operation, Device home, unsigned seed);

  void run(const Where& where = {}) const { operation_->call(views_, where); }

  /// The bytes of the outputs, once the stream's work is done.
  [[nodiscard]] std::string bits(Stream stream = {}) const;

 private:
  const Operation* operation_;
  std::vector<Tensor> arrays_;
  std::vector<MutableTensorView> views_;
};

/// A device, and how a caller makes a stream on it.
struct Place {
  Device device;
  std::shared_ptr<void> (*new_stream)(Device) = [](Device /*device*/) { return std::shared_ptr<void>(); };

  friend std::ostream& operator<<(std::ostream& stream, const Place& one) { return stream << one.device; }
};

std::shared_ptr<void> new_hip_stream(Device device);

/// Its tests are in operations_test.cpp. The files that know a kind of stream instantiate them.
class EveryOperation : public testing::TestWithParam<std::tuple<Place, Operation>> {
 public:
  static auto in(const std::vector<Place>& places) {
    return testing::Combine(testing::ValuesIn(places), testing::ValuesIn(every_operation()));
  }
  static std::string label(const testing::TestParamInfo<ParamType>& info);

 protected:
  void SetUp() override;

  static Device device() { return std::get<Place>(GetParam()).device; }
  static std::shared_ptr<void> new_stream() { return std::get<Place>(GetParam()).new_stream(device()); }
  static const Operation& operation() { return std::get<Operation>(GetParam()); }
};

}  // namespace tegula::test
