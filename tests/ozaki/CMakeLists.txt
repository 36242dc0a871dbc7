target_sources(tegula-tests PRIVATE arithmetic_test.cpp choice_test.cpp product_test.cpp)
