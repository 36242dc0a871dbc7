target_sources(tegula-tests PRIVATE guarded_matrix.cpp product_case.cpp)
