// MPFR's sums, numbers that are hard to sum, and arrays of them on a device.
#pragma once

#include <gtest/gtest.h>
#include <mpfr.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "conformance/product.hpp"
#include "support/devices.hpp"

namespace tegula::test {

/// Wide enough for any sum of products of three doubles, so that only `rounded` rounds.
class MpfrSum {
 public:
  MpfrSum() {
    mpfr_inits2(6600, sum_, term_, nullptr);
    mpfr_init2(product_, 106);
    mpfr_set_zero(sum_, -1);
  }
  MpfrSum(const MpfrSum&) = delete;
  MpfrSum& operator=(const MpfrSum&) = delete;
  ~MpfrSum() { mpfr_clears(sum_, term_, product_, nullptr); }

  void add(double x, double y = 1, int exponent = 0) {
    mpfr_set_d(product_, x, MPFR_RNDN);
    mpfr_mul_d(product_, product_, y, MPFR_RNDN);
    mpfr_mul_2si(product_, product_, exponent, MPFR_RNDN);
    mpfr_add(sum_, sum_, product_, MPFR_RNDN);
    is_empty_ = false;
  }

  /// A factor of 0 leaves it out.
  void add(const MpfrSum& other, double factor) {
    if (other.is_empty_ || factor == 0) return;
    mpfr_mul_d(term_, other.sum_, factor, MPFR_RNDN);
    mpfr_add(sum_, sum_, term_, MPFR_RNDN);
    is_empty_ = false;
  }

  [[nodiscard]] long double roughly() const { return mpfr_get_ld(sum_, MPFR_RNDN); }

  /// alpha·sum + beta·old, where a factor of 0 leaves its part out.
  void end(double alpha, double beta, double old) {
    if (alpha == 0) {
      mpfr_set_zero(sum_, -1);
      is_empty_ = true;
    }
    if (!is_empty_) mpfr_mul_d(sum_, sum_, alpha, MPFR_RNDN);
    if (beta != 0) add(beta, old);
  }

  template <class T>
  [[nodiscard]] T rounded() const {
    if (is_empty_) return 0;
    if (mpfr_nan_p(sum_) != 0) return std::numeric_limits<T>::quiet_NaN();
    return static_cast<T>(sizeof(T) == 4 ? mpfr_get_flt(sum_, MPFR_RNDN) : mpfr_get_d(sum_, MPFR_RNDN));
  }

