if(CMAKE_CROSSCOMPILING)
  # Debian's GoogleTest comes with its sources.
  set(INSTALL_GTEST OFF)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)

# A test takes longer to optimise than to run. Null and overflowing pointers are checked for in the library's own code.
add_compile_options($<$<CONFIG:Release>:-O1> ${TEGULA_TWIN_OPTIONS})

# One program holds every C++ test; each folder adds its own files to it.
add_executable(tegula-tests support/untuned.cpp)
target_include_directories(tegula-tests PRIVATE .)
target_link_libraries(tegula-tests PRIVATE tegula_conformance GTest::gtest_main GTest::gmock)
gtest_discover_tests(tegula-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

if(CMAKE_CROSSCOMPILING)
  # Under an emulator, only what differs between processors: the CPU's kernels, and the simulator's change of stack.
  target_sources(tegula-tests PRIVATE cpu/convert_test.cpp cpu/matmul_test.cpp metal/kernels_test.cpp)
  return()
endif()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
