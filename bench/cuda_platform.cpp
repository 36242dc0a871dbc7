#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <array>
#include <type_traits>

#include "platform.hpp"

namespace tegula::bench {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) detail::fail(Error::Kind::device, "CUDA: ", cudaGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) detail::fail(Error::Kind::device, "cuBLAS: ", cublasGetStatusString(status));
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// Calls `create(&handle, arguments...)`, and owns the handle.
template <class Handle, class Destroy, class Create, class... Arguments>
Owned<Handle> make(Destroy destroy, Create create, Arguments... arguments) {
  Handle handle = nullptr;
  check(create(&handle, arguments...));
  return {handle, destroy};
}

cudaDataType type_of(DType dtype) {
  return std::array{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F}.at(static_cast<std::size_t>(dtype));
}

/// cuBLAS's matrices are column-major, so it computes outᵀ = bᵀ@aᵀ, and a row-major matrix is already transposed.
cublasOperation_t operation_on(const TensorView& view) {
  return BlasMatrix(view).row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
}

Owned<cublasLtMatrixLayout_t> layout_of(const TensorView& view) {
  const BlasMatrix matrix(view);
  const Extents stored = matrix.row_major ? view.transposed().shape : view.shape;
  return make<cublasLtMatrixLayout_t>(cublasLtMatrixLayoutDestroy, cublasLtMatrixLayoutCreate, type_of(view.dtype),
                                      stored[0], stored[1], matrix.leading);
}

class CudaPlatform final : public Platform {
 public:
  explicit CudaPlatform(Device device) : workspace_(DType::float32, {workspace_bytes / sizeof(float)}, device) {
    check(cudaSetDevice(device.index()));
    stream_ = make<cudaStream_t>(cudaStreamDestroy, cudaStreamCreate);
    blas_ = make<cublasHandle_t>(cublasDestroy, cublasCreate);
    light_ = make<cublasLtHandle_t>(cublasLtDestroy, cublasLtCreate);
    check(cublasSetStream(blas_.get(), stream_.get()));
    check(cublasSetWorkspace(blas_.get(), workspace_.view().data, workspace_bytes));
  }

  [[nodiscard]] Stream stream() const override { return {stream_.get()}; }

  [[nodiscard]] std::string peer() const override {
    const std::size_t version = cublasLtGetVersion();
    return detail::concat("cuBLAS ", version / 10000, '.', version / 100 % 100, '.', version % 100);
  }

  std::vector<Contender> peer_products(const TensorView& a, const TensorView& b,
                                       const MutableTensorView& out) override {
    std::vector<Contender> ways = heuristics(a, b, out);
    ways.push_back({"cublasGemmEx", [=, this] {
                      check(cublasGemmEx_64(blas_.get(), operation_on(b), operation_on(a), out.shape[1], out.shape[0],
                                            a.shape[1], &one, b.data, type_of(b.dtype), BlasMatrix(b).leading, a.data,
                                            type_of(a.dtype), BlasMatrix(a).leading, &zero, out.data,
                                            type_of(out.dtype), BlasMatrix(out).leading, CUBLAS_COMPUTE_32F,
                                            CUBLAS_GEMM_DEFAULT));
                    }});
    return ways;
  }

  /// Short launches are replayed from a graph, so that the host's cost of launching is no part of their time.
  Sample sample(const Contender& contender, int launches, double launch_seconds) override {
    Sample plain = Clock::sample(contender, launches, launch_seconds);
    if (launch_seconds == 0 || launch_seconds >= 100e-6) return plain;
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeGlobal));
    plain.run();
    const auto graph = make<cudaGraph_t>(cudaGraphDestroy,
                                         [&](cudaGraph_t* made) { return cudaStreamEndCapture(stream_.get(), made); });
    const auto replay = make<cudaGraphExec_t>(cudaGraphExecDestroy, cudaGraphInstantiateWithFlags, graph.get(), 0);
    return {[this, replay] { check(cudaGraphLaunch(replay.get(), stream_.get())); }, launches};
  }

  std::vector<double> time(std::span<const Sample* const> samples) override {
    std::vector<Owned<cudaEvent_t>> marks(samples.size() + 1);
    for (auto& mark : marks) mark = make<cudaEvent_t>(cudaEventDestroy, cudaEventCreateWithFlags, cudaEventDefault);
    check(cudaEventRecord(marks.front().get(), stream_.get()));
    for (std::size_t i = 0; i < samples.size(); ++i) {
      samples[i]->run();
      check(cudaEventRecord(marks[i + 1].get(), stream_.get()));
    }
    check(cudaStreamSynchronize(stream_.get()));
    std::vector<double> seconds;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, marks[i].get(), marks[i + 1].get()));
      seconds.push_back(1e-3 * milliseconds);
    }
    return seconds;
  }

 private:
  static constexpr std::size_t workspace_bytes = std::size_t{128} << 20U;
  static constexpr float one = 1;
  static constexpr float zero = 0;

  std::vector<Contender> heuristics(const TensorView& a, const TensorView& b, const MutableTensorView& out) {
    const auto product =
        make<cublasLtMatmulDesc_t>(cublasLtMatmulDescDestroy, cublasLtMatmulDescCreate, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    for (const auto& [which, operation] : {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, operation_on(b)),
                                           std::pair(CUBLASLT_MATMUL_DESC_TRANSB, operation_on(a))}) {
      check(cublasLtMatmulDescSetAttribute(product.get(), which, &operation, sizeof(operation)));
    }
    const auto wishes =
        make<cublasLtMatmulPreference_t>(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreferenceCreate);
    check(cublasLtMatmulPreferenceSetAttribute(wishes.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                               sizeof(workspace_bytes)));
    const std::array layouts{layout_of(b), layout_of(a), layout_of(out)};

    std::array<cublasLtMatmulHeuristicResult_t, 8> found{};
    int count = 0;
    check(cublasLtMatmulAlgoGetHeuristic(light_.get(), product.get(), layouts[0].get(), layouts[1].get(),
                                         layouts[2].get(), layouts[2].get(), wishes.get(), found.size(), found.data(),
                                         &count));
    std::vector<Contender> ways;
    ways.reserve(count + 1);
    for (int i = 0; i < count; ++i) {
      ways.push_back({detail::concat("cublasLt heuristic ", i), [=, this, algorithm = found.at(i).algo] {
                        check(cublasLtMatmul(light_.get(), product.get(), &one, b.data, layouts[0].get(), a.data,
                                             layouts[1].get(), &zero, out.data, layouts[2].get(), out.data,
                                             layouts[2].get(), &algorithm, workspace_.view().data, workspace_bytes,
                                             stream_.get()));
                      }});
    }
    return ways;
  }

  Tensor workspace_;
  Owned<cudaStream_t> stream_;
  Owned<cublasHandle_t> blas_;
  Owned<cublasLtHandle_t> light_;
};

}  // namespace

std::unique_ptr<Platform> cuda_platform(Device device) { return std::make_unique<CudaPlatform>(device); }

}  // namespace tegula::bench
