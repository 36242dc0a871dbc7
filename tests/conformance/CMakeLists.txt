target_sources(tegula-tests PRIVATE matmul_test.cpp large_matmul_test.cpp synchronisation_test.cpp)
