if(NOT TARGET tegula_blas)
  return()
endif()

# The drop-in with the CPU for its GPU, and a cuBLAS to pass calls on to.
add_library(tegula_blas_on_host SHARED host_for_gpu.cpp)
target_link_libraries(tegula_blas_on_host PRIVATE tegula_blas_calls)
add_library(tegula_blas_stand_in SHARED stand_in.cpp)