 private:
  mpfr_t sum_;
  mpfr_t term_;
  mpfr_t product_;
  bool is_empty_ = true;
};

template <class T>
testing::AssertionResult same_bits(T got, T wanted) {
  using Bits = std::array<char, sizeof(T)>;
  if (std::bit_cast<Bits>(got) == std::bit_cast<Bits>(wanted)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << detail::concat(std::hexfloat, got, " should be ", wanted);
}

enum class Data : std::uint8_t {
  normal,
  spread,
  anywhere,
  cancelling,
  ties,
  carries,
  huge,
  tiny,
  zeros,
  special,
  near
};
inline constexpr int kinds_of_data = 11;

template <class T>
T one_number(Data kind, std::mt19937_64& random) {
  using Limits = std::numeric_limits<T>;
  const auto between = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const T sign = random() % 2 == 0 ? 1 : -1;
  const auto normal = static_cast<T>(std::normal_distribution()(random));
  const auto fraction = static_cast<T>(std::uniform_real_distribution(0.5, 0.99)(random));
  constexpr int digits = Limits::digits;
  switch (kind) {
    case Data::normal: break;
    // On both sides of where a window ends.
    case Data::near: return std::ldexp(normal, between(-18, 18));
    case Data::spread:
    case Data::cancelling: return std::ldexp(normal, between(-Limits::max_exponent / 3, Limits::max_exponent / 3));
    case Data::anywhere:
      return sign * std::ldexp(fraction, between(Limits::min_exponent - digits, Limits::max_exponent));
    // Halves of a last place, and what decides them from far below.
    case Data::ties:
      return sign *
             std::ldexp(T{1}, pick(std::array{0, 0, 1 - digits, -digits, -digits, -2 * digits - 20, -5 * digits}));
    case Data::carries: return sign * std::ldexp(1 - Limits::epsilon() / 2, digits * between(-2, 2) + between(0, 1));
    case Data::huge:
      return sign * pick(std::array{Limits::max(), Limits::max() * fraction,
                                    std::ldexp(T{1}, Limits::max_exponent - digits - 1)});
    case Data::tiny: return sign * pick(std::array{Limits::denorm_min(), Limits::min() * fraction, Limits::min()});
    case Data::zeros: return random() % 16 == 0 ? T{0} : -T{0};
    case Data::special:
      return random() % 8 != 0
                 ? normal
                 : sign * pick(std::array{Limits::infinity(), Limits::infinity(), Limits::quiet_NaN(), T{0}});
  }
  return normal;
}

/// In cancelling data, most of the numbers undo one of the few before them.
template <class T>
std::vector<T> numbers(std::int64_t count, Data kind, std::mt19937_64& random) {
  std::vector<T> all(count);
  for (std::int64_t i = 0; i < count; ++i)
    all[i] = kind == Data::cancelling && i % 2 == 1 && random() % 32 != 0 ? -all[i - 1] : one_number<T>(kind, random);
  return all;
}

/// Second factors that keep what is hard about the first.
template <class T>
std::vector<T> factors(std::int64_t count, Data kind, std::mt19937_64& random) {
  if (kind == Data::cancelling) return std::vector<T>(count, one_number<T>(Data::normal, random));
  if (kind == Data::zeros) return std::vector<T>(count, 3);
  const bool stays_near_the_edge = (kind == Data::huge || kind == Data::tiny) && random() % 2 == 0;
  return numbers<T>(count, stays_near_the_edge ? Data::ties : kind, random);
}

/// A dense array in a device's own memory.
template <class T>
class Stored {
 public:
  Stored(const std::vector<T>& values, const Extents& shape, Device device) : tensor_(dtype_of<T>, shape, device) {
    copy({values.data(), dtype_of<T>, shape}, tensor_.view());
  }
  Stored(const std::vector<T>& values, Device device) : Stored(values, {std::ssize(values)}, device) {}
  /// An output, which holds a number that no test gives.
  Stored(const Extents& shape, Device device)
      : Stored(std::vector<T>(element_count(shape), 12345.678), shape, device) {}

  MutableTensorView view() { return tensor_.view(); }

  /// Backwards along every axis.
  MutableTensorView reversed() {
    MutableTensorView all = view();
    all.data = static_cast<T*>(all.data) + (element_count(all.shape) - 1);
    for (std::size_t axis = 0; axis < all.rank(); ++axis) all.strides[axis] = -all.strides[axis];
    return all;
  }

  [[nodiscard]] std::vector<T> fetched() const {
    std::vector<T> values(element_count(tensor_.view().shape));
    copy(tensor_.view(), {values.data(), dtype_of<T>, tensor_.view().shape});
    return values;
  }

 private:
  Tensor tensor_;
};

/// The kernels that did not refuse.
inline std::vector<std::string> able(const Explanation& explanation) {
  std::vector<std::string> kernels = conformance::able_kernels(explanation);
  EXPECT_FALSE(kernels.empty());
  return kernels;
}

class OnExactDevice : public OnDevice {
 protected:
  /// Calls `test(T{}, kind, random)` for both types and each kind of data.
  template <class Test>
  static void with_all_data(const Test& test) {
    std::mt19937_64 random(7);
    for (int round = 0; round < (device().kind() == Device::Kind::sim ? 1 : 10); ++round) {
      for (int kind = 0; kind < kinds_of_data && !HasFailure(); ++kind) {
        SCOPED_TRACE(detail::concat("data of kind ", kind, " in round ", round));
        test(double{}, static_cast<Data>(kind), random);
        test(float{}, static_cast<Data>(kind), random);
      }
    }
  }
};

/// Hopper runs Ampere's code, and AMD's two chips one source.
inline auto exact_devices() {
  return testing::Values(Device::cpu(), Device::sim(Target::sm80), Device::sim(Target::gfx942), Device::cuda(),
                         Device::hip());
}

}  // namespace tegula::test
