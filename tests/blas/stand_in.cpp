// The part of cuBLAS that needs a GPU. A product that reaches it gives a status of its own.

#include <cstdint>

namespace {

struct Handle {
  void* stream;
  std::int64_t pointer_mode;
  std::int64_t math_mode;
};

constexpr int reached = 1000;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cublasGetStream_v2(const Handle* handle, void** stream) {
  *stream = handle->stream;
  return 0;
}

int cublasGetPointerMode_v2(const Handle* handle, int* mode) {
  *mode = static_cast<int>(handle->pointer_mode);
  return 0;
}

int cublasGetMathMode(const Handle* handle, int* mode) {
  *mode = static_cast<int>(handle->math_mode);
  return 0;
}

int cublasDgemm_v2(void* /*handle*/, int /*turn_a*/, int /*turn_b*/, int /*m*/, int /*n*/, int /*k*/,
                   const void* /*alpha*/, const void* /*a*/, int /*lda*/, const void* /*b*/, int /*ldb*/,
                   const void* /*beta*/, void* /*c*/, int ldc) {
  return reached + ldc;
}

int cublasGemmEx() { return reached; }
int cublasLtMatmul() { return reached; }
}
// NOLINTEND(readability-identifier-naming)
