# All but the part that needs NVIDIA's driver, which the tests stand in for.
add_library(tegula_blas_calls OBJECT device_calls.cpp gemm.cpp host_calls.cpp lt_calls.cpp real_library.cpp)
target_link_libraries(tegula_blas_calls PUBLIC tegula_internal ${CMAKE_DL_LIBS})
set_target_properties(tegula_blas_calls PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

add_library(tegula_blas SHARED gpu.cpp)
target_link_libraries(tegula_blas PRIVATE tegula_blas_calls)
set_target_properties(tegula_blas PROPERTIES INSTALL_RPATH "$ORIGIN")
