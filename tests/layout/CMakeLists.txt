target_sources(tegula-tests PRIVATE descriptors_test.cpp layout_test.cpp)
