add_library(tegula SHARED
  core/extents.cpp
  core/names.cpp
  model/bank_inference.cpp
  model/banks.cpp
  model/caches.cpp
  model/fit.cpp
  model/fitted.cpp
  model/pipeline.cpp
  model/rates.cpp
  model/sheet.cpp
  model/tile_accesses.cpp
  model/tme.cpp
  plan/attention_problem.cpp
  plan/axes.cpp
  plan/exact_problem.cpp
  plan/matmul_problem.cpp
  plan/planner.cpp
  plan/proof.cpp
  plan/tuning.cpp
  ops/accuracy.cpp
  ops/arrays.cpp
  ops/attention.cpp
  ops/bank_probe.cpp
  ops/exact/accumulator.cpp
  ops/exact/call.cpp
  ops/exact/dense.cpp
  ops/exact/products.cpp
  ops/exact/spmv.cpp
  ops/exact/stencil.cpp
  ops/fft.cpp
  ops/loaded_kernel.cpp
  ops/matmul.cpp
  ops/matmul_arguments.cpp
  ops/matmul_layout.cpp
  ops/matmul_types.cpp
  ops/matmul_choice.cpp
  ops/quantized/conversions.cpp
  ops/quantized/products.cpp
  ops/quantized/views.cpp
  ops/staging.cpp
  ops/tensor.cpp
  ops/views.cpp)
add_library(tegula::tegula ALIAS tegula)
# The reference finds each rounding error exactly, which a fused multiply-add in the wrong place would undo.
set_source_files_properties(ops/accuracy.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
if(TEGULA_WITH_CUDA AND NOT TEGULA_WITH_BLACKWELL)
  set_source_files_properties(plan/proof.cpp PROPERTIES COMPILE_DEFINITIONS TEGULA_WITHOUT_BLACKWELL)
endif()
target_compile_features(tegula PUBLIC cxx_std_20)
target_compile_definitions(tegula PRIVATE TEGULA_VERSION="${PROJECT_VERSION}")
target_include_directories(tegula PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(tegula PRIVATE ${CMAKE_DL_LIBS})

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(tegula PRIVATE OpenMP::OpenMP_CXX)
else()
  message(STATUS "tegula: the CPU's kernels will use one thread; for more, install OpenMP (libomp-dev, for clang)")
endif()

# The library with its private headers: for the project's own programs and tests.
add_library(tegula_internal INTERFACE)
target_link_libraries(tegula_internal INTERFACE tegula)
target_include_directories(tegula_internal INTERFACE .)

add_subdirectory(sim)
add_subdirectory(runtime)
add_subdirectory(kernels)
add_subdirectory(cpu)
add_subdirectory(conformance)
# It is for LD_PRELOAD.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(blas)
endif()

if(TEGULA_CLI)
  set(cli_packages CLI11 nlohmann_json fmt FastFloat)
  set(cli_debian_names libcli11-dev nlohmann-json3-dev libfmt-dev libfast-float-dev)
  set(cli_missing "")
  foreach(package debian_name IN ZIP_LISTS cli_packages cli_debian_names)
    find_package(${package} QUIET CONFIG)
    if(NOT ${package}_FOUND)
      string(APPEND cli_missing " ${debian_name}")
    endif()
  endforeach()
  if(cli_missing)
    message(STATUS "tegula: the command line is left out; for it, install${cli_missing}")
  else()
    add_subdirectory(timing)
    add_subdirectory(io)
    add_subdirectory(cli)
  endif()
endif()
