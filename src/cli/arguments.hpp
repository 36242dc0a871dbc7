#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/checkpoint/convert.hpp"
#include "cli/model/banks.hpp"
#include "cli/model/fp64.hpp"
#include "cli/model/grid.hpp"
#include "cli/model/pipeline.hpp"
#include "cli/model/tune.hpp"
#include "tegula/tegula.hpp"

namespace tegula::cli {

struct MatmulRequest {
  std::string a;
  std::string b;
  std::optional<std::string> output;
  bool transpose_a = false;
  bool transpose_b = false;
  std::optional<DType> dtype;
  std::optional<DType> out_dtype;
  Method method = Method::automatic;
  std::string kernel;
  std::optional<Device> device;
  bool check = false;
  bool explain = false;
};

/// What `sum`, `spmv` and `fft` all take.
struct ArrayRequest {
  std::string x;
  std::optional<std::string> output;
  std::optional<DType> dtype;
  std::string kernel;
  std::optional<Device> device;
};

struct SumRequest : ArrayRequest {
  std::vector<std::int64_t> axes;
};

struct SpmvRequest : ArrayRequest {
  std::string a;
};

struct FftRequest : ArrayRequest {
  std::vector<std::int64_t> axes;
  FftNorm norm = FftNorm::backward;
  FftMethod method = FftMethod::automatic;
  bool is_inverse = false;
};

struct DevicesRequest {
  std::optional<Device> device;
};

struct CheckRequest {
  std::optional<Device> device;
  double time_limit = 120;  ///< seconds
};

/// The answer to --help or --version.
struct Message {
  std::string text;
};

struct Arguments {
  std::variant<Message, MatmulRequest, SumRequest, SpmvRequest, FftRequest, CheckpointRequest, DevicesRequest,
               CheckRequest, TuneRequest, PipelineRequest, GridRequest, BanksRequest, Fp64Request>
      request;
  bool json = false;
};

/// Throws an `Error` for arguments that it does not take.
Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace tegula::cli
