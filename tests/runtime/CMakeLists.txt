# The program of the HIP stand-in has these tests too.
add_library(tegula_operation_tests OBJECT operations.cpp operations_test.cpp)
target_include_directories(tegula_operation_tests PRIVATE ..)
target_link_libraries(tegula_operation_tests PUBLIC tegula_conformance GTest::gmock)
target_sources(tegula-tests PRIVATE places_test.cpp)
target_link_libraries(tegula-tests PRIVATE tegula_operation_tests)

# The tests use the CUDA runtime as a user's program would, beside the library's own use of the driver.
if(TEGULA_WITH_CUDA)
  find_package(CUDAToolkit QUIET)
endif()
if(TARGET CUDA::cudart_static)
  target_sources(tegula-tests PRIVATE cuda_test.cpp)
  target_link_libraries(tegula-tests PRIVATE CUDA::cudart_static)
else()
  message(STATUS "tegula: the tests of streams and graphs are left out; they need the CUDA runtime")
endif()
