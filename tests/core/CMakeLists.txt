target_sources(tegula-tests PRIVATE names_test.cpp)
