target_sources(tegula-tests PRIVATE convert_test.cpp matmul_test.cpp partition_test.cpp)

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(tegula-tests PRIVATE OpenMP::OpenMP_CXX)
endif()
