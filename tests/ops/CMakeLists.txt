target_sources(tegula-tests PRIVATE accuracy_test.cpp matmul_test.cpp views_test.cpp)
