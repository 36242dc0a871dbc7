target_sources(tegula-tests PRIVATE layout_test.cpp)
