if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "tegula: the tests of HIP are left out; it exists on Linux alone")
  return()
endif()

add_library(tegula_catalogue_kernels OBJECT catalogue_kernels.cpp)
set_target_properties(tegula_catalogue_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(tegula_catalogue_kernels PRIVATE ..)
target_link_libraries(tegula_catalogue_kernels PUBLIC tegula_internal)

find_package(nlohmann_json QUIET CONFIG)
if(nlohmann_json_FOUND)
  target_sources(tegula-tests PRIVATE code_object_test.cpp)
  target_link_libraries(tegula-tests PRIVATE tegula_catalogue_kernels nlohmann_json::nlohmann_json)
else()
  message(STATUS "tegula: the tests of AMD's code objects are left out; for them, install nlohmann-json3-dev")
endif()

# The stand-ins have the real libraries' names, so they lie where no program looks unless a test tells it to.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_in/lib)
add_library(stand_in_runtime SHARED stand_in/devices.cpp stand_in/kernels.cpp stand_in/streams.cpp)
set_target_properties(stand_in_runtime PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 7)
target_include_directories(stand_in_runtime PUBLIC ..)
target_link_libraries(stand_in_runtime PUBLIC tegula_catalogue_kernels)

if(TEGULA_BENCH)
  foreach(major IN ITEMS 2 3)
    add_library(stand_in_blas_${major} MODULE stand_in/blas.cpp)
    set_target_properties(stand_in_blas_${major} PROPERTIES OUTPUT_NAME hipblas SUFFIX .so.${major})
    target_compile_definitions(stand_in_blas_${major} PRIVATE STAND_IN_BLAS_MAJOR=${major})
    target_link_libraries(stand_in_blas_${major} PRIVATE stand_in_runtime)
  endforeach()
endif()

# A program of its own, since in tegula-tests every test would take the stand-in for a GPU.
add_executable(tegula-hip-tests backend_test.cpp operations_test.cpp product_test.cpp ../support/untuned.cpp)
target_link_libraries(tegula-hip-tests
  PRIVATE stand_in_runtime tegula_conformance tegula_operation_tests GTest::gtest_main GTest::gmock)
gtest_discover_tests(tegula-hip-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
