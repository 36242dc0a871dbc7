# A project of its own, which `make fuzz` builds with clang: the readers and what they call, without the kernels.
if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  return()
endif()
cmake_minimum_required(VERSION 3.22)
project(tegula_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(src ${CMAKE_CURRENT_SOURCE_DIR}/../../src)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(FastFloat REQUIRED CONFIG)

include_directories(${src} ${src}/../include ..)
# The assertions check the indices of spans and string views, which may be wrong and still inside an allocation.
add_compile_definitions(_GLIBCXX_ASSERTIONS TEGULA_VERSION="fuzzed")
# The linker drops the functions that no reader calls, and with them their need for the rest of the library.
add_compile_options(-gline-tables-only -ffunction-sections -fsanitize=address,undefined -fno-sanitize-recover=all)
add_link_options(-fuse-ld=lld -Wl,--gc-sections -fsanitize=address,undefined,fuzzer)

add_library(tegula_internal STATIC
  small_host.cpp
  ${src}/core/extents.cpp
  ${src}/core/names.cpp
  ${src}/cpu/convert.cpp
  ${src}/cpu/threads.cpp
  ${src}/ops/quantized/views.cpp
  ${src}/ops/tensor.cpp
  ${src}/ops/views.cpp
  ${src}/runtime/host_backend.cpp)
set_source_files_properties(${src}/cpu/convert.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

# Only the readers' own branches guide the search.
add_compile_options(-O1 -fsanitize=fuzzer-no-link)
add_subdirectory(${src}/io io)
add_executable(tegula-fuzz arrays.cpp checkpoint.cpp harness.cpp mutator.cpp tuning.cpp ${src}/plan/tuning.cpp)
target_link_libraries(tegula-fuzz PRIVATE tegula_io)
