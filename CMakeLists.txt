cmake_minimum_required(VERSION 3.22)
project(tegula VERSION 0.1.0 DESCRIPTION "Tile kernels for the matrix units of GPUs" LANGUAGES CXX)

option(TEGULA_CLI "Build the tegula program" ON)
option(TEGULA_PYTHON "Build the Python package" OFF)
option(TEGULA_TESTS "Build the tests" OFF)
option(TEGULA_BENCH "Build tegula-bench" OFF)
option(TEGULA_WERROR "Treat the compiler's warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# bin/ and lib/ lie as they will when installed, so the pair can be copied to another machine.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${TEGULA_WERROR}>:-Werror>)

include(cmake/TegulaKernels.cmake)

add_subdirectory(src)
if(TEGULA_PYTHON)
  add_subdirectory(python)
endif()
if(TEGULA_BENCH)
  add_subdirectory(bench)
endif()
if(TEGULA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
