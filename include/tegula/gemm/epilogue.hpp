#pragma once

#include <concepts>

#include "tegula/gemm/config.hpp"
#include "tegula/gemm/linear_output.hpp"
#include "tegula/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// One consumer's share of an output tile, for operands of type T.
template <class T, GemmConfig config>
using GemmSum = RegisterTile<SumOf<T>, config.rows / config.consumers, config.cols, WarpGroup>;

/// What becomes of a product's sums. Each consumer thread makes one, from the kernel's arguments, the block's shared
/// storage and the index of its warp among the consumers' warps.
///
///   finish(sum, place, is_last)  takes a finished sum. Unless `is_last`, it may keep some of the work for later,
///                                but not the sum itself.
///   finish.advance(step, steps)  is called at steps of k, while the matrix unit is busy: the time for that work.
///   finish.flush()               does all that is left of it. It is called before each `finish`, and at the end.
///   finish.expect(place)         is called after it, while a tile's last products run. Stream-K may hand that sum on.
///   finish.close()               is called before the block ends.
///   finish.prepares(is_last)     tells whether `prepare` is to be called for the tile that begins.
///   finish.prepare(place)        is called before its products. For a block's last tile it may give true.
///   finish.finish_prepared(sum)  then takes the sum, in place of `finish`, and must keep nothing for later.
///   finish.is_slow()             tells whether `finish` takes long. The consumers then take turns at it.
template <class Epilogue, class Sum>
concept GemmEpilogue =
    std::constructible_from<Epilogue, const typename Epilogue::Arguments&, typename Epilogue::Shared, int> &&
    requires(Epilogue finish, const Sum& sum, OutputPlace place) {
      finish(sum, place, true);
      finish.advance(0, 1);
      finish.flush();
      finish.expect(place);
      finish.close();
      finish.finish_prepared(sum);
      { finish.prepares(true) && finish.prepare(place) } -> std::same_as<bool>;
      { finish.is_slow() } -> std::same_as<bool>;
    };

/// An epilogue from any `Output` with `write(sum, place)`, which the pyramid takes too. It keeps nothing for later.
template <class Output>
class DirectEpilogue {
 public:
  using Arguments = Output;
  struct Shared {};

  TEGULA_DEVICE DirectEpilogue(const Output& output, Shared /*shared*/, int /*warp*/) : output_(&output) {}

  template <AnyRegisterTile Sum>
  TEGULA_DEVICE void operator()(const Sum& sum, const OutputPlace& place, bool /*is_last*/) const {
    output_->write(sum, place);
  }

  TEGULA_DEVICE bool prepare(const OutputPlace& /*place*/) const { return false; }
  template <AnyRegisterTile Sum>
  TEGULA_DEVICE void finish_prepared(const Sum& /*sum*/) const {}
  [[nodiscard]] TEGULA_DEVICE bool prepares(bool /*is_last*/) const { return false; }
  TEGULA_DEVICE void advance(int /*step*/, int /*steps*/) const {}
  TEGULA_DEVICE void flush() const {}
  TEGULA_DEVICE void expect(const OutputPlace& /*place*/) const {}
  TEGULA_DEVICE void close() const {}
  [[nodiscard]] TEGULA_DEVICE bool is_slow() const { return true; }

 private:
  const Output* output_;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
