add_library(tegula-repeat MODULE python/repeat.cpp)
target_link_libraries(tegula-repeat PRIVATE tegula)

if(NOT TARGET tegula_io)
  message(STATUS "tegula: tegula-bench is left out with the command line, whose packages it needs")
  return()
endif()
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# All but the peers and the program, for the tests too.
add_library(tegula_bench_method STATIC
  report.cpp
  suite.cpp
  fft/suites.cpp
  matmul/shapes.cpp
  matmul/suites.cpp
  model/candidates.cpp
  model/misfit.cpp
  model/refit.cpp
  peers/cufft.cpp
  peers/gpu_platform.cpp
  peers/platform.cpp
  study/models.cpp)
target_include_directories(tegula_bench_method PUBLIC .)
tegula_add_kernels(tegula_bench_method SOURCES matmul/ladder.cu)
tegula_add_kernels(tegula_bench_method SOURCES fft/rebuilding.cu TARGETS sm80)
target_link_libraries(tegula_bench_method PUBLIC tegula_io tegula_timing ${CMAKE_DL_LIBS}
                      PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)

add_executable(tegula-bench main.cpp peers/cpu_platform.cpp peers/hip_platform.cpp)
target_link_libraries(tegula-bench PRIVATE tegula_bench_method CLI11::CLI11)

if(TEGULA_WITH_CUDA)
  find_package(CUDAToolkit QUIET)
endif()
if(TARGET CUDA::cublas)
  target_sources(tegula-bench PRIVATE peers/cuda_platform.cpp)
  add_subdirectory(study)
  target_link_libraries(tegula-bench PRIVATE tegula_bench_study CUDA::cublas CUDA::cublasLt CUDA::cudart_static)
else()
  target_sources(tegula-bench PRIVATE peers/cuda_absent.cpp)
  if(TEGULA_WITH_CUDA)
    message(STATUS "tegula: tegula-bench will not time NVIDIA's GPUs; for them, install cuBLAS")
  endif()
endif()
